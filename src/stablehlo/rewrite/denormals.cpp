#include "stablehlo/rewrite/denormals.h"

#include "array/element_traits.h"
#include "stablehlo/rewrite/tensor_ops.h"

namespace pjrun::bytecode {

std::optional<Tensors> flush_before_atan2(Graph& graph, Op& op) {
  if (!op.is("atan2_v1")) return std::nullopt;
  Tensors operands = graph.tensors(op.operands);
  if (traits(operands.at(0).element()).kind != ElementKind::real) return std::nullopt;
  // A denormal compares equal to zero, and the product keeps its sign.
  for (Tensor& x : operands) x = where(equal(x, 0), x * 0, x);
  return Tensors{binary("atan2_v1", operands[0], operands.at(1))};
}

}  // namespace pjrun::bytecode
