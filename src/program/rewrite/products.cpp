#include "program/rewrite/products.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>

#include "program/call_site.h"
#include "program/rewrite/convolution.h"
#include "program/rewrite/tensor_ops.h"

namespace pjrun::bytecode {
namespace {

// Below these, XLA's own code is as fast as a call or a loop.
constexpr std::int64_t fewest_multiply_adds_in_line = 500;
constexpr std::int64_t fewest_multiply_adds_otherwise = 16 * 16 * 16 + 1;

constexpr std::int64_t longest_tiny_vector = 8;
constexpr std::int64_t longest_tiny_side = 16;
constexpr std::int64_t most_tiny_multiply_adds = 1100;
constexpr std::int64_t shortest_long_batch = 16;
constexpr std::int64_t longest_side_in_long_batch = 4;

/// The type that the op's sums can be kept in, if it is one that pjrun computes.
std::optional<ElementType> working_type(const Tensors& operands, const Tensor& result) {
  const auto widened = [](const Tensor& x) {
    return x.element() == ElementType::bfloat16 || x.element() == ElementType::float16
               ? ElementType::float32
               : x.element();
  };
  const ElementType element = widened(result);
  const auto fits = [&](const Tensor& x) {
    return widened(x) == element && element_count(x.shape()) != 0;
  };
  const bool is_real = element == ElementType::float32 || element == ElementType::float64;
  return is_real && operands.size() == 2 && fits(result) && std::ranges::all_of(operands, fits)
             ? std::optional(element)
             : std::nullopt;
}

/// The barrier keeps XLA from skipping a rounding to 16 bits, which JAX makes here.
Tensor rounded(const Tensor& x) {
  return byte_size(x.element()) == 2 ? unary("optimization_barrier_v1", x) : x;
}

/// A tensor seen as three axes, each a group of its own.
struct Grouped {
  Tensor tensor;
  std::array<Shape, 3> groups;

  std::int64_t count(std::size_t group) const {
    return element_count(picked(tensor.shape(), groups.at(group)));
  }

  Tensor copied() const {
    return reshape(transpose(tensor, joined(joined(groups[0], groups[1]), groups[2])),
                   {count(0), count(1), count(2)});
  }

  /// Whether each group can be stepped through with one stride.
  bool is_strided() const {
    const auto has_gap = [](const Shape& axes) {
      return std::ranges::adjacent_find(axes, [](auto a, auto b) { return b != a + 1; }) !=
             axes.end();
    };
    return std::ranges::none_of(groups, has_gap);
  }

  ProductAxis axis(std::size_t group) const {
    if (groups.at(group).empty()) return {};
    return {count(group), stride_of(tensor, groups[group].back())};
  }

  Grouped in_order() const { return {copied(), {{{0}, {1}, {2}}}}; }
};

Tensor by_rows(const Tensor& a, const Tensor& b) {
  const std::int64_t count = a.size(0) * a.size(1);
  const Tensor rows = reshape(a, {count, a.size(2)});
  return a.graph().loop(
      count, {a.graph().full({{count, b.size(2)}, a.element()}, 0)},
      [&](const Tensor& i, const Tensors& state) {
        const Tensor matrix =
            reshape(take(b, 0, i / static_cast<double>(a.size(1))), {b.size(1), b.size(2)});
        return Tensors{put(state[0], 0, i, matrix_product(take(rows, 0, i), matrix))};
      })[0];
}

/// XLA's code for a vector would read it whole just after it was written in pieces, which stalls.
Tensor term_by_term(const Tensor& a, const Tensor& b) {
  Tensor sum = slice(a, 2, 0, 1) * slice(b, 1, 0, 1);
  for (std::int64_t k = 1; k < a.size(2); ++k)
    sum = sum + slice(a, 2, k, k + 1) * slice(b, 1, k, k + 1);
  // Otherwise each use would compute it again.
  return unary("optimization_barrier_v1", sum);
}

/// XLA's code for a tiny product takes the columns in pieces, each a power of two. With zeros added
/// there is one piece.
Tensor in_whole_vectors(const Tensor& a, const Tensor& b) {
  const std::int64_t columns = b.size(2);
  const auto lanes = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(columns)));
  const Tensor wide = pad(reshape(b, {b.size(1), columns}), {0, 0}, {0, lanes - columns}, {0, 0});
  const Tensor product = matrix_product(reshape(a, {a.size(1), a.size(2)}), wide);
  // Otherwise XLA would take the zeros out again.
  return slice(unary("optimization_barrier_v1", product), 1, 0, columns);
}

