#include "program/rewrite/powers.h"

#include <cmath>

#include "program/rewrite/tensor_ops.h"
#include "program/rewrite/uniform_values.h"

namespace pjrun::bytecode {

void rewrite_powers(Module& module) {
  UniformValues uniform;
  rewrite_ops(module, [&](Graph& graph, const Op& op) -> std::optional<Tensors> {
    uniform.note(graph, op);
    const double exponent = op.is("power_v1") ? uniform[op.operands.at(1)].value_or(0) : 0;
    if (std::abs(exponent) != 1.5 && std::abs(exponent) != 2.5) return std::nullopt;
    const Tensor x(graph, op.operands[0]);
    // These are the negative numbers whose power is not NaN.
    Tensor base = where(equal(x, 0) | equal(x, -HUGE_VAL), abs(x), x);
    // Inverting the power would overflow too soon. XLA must not reorder that.
    if (exponent < 0) base = opaque(1 / base);
    return Tensors{(std::abs(exponent) == 1.5 ? base : base * base) * sqrt(base)};
  });
}

}  // namespace pjrun::bytecode
