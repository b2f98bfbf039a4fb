#include "stablehlo/export_container.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <ranges>
#include <unordered_map>

#include "jax_export_generated.h"
#include "stablehlo/tree_path.h"
#include "support/fail.h"
#include "support/memory.h"
#include "support/text.h"

namespace pjrun {
namespace {

using enum ElementType;
using jax_export::TreeNode;

template <class T>
using Vector = flatbuffers::Vector<T>;
using Values = Vector<flatbuffers::Offset<jax_export::Value>>;

constexpr unsigned max_tree_depth = 256;
constexpr unsigned max_tables = 1'000'000;
constexpr std::size_t max_path_length = 4096;
constexpr std::size_t max_key_bytes = std::size_t{64} << 20;
constexpr int oldest_calling_convention = 9;
constexpr int newest_calling_convention = 10;

struct DType {
  ElementType element;
  std::int64_t key_words = 0;  ///< A PRNG key is this many uint32, as a last dimension.
};

// In the order of JAX's codes.
constexpr auto dtypes = std::to_array<DType>({
    {boolean},
    {int8},
    {int16},
    {int32},
    {int64},
    {uint8},
    {uint16},
    {uint32},
    {uint64},
    {float16},
    {float32},
    {float64},
    {complex64},
    {complex128},
    {bfloat16},
    {int4},
    {uint4},
    {float8_e4m3b11fnuz},
    {float8_e4m3fn},
    {float8_e4m3fnuz},
    {float8_e5m2},
    {float8_e5m2fnuz},
    {boolean} /* float0 */,
    {float8_e4m3},
    {float8_e3m4},
    {float8_e8m0fnu},
    {float4_e2m1fn},
    {uint32, 2},
    {uint32, 4},
    {uint32, 4},
});

template <class T>
std::size_t size_of(const Vector<T>* vector) {
  return vector == nullptr ? 0 : vector->size();
}

std::string_view bytes_in(const Vector<std::uint8_t>& vector) {
  return {reinterpret_cast<const char*>(vector.data()), vector.size()};
}

/// It has no path yet.
Leaf leaf_for(const jax_export::Value& value) {
  const auto code = static_cast<std::uint8_t>(value.dtype());
  if (value.kind() != 0 || code >= dtypes.size()) {
    fail(ErrorCode::unimplemented, "it has a value of kind {} and dtype {}, which pjrun lacks",
         value.kind(), code);
  }
  std::vector<std::string> dimensions;
  for (std::size_t i = 0; i < size_of(value.dimensions()); ++i)
    dimensions.push_back(value.dimensions()->Get(i)->str());
  if (dtypes[code].key_words != 0) dimensions.push_back(std::to_string(dtypes[code].key_words));
  Shape shape;
  for (const std::string& text : dimensions)
    shape.push_back(parse_number<std::int64_t>(text).value_or(0));
  const auto is_number = [](const std::string& text) {
    return parse_number<std::int64_t>(text).has_value();
  };
  if (std::ranges::all_of(dimensions, is_number)) dimensions.clear();
  return {.type = {dtypes[code].element, std::move(shape)}, .dimensions = std::move(dimensions)};
}

/// Newer files store each distinct value once, and refer to it by index.
std::vector<Leaf> unnamed_leaves(const Values* listed, const Vector<std::uint32_t>* indices,
                                 const Values* distinct) {
  std::vector<Leaf> leaves;
  for (std::size_t i = 0; i < size_of(indices); ++i) {
    if (indices->Get(i) >= size_of(distinct)) reject("it refers to a value that it does not hold");
    leaves.push_back(leaf_for(*distinct->Get(indices->Get(i))));
  }
  for (std::size_t i = 0; size_of(indices) == 0 && i < size_of(listed); ++i) {
    leaves.push_back(leaf_for(*listed->Get(i)));
  }
  return leaves;
}

/// Named tuples and ordered dicts store their keys as a JSON list. Other nodes' data is opaque.
std::vector<std::string> custom_keys(const TreeNode& node) {
  if (node.custom_data() == nullptr) return {};
  const std::string_view text = bytes_in(*node.custom_data());
  if (!text.starts_with("[\"")) return {};
  const auto list = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  const auto is_text = [](const nlohmann::json& key) { return key.is_string(); };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_text)) return {};
  return list.get<std::vector<std::string>>();
}

