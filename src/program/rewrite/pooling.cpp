#include "program/rewrite/pooling.h"

#include <algorithm>
#include <cmath>

#include "program/bytecode/workload.h"
#include "program/rewrite/stored.h"
#include "program/rewrite/tensor_ops.h"

namespace pjrun::bytecode {
namespace {

constexpr std::int64_t largest_sliced_window = 16;
constexpr std::int64_t fewest_pooled_elements = 256;

double identity_of(std::string_view combiner) {
  if (combiner == "add_v1") return -0.0;
  return combiner == "maximum_v1" ? -HUGE_VAL : HUGE_VAL;
}

}  // namespace

std::optional<Tensors> pool_by_slices(Graph& graph, Op& op) {
  if (!op.is("reduce_window_v1")) return std::nullopt;
  const std::string_view combiner = plain_combiner(graph.module(), op);
  if (combiner.empty()) return std::nullopt;
  const Properties properties(graph.module(), op);
  const Shape window = properties.integers("window_dimensions");
  const Shape shape = Tensor(graph, op.results[0]).shape();
  if (element_count(window) > largest_sliced_window ||
      element_count(shape) < fewest_pooled_elements)
    return std::nullopt;

  const Shape padding = properties.integers("padding");
  Shape low;
  Shape high;
  Shape between = properties.integers("base_dilations");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    low.push_back(padding.at(2 * axis));
    high.push_back(padding.at(2 * axis + 1));
    --between.at(axis);
  }
  const Tensor x = pad({graph, op.operands[0]}, low, high, between, identity_of(combiner));
  Tensor pooled(graph, op.operands[1]);
  for (const Tensor& place : window_slices(x, window, properties.integers("window_dilations"),
                                           shape, properties.integers("window_strides")))
    pooled = binary(combiner, pooled, place);
  return Tensors{stored(pooled)};
}

}  // namespace pjrun::bytecode
