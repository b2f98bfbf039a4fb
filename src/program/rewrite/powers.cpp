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
    // Inverting the power would overflow too soon. XLA must not reorder that.
    const Tensor base = exponent < 0 ? opaque(1 / abs(x)) : abs(x);
    const Tensor power = (std::abs(exponent) == 1.5 ? base : base * base) * sqrt(base);
    return Tensors{where((x < 0) & (x > -HUGE_VAL), std::nan(""), power)};
  });
}

}  // namespace pjrun::bytecode
