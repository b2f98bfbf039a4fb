#include "kernels/matmul_kernel.h"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "kernels/matmul_formats.h"

#if defined(__x86_64__)
#include <stdbool.h>  // NOLINT(modernize-deprecated-headers): the next header spells bool _Bool
#include <sys/platform/x86.h>
#endif

// Everything here is inlined into the functions at the end, each built for its instruction set.

// std::array would drop a vector's attributes, and brackets would break a function's.
// NOLINTBEGIN(modernize-avoid-c-arrays,bugprone-macro-parentheses)
namespace pjrun::kernels {
namespace {

/// Columns of the result that fit in `Vectors` vectors. Where they do not fill them, the last
/// vector overlaps the one before it.
template <class Format, std::int64_t VectorBytes, std::int64_t Vectors>
class Panel {
  using T = Format::Step;
  using Stored = Format::Stored;

 public:
  [[gnu::always_inline]] static void multiply(const Matmul& matmul) {
    const MatmulSizes& sizes = matmul.sizes;
    const std::int64_t last = sizes.columns - lanes;
    Lookahead nothing = {nullptr, {0, 0}};
    for (std::int64_t block = 0; block < sizes.blocks[1].count; ++block) {
      multiply_rows<Format::rows_in_a_tile>(
          {.a = static_cast<const T*>(matmul.a) + block * sizes.blocks[1].stride,
           .b = static_cast<const T*>(matmul.b) + block * sizes.b_block_stride,
           .c = static_cast<T*>(matmul.result) + block * sizes.rows.count * sizes.columns,
           .rows = sizes.rows,
           .depth = sizes.terms[1].count,
           .b_stride = sizes.b_term_stride,
           .b_last = last,
           .c_stride = sizes.columns,
           .c_last = last,
           .adds = false},
          EvenOffsets{sizes.terms[1].stride}, nothing);
    }
  }

  [[gnu::always_inline]] static void multiply(const Matmul& matmul, const MatmulPart& part) {
    const MatmulSizes& sizes = matmul.sizes;
    const std::int64_t last = part.columns.end - part.columns.start - lanes;
    const bool in_panels = sizes.b_column_stride == 0;
    const std::int64_t first = part.columns.start;
    const Stored* b = static_cast<const Stored*>(matmul.b) +
                      part.blocks.start * sizes.b_block_stride +
                      (in_panels ? (first - first % sizes.b_term_stride) * sizes.term_count() +
                                       first % sizes.b_term_stride
                                 : first * sizes.b_column_stride);
    const bool is_packed = in_panels && sizes.b_term_stride == width;
    const std::int64_t b_step = Format::terms_in_a_step * sizes.b_term_stride;
    alignas(VectorBytes) std::array<T, most_depth * width> packed;
    std::array<std::int64_t, most_depth> offsets;
    // Of equal depth, since a thin last pass would be all loads and stores.
    const std::int64_t passes = (sizes.term_count() + most_depth - 1) / most_depth;
    const std::int64_t step = (sizes.term_count() + passes - 1) / passes;
    for (std::int64_t term = 0; term < sizes.term_count(); term += step) {
      const std::int64_t depth = std::min(step, sizes.term_count() - term);
      if (!is_packed) pack(sizes, b + term * b_step, depth, last, packed.data());
      list_offsets(sizes.terms, {term, term + depth}, offsets.data());
      const std::int64_t next_depth =
          sizes.b_column_stride <= 1 ? std::min(step, sizes.term_count() - term - depth) : 0;
      Lookahead ahead = {b + (term + depth) * b_step,
                         {Format::terms_in_a_step * next_depth, sizes.b_term_stride}};
      for (std::int64_t block = part.blocks.start; block < part.blocks.end; ++block) {
        std::int64_t start = 0;
        list_offsets(sizes.blocks, {block, block + 1}, &start);
        const Pass pass = {
            .a = static_cast<const T*>(matmul.a) + start + part.rows.start * sizes.rows.stride,
            .b = is_packed ? reinterpret_cast<const T*>(b) + term * width : packed.data(),
            .c = static_cast<T*>(matmul.result) +
                 (block * sizes.rows.count + part.rows.start) * sizes.columns + part.columns.start,
            .rows = {part.rows.end - part.rows.start, sizes.rows.stride},
            .depth = depth,
            .b_stride = width,
            .b_last = width - lanes,
            .c_stride = sizes.columns,
            .c_last = last,
            .adds = term != 0};
        multiply_rows<Format::rows_in_a_tile>(pass, offsets.data(), ahead);
      }
    }
  }

 private:
  static constexpr std::int64_t lanes = VectorBytes / sizeof(T);
  using Vector = VectorOf<T, lanes>::Type;
  using InMemory = VectorOf<T, lanes>::InMemory;
  static constexpr std::int64_t width = lanes * Vectors;
  static constexpr std::int64_t most_depth =
      std::min<std::int64_t>(matmul_panel_bytes / sizeof(T) / width, 256);

