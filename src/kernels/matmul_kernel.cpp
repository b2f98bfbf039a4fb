#include "kernels/matmul_kernel.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "kernels/matmul_packing.h"

#if defined(__x86_64__)
#include <stdbool.h>  // NOLINT(modernize-deprecated-headers): the next header spells bool _Bool
#include <sys/platform/x86.h>
#else
#include <sys/auxv.h>
#endif

// A Panel is inlined into the functions at the end, each built for its instruction set.

// std::array would drop a vector's attributes, and brackets would break a function's.
// NOLINTBEGIN(modernize-avoid-c-arrays,bugprone-macro-parentheses)
namespace pjrun::kernels {
namespace {

/// Columns of the result that fit in `Vectors` vectors. Where they do not fill them, the last
/// vector overlaps the one before it. `Code` is the instruction set's.
template <class Code, class Format, std::int64_t VectorBytes, std::int64_t Vectors>
class Panel {
  using T = Format::Step;

 public:
  [[gnu::always_inline]] static void multiply(const Matmul& matmul) {
    const MatmulSizes& sizes = matmul.sizes;
    const std::int64_t last = sizes.columns - lanes;
    const MatmulAxis blocks = sizes.rows[1];
    const MatmulAxis rows = sizes.rows[2];
    Lookahead nothing = {};
    for (std::int64_t block = 0; block < blocks.count; ++block) {
      multiply_rows<Format::rows_in_a_tile>(
          {.a = static_cast<const T*>(matmul.a) + block * blocks.stride,
           .b = static_cast<const T*>(matmul.b) + block * sizes.b_block_stride,
           .c = static_cast<T*>(matmul.result) + block * rows.count * sizes.columns,
           .rows = {0, rows.count},
           .depth = sizes.terms[2].count,
           .b_stride = sizes.b_term_stride,
           .b_last = last,
           .c_stride = sizes.columns,
           .c_last = last,
           .adds = false},
          EvenOffsets{rows.stride}, EvenOffsets{sizes.terms[2].stride}, nothing);
    }
  }

  [[gnu::always_inline]] static void multiply(const Matmul& matmul, const MatmulPart& part) {
    const MatmulSizes& sizes = matmul.sizes;
    const std::int64_t last = part.columns.end - part.columns.start - lanes;
    const std::int64_t row_count = part.rows.end - part.rows.start;
    const std::int64_t steps = count_of(sizes.terms);
    const bool has_runs = sizes.terms[2].stride == 1 && sizes.terms[2].count % run_length == 0;
    alignas(VectorBytes) std::array<T, most_depth * width> packed;
    std::array<std::int64_t, most_depth> term_offsets;
    std::array<std::int64_t, most_rows_in_a_part> row_offsets;
    list_offsets(sizes.rows, part.rows, row_offsets.data());
    // Of equal depth, since a thin last pass would be all loads and stores.
    const std::int64_t passes = (steps + most_depth - 1) / most_depth;
    const std::int64_t full_depth = ((steps - 1) / passes / run_length + 1) * run_length;
    for (std::int64_t step = 0; step < steps; step += full_depth) {
      const std::int64_t depth = std::min(full_depth, steps - step);
      Lookahead ahead = {};
      const T* b = take_panel(matmul, part, {step, step + depth}, packed.data(), ahead);
      list_offsets(sizes.terms, {step, step + depth}, term_offsets.data());
      Pass pass = {.a = static_cast<const T*>(matmul.a),
                   .b = b,
                   .c = static_cast<T*>(matmul.result) + part.rows.start * sizes.columns +
                        part.columns.start,
                   .rows = {0, row_count},
                   .depth = depth,
                   .b_stride = width,
                   .b_last = width - lanes,
                   .c_stride = sizes.columns,
                   .c_last = last,
                   .adds = step != 0};
      if constexpr (Format::is_biased) cancel_bias(pass);
      if constexpr (is_usual_width) {
        if (has_runs)
          multiply_tiles<Format::rows_in_a_tile, run_length>(pass, row_offsets.data(),
                                                             term_offsets.data(), ahead);
      }
      multiply_rows<Format::rows_in_a_tile>(pass, row_offsets.data(), term_offsets.data(), ahead);
    }
  }

 private:
  static constexpr std::int64_t lanes = VectorBytes / sizeof(T);
  using Vector = VectorOf<T, lanes>::Type;
  using InMemory = VectorOf<T, lanes>::InMemory;
  static constexpr std::int64_t width = lanes * Vectors;
  static constexpr std::int64_t step_terms = terms_in_a_step(Format::format);
  /// This many adjacent steps of a share one offset, which leaves little but the arithmetic.
  static constexpr std::int64_t run_length = 4;
  /// The other widths do without runs, to keep the code small.
  static constexpr bool is_usual_width = Vectors % 2 == 0 && Vectors * VectorBytes >= 64;
  static constexpr std::int64_t most_depth =
      std::min<std::int64_t>(matmul_panel_bytes / sizeof(T) / width / run_length * run_length, 384);

