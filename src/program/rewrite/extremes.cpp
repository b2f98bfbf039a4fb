#include "program/rewrite/extremes.h"

#include <algorithm>
#include <unordered_set>

#include "program/rewrite/tensor_ops.h"
#include "program/rewrite/uniform_values.h"

namespace pjrun::bytecode {
namespace {

/// Each choice is one instruction. They differ only if one is NaN or the zeros' signs differ, and
/// then their bits together are NaN or the negative zero.
Tensor least_of(const Tensor& a, const Tensor& b) {
  const ElementType bits =
      a.element() == ElementType::float64 ? ElementType::int64 : ElementType::int32;
  return bitcast(bitcast(where(a < b, a, b), bits) | bitcast(where(b < a, b, a), bits),
                 a.element());
}

}  // namespace

void rewrite_extremes(Module& module) {
  // XLA and LLVM have better code for a reduction whose combiner they know.
  std::unordered_set<ValueId> combined;
  walk(module.top, [&](const Op& op) {
    if (op.is("func_v1") || op.is("while_v1")) return;
    for (const Region& combiner : op.regions)
      combined.insert(combiner.arguments.begin(), combiner.arguments.end());
  });
  UniformValues uniform;
  rewrite_ops(module, [&](Graph& graph, const Op& op) -> std::optional<Tensors> {
    uniform.note(graph, op);
    const auto is_left_alone = [&](ValueId one) { return uniform[one] || combined.contains(one); };
    if ((!op.is("minimum_v1") && !op.is("maximum_v1")) ||
        std::ranges::any_of(op.operands, is_left_alone))
      return std::nullopt;
    const Tensors x = graph.tensors(op.operands);
    if (x.at(0).element() != ElementType::float32 && x[0].element() != ElementType::float64)
      return std::nullopt;
    return Tensors{op.is("minimum_v1") ? least_of(x[0], x.at(1)) : -least_of(-x[0], -x.at(1))};
  });
}

}  // namespace pjrun::bytecode
