#include "runtime/feedback.h"

#include <algorithm>
#include <ranges>

#include "stablehlo/tree_path.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

/// Each leaf's path or name, less the keys that lead to them all.
std::vector<std::string> below_root(const Leaves& leaves, std::span<const std::size_t> indices,
                                    std::string Leaf::* spelling) {
  const std::vector<std::string_view> first = path_keys(leaves[indices.front()].*spelling);
  const auto depth =
      std::ranges::mismatch(first, path_keys(leaves[indices.back()].*spelling)).in1 - first.begin();
  std::vector<std::string> rests;
  for (const std::size_t index : indices) {
    const std::vector<std::string_view> keys = path_keys(leaves[index].*spelling);
    rests.push_back(join(std::span(keys).subspan(std::min<std::size_t>(depth, keys.size())), "."));
  }
  return rests;
}

}  // namespace

FedLeaves leaves_to_feed_back(const Signature& signature, const Feedback& feedback) {
  FedLeaves fed = {signature.outputs.subtree(feedback.output),
                   signature.inputs.subtree(feedback.input)};
  if (fed.outputs.size() != fed.inputs.size()) {
    reject("{}, from {} on, cannot be fed back to {}, from {} on",
           count_of(fed.outputs.size(), "result"), signature.outputs.describe(fed.outputs[0]),
           count_of(fed.inputs.size(), "argument"), signature.inputs.describe(fed.inputs[0]));
  }
  // Equal keys may be in another order, as between a class and a dictionary.
  const std::vector<std::string> keys = below_root(signature.outputs, fed.outputs, &Leaf::name);
  const std::vector<std::string> wanted = below_root(signature.inputs, fed.inputs, &Leaf::name);
  if (keys == wanted || (!std::ranges::is_permutation(keys, wanted) &&
                         below_root(signature.outputs, fed.outputs, &Leaf::path) ==
                             below_root(signature.inputs, fed.inputs, &Leaf::path)))
    return fed;
  std::vector<std::size_t> outputs;
  for (const auto& [key, input] : std::views::zip(wanted, fed.inputs)) {
    if (std::ranges::count(keys, key) != 1)
      reject("those results have none to match {}; they are: {}", signature.inputs.describe(input),
             list_of(keys));
    outputs.push_back(fed.outputs[std::ranges::find(keys, key) - keys.begin()]);
  }
  return {std::move(outputs), std::move(fed.inputs)};
}

}  // namespace pjrun
