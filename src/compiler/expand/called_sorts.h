#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Swaps it with the last axis.
Tensor with_axis_last(const Tensor& x, std::size_t axis);
/// `order` has an index for each element, into the flattened `with_axis_last`.
Tensors reordered(const Tensors& operands, std::size_t axis, const Tensor& order);

/// A stable sort that calls `sort_order_target`. Nothing unless `is_less`, a sort's region, makes
/// one key of each side in the same way, and compares the two in a total order.
std::optional<Tensors> sort_by_radix(const Tensors& operands, std::size_t axis,
                                     const Region& is_less);

/// The largest values along the last axis and their indices, by `least_indices_target`.
std::optional<Tensors> select_by_heap(const Tensor& values, std::int64_t count);

}  // namespace pjrun::bytecode