/// Nodes may share their keys, so `key_bytes` counts those of the whole tree.
Pytree tree_of(const TreeNode& node, std::size_t& key_bytes) {
  Pytree tree = {.kind = static_cast<Pytree::Kind>(node.kind()), .keys = custom_keys(node)};
  if (tree.kind > Pytree::Kind::custom) tree.kind = Pytree::Kind::custom;
  const auto count = [&](std::size_t bytes) {
    key_bytes += bytes;
    if (key_bytes > max_key_bytes)
      reject("its pytrees' keys are over {}", format_bytes(max_key_bytes));
  };
  for (const std::string& key : tree.keys) count(key.size() + 1);
  for (std::size_t i = 0; i < size_of(node.keys()); ++i)
    count(tree.keys.emplace_back(node.keys()->Get(i)->str()).size() + 1);
  for (std::size_t i = 0; i < size_of(node.children()); ++i)
    tree.children.push_back(tree_of(*node.children()->Get(i), key_bytes));
  if (tree.keys.size() != tree.children.size()) tree.keys.clear();
  return tree;
}

/// The keys that lead to a leaf.
using Path = std::vector<std::string>;

void collect_paths(const Pytree& node, Path& path, std::vector<Path>& paths) {
  if (join(path, ".").size() > max_path_length)
    reject("a pytree path is over {} bytes", max_path_length);
  if (node.kind == Pytree::Kind::leaf) return paths.push_back(path);
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    path.push_back(node.keys.empty() ? std::to_string(i) : node.keys[i]);
    collect_paths(node.children[i], path, paths);
    path.pop_back();
  }
}

/// With checks, the results are {"result": ..., "pjrun.checks": (messages, failed, values...)}, and
/// the messages are the keys of a node with no leaves. This leaves only the function's own.
Checks take_checks(Pytree& tree, std::vector<Leaf>& leaves) {
  if (tree.keys != Path{"result", "pjrun.checks"}) return {};
  const std::vector<Pytree>& parts = tree.children[1].children;
  const auto require = [](bool holds) {
    if (!holds) reject("its checks are damaged");
  };
  require(parts.size() >= 2 && parts.size() - 1 <= leaves.size());
  Checks checks = {parts[0].keys};
  const auto first = leaves.end() - (std::ssize(parts) - 1);
  for (const Leaf& leaf : std::span(first, leaves.end())) {
    require(leaf.dimensions.empty());
    checks.results.push_back(leaf.type);
  }
  require(checks.results[0] == ArrayType(int32, {}));
  leaves.erase(first, leaves.end());
  tree = Pytree(std::move(tree.children[0]));
  return checks;
}

std::vector<Leaf> leaves_of(const std::vector<Path>& paths, std::vector<Leaf> leaves) {
  if (paths.size() != leaves.size())
    reject("its pytree has {} leaves for {}", paths.size(), count_of(leaves.size(), "array"));
  std::unordered_map<std::string, int> uses;
  for (auto&& [leaf, path] : std::views::zip(leaves, paths)) {
    leaf.path = join(path, ".");
    ++uses[dotted_path(leaf.path)];
  }
  for (auto&& [leaf, path] : std::views::zip(leaves, paths)) {
    if (uses[dotted_path(leaf.path)] > 1 && !path.empty()) leaf.path = exact_path(path);
    leaf.name = leaf.path;
  }
  return leaves;
}

int vjp_order_of(const jax_export::Container& container) {
  return container.vjp() == nullptr ? 0 : 1 + vjp_order_of(*container.vjp());
}

