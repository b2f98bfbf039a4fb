#include "kernels/matmul.h"

#include <algorithm>
#include <utility>

#include "kernels/thread_pool.h"

namespace pjrun::kernels {
namespace {

constexpr std::int64_t fewest_rows_in_a_part = 48;
// Adding more than this many terms in one chain loses precision.
constexpr std::int64_t most_terms_in_one_pass = 512;
constexpr std::int64_t parts_for_a_thread = 4;

const auto fastest_kernels = [] {
  std::array<MatmulKernel, matmul_format_count> by_format = {};
  for (const MatmulKernel& kernel : matmul_kernels())
    by_format[std::to_underlying(kernel.format)] = kernel;
  return by_format;
}();

std::int64_t divide_up(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

/// Cuts a result into parts that share no element.
class Partition {
 public:
  Partition(const MatmulSizes& sizes, const MatmulKernel& kernel, std::int64_t wanted_count)
      : sizes_(sizes),
        lanes_(kernel.vector_bytes / sizes.element_bytes()),
        width_(lanes_ * kernel.panel_vectors),
        panels_(divide_up(sizes.columns, width_)),
        group_rows_(sizes.rows_for_each_b()),
        row_cuts_(divide_up(group_rows_, std::clamp(divide_up(count_of(sizes.rows),
                                                              divide_up(wanted_count, panels_)),
                                                    fewest_rows_in_a_part, most_rows_in_a_part))) {}

  std::int64_t count() const { return count_of(sizes_.rows) / group_rows_ * row_cuts_ * panels_; }

  MatmulPart operator[](std::int64_t index) const {
    const std::int64_t panel = index % panels_;
    const std::int64_t cut = index / panels_;
    return {{group_rows_ * cut / row_cuts_, group_rows_ * (cut + 1) / row_cuts_},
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
  /// A group of rows shares one right operand, and is cut into `row_cuts_` parts.
  std::int64_t group_rows_;
  std::int64_t row_cuts_;
};

}  // namespace

void multiply(const Matmul& matmul, int threads, const MatmulKernel& kernel) noexcept {
  const MatmulSizes& sizes = matmul.sizes;
  const std::int64_t terms = count_of(sizes.terms);
  const std::int64_t useful_threads = sizes.useful_threads();
  const std::int64_t row_bytes = sizes.columns * sizes.element_bytes();
  if (useful_threads < 2 && kernel.multiply_small != nullptr &&
      row_bytes <= kernel.vector_bytes * kernel.panel_vectors && sizes.b_column_stride == 1 &&
      sizes.rows[0].count == 1 && sizes.terms[2].count == terms &&
      terms <= most_terms_in_one_pass && row_bytes * terms <= std::int64_t{matmul_panel_bytes}) {
    return kernel.multiply_small(matmul);
  }
  threads = static_cast<int>(std::clamp<std::int64_t>(useful_threads, 1, threads));
  const Partition parts(sizes, kernel, threads == 1 ? 1 : threads * parts_for_a_thread);
  run_parts(threads, parts.count(),
            [&](std::int64_t part) { kernel.multiply_part(matmul, parts[part]); });
}

void multiply(const Matmul& matmul, int threads) noexcept {
  multiply(matmul, threads, fastest_kernels[std::to_underlying(matmul.sizes.format)]);
}

}  // namespace pjrun::kernels
