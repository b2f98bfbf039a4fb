#include "stablehlo/fold/laid_out_matmuls.h"

#include "stablehlo/rewrite/convolution.h"
#include "stablehlo/rewrite/matmul_operands.h"

namespace pjrun::bytecode {
namespace {

constexpr std::int64_t fewest_elements_in_panels = 8192;

/// The op again, on other operands.
Tensor repeated(const Op& op, const Tensors& operands, const Shape& shape,
                const Dictionary& changes) {
  Graph& graph = operands[0].graph();
  const Tensor result = graph.value(op.name, operands, {shape, operands[0].element()});
  graph.last_op().properties = op.properties;
  become(graph.module(), graph.last_op(), op.name, changes);
  return result;
}

std::optional<Tensor> multiply_laid_out(const Op& op, const Tensors& x) {
  const auto operands = op.is("dot_v1") ? std::nullopt : group_operands(op, x);
  if (!operands || (*operands)[0].count(0) != 1) return std::nullopt;
  const auto& [a, b] = *operands;
  const std::int64_t rows = a.count(1);
  const std::int64_t terms = a.count(2);
  const std::int64_t columns = b.count(2);
  const Tensor left = reshape(a.copied(), {rows, terms});
  const Tensor right = reshape(b.copied(), {terms, columns});
  const std::int64_t width = panel_width(right);
  const std::int64_t panels = (columns + width - 1) / width;
  // Filling the last panel with zeros must waste little.
  if (rows == 1 || 8 * columns < 7 * panels * width || terms * columns < fewest_elements_in_panels)
    return matmul(left, right);

  const Tensor filled = pad(right, {0, 0}, {0, panels * width - columns}, {0, 0});
  Module& module = left.graph().module();
  const AttributeId none = make_integers(module, {});
  const AttributeId second = make_integers(module, {1});
  const Tensor product =
      repeated(op, {left, transpose(reshape(filled, {terms, panels, width}), {1, 0, 2})},
               {rows, panels, width},
               {{"lhs_batching_dimensions", none},
                {"lhs_contracting_dimensions", second},
                {"rhs_batching_dimensions", none},
                {"rhs_contracting_dimensions", second}});
  return slice(reshape(product, {rows, panels * width}), 1, 0, columns);
}

std::optional<Tensor> convolve_laid_out(const Op& op, const Tensors& x) {
  const Convolution convolution(op, x[0], x[1]);
  if (!convolution.is_matmul()) return std::nullopt;
  const Tensor kernel = convolution.ordered_kernel();
  Module& module = kernel.graph().module();
  Shape indices = axes_of(kernel);
  indices.resize(indices.size() - 2);
  return repeated(op, {x[0], kernel}, Tensor(kernel.graph(), op.results[0]).shape(),
                  {{"kernel_input_feature_dimension", make_int64(module, std::ssize(indices))},
                   {"kernel_output_feature_dimension", make_int64(module, std::ssize(indices) + 1)},
                   {"kernel_spatial_dimensions", make_integers(module, indices)}});
}

}  // namespace

std::optional<Tensors> with_right_operand_laid_out(Graph& graph, const Op& op) {
  return in_working_type(graph, op, [&](const Tensors& x) {
    return op.is("convolution_v1") ? convolve_laid_out(op, x) : multiply_laid_out(op, x);
  });
}

}  // namespace pjrun::bytecode
