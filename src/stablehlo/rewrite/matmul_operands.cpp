#include "stablehlo/rewrite/matmul_operands.h"

namespace pjrun::bytecode {
namespace {

/// The type that the op's sums can be kept in, if it is one that pjrun computes.
std::optional<ElementType> working_type(const Tensors& operands, const Tensor& result) {
  const auto wide_type = [](const Tensor& x) {
    return x.element() == ElementType::bfloat16 || x.element() == ElementType::float16
               ? ElementType::float32
               : x.element();
  };
  const ElementType element = wide_type(result);
  const auto fits = [&](const Tensor& x) {
    return wide_type(x) == element && element_count(x.shape()) != 0;
  };
  const bool is_real = element == ElementType::float32 || element == ElementType::float64;
  return is_real && operands.size() == 2 && fits(result) && std::ranges::all_of(operands, fits)
             ? std::optional(element)
             : std::nullopt;
}

/// The barrier keeps XLA from skipping a rounding to 16 bits, which JAX makes here.
Tensor rounded(const Tensor& x) { return byte_size(x.element()) == 2 ? opaque(x) : x; }

}  // namespace

std::optional<std::array<Grouped, 2>> group_operands(const Op& op, const Tensors& x) {
  const Module& module = x[0].graph().module();
  std::array<Shape, 2> batch;
  std::array<Shape, 2> terms = {Shape{std::ssize(x[0].shape()) - 1}, Shape{0}};
  if (!op.is("dot_v1")) {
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
  return {{a, b}};
}

std::optional<Tensors> in_working_type(Graph& graph, const Op& op, const Multiply& multiply) {
  if (!op.is("dot_general_v2") && !op.is("dot_v1") && !op.is("convolution_v1")) return std::nullopt;
  Tensors operands = graph.tensors(op.operands);
  const Tensor result(graph, op.results.at(0));
  const std::optional<ElementType> element = working_type(operands, result);
  if (!element) return std::nullopt;
  // If the op is kept, XLA drops these.
  for (Tensor& operand : operands) operand = convert(rounded(operand), *element);
  const std::optional<Tensor> product = multiply(operands);
  if (!product) return std::nullopt;
  return Tensors{rounded(convert(reshape(*product, result.shape()), result.element()))};
}

std::int64_t panel_width(const Tensor& x) {
  return laid_out_panel_bytes / static_cast<std::int64_t>(byte_size(x.element()));
}

}  // namespace pjrun::bytecode
