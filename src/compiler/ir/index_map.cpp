#include "compiler/ir/index_map.h"

#include <numeric>

#include "support/fail.h"

namespace pjrun::ir {

void Affine::add(const Affine& other, std::int64_t factor) {
  offset += factor * other.offset;
  for (std::size_t axis = 0; axis < strides.size(); ++axis)
    strides[axis] += factor * other.strides.at(axis);
}

std::int64_t count_elements(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count))
      reject("an array's size is negative, unknown or too large");
  }
  return count;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Shape first_axes(std::size_t count) {
  Shape axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

IndexMap map_axes(const Shape& axes, std::size_t result_rank) {
  IndexMap map(axes.size(), {0, Shape(result_rank)});
  for (std::size_t axis = 0; axis < axes.size(); ++axis) map[axis].strides.at(axes[axis]) = 1;
  return map;
}

IndexMap identity_map(std::size_t rank) { return map_axes(first_axes(rank), rank); }

IndexMap compose(const IndexMap& inner, const IndexMap& outer, std::size_t result_rank) {
  IndexMap map;
  for (const Affine& index : inner) {
    Affine& composed = map.emplace_back(index.offset, Shape(result_rank));
    for (std::size_t axis = 0; axis < outer.size(); ++axis) {
      if (index.strides[axis] != 0) composed.add(outer[axis], index.strides[axis]);
    }
  }
  return map;
}

IndexMap normalized(IndexMap map, const Shape& result) {
  for (Affine& index : map) {
    for (std::size_t axis = 0; axis < result.size(); ++axis) {
      if (result[axis] == 1) index.strides.at(axis) = 0;
    }
  }
  return map;
}

std::optional<IndexMap> map_of_reshape(const Shape& source, const Shape& result) {
  IndexMap map(source.size(), {0, Shape(result.size())});
  std::size_t next = result.size();
  for (std::size_t axis = source.size(); axis-- > 0;) {
    std::int64_t covered = 1;
    for (; covered < source[axis] && next > 0; covered *= result[next])
      map[axis].strides.at(--next) = covered;
    if (covered != source[axis]) return std::nullopt;
  }
  return map;
}

Affine flatten(const IndexMap& map, const Shape& source, std::size_t result_rank) {
  Affine position = {0, Shape(result_rank)};
  const Shape strides = row_major_strides(source);
  for (std::size_t axis = 0; axis < map.size(); ++axis) position.add(map[axis], strides[axis]);
  return position;
}

bool keeps_order(const IndexMap& map, const Shape& source, const Shape& result) {
  return count_elements(source) == count_elements(result) &&
         flatten(map, source, result.size()) ==
             normalized({{0, row_major_strides(result)}}, result)[0];
}

Bounds bounds_of(const Affine& function, const Shape& shape) {
  Bounds bounds = {function.offset, function.offset};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::int64_t& end = function.strides[axis] < 0 ? bounds.least : bounds.greatest;
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(function.strides[axis], shape[axis] - 1, &reach) ||
        __builtin_add_overflow(end, reach, &end))
      reject("an index is too large");
  }
  return bounds;
}

std::vector<std::int64_t> values_of(const Affine& function, const Shape& shape) {
  std::vector<std::int64_t> values(count_elements(shape), function.offset);
  if (values.empty()) return values;
  // Each axis repeats the block of the axes after it.
  std::int64_t block = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; block *= shape[axis]) {
    for (std::int64_t i = block; i < block * shape[axis]; ++i)
      values[i] = values[i - block] + function.strides[axis];
  }
  return values;
}

}  // namespace pjrun::ir