  /// One pass over some rows, for some of the terms.
  struct Pass {
    const T* a;
    const T* b;
    T* c;
    Range rows;  ///< Those that are left.
    std::int64_t depth;
    std::int64_t b_stride;
    std::int64_t b_last;  ///< Where a row's last vector starts.
    std::int64_t c_stride;
    std::int64_t c_last;
    bool adds;
    /// What a biased format's sums start from.
    Vector first_sums[Vectors] = {};
  };

  /// The next pass's part of the right operand, fetched a little at a time while this one computes.
  struct Lookahead {
    static constexpr std::int64_t line = 64;
    const char* run;
    MatmulAxis runs;
    std::int64_t run_size;
    std::int64_t lines_for_a_tile;
    std::int64_t done = 0;

    template <class Stored>
    [[gnu::always_inline]] static Lookahead over(const MatmulSizes& sizes, const Stored* b,
                                                 std::int64_t terms, std::int64_t row_count) {
      constexpr std::int64_t size = sizeof(Stored);
      const char* start = reinterpret_cast<const char*>(b);
      Lookahead ahead = sizes.b_column_stride <= 1
                            ? Lookahead{start, {terms, sizes.b_term_stride * size}, width * size}
                            : Lookahead{start, {width, sizes.b_column_stride * size}, terms * size};
      const std::int64_t lines = ahead.runs.count * ((ahead.run_size + line - 1) / line);
      ahead.lines_for_a_tile =
          std::min<std::int64_t>(lines * Format::rows_in_a_tile / row_count + 1, 64);
      return ahead;
    }

    [[gnu::always_inline]] void fetch_some() {
      for (std::int64_t i = 0; i < lines_for_a_tile && runs.count > 0; ++i) {
        __builtin_prefetch(run + done, 0, 2);
        done += line;
        if (done < run_size) continue;
        done = 0;
        run += runs.stride;
        --runs.count;
      }
    }
  };

  struct EvenOffsets {
    std::int64_t stride;
    [[gnu::always_inline]] std::int64_t operator[](std::int64_t k) const { return k * stride; }
  };

  template <class Stored>
  [[gnu::always_inline]] static const Stored* b_at(const Matmul& matmul, std::int64_t row,
                                                   std::int64_t step, std::int64_t column) {
    const MatmulSizes& sizes = matmul.sizes;
    const std::int64_t in_panel = sizes.b_column_stride == 0 ? column % sizes.b_term_stride : 0;
    return static_cast<const Stored*>(matmul.b) + row / sizes.rows[2].count * sizes.b_block_stride +
           step * step_terms * sizes.b_term_stride +
           (sizes.b_column_stride == 0 ? (column - in_panel) * count_of(sizes.terms) + in_panel
                                       : column * sizes.b_column_stride);
  }

  [[gnu::always_inline]] static std::int64_t column_of(std::int64_t v, std::int64_t last) {
    return v + 1 == Vectors ? last : v * lanes;
  }

  [[gnu::always_inline]] static void list_offsets(const MatmulAxes& axes, Range indices,
                                                  std::int64_t* offsets) {
    const MatmulAxis fastest = axes[2];
    std::int64_t run = indices.start / fastest.count;
    std::int64_t slow = run / axes[1].count;
    std::int64_t middle = run % axes[1].count;
    for (std::int64_t i = indices.start; i < indices.end; ++run) {
      const std::int64_t end = std::min(indices.end, (run + 1) * fastest.count);
      std::int64_t offset = slow * axes[0].stride + middle * axes[1].stride +
                            (i - run * fastest.count) * fastest.stride;
      for (; i < end; ++i, offset += fastest.stride) *offsets++ = offset;
      if (++middle == axes[1].count) {
        middle = 0;
        ++slow;
      }
    }
  }

  [[gnu::always_inline]] static void cancel_bias(Pass& pass) {
    for (std::int64_t v = 0; v < Vectors; ++v) {
      Vector bias = {};
      for (std::int64_t k = 0; k < pass.depth; ++k)
        Format::add_products(bias, 0, VectorOf<T, lanes>::load(pass.b + k * width + v * lanes));
      pass.first_sums[v] = -bias;
    }
  }

