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

std::optional<Tensors> flush_before_library_call(Graph& graph, Op& op) {
  if (!op.is("atan2_v1") && !op.is("power_v1")) return std::nullopt;
  const Tensor first(graph, op.operands.at(0));
  if (first.element() != ElementType::float32 && first.element() != ElementType::float64)
    return std::nullopt;
  return Tensors{binary(op.is("atan2_v1") ? "atan2_v1" : "power_v1", flushed(first),
                        flushed({graph, op.operands.at(1)}))};
}

}  // namespace pjrun::bytecode
