#include "program/rewrite/long_sums.h"

#include <algorithm>

#include "program/bytecode/workload.h"
#include "program/rewrite/tensor_ops.h"

namespace pjrun::bytecode {
namespace {

// Adding this many equal float32 values one by one errs by 4e-6.
constexpr std::int64_t longest_plain_sum = 512;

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

std::optional<Tensors> split_long_sum(Graph& graph, Op& op) {
  if (!is_plain_sum(graph.module(), op)) return std::nullopt;
  Tensor x(graph, op.operands[0]);
  Shape axes = Properties(graph.module(), op).integers("dimensions");
  std::ranges::sort(axes);
  while (element_count(picked(x.shape(), axes)) > longest_plain_sum) {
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
