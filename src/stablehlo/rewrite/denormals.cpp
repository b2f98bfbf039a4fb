#include "stablehlo/rewrite/denormals.h"

#include <cfloat>

#include "stablehlo/rewrite/tensor_ops.h"

namespace pjrun::bytecode {
namespace {

/// On the bits, since LLVM takes denormals for ordinary numbers and would undo any arithmetic.
Tensor flushed(const Tensor& x) {
  const bool is_wide = x.element() == ElementType::float64;
  const Tensor bits = bitcast(x, is_wide ? ElementType::int64 : ElementType::int32);
  const Tensor zero = bitcast(bits & (is_wide ? -0x1p63 : -0x1p31), x.element());
  return where(abs(x) < (is_wide ? DBL_MIN : FLT_MIN), zero, x);
}

}  // namespace

std::optional<Tensors> flush_before_atan2(Graph& graph, Op& op) {
  if (!op.is("atan2_v1")) return std::nullopt;
  const Tensor y(graph, op.operands.at(0));
  if (y.element() != ElementType::float32 && y.element() != ElementType::float64)
    return std::nullopt;
  return Tensors{binary("atan2_v1", flushed(y), flushed({graph, op.operands.at(1)}))};
}

}  // namespace pjrun::bytecode
