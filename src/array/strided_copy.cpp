#include "array/strided_copy.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "support/fail.h"
#include "support/memory.h"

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

constexpr std::size_t tile_side = 16;

/// Transposes a square of 16-byte rows.
template <class Element>
void transpose_square(std::byte* to, std::size_t to_stride, const std::byte* from,
                      std::size_t from_stride) {
  using Row [[gnu::vector_size(16)]] = Element;
  const auto row = [&](std::size_t i) { return load_unaligned<Row>(from + i * from_stride); };
  const auto put = [&](std::size_t i, Row values) { store_unaligned(to + i * to_stride, values); };
  if constexpr (sizeof(Element) == 8) {
    put(0, __builtin_shufflevector(row(0), row(1), 0, 2));
    put(1, __builtin_shufflevector(row(0), row(1), 1, 3));
  } else {
    const auto low = [](Row a, Row b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
    const auto high = [](Row a, Row b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
    const Row a = row(0);
    const Row b = row(1);
    const Row c = row(2);
    const Row d = row(3);
    put(0, low(low(a, c), low(b, d)));
    put(1, high(low(a, c), low(b, d)));
    put(2, low(high(a, c), high(b, d)));
    put(3, high(high(a, c), high(b, d)));
  }
}

/// Reads each row whole before it writes any. Rows that are a power of two apart would otherwise
/// push one another out of the cache.
template <class Element>
void transpose_tile(std::byte* to, std::size_t to_stride, const std::byte* from,
                    std::size_t from_stride) {
  constexpr std::size_t size = sizeof(Element);
  std::array<std::array<std::byte, tile_side * size>, tile_side> tile;
  for (std::size_t row = 0; row < tile_side; ++row)
    std::memcpy(&tile[row], from + row * from_stride, sizeof tile[row]);
  for (std::size_t column = 0; column < tile_side; column += 16 / size) {
    for (std::size_t row = 0; row < tile_side; row += 16 / size)
      transpose_square<Element>(to + column * to_stride + row * size, to_stride,
                                &tile[row][column * size], sizeof tile[row]);
  }
}

/// RunBytes is 0 where the size is only known at run time.
template <std::size_t RunBytes>
void copy_tiles(std::byte* to, const std::byte* from, std::size_t run_bytes, CopyLoop outer,
                CopyLoop inner) {
  if constexpr (RunBytes != 0) run_bytes = RunBytes;
  for (std::size_t i = 0; i < outer.count; i += tile_side) {
    for (std::size_t j = 0; j < inner.count; j += tile_side) {
      std::byte* tile_to = to + i * outer.destination_stride + j * inner.destination_stride;
      const std::byte* tile_from = from + i * outer.source_stride + j * inner.source_stride;
      const std::size_t rows = std::min(tile_side, outer.count - i);
      const std::size_t columns = std::min(tile_side, inner.count - j);
      if constexpr (RunBytes == 4 || RunBytes == 8) {
        using Element = std::conditional_t<RunBytes == 4, std::uint32_t, std::uint64_t>;
        if (rows * columns == tile_side * tile_side && outer.source_stride == run_bytes) {
          transpose_tile<Element>(tile_to, outer.destination_stride, tile_from,
                                  inner.source_stride);
          continue;
        }
      }
      for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t column = 0; column < columns; ++column)
          std::memcpy(tile_to + row * outer.destination_stride + column * inner.destination_stride,
                      tile_from + row * outer.source_stride + column * inner.source_stride,
                      run_bytes);
      }
    }
  }
}

}  // namespace

StridedCopy::StridedCopy(std::span<const std::int64_t> shape, std::size_t element_size,
                         std::span<const std::int64_t> source_layout,
                         std::span<const std::int64_t> destination_layout)
    : run_bytes_(element_size) {
  const auto source = strides_of(shape, element_size, source_layout);
  const auto destination = strides_of(shape, element_size, destination_layout);
  if (std::ranges::contains(shape, 0)) {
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
  if (loops_.empty()) return;
  // The last two loops, which are tiled, are those along which each side is nearest.
  if (loops_.size() == 1) loops_.insert(loops_.begin(), {1, 0, 0});
  std::iter_swap(
      std::ranges::min_element(loops_.begin(), loops_.end() - 1, {}, &CopyLoop::source_stride),
      loops_.end() - 2);
}

void copy_in_tiles(std::byte* to, const std::byte* from, std::size_t run_bytes, CopyLoop outer,
                   CopyLoop inner) noexcept {
  switch (run_bytes) {
    case 2: return copy_tiles<2>(to, from, run_bytes, outer, inner);
    case 4: return copy_tiles<4>(to, from, run_bytes, outer, inner);
    case 8: return copy_tiles<8>(to, from, run_bytes, outer, inner);
    default: return copy_tiles<0>(to, from, run_bytes, outer, inner);
  }
}

void StridedCopy::copy(std::size_t depth, std::byte* to, const std::byte* from) const noexcept {
  const CopyLoop loop = loops_[depth];
  if (depth + 2 == loops_.size()) return copy_in_tiles(to, from, run_bytes_, loop, loops_.back());
  for (std::size_t i = 0; i < loop.count; ++i)
    copy(depth + 1, to + i * loop.destination_stride, from + i * loop.source_stride);
}

void StridedCopy::operator()(std::byte* to, const std::byte* from) const noexcept {
  loops_.empty() ? copy_bytes(to, from, run_bytes_) : copy(0, to, from);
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
