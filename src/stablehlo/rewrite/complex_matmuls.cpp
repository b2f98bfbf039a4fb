#include "stablehlo/rewrite/complex_matmuls.h"

#include "array/element_traits.h"
#include "stablehlo/rewrite/matmul_operands.h"
#include "support/code_table.h"

namespace pjrun::bytecode {

std::optional<Tensors> split_complex_matmul(Graph& graph, Op& op) {
  if (!op.is("dot_general_v2") && !op.is("dot_v1")) return std::nullopt;
  const Tensors x = graph.tensors(op.operands);
  const TensorType result = Tensor(graph, op.results.at(0)).type();
  const std::optional<ElementType> part = second_for(complex_parts, result.element);
  const auto is_alike = [&](const Tensor& one) { return one.element() == result.element; };
  if (!part || x.size() != 2 || !std::ranges::all_of(x, is_alike)) return std::nullopt;
  const auto operands = group_operands(op, x);
  if (!operands || (*operands)[0].count(2) <= longest_plain_sum) return std::nullopt;

  const auto times = [&](const Tensor& left, const Tensor& right) {
    const Tensor product = graph.value(op.name, {left, right}, {result.shape, *part});
    graph.last_op().properties = op.properties;
    return product;
  };
  const Tensors re = {real(x[0]), real(x[1])};
  const Tensors im = {imaginary(x[0]), imaginary(x[1])};
  return Tensors{graph.value(
      "complex_v1",
      {times(re[0], re[1]) - times(im[0], im[1]), times(re[0], im[1]) + times(im[0], re[1])},
      result)};
}

}  // namespace pjrun::bytecode
