#include "array/strided_copy.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "base/memory.h"

namespace pjrun {
namespace {

std::vector<std::size_t> strides_of(std::span<const std::int64_t> shape, std::size_t element_size,
                                    std::span<const std::int64_t> layout) {
  if (!std::ranges::is_permutation(layout, row_major_layout(shape.size()))) {
    reject("a layout does not order the {} dimensions of its array", shape.size());
  }
  std::vector<std::size_t> strides(shape.size());
  std::size_t stride = element_size;
  for (const std::int64_t dimension : layout) {
    strides[dimension] = stride;
    stride *= shape[dimension];
  }
  return strides;
}

}  // namespace

StridedCopy::StridedCopy(std::span<const std::int64_t> shape, std::size_t element_size,
                         std::span<const std::int64_t> source_layout,
                         std::span<const std::int64_t> destination_layout)
    : run_bytes_(element_size) {
  const auto source = strides_of(shape, element_size, source_layout);
  const auto destination = strides_of(shape, element_size, destination_layout);
  if (std::ranges::count(shape, 0) != 0) {
    run_bytes_ = 0;
    return;
  }
  for (const std::int64_t dimension : destination_layout) {
    const auto count = static_cast<std::size_t>(shape[dimension]);
    if (count == 1) continue;
    if (loops_.empty() && source[dimension] == run_bytes_) {
      run_bytes_ *= count;
    } else {
      loops_.insert(loops_.begin(), {count, source[dimension], destination[dimension]});
    }
  }
}

// RunBytes is 0 where the size is only known at run time.
template <std::size_t RunBytes>
void StridedCopy::copy(std::size_t depth, std::byte* to, const std::byte* from) const noexcept {
  const Loop loop = loops_[depth];
  const bool innermost = depth + 1 == loops_.size();
  for (std::size_t i = 0; i < loop.count; ++i) {
    if (innermost) {
      std::memcpy(to, from, RunBytes == 0 ? run_bytes_ : RunBytes);
    } else {
      copy<RunBytes>(depth + 1, to, from);
    }
    to += loop.destination_stride;
    from += loop.source_stride;
  }
}

void StridedCopy::operator()(std::byte* to, const std::byte* from) const noexcept {
  if (loops_.empty()) return copy_bytes(to, from, run_bytes_);
  switch (run_bytes_) {
    case 2: return copy<2>(0, to, from);
    case 4: return copy<4>(0, to, from);
    case 8: return copy<8>(0, to, from);
    default: return copy<0>(0, to, from);
  }
}

std::vector<std::int64_t> row_major_layout(std::size_t rank) {
  std::vector<std::int64_t> layout(rank);
  std::iota(layout.rbegin(), layout.rend(), 0);
  return layout;
}

std::vector<std::int64_t> column_major_layout(std::size_t rank) {
  std::vector<std::int64_t> layout(rank);
  std::iota(layout.begin(), layout.end(), 0);
  return layout;
}

}  // namespace pjrun
