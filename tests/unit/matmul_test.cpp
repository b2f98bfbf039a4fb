#include "kernels/matmul.h"

#include <bit>
#include <random>

#include "helpers/helpers.h"
#include "stablehlo/fold/folding.h"

namespace pjrun::test {
namespace {

std::int64_t offset_of(const std::array<MatmulAxis, 2>& axes, std::int64_t place) {
  return place / axes[1].count * axes[0].stride + place % axes[1].count * axes[1].stride;
}

/// With small integers every order of adding gives the same sums.
template <class T>
void check_matmul(const MatmulSizes& sizes, std::mt19937& random) {
  const auto filled = [&](std::int64_t last) {
    std::vector<T> values(last + 1);
    for (T& value : values) value = static_cast<T>(random() % 7) - 3;
    return values;
  };
  const auto in_a = [&](std::int64_t block, std::int64_t row, std::int64_t term) {
    return offset_of(sizes.blocks, block) + row * sizes.rows.stride + offset_of(sizes.terms, term);
  };
  const auto in_b = [&](std::int64_t block, std::int64_t term, std::int64_t column) {
    if (const std::int64_t width = sizes.b_term_stride; sizes.b_column_stride == 0)
      return (column / width * sizes.term_count() + term) * width + column % width;
    return block * sizes.b_block_stride + term * sizes.b_term_stride +
           column * sizes.b_column_stride;
  };
  const std::vector<T> a =
      filled(in_a(sizes.block_count() - 1, sizes.rows.count - 1, sizes.term_count() - 1));
  const std::vector<T> b =
      filled(in_b(sizes.block_count() - 1, sizes.term_count() - 1, sizes.columns - 1));
  std::vector<T> expected;
  for (std::int64_t line = 0; line < sizes.block_count() * sizes.rows.count; ++line) {
    const std::int64_t block = line / sizes.rows.count;
    for (std::int64_t column = 0; column < sizes.columns; ++column) {
      T& sum = expected.emplace_back();
      for (std::int64_t term = 0; term < sizes.term_count(); ++term)
        sum += a[in_a(block, line % sizes.rows.count, term)] * b[in_b(block, term, column)];
    }
  }
  for (const kernels::MatmulKernel& kernel : kernels::matmul_kernels()) {
    std::vector<T> result(expected.size(), NAN);
    kernels::multiply({sizes, a.data(), b.data(), result.data()}, /*threads=*/3, kernel);
    ASSERT_EQ(result, expected) << kernel.vector_bytes << " bytes: " << sizes.rows.count << "x"
                                << sizes.term_count() << "x" << sizes.columns;
  }
}

TEST(Matmuls, AreRightForEveryWidthLayoutAndInstructionSet) {
  std::mt19937 random(1);
  const auto up_to = [&](std::uint32_t most) {
    return static_cast<std::int64_t>(1 + random() % most);
  };
  for (std::int64_t columns = 2; columns <= 140; ++columns) {
    const bool is_plain = columns % 3 == 0;
    const std::int64_t runs = is_plain ? 1 : up_to(3);
    const std::int64_t run = up_to(columns % 10 == 0 ? 300 : 20);
    const bool is_transposed = !is_plain && random() % 2 == 0;
    MatmulSizes sizes = {.element_bytes = 4,
                         .blocks = {{{is_plain ? 1 : up_to(2), up_to(50)}, {up_to(2), up_to(50)}}},
                         .rows = {up_to(columns == 7 ? 2000 : 15), up_to(30)},
                         .terms = {{{runs, up_to(40)}, {run, up_to(2)}}},
                         .columns = columns,
                         .b_block_stride = (up_to(2) - 1) * 5,
                         .b_term_stride = is_transposed ? 1 : columns + 1,
                         .b_column_stride = is_transposed ? runs * run : 1};
    check_matmul<float>(sizes, random);
    sizes.element_bytes = 8;
    check_matmul<double>(sizes, random);
  }
}

TEST(Matmuls, WidenInt8AndBfloat16OnEveryInstructionSet) {
  std::mt19937 random(3);
  for (std::int64_t columns = fewest_narrow_columns; columns <= 140; ++columns) {
    const std::int64_t rows = 1 + columns % 14;
    const auto terms =
        static_cast<std::int64_t>(2 + 2 * (random() % (columns % 10 == 0 ? 400 : 40)));
    const auto [term_stride, column_stride] = std::to_array<std::pair<std::int64_t, std::int64_t>>(
                                                  {{columns, 1}, {1, terms}, {2 * columns, 2}})
                                                  .at(columns % 3);
    // Every sum is exact in float32 too.
    std::vector<std::int16_t> a(rows * terms);
    std::vector<std::int8_t> b((terms - 1) * term_stride + (columns - 1) * column_stride + 1);
    for (std::int16_t& value : a) value = static_cast<std::int16_t>(random() % 384) - 128;
    for (std::int8_t& value : b) value = static_cast<std::int8_t>(random());
    std::vector<std::int32_t> expected(rows * columns);
    for (std::int64_t i = 0; i < rows * columns; ++i) {
      for (std::int64_t term = 0; term < terms; ++term)
        expected[i] +=
            a[i / columns * terms + term] * b[term * term_stride + i % columns * column_stride];
    }
    const std::vector<float> real_a(a.begin(), a.end());
    std::vector<std::uint16_t> real_b;
    for (const float value : b) real_b.push_back(std::bit_cast<std::uint32_t>(value) >> 16);
    const auto sizes_for = [&](std::int64_t steps) {
      return MatmulSizes{4,       {}, {rows, steps}, {{{}, {steps, 1}}},
                         columns, 0,  term_stride,   column_stride};
    };
    for (const kernels::MatmulKernel& kernel : kernels::matmul_kernels()) {
      std::vector<std::int32_t> whole(expected.size());
      kernels::multiply(
          {sizes_for(terms / 2), a.data(), b.data(), whole.data(), kernels::MatmulFormat::int8},
          /*threads=*/3, kernel);
      ASSERT_EQ(whole, expected) << kernel.vector_bytes << " bytes, " << columns << " columns";
      std::vector<float> real(expected.size());
      kernels::multiply({sizes_for(terms), real_a.data(), real_b.data(), real.data(),
                         kernels::MatmulFormat::bfloat16},
                        /*threads=*/3, kernel);
      ASSERT_TRUE(std::ranges::equal(real, expected))
          << kernel.vector_bytes << " bytes, " << columns << " columns";
    }
  }
}

TEST(Matmuls, ReadPanelsInPlace) {
  std::mt19937 random(2);
  for (const std::int64_t terms : {1, 70, 300}) {
    MatmulSizes sizes = {.element_bytes = 4,
                         .rows = {13, terms},
                         .terms = {{{}, {terms, 1}}},
                         .columns = 192,
                         .b_term_stride = laid_out_panel_bytes / 4};
    check_matmul<float>(sizes, random);
    sizes.element_bytes = 8;
    sizes.b_term_stride /= 2;
    check_matmul<double>(sizes, random);
  }
}

}  // namespace
}  // namespace pjrun::test