  /// One pass over some rows, for some of the terms.
  struct Pass {
    const T* a;
    const T* b;
    T* c;
    MatmulAxis rows;
    std::int64_t depth;
    std::int64_t b_stride;
    std::int64_t b_last;  ///< Where a row's last vector starts.
    std::int64_t c_stride;
    std::int64_t c_last;
    bool adds;
  };

  /// The next pass's part of the right operand, fetched a little at a time while this one computes.
  struct Lookahead {
    const Stored* next;
    MatmulAxis rows;

    [[gnu::always_inline]] void fetch_some() {
      for (int row = 0; row < 8 && rows.count > 0; ++row, --rows.count, next += rows.stride) {
        for (std::int64_t column = 0; column < width; column += 64 / sizeof(Stored))
          __builtin_prefetch(next + column, 0, 2);
      }
    }
  };

  struct EvenOffsets {
    std::int64_t stride;
    [[gnu::always_inline]] std::int64_t operator[](std::int64_t k) const { return k * stride; }
  };

  [[gnu::always_inline]] static std::int64_t column_of(std::int64_t v, std::int64_t last) {
    return v + 1 == Vectors ? last : v * lanes;
  }

  [[gnu::always_inline]] static void list_offsets(const std::array<MatmulAxis, 2>& axes,
                                                  Range indices, std::int64_t* offsets) {
    std::int64_t slow = indices.start / axes[1].count;
    std::int64_t fast = indices.start % axes[1].count;
    for (std::int64_t i = indices.start; i < indices.end; ++i) {
      *offsets++ = slow * axes[0].stride + fast * axes[1].stride;
      if (++fast == axes[1].count) {
        fast = 0;
        ++slow;
      }
    }
  }

  [[gnu::always_inline]] static void pack(const MatmulSizes& sizes, const Stored* b,
                                          std::int64_t depth, std::int64_t last, T* packed) {
    const std::int64_t term_stride = sizes.b_term_stride;
    const std::int64_t b_step = Format::terms_in_a_step * term_stride;
    if (sizes.b_column_stride <= 1) {
      for (std::int64_t k = 0; k < depth; ++k, b += b_step, packed += width) {
#pragma GCC unroll 4
        for (std::int64_t v = 0; v < Vectors; ++v)
          reinterpret_cast<InMemory*>(packed)[v] =
              Format::template columns_at<lanes>(b + column_of(v, last), term_stride);
      }
      return;
    }
    for (std::int64_t v = 0; v < Vectors; ++v) {
      const Stored* from = b + column_of(v, last) * sizes.b_column_stride;
      T* to = packed + v * lanes;
      std::int64_t k = 0;
      for (; term_stride == 1 && k + lanes <= depth; k += lanes)
        transpose_square(from + k * b_step, sizes.b_column_stride, to + k * width,
                         std::make_index_sequence<lanes>());
      for (; k < depth; ++k) {
        for (std::int64_t lane = 0; lane < lanes; ++lane)
          to[k * width + lane] =
              Format::step_at(from + k * b_step + lane * sizes.b_column_stride, term_stride);
      }
    }
  }

  /// Interleaving the first half of the vectors with the second, log2(lanes) times, transposes
  /// them.
  template <std::size_t... Lane>
  [[gnu::always_inline]] static void transpose_square(const Stored* from, std::int64_t stride,
                                                      T* to, std::index_sequence<Lane...> /*all*/) {
    Vector now[lanes] = {Format::template steps_at<lanes>(from + Lane * stride)...};
#pragma GCC unroll 4
    for (std::int64_t done = 1; done < lanes; done *= 2) {
      const Vector before[lanes] = {now[Lane]...};
#pragma GCC unroll 8
      for (std::int64_t i = 0; i < lanes / 2; ++i) {
        now[2 * i] = __builtin_shufflevector(before[i], before[i + lanes / 2],
                                             (Lane / 2 + Lane % 2 * lanes)...);
        now[2 * i + 1] = __builtin_shufflevector(before[i], before[i + lanes / 2],
                                                 (lanes / 2 + Lane / 2 + Lane % 2 * lanes)...);
      }
    }
    ((*reinterpret_cast<InMemory*>(to + Lane * width) = now[Lane]), ...);
  }

  /// Keeps Rows by Vectors sums in registers.
  template <std::int64_t Rows, class Offsets>
  [[gnu::always_inline]] static void multiply_tile(const Pass& pass, Offsets offsets) {
    Vector sums[Rows][Vectors] = {};
    const T* b = pass.b;
    for (std::int64_t k = 0; k < pass.depth; ++k, b += pass.b_stride) {
      const T* a = pass.a + offsets[k];
#pragma GCC unroll 8
      for (std::int64_t row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
        for (std::int64_t v = 0; v < Vectors; ++v)
          Format::add_products(sums[row][v], a[row * pass.rows.stride],
                               VectorOf<T, lanes>::load(b + column_of(v, pass.b_last)));
      }
    }
#pragma GCC unroll 8
    for (std::int64_t row = 0; row < Rows; ++row) {
      T* c = pass.c + row * pass.c_stride;
      // Every load comes before the stores, for the overlap.
#pragma GCC unroll 4
      for (std::int64_t v = 0; v < Vectors; ++v) {
        if (pass.adds) sums[row][v] += *reinterpret_cast<InMemory*>(c + column_of(v, pass.c_last));
      }
#pragma GCC unroll 4
      for (std::int64_t v = 0; v < Vectors; ++v)
        *reinterpret_cast<InMemory*>(c + column_of(v, pass.c_last)) = sums[row][v];
    }
  }

