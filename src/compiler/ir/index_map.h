#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "pjrun/array.h"

// Where each element of a view comes from.

namespace pjrun::ir {

/// A function of an index: offset + strides[0] * index[0] + strides[1] * index[1] and so on.
struct Affine {
  std::int64_t offset = 0;
  Shape strides;

  /// Adds `factor` times the other.
  void add(const Affine& other, std::int64_t factor);
  auto operator<=>(const Affine&) const = default;
};

/// For each axis of a source, its index as a function of the result's. Slices, transposes,
/// broadcasts, reversals and sliding windows are all such maps.
using IndexMap = std::vector<Affine>;

std::int64_t count_elements(const Shape& shape);
Shape row_major_strides(const Shape& shape);
/// 0, 1, 2 and so on.
Shape first_axes(std::size_t count);

/// Source axis i takes its index from result axis `axes[i]`.
IndexMap map_axes(const Shape& axes, std::size_t result_rank);
IndexMap identity_map(std::size_t rank);
/// The map of a view of a view. `inner` is the one nearer to the source.
IndexMap compose(const IndexMap& inner, const IndexMap& outer, std::size_t result_rank);
/// Drops the strides of axes of size 1, so that equal views have equal maps.
IndexMap normalized(IndexMap map, const Shape& result);
/// The map of a reshape that only splits axes, or adds or removes those of size 1.
std::optional<IndexMap> map_of_reshape(const Shape& source, const Shape& result);

/// The position among the elements of a row-major source.
Affine flatten(const IndexMap& map, const Shape& source, std::size_t result_rank);
/// Whether a view has all of its source's elements, in their order.
bool keeps_order(const IndexMap& map, const Shape& source, const Shape& result);

struct Bounds {
  std::int64_t least;
  std::int64_t greatest;
};
/// Over all indices of a shape that is not empty.
Bounds bounds_of(const Affine& function, const Shape& shape);
/// At each index of the shape, in row-major order.
std::vector<std::int64_t> values_of(const Affine& function, const Shape& shape);

}  // namespace pjrun::ir