  /// Narrow weights are widened here, and so share float32's arithmetic.
  [[gnu::always_inline]] static const T* take_panel(const Matmul& matmul, const MatmulPart& part,
                                                    Range steps, T* packed, Lookahead& ahead) {
    if constexpr (Format::format == MatmulFormat::float32 && VectorBytes == Code::vector_bytes) {
      if (matmul.sizes.format == MatmulFormat::bfloat16_weights)
        return take_panel_as<NarrowWeights<FromBfloat16>>(matmul, part, steps, packed, ahead);
      if (matmul.sizes.format == MatmulFormat::float16_weights)
        return take_panel_as<NarrowWeights<FromFloat16>>(matmul, part, steps, packed, ahead);
    }
    return take_panel_as<Format>(matmul, part, steps, packed, ahead);
  }

  /// Gives the part's right operand for these steps, and finds the one that comes after it.
  template <class Storage>
  [[gnu::always_inline]] static const T* take_panel_as(const Matmul& matmul, const MatmulPart& part,
                                                       Range steps, T* packed, Lookahead& ahead) {
    using Stored = Storage::Stored;
    const MatmulSizes& sizes = matmul.sizes;
    const std::int64_t depth = steps.end - steps.start;
    // After the last pass, this thread most likely takes the next panel.
    const bool is_last = steps.end == count_of(sizes.terms);
    if (!is_last || part.columns.end < sizes.columns) {
      ahead = Lookahead::over(sizes,
                              b_at<Stored>(matmul, part.rows.start, is_last ? 0 : steps.end,
                                           is_last ? part.columns.end : part.columns.start),
                              depth * step_terms, part.rows.end - part.rows.start);
    }
    const auto* b = b_at<Stored>(matmul, part.rows.start, steps.start, part.columns.start);
    if (sizes.b_column_stride == 0 && sizes.b_term_stride == width)
      return reinterpret_cast<const T*>(b);
    Code::template pack<Storage, lanes>(
        sizes, b, {depth, Vectors, part.columns.end - part.columns.start - lanes}, packed);
    return packed;
  }