const jax_export::Container& verified(std::string_view bytes, int vjp_order) {
  const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) reject("a jax.export file cannot be so large");
  flatbuffers::Verifier verifier(data, bytes.size(), max_tree_depth, max_tables);
  if (!jax_export::VerifyContainerBuffer(verifier)) {
    reject(
        "it is a truncated or damaged jax.export file, or its pytrees nest over {} deep; export it "
        "again",
        max_tree_depth - 1);
  }
  const jax_export::Container* chosen = jax_export::GetContainer(data);
  if (vjp_order < 0 || vjp_order > vjp_order_of(*chosen)) {
    fail(ErrorCode::not_found, "it has no VJP of order {0}; write it with serialize(vjp_order={0})",
         vjp_order);
  }
  for (int order = 0; order < vjp_order; ++order) chosen = chosen->vjp();
  const jax_export::Container& container = *chosen;
  // The input tree is the pair (args, kwargs).
  if (container.stablehlo() == nullptr || container.output_tree() == nullptr ||
      container.input_tree() == nullptr || size_of(container.input_tree()->children()) != 2 ||
      size_of(container.platforms()) == 0) {
    reject("it is not a whole jax.export file: it lacks its module, signature or platforms");
  }
  return container;
}

void require_supported(const jax_export::Container& container) {
  const int convention = container.calling_convention();
  if (convention < oldest_calling_convention || convention > newest_calling_convention) {
    fail(ErrorCode::unimplemented, "it uses JAX's calling convention {}; pjrun knows {} to {}",
         convention, oldest_calling_convention, newest_calling_convention);
  }
}

}  // namespace

bool looks_like_export(std::string_view bytes) {
  // The root table follows its vtable, at the start of the file.
  if (bytes.size() < 8) return false;
  const auto root = load_unaligned<std::uint32_t>(bytes.data());
  if (root < 32 || root > 256 || root % 4 != 0) return false;
  return bytes.size() < root + 4 || load_unaligned<std::uint32_t>(bytes.data() + root) - 32 < root;
}

ExportContainer read_export(const SharedBytes& bytes, int vjp_order) {
  const jax_export::Container& container = verified(bytes.view(), vjp_order);
  require_supported(container);

  const Values* distinct = container.distinct_values();
  std::size_t key_bytes = 0;
  Pytrees trees = {tree_of(*container.input_tree(), key_bytes),
                   tree_of(*container.output_tree(), key_bytes)};
  std::vector<Leaf> outputs =
      unnamed_leaves(container.outputs(), container.output_value_indices(), distinct);
  Checks checks = take_checks(trees.outputs, outputs);

  std::vector<Path> input_paths;
  Path path;
  for (const Pytree& group : trees.inputs.children) collect_paths(group, path, input_paths);
  std::vector<Path> output_paths;
  path = {"result"};
  collect_paths(trees.outputs, path, output_paths);

  ExportContainer result = {
      .function_name = flatbuffers::GetString(container.function_name()),
      .inputs = leaves_of(input_paths, unnamed_leaves(container.inputs(),
                                                      container.input_value_indices(), distinct)),
      .outputs = leaves_of(output_paths, std::move(outputs)),
      .module = bytes.share(bytes_in(*container.stablehlo())),
      .trees = std::move(trees),
      .checks = std::move(checks),
  };
  for (std::size_t i = 0; i < size_of(container.kept_inputs()); ++i) {
    const std::size_t index = container.kept_inputs()->Get(i);
    if (index >= result.inputs.size() || (i > 0 && index <= result.kept_inputs.back())) {
      reject("its list of used arguments is damaged");
    }
    result.kept_inputs.push_back(index);
  }
  for (const flatbuffers::String* platform : *container.platforms()) {
    result.platforms.push_back(platform->str());
  }
  result.vjp_order = vjp_order_of(container);
  if (container.jax_version() != nullptr) result.jax_version = container.jax_version()->str();
  return result;
}

}  // namespace pjrun
