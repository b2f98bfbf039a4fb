#include "kernels/matmul.h"

#include <algorithm>

#include "kernels/thread_pool.h"

namespace pjrun::kernels {
namespace {

// Copying a panel costs about what ten rows do, and more rows than this leave the cache.
constexpr std::int64_t most_rows_in_a_part = 528;
constexpr std::int64_t fewest_rows_in_a_part = 48;
// Handing work to a thread takes about as long as this.
constexpr std::int64_t multiply_adds_for_a_thread = 400'000;
// Adding more than this many terms in one chain loses precision.
constexpr std::int64_t most_terms_in_one_pass = 512;
constexpr std::int64_t parts_for_a_thread = 4;

const MatmulKernel fastest_kernel = matmul_kernels().back();

std::int64_t divide_up(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

/// Cuts a result into parts that share no element.
class Partition {
 public:
  Partition(const MatmulSizes& sizes, const MatmulKernel& kernel, std::int64_t wanted_count)
      : sizes_(sizes),
        lanes_(kernel.vector_bytes / sizes.element_bytes),
        width_(lanes_ * kernel.panel_vectors),
        panels_(divide_up(sizes.columns, width_)) {
    const std::int64_t rows = std::clamp(
        divide_up(sizes.block_count() * sizes.rows.count, divide_up(wanted_count, panels_)),
        fewest_rows_in_a_part, most_rows_in_a_part);
    row_cuts_ = divide_up(sizes.rows.count, rows);
    blocks_ = sizes.b_block_stride == 0 ? std::max<std::int64_t>(rows / sizes.rows.count, 1) : 1;
  }

  std::int64_t count() const {
    return divide_up(sizes_.block_count(), blocks_) * row_cuts_ * panels_;
  }

  MatmulPart operator[](std::int64_t index) const {
    const std::int64_t panel = index % panels_;
    const std::int64_t cut = index / panels_ % row_cuts_;
    const std::int64_t block = index / panels_ / row_cuts_ * blocks_;
    return {{block, std::min(block + blocks_, sizes_.block_count())},
            {sizes_.rows.count * cut / row_cuts_, sizes_.rows.count * (cut + 1) / row_cuts_},
            {first_column(panel), first_column(panel + 1)}};
  }

 private:
  /// A last panel that would not fill a vector takes one from the panel before it.
  std::int64_t first_column(std::int64_t panel) const {
    if (panel == panels_) return sizes_.columns;
    const std::int64_t column = panel * width_;
    return panel != 0 && sizes_.columns - column < lanes_ ? column - lanes_ : column;
  }

  const MatmulSizes& sizes_;
  std::int64_t lanes_;
  std::int64_t width_;
  std::int64_t panels_;
  std::int64_t row_cuts_;
  std::int64_t blocks_;
};

}  // namespace

void multiply(const Matmul& matmul, int threads, const MatmulKernel& kernel) noexcept {
  const MatmulSizes& sizes = matmul.sizes;
  const std::int64_t useful_threads = sizes.multiply_adds() / multiply_adds_for_a_thread;
  const std::int64_t row_bytes = sizes.columns * sizes.element_bytes;
  if (useful_threads < 2 && matmul.format == MatmulFormat::like_the_result &&
      row_bytes <= kernel.vector_bytes * kernel.panel_vectors && sizes.b_column_stride == 1 &&
      sizes.blocks[0].count == 1 && sizes.terms[0].count == 1 &&
      sizes.terms[1].count <= most_terms_in_one_pass &&
      row_bytes * sizes.terms[1].count <= std::int64_t{matmul_panel_bytes}) {
    return kernel.multiply_small(matmul);
  }
  threads = static_cast<int>(std::clamp<std::int64_t>(useful_threads, 1, threads));
  const Partition parts(sizes, kernel, threads == 1 ? 1 : threads * parts_for_a_thread);
  const auto multiply_part =
      matmul.format == MatmulFormat::int8 ? kernel.multiply_int8_part : kernel.multiply_part;
  run_parts(threads, parts.count(), [&](std::int64_t part) { multiply_part(matmul, parts[part]); });
}

void multiply(const Matmul& matmul, int threads) noexcept {
  multiply(matmul, threads, fastest_kernel);
}

}  // namespace pjrun::kernels