  /// Keeps Rows by Vectors sums in registers.
  template <std::int64_t Rows, std::int64_t Run, class Offsets>
  [[gnu::always_inline]] static void multiply_tile(const Pass& pass, Offsets rows, Offsets terms) {
    Vector sums[Rows][Vectors] = {};
    const T* a[Rows];
#pragma GCC unroll 8
    for (std::int64_t row = 0; row < Rows; ++row) {
      a[row] = pass.a + rows[pass.rows.start + row];
      // The compiler would otherwise work out each row's address again at every step.
      asm("" : "+r"(a[row]));
#pragma GCC unroll 4
      for (std::int64_t v = 0; v < Vectors && Format::is_biased; ++v)
        sums[row][v] = pass.first_sums[v];
    }
    const T* b = pass.b;
    for (std::int64_t k = 0; k < pass.depth; k += Run) {
      const std::int64_t offset = terms[k];
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < Run; ++i, b += pass.b_stride) {
#pragma GCC unroll 8
        for (std::int64_t row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
          for (std::int64_t v = 0; v < Vectors; ++v)
            Format::add_products(sums[row][v], a[row][offset + i],
                                 VectorOf<T, lanes>::load(b + column_of(v, pass.b_last)));
        }
      }
    }
#pragma GCC unroll 8
    for (std::int64_t row = 0; row < Rows; ++row) {
      T* c = pass.c + (pass.rows.start + row) * pass.c_stride;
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

  /// Takes as many of the pass's rows as fill tiles.
  template <std::int64_t Rows, std::int64_t Run, class Offsets>
  [[gnu::always_inline]] static void multiply_tiles(Pass& pass, Offsets rows, Offsets terms,
                                                    Lookahead& ahead) {
    for (; pass.rows.start + Rows <= pass.rows.end; pass.rows.start += Rows) {
      ahead.fetch_some();
      multiply_tile<Rows, Run>(pass, rows, terms);
    }
  }

  template <std::int64_t Rows, class Offsets>
  [[gnu::always_inline]] static void multiply_rows(Pass pass, Offsets rows, Offsets terms,
                                                   Lookahead& ahead) {
    multiply_tiles<Rows, 1>(pass, rows, terms, ahead);
    if constexpr (Rows > 1) multiply_rows<(Rows + 1) / 3>(pass, rows, terms, ahead);
  }
};

/// Picks the widest vector that the columns fill, and the fewest of those that cover them.
template <class Code, class Format, std::int64_t VectorBytes, std::int64_t Vectors, class... Part>
void multiply_as(std::int64_t columns, const Matmul& matmul, const Part&... part) {
  constexpr std::int64_t lanes = VectorBytes / sizeof(typename Format::Step);
  if constexpr (Vectors > 1) {
    if (columns <= (Vectors - 1) * lanes)
      return multiply_as<Code, Format, VectorBytes, Vectors - 1>(columns, matmul, part...);
  } else if constexpr (lanes > 2 && std::is_floating_point_v<typename Format::Stored>) {
    if (columns < lanes)
      return multiply_as<Code, Format, VectorBytes / 2, 2>(columns, matmul, part...);
  }
  Code::template multiply<Panel<Code, Format, VectorBytes, Vectors>>(matmul, part...);
}

template <class Code, class Format>
MatmulKernel kernel_for() {
  constexpr std::int64_t bytes = Code::vector_bytes;
  constexpr std::int64_t vectors = Code::panel_vectors;
  MatmulKernel kernel = {Format::format, bytes, vectors};
  kernel.multiply_part = [](const Matmul& matmul, const MatmulPart& part) noexcept {
    multiply_as<Code, Format, bytes, vectors>(part.columns.end - part.columns.start, matmul, part);
  };
  if constexpr (std::is_floating_point_v<typename Format::Stored>) {
    kernel.multiply_small = [](const Matmul& matmul) noexcept {
      multiply_as<Code, Format, bytes, vectors>(matmul.sizes.columns, matmul);
    };
  }
  return kernel;
}

// An attribute cannot be a template's parameter.
#define PJRUN_INSTRUCTION_SET(Name, attributes, bytes, vectors)                                    \
  struct Name {                                                                                    \
    static constexpr std::int64_t vector_bytes = bytes;                                            \
    static constexpr std::int64_t panel_vectors = vectors;                                         \
    template <class Storage, std::int64_t Lanes>                                                   \
    [[gnu::noinline]] attributes static void pack(const MatmulSizes& sizes,                        \
                                                  const Storage::Stored* b, PanelShape shape,      \
                                                  Storage::Step* packed) {                         \
      pack_panel<Storage, Lanes>(sizes, b, shape, packed);                                         \
    }                                                                                              \
    template <class Columns, class... Part>                                                        \
    [[gnu::noinline]] attributes static void multiply(const Matmul& matmul, const Part&... part) { \
      Columns::multiply(matmul, part...);                                                          \
    }                                                                                              \
  }

#if defined(__x86_64__)
PJRUN_INSTRUCTION_SET(Baseline, , 16, 2);
PJRUN_INSTRUCTION_SET(Avx2, [[gnu::target("avx2,fma")]], 32, 2);
PJRUN_INSTRUCTION_SET(Avx512, [[gnu::target("avx512bw,avx512vl,fma")]], 64, 4);
PJRUN_INSTRUCTION_SET(Avx512Vnni, [[gnu::target("avx512bw,avx512vl,avx512vnni")]], 64, 4);
PJRUN_INSTRUCTION_SET(Avx512Bfloat16, [[gnu::target("avx512bw,avx512vl,avx512bf16")]], 64, 4);
#else
PJRUN_INSTRUCTION_SET(Baseline, , 16, 4);
PJRUN_INSTRUCTION_SET(ArmDotProduct, [[gnu::target("+dotprod")]], 16, 4);
#endif

template <class Code, class... Formats>
void add_kernels(std::vector<MatmulKernel>& kernels) {
  (kernels.push_back(kernel_for<Code, Formats>()), ...);
}

/// float32's kernel also takes narrow weights.
template <class Code, class... Others>
void add_all_kernels(std::vector<MatmulKernel>& kernels) {
  for (const MatmulFormat format :
       {MatmulFormat::bfloat16_weights, MatmulFormat::float16_weights}) {
    MatmulKernel& narrow = kernels.emplace_back(kernel_for<Code, PlainFormat<float>>());
    narrow.format = format;
    narrow.multiply_small = nullptr;
  }
  add_kernels<Code, PlainFormat<float>, PlainFormat<double>, Others...>(kernels);
}

}  // namespace

std::vector<MatmulKernel> matmul_kernels() {
  std::vector<MatmulKernel> usable;
  add_all_kernels<Baseline, Bfloat16Pairs, Int8Pairs, Int8Quads>(usable);
#if defined(__x86_64__)
  if (CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(FMA))
    add_all_kernels<Avx2, Int8PairsAvx2>(usable);
  if (CPU_FEATURE_ACTIVE(AVX512VL) && CPU_FEATURE_ACTIVE(AVX512BW)) {
    add_all_kernels<Avx512, Int8PairsAvx512>(usable);
    if (CPU_FEATURE_ACTIVE(AVX512_VNNI)) add_kernels<Avx512Vnni, Int8QuadsAvx512>(usable);
    if (CPU_FEATURE_ACTIVE(AVX512_BF16)) add_kernels<Avx512Bfloat16, Bfloat16PairsAvx512>(usable);
  }
#else
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) add_kernels<ArmDotProduct, Int8QuadsArm>(usable);
#endif
  return usable;
}

}  // namespace pjrun::kernels
// NOLINTEND(modernize-avoid-c-arrays,bugprone-macro-parentheses)