/// For a product whose operands can stay in registers.
std::optional<Tensor> multiply_tiny(const Grouped& a, const Grouped& b) {
  const auto [narrowest, widest] = std::minmax({a.count(1), a.count(2), b.count(2)});
  if (a.count(2) == 1 || widest > longest_tiny_side) return std::nullopt;
  // A long batch is vectorised across its matrices.
  const bool is_long_batch =
      a.count(0) >= shortest_long_batch && widest <= longest_side_in_long_batch;
  if (is_long_batch || (narrowest == 1 && widest <= longest_tiny_vector))
    return term_by_term(a.copied(), b.copied());
  if (narrowest == 1 || a.count(0) != 1 ||
      a.count(1) * a.count(2) * b.count(2) > most_tiny_multiply_adds)
    return std::nullopt;
  return in_whole_vectors(a.copied(), b.copied());
}

class ProductRewriter {
 public:
  explicit ProductRewriter(Products method) : method_(method) {}

  std::optional<Tensors> operator()(Graph& graph, const Op& op) {
    if (op.is("transpose_v1")) {
      transposes_[op.results.at(0)] = {op.operands.at(0),
                                       Properties(graph.module(), op).integers("permutation")};
    }
    if (!op.is("dot_general_v2") && !op.is("dot_v1") && !op.is("convolution_v1"))
      return std::nullopt;
    Tensors operands = graph.tensors(op.operands);
    const Tensor result(graph, op.results.at(0));
    const std::optional<ElementType> element = working_type(operands, result);
    if (!element) return std::nullopt;
    // If the op is kept, XLA drops these.
    for (Tensor& operand : operands) operand = convert(rounded(operand), *element);
    const std::optional<Tensor> product =
        op.is("convolution_v1") ? convolve(op, operands) : multiply(op, operands);
    if (!product) return std::nullopt;
    return Tensors{rounded(convert(reshape(*product, result.shape()), result.element()))};
  }

 private:
  /// The result is [blocks, rows, columns].
  Tensor call(const ProductSizes& sizes, const Tensor& a, const Tensor& b) const {
    Graph& graph = a.graph();
    Module& module = graph.module();
    const auto fields =
        std::bit_cast<std::array<std::int64_t, sizeof sizes / sizeof(std::int64_t)>>(sizes);
    const Tensors operands = {graph.constant(Array({std::ssize(fields)}, fields)), a, b};
    const Tensor result =
        graph.value("custom_call_v1", operands,
                    {{sizes.block_count(), sizes.rows.count, sizes.columns}, a.element()});
    const auto row_major = [&](const Tensors& tensors) {
      std::vector<AttributeId> layouts;
      for (const Tensor& x : tensors) {
        const Shape axes = axes_of(x);
        layouts.push_back(make_layout(module, {axes.rbegin(), axes.rend()}));
      }
      return make_array(module, layouts);
    };
    const bool in_line = method_ == Products::called_in_line;
    const AttributeId none = make_array(module, {});
    become(module, graph.last_op(), "custom_call_v1",
           {{"api_version", make_enum(module, AttributeCode::api_version,
                                      in_line ? original_call_version : ffi_call_version)},
            {"backend_config", in_line ? make_string(module, "") : make_dictionary(module, {})},
            {"call_target_name",
             make_string(module, in_line ? matrix_product_symbol : matrix_product_target)},
            {"called_computations", none},
            {"has_side_effect", make_enum(module, AttributeCode::boolean, 0)},
            {"operand_layouts", row_major(operands)},
            {"output_operand_aliases", none},
            {"result_layouts", row_major({result})}});
    return result;
  }

