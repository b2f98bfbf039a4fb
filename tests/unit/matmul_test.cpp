#include "kernels/matmul.h"

#include <random>
#include <ranges>

#include "array/small_float.h"
#include "helpers/helpers.h"
#include "stablehlo/fold/folding.h"

namespace pjrun::test {
namespace {

using enum ElementType;

struct OperandTypes {
  ElementType a;
  ElementType b;
  ElementType result;
};

// In the order of MatmulFormat.
constexpr std::array<OperandTypes, matmul_format_count> operand_types = {
    {{float32, float32, float32},
     {float64, float64, float64},
     {float32, bfloat16, float32},
     {float32, float16, float32},
     {bfloat16, bfloat16, float32},
     {int16, int8, int32},
     {int8, int8, int32}}};

std::int64_t offset_of(const MatmulAxes& axes, std::int64_t place) {
  std::int64_t offset = 0;
  for (const MatmulAxis& axis : axes | std::views::reverse) {
    offset += place % axis.count * axis.stride;
    place /= axis.count;
  }
  return offset;
}

void expect_on_every_kernel(const MatmulSizes& sizes, const Array& a, const Array& b,
                            const Array& expected) {
  for (const kernels::MatmulKernel& kernel : kernels::matmul_kernels()) {
    if (kernel.format != sizes.format) continue;
    Array result(expected.type());
    std::ranges::fill(result.bytes(), std::byte{0x55});
    kernels::multiply({sizes, a.bytes().data(), b.bytes().data(), result.bytes().data()},
                      /*threads=*/3, kernel);
    ASSERT_TRUE(std::ranges::equal(result.bytes(), expected.bytes()))
        << "format " << std::to_underlying(sizes.format) << ", " << kernel.vector_bytes
        << " bytes: " << count_of(sizes.rows) << "x" << count_of(sizes.terms) << "x"
        << sizes.columns;
  }
}

/// Bytes are exact in every type, and so are their sums in any order.
void check_matmul(const MatmulSizes& sizes, std::mt19937& random) {
  const std::int64_t step = terms_in_a_step(sizes.format);
  const std::int64_t rows = count_of(sizes.rows);
  const std::int64_t terms = count_of(sizes.terms) * step;
  const auto filled = [&](std::int64_t last) {
    std::vector<std::int32_t> values(last + 1);
    for (std::int32_t& value : values) value = static_cast<std::int32_t>(random() % 256) - 128;
    return values;
  };
  const auto in_a = [&](std::int64_t row, std::int64_t term) {
    return (offset_of(sizes.rows, row) + offset_of(sizes.terms, term / step)) * step + term % step;
  };
  const auto in_b = [&](std::int64_t row, std::int64_t term, std::int64_t column) {
    if (const std::int64_t width = sizes.b_term_stride; sizes.b_column_stride == 0)
      return (column / width * terms + term) * width + column % width;
    return row / sizes.rows[2].count * sizes.b_block_stride + term * sizes.b_term_stride +
           column * sizes.b_column_stride;
  };
  const std::vector<std::int32_t> a = filled(in_a(rows - 1, terms - 1));
  const std::vector<std::int32_t> b = filled(in_b(rows - 1, terms - 1, sizes.columns - 1));
  std::vector<std::int32_t> expected(rows * sizes.columns);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t term = 0; term < terms; ++term) {
      const std::int32_t left = a[in_a(row, term)];
      for (std::int64_t column = 0; column < sizes.columns; ++column)
        expected[row * sizes.columns + column] += left * b[in_b(row, term, column)];
    }
  }
  const auto as = [](const std::vector<std::int32_t>& values, ElementType element) {
    return cast(Array({std::ssize(values)}, values), element);
  };
  const OperandTypes types = operand_types.at(std::to_underlying(sizes.format));
  expect_on_every_kernel(sizes, as(a, types.a), as(b, types.b), as(expected, types.result));
}

TEST(Matmuls, AreRightForEveryWidthLayoutAndInstructionSet) {
  std::mt19937 random(1);
  const auto up_to = [&](std::uint32_t most) {
    return static_cast<std::int64_t>(1 + random() % most);
  };
  for (std::int64_t columns = 2; columns <= 140; ++columns) {
    const bool is_plain = columns % 3 == 0;
    const std::int64_t run = up_to(columns % 10 == 0 ? 60 : 5) * (random() % 2 == 0 ? 4 : 3);
    const MatmulAxes terms = {{{is_plain ? 1 : up_to(2), up_to(40)},
                               {is_plain ? 1 : up_to(2), up_to(40)},
                               {run, up_to(2)}}};
    const bool is_transposed = !is_plain && random() % 2 == 0;
    MatmulSizes sizes = {.rows = {{{is_plain ? 1 : up_to(2), up_to(50)},
                                   {up_to(2), up_to(50)},
                                   {up_to(columns == 7 ? 2000 : 15), up_to(30)}}},
                         .terms = terms,
                         .columns = columns,
                         .b_block_stride = (up_to(2) - 1) * 5,
                         .b_term_stride = is_transposed ? 1 : columns + 1,
                         .b_column_stride = is_transposed ? count_of(terms) : 1};
    for (const MatmulFormat format : {MatmulFormat::float32, MatmulFormat::float64}) {
      sizes.format = format;
      check_matmul(sizes, random);
    }
  }
}

TEST(Matmuls, TakeNarrowTypesOnEveryInstructionSet) {
  std::mt19937 random(3);
  for (std::int64_t columns = fewest_narrow_columns; columns <= 140; ++columns) {
    for (std::size_t number = 2; number < matmul_format_count; ++number) {
      const auto format = static_cast<MatmulFormat>(number);
      const auto steps = static_cast<std::int64_t>(1 + random() % (columns % 16 == 0 ? 500 : 24));
      const auto [term_stride, column_stride] =
          std::to_array<std::pair<std::int64_t, std::int64_t>>(
              {{columns, 1}, {1, steps * terms_in_a_step(format)}, {2 * columns, 2}})
              .at(columns % 3);
      check_matmul({format,
                    {{{}, {}, {1 + columns % 14, steps}}},
                    {{{}, {}, {steps, 1}}},
                    columns,
                    0,
                    term_stride,
                    column_stride},
                   random);
    }
  }
}

TEST(Matmuls, WidenEveryFloat16ButNan) {
  std::vector<std::uint16_t> codes;
  std::vector<float> values;
  for (std::uint16_t size = 1; size <= 0x7c00; ++size) {
    for (const int sign : {0, 0x8000}) {
      codes.push_back(size | sign);
      values.push_back(
          static_cast<float>(decode_small_float(traits(float16).format, codes.back())));
    }
  }
  const std::int64_t columns = std::ssize(codes);
  expect_on_every_kernel({MatmulFormat::float16_weights, {}, {}, columns, 0, columns, 1},
                         Array({1}, std::vector{1.0F}), Array({columns}, codes),
                         Array({columns}, values));
}

TEST(Matmuls, ReadPanelsInPlace) {
  std::mt19937 random(2);
  for (const std::int64_t terms : {1, 70, 500}) {
    for (const MatmulFormat format : {MatmulFormat::float32, MatmulFormat::float64}) {
      MatmulSizes sizes = {format, {{{}, {}, {13, terms}}}, {{{}, {}, {terms, 1}}}, 192};
      sizes.b_term_stride = laid_out_panel_bytes / sizes.element_bytes();
      check_matmul(sizes, random);
    }
  }
}

}  // namespace
}  // namespace pjrun::test