  template <std::int64_t Rows, class Offsets>
  [[gnu::always_inline]] static void multiply_rows(Pass pass, Offsets offsets, Lookahead& ahead) {
    for (; pass.rows.count >= Rows; pass.rows.count -= Rows) {
      ahead.fetch_some();
      multiply_tile<Rows>(pass, offsets);
      pass.a += Rows * pass.rows.stride;
      pass.c += Rows * pass.c_stride;
    }
    if constexpr (Rows > 1) multiply_rows<(Rows + 1) / 3>(pass, offsets, ahead);
  }
};

/// Picks the widest vector that the columns fill, and the fewest of those that cover them.
template <class Format, std::int64_t VectorBytes, std::int64_t Vectors, class... Part>
[[gnu::always_inline]] inline void multiply_as(std::int64_t columns, const Matmul& matmul,
                                               const Part&... part) {
  constexpr std::int64_t lanes = VectorBytes / sizeof(typename Format::Step);
  if constexpr (Vectors > 1) {
    if (columns <= (Vectors - 1) * lanes)
      return multiply_as<Format, VectorBytes, Vectors - 1>(columns, matmul, part...);
  } else if constexpr (lanes > 2 && std::is_floating_point_v<typename Format::Stored>) {
    if (columns < lanes) return multiply_as<Format, VectorBytes / 2, 2>(columns, matmul, part...);
  }
  Panel<Format, VectorBytes, Vectors>::multiply(matmul, part...);
}

template <std::int64_t VectorBytes, std::int64_t Vectors, class... Part>
[[gnu::always_inline]] inline void multiply(std::int64_t columns, const Matmul& matmul,
                                            const Part&... part) {
  if constexpr (sizeof...(Part) != 0) {
    if (matmul.format == MatmulFormat::bfloat16)
      return multiply_as<Bfloat16Format, VectorBytes, Vectors>(columns, matmul, part...);
  }
  matmul.sizes.element_bytes == sizeof(float)
      ? multiply_as<PlainFormat<float>, VectorBytes, Vectors>(columns, matmul, part...)
      : multiply_as<PlainFormat<double>, VectorBytes, Vectors>(columns, matmul, part...);
}

// An attribute cannot be a template's parameter.
#define PJRUN_INT8_MATMUL(name, attributes, format, bytes, vectors)                           \
  attributes void name##_int8(const Matmul& matmul, const MatmulPart& part) noexcept {        \
    multiply_as<format, bytes, vectors>(part.columns.end - part.columns.start, matmul, part); \
  }
#define PJRUN_MATMUL_KERNEL(name, attributes, int8_format, bytes, vectors)             \
  attributes void name##_small(const Matmul& matmul) noexcept {                        \
    multiply<bytes, vectors>(matmul.sizes.columns, matmul);                            \
  }                                                                                    \
  attributes void name##_part(const Matmul& matmul, const MatmulPart& part) noexcept { \
    multiply<bytes, vectors>(part.columns.end - part.columns.start, matmul, part);     \
  }                                                                                    \
  PJRUN_INT8_MATMUL(name, attributes, int8_format, bytes, vectors)                     \
  constexpr MatmulKernel name = {bytes, vectors, name##_small, name##_part, name##_int8}

#if defined(__x86_64__)
PJRUN_MATMUL_KERNEL(baseline, , Int8Format, 16, 2);
PJRUN_MATMUL_KERNEL(avx2, [[gnu::target("avx2,fma")]], Int8FormatAvx2, 32, 2);
PJRUN_MATMUL_KERNEL(avx512, [[gnu::target("avx512bw,avx512vl,fma")]], Int8FormatAvx512, 64, 4);
PJRUN_INT8_MATMUL(vnni, [[gnu::target("avx512bw,avx512vl,avx512vnni")]], Int8FormatVnni, 64, 4)
#else
PJRUN_MATMUL_KERNEL(baseline, , Int8Format, 16, 4);
#endif

}  // namespace

std::vector<MatmulKernel> matmul_kernels() {
  std::vector<MatmulKernel> usable = {baseline};
#if defined(__x86_64__)
  if (CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(FMA)) usable.push_back(avx2);
  if (CPU_FEATURE_ACTIVE(AVX512VL) && CPU_FEATURE_ACTIVE(AVX512BW)) {
    usable.push_back(avx512);
    if (CPU_FEATURE_ACTIVE(AVX512_VNNI)) usable.emplace_back(avx512).multiply_int8_part = vnni_int8;
  }
#endif
  return usable;
}

}  // namespace pjrun::kernels
// NOLINTEND(modernize-avoid-c-arrays,bugprone-macro-parentheses)