  /// Reads the operand in place if it can, through a transpose too.
  Grouped strided(const Grouped& operand) const {
    if (const auto found = transposes_.find(operand.tensor.id()); found != transposes_.end()) {
      Grouped source = {{operand.tensor.graph(), found->second.first}, operand.groups};
      for (Shape& axes : source.groups) axes = picked(found->second.second, axes);
      if (source.is_strided()) return source;
    }
    return operand.is_strided() ? operand : operand.in_order();
  }

  /// [batch, rows, terms] times [batch, terms, columns].
  Tensor multiply(const Grouped& left, const Grouped& right) const {
    if (method_ == Products::by_rows) return by_rows(left.copied(), right.copied());
    const Grouped a = strided(left);
    const bool is_tiny = right.count(1) * right.count(2) <= 32 * 32;
    const Grouped b = is_tiny ? right.in_order() : strided(right);
    return call({.element_bytes = static_cast<std::int64_t>(byte_size(a.tensor.element())),
                 .blocks = {{{}, a.axis(0)}},
                 .rows = a.axis(1),
                 .terms = {{{}, a.axis(2)}},
                 .columns = b.count(2),
                 .b_block_stride = b.axis(0).stride,
                 .b_term_stride = b.axis(1).stride,
                 .b_column_stride = b.axis(2).stride},
                a.tensor, b.tensor);
  }

  std::optional<Tensor> multiply(const Op& op, const Tensors& x) const {
    const Module& module = x[0].graph().module();
    std::array<Shape, 2> batch;
    std::array<Shape, 2> terms = {Shape{std::ssize(x[0].shape()) - 1}, Shape{0}};
    if (op.is("dot_general_v2")) {
      const Properties properties(module, op);
      // An algorithm asks for another precision.
      if (try_open(module, properties["lhs_component_count"], AttributeCode::integer))
        return std::nullopt;
      batch = {properties.integers("lhs_batching_dimensions"),
               properties.integers("rhs_batching_dimensions")};
      terms = {properties.integers("lhs_contracting_dimensions"),
               properties.integers("rhs_contracting_dimensions")};
    }
    const auto others = [&](std::size_t side) {
      return without_axes(axes_of(x[side]), joined(batch[side], terms[side]));
    };
    const Grouped a = {x[0], {batch[0], others(0), terms[0]}};
    const Grouped b = {x[1], {batch[1], terms[1], others(1)}};
    const std::int64_t fewest = method_ == Products::called_in_line
                                    ? fewest_multiply_adds_in_line
                                    : fewest_multiply_adds_otherwise;
    if (method_ != Products::called_on_pool) {
      if (const std::optional<Tensor> product = multiply_tiny(a, b)) return product;
    }
    const std::int64_t narrowest = std::min({a.count(1), a.count(2), b.count(2)});
    // The plugin pays for each product of a batch, where a kernel is one loop.
    const std::int64_t batch_size = method_ == Products::called_on_pool ? a.count(0) : 1;
    if (narrowest == 1 || batch_size * a.count(1) * a.count(2) * b.count(2) < fewest)
      return std::nullopt;
    return multiply(a, b);
  }

  std::optional<Tensor> convolve(const Op& op, const Tensors& x) const {
    const Convolution convolution(op, x[0], x[1]);
    if (!convolution.is_product()) return std::nullopt;
    if (method_ != Products::by_rows && convolution.can_read_in_place()) {
      const Tensor input = convolution.padded_input();
      return convolution.arranged(
          call(convolution.sizes_over(input), input, convolution.weights()));
    }
    if (method_ == Products::called_on_pool || !convolution.has_few_patches()) return std::nullopt;
    return convolution.arranged(multiply({convolution.patches(), {{{}, {0}, {1}}}},
                                         {convolution.weights(), {{{}, {0}, {1}}}}));
  }

  Products method_;
  /// For each transposed value, its source and the permutation.
  std::unordered_map<ValueId, std::pair<ValueId, Shape>> transposes_;
};

}  // namespace

void rewrite_products(Module& module, Products method) {
  rewrite_ops(module, ProductRewriter(method));
}

}  // namespace pjrun::bytecode
