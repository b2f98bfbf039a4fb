#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace pjrun {

/// Strides are in bytes.
struct CopyLoop {
  std::size_t count;
  std::size_t source_stride;
  std::size_t destination_stride;
};

/// Copies runs of bytes over two loops, in squares that suit the caches. The runs must be adjacent
/// in the destination along `inner`.
void copy_in_tiles(std::byte* to, const std::byte* from, std::size_t run_bytes, CopyLoop outer,
                   CopyLoop inner) noexcept;

/// A copy between two dense layouts of one array. Planned once; running it allocates nothing.
class StridedCopy {
 public:
  /// A layout lists the dimensions from the fastest-varying to the slowest, as XLA's do.
  StridedCopy(std::span<const std::int64_t> shape, std::size_t element_size,
              std::span<const std::int64_t> source_layout,
              std::span<const std::int64_t> destination_layout);

  void operator()(std::byte* to, const std::byte* from) const noexcept;

 private:
  void copy(std::size_t depth, std::byte* to, const std::byte* from) const noexcept;

  std::vector<CopyLoop> loops_;  ///< Outermost first.
  std::size_t run_bytes_;        ///< What is contiguous on both sides.
};

std::vector<std::int64_t> row_major_layout(std::size_t rank);
std::vector<std::int64_t> column_major_layout(std::size_t rank);

}  // namespace pjrun
