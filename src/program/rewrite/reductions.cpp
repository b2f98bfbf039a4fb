#include "program/rewrite/reductions.h"

#include <algorithm>

#include "program/bytecode/workload.h"
#include "program/rewrite/tensor_ops.h"

namespace pjrun::bytecode {
namespace {

// Adding this many equal float32 values one by one errs by 4e-6.
constexpr std::int64_t longest_plain_sum = 512;

// Below these, a reduction across rows is unrolled or stays in the nearest cache.
constexpr std::int64_t fewest_folded_elements = 2048;
constexpr std::int64_t shortest_folded_row = 8;
constexpr std::int64_t fold_ways = 8;

/// Shortens an axis by combining its slices, which reads memory in order. XLA would go down each
/// column.
Tensor fold(std::string_view combiner, const Tensor& x, std::int64_t axis) {
  const std::int64_t ways = std::min(fold_ways, x.size(axis));
  const std::int64_t part = x.size(axis) / ways;
  Tensor folded = slice(x, axis, 0, part);
  for (std::int64_t i = 1; i < ways; ++i)
    folded = binary(combiner, folded, slice(x, axis, i * part, (i + 1) * part));
  return unary("optimization_barrier_v1", folded);
}

/// Down to a size of 1. What a fold leaves over is folded apart, and joined at the end.
Tensor fold_whole(std::string_view combiner, const Tensor& x, std::int64_t axis) {
  const std::int64_t size = x.size(axis);
  if (size == 1) return x;
  const Tensor most = fold_whole(combiner, fold(combiner, x, axis), axis);
  if (size < fold_ways || size % fold_ways == 0) return most;
  return binary(combiner, most,
                fold(combiner, slice(x, axis, size - size % fold_ways, size), axis));
}

/// The barrier keeps XLA from joining the stages again.
Tensor partial_sum(const Tensor& x, std::int64_t axis) {
  return unary("optimization_barrier_v1", reduce("add_v1", x, {axis}, 0));
}

/// Shortens one axis, by summing runs along it.
Tensor sum_runs(Tensor x, std::int64_t axis) {
  Shape shape = x.shape();
  std::int64_t run = longest_plain_sum;
  while (run >= longest_plain_sum / 8 && shape[axis] % run != 0) --run;
  if (shape[axis] % run != 0) {
    run = longest_plain_sum;
    const Shape none(shape.size());
    Shape high = none;
    high[axis] = run - shape[axis] % run;
    x = pad(x, none, high, none);
  }
  shape[axis] = x.size(axis) / run;
  shape.insert(shape.begin() + axis + 1, run);
  return partial_sum(reshape(x, shape), axis + 1);
}

}  // namespace

std::optional<Tensors> reduce_in_stages(Graph& graph, Op& op) {
  const std::string_view combiner = plain_combiner(graph.module(), op);
  if (combiner.empty()) return std::nullopt;
  Tensor x(graph, op.operands[0]);
  Shape axes = Properties(graph.module(), op).integers("dimensions");
  std::ranges::sort(axes);
  if (!axes.empty() && element_count(x.shape()) >= fewest_folded_elements &&
      stride_of(x, axes.back()) >= shortest_folded_row) {
    for (const std::int64_t axis : axes) x = fold_whole(combiner, x, axis);
  }
  while (combiner == "add_v1" && element_count(picked(x.shape(), axes)) > longest_plain_sum) {
    if (x.size(axes.back()) > longest_plain_sum) {
      x = sum_runs(x, axes.back());
    } else {
      x = partial_sum(x, axes.back());
      axes.pop_back();
    }
  }
  op.operands[0] = x.id();
  set_property(graph.module(), op, "dimensions", make_integers(graph.module(), axes));
  return std::nullopt;
}

}  // namespace pjrun::bytecode
