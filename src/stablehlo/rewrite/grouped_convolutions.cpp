#include "stablehlo/rewrite/grouped_convolutions.h"

#include <algorithm>
#include <ranges>

#include "stablehlo/rewrite/tensor_ops.h"

namespace pjrun::bytecode {

std::optional<Tensors> order_grouped_convolution(Graph& graph, Op& op) {
  if (!op.is("convolution_v1")) return std::nullopt;
  Module& module = graph.module();
  const Properties properties(module, op);
  if (properties.integer("feature_group_count") == 1 &&
      properties.integer("batch_group_count") == 1)
    return std::nullopt;

  Dictionary changes;
  // Gives the axes in their new order, and notes their new numbers.
  const auto reorder = [&](const char* first, const char* second, const char* spatial) {
    const Shape axes = joined({properties.integer(first), properties.integer(second)},
                              properties.integers(spatial));
    changes.emplace_back(first, make_int64(module, 0));
    changes.emplace_back(second, make_int64(module, 1));
    changes.emplace_back(
        spatial, make_integers(module, {std::from_range,
                                        std::views::iota(std::int64_t{2}, std::ssize(axes))}));
    return axes;
  };
  const Tensors x = graph.tensors(op.operands);
  const Tensor input = transpose(
      x.at(0),
      reorder("input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"));
  const Tensor kernel =
      transpose(x.at(1), reorder("kernel_output_feature_dimension",
                                 "kernel_input_feature_dimension", "kernel_spatial_dimensions"));
  const Shape axes =
      reorder("output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions");
  const TensorType result = Tensor(graph, op.results.at(0)).type();
  const Shape shape = picked(result.shape, axes);
  Shape computed = shape;
  // With no padding and a window of one place or of all, it would be sharded as a plain product.
  // One more place at the end of an axis prevents that.
  Shape padding = properties.integers("padding");
  const auto is_plain = [&](std::size_t axis) {
    return kernel.size(axis) == 1 || kernel.size(axis) == input.size(axis);
  };
  if (shape.size() > 2 && element_count(shape) != 0 && padding == Shape(padding.size()) &&
      std::ranges::all_of(std::views::iota(2UZ, shape.size()), is_plain)) {
    padding.at(1) = properties.integers("window_strides").at(0);
    changes.emplace_back("padding",
                         make_integers(module, padding, Shape{std::ssize(shape) - 2, 2}));
    ++computed[2];
  }
  const Tensor ordered = graph.value(op.name, {input, kernel}, {computed, result.element});
  graph.last_op().properties = op.properties;
  become(module, graph.last_op(), op.name, changes);
  return Tensors{
      transpose(computed == shape ? ordered : slice(ordered, 2, 0, shape[2]), inverse_of(axes))};
}

}  // namespace pjrun::bytecode
