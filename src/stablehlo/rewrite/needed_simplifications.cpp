#include "stablehlo/rewrite/needed_simplifications.h"

#include <algorithm>

#include "stablehlo/rewrite/tensor_ops.h"

namespace pjrun::bytecode {

std::optional<Tensors> crop_by_slicing(Graph& graph, Op& op) {
  if (!op.is("pad_v1")) return std::nullopt;
  Module& module = graph.module();
  const Properties properties(module, op);
  Shape low = properties.integers("edge_padding_low");
  Shape high = properties.integers("edge_padding_high");
  if (std::ranges::all_of(joined(low, high), [](std::int64_t edge) { return edge >= 0; }))
    return std::nullopt;

  const TensorType result = Tensor(graph, op.results.at(0)).type();
  TensorType whole = result;
  Shape starts(whole.shape.size());
  for (std::size_t axis = 0; axis < starts.size(); ++axis) {
    starts[axis] = std::max<std::int64_t>(-low.at(axis), 0);
    const std::int64_t cut_at_end = std::max<std::int64_t>(-high.at(axis), 0);
    low[axis] += starts[axis];
    high[axis] += cut_at_end;
    whole.shape[axis] += starts[axis] + cut_at_end;
  }
  const Tensor padded = graph.value(
      "pad_v1", graph.tensors(op.operands), whole,
      {make_integers(module, high), make_integers(module, low), properties["interior_padding"]});
  return Tensors{strided_slice(padded, starts, result.shape, Shape(starts.size(), 1))};
}

std::optional<Tensors> drop_idle_bitcast(Graph& graph, Op& op) {
  if (!op.is("bitcast_convert_v1")) return std::nullopt;
  const Tensor x(graph, op.operands.at(0));
  if (x.element() != Tensor(graph, op.results.at(0)).element()) return std::nullopt;
  return Tensors{x};
}

}  // namespace pjrun::bytecode
