#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

// How a plan's code is called, and what it may call. Bundles hold such code, so any change here but
// a further call needs a new bundle format.

namespace pjrun {

/// `arrays` has the arguments and then the results. `context` is handed on to the calls below.
/// Cancellable code leaves its loops once the first byte there is not zero.
using EntryFunction = void (*)(void* const* arrays, void* workspace, const void* constants,
                               void* context);

/// Does the tiles from `start` up to `end`.
using ParallelKernel = void (*)(void* const* buffers, std::int64_t start, std::int64_t end);

/// Does one block of a batch's entries, in a workspace that no other thread is using.
using BlockKernel = void (*)(void* const* buffers, void* workspace, const void* constants,
                             std::int64_t block);

/// void (void* context, BlockKernel kernel, void* const* buffers, const void* constants, int64_t
/// block_count)
inline constexpr std::string_view blocks_symbol = "pjrun.blocks";
/// void (void* context, ParallelKernel kernel, void* const* buffers, int64_t tile_count)
inline constexpr std::string_view parallel_symbol = "pjrun.parallel";
/// void (void* context, const MatmulSizes* sizes, const void* a, const void* b, void* result)
inline constexpr std::string_view matmul_symbol = "pjrun.matmul";
/// void (void* context, int64_t call_site, void* const* operands_and_results)
inline constexpr std::string_view custom_call_symbol = "pjrun.custom_call";

// The targets of pjrun's own custom calls.

/// Takes [rows, length] integers of 32 or 64 bits, and gives the flat int32 indices that put each
/// row in rising order, stably. Its other results are room to work in: [2, length] keys, and
/// [length] indices.
inline constexpr std::string_view sort_order_target = "pjrun_sort_order";
/// Takes the same keys, and gives the first [rows, count] of those indices, each within its row.
inline constexpr std::string_view least_indices_target = "pjrun_least_indices";
/// Gives a random generator's state of two uint64, which is never the same twice in a process.
inline constexpr std::string_view next_seed_target = "pjrun_next_seed";

/// Takes a bool and the bytes of a message, and fails with that if the bool is set.
inline constexpr std::string_view fail_if_target = "pjrun_fail_if";

/// Handing a matmul's work to a thread takes about as long as this many multiply-adds.
inline constexpr std::int64_t multiply_adds_for_a_thread = 400'000;

/// The kernel sums a few hundred terms at a time, and adds those sums in a chain. Past this many
/// terms, that chain would lose precision.
inline constexpr std::int64_t most_matmul_terms = 1 << 16;

/// The types of a matmul's operands. The kernel takes each element of a as one step of a sum, so
/// where a step has several terms, `MatmulSizes::terms` counts steps.
enum class MatmulFormat : std::int64_t {
  float32,
  float64,
  /// Only b is narrow, and the rest is float32.
  bfloat16_weights,
  float16_weights,
  /// A step is two bfloat16, and the result is float32.
  bfloat16_pairs,
  /// A step is two int16, b is int8, and the result is int32.
  int8_pairs,
  /// A step is four int8.
  int8_quads,
};
inline constexpr std::size_t matmul_format_count = 7;

constexpr std::int64_t terms_in_a_step(MatmulFormat format) {
  return format == MatmulFormat::int8_quads ? 4 : format >= MatmulFormat::bfloat16_pairs ? 2 : 1;
}

/// In a matmul whose b is narrow. Such a b is never laid out in panels.
inline constexpr std::int64_t fewest_narrow_columns = 16;

/// A run of elements of the left operand, `stride` apart.
struct MatmulAxis {
  std::int64_t count = 1;
  std::int64_t stride = 0;
};

/// The slowest first. There are several so that a convolution can read its input in place.
using MatmulAxes = std::array<MatmulAxis, 3>;

constexpr std::int64_t count_of(const MatmulAxes& axes) {
  return axes[0].count * axes[1].count * axes[2].count;
}

/// a[rows, terms] times b[terms, columns], into a row-major result. Each run of rows along their
/// last axis is a block, and may have a b of its own.
struct MatmulSizes {
  MatmulFormat format;
  MatmulAxes rows;
  MatmulAxes terms;
  std::int64_t columns;  ///< At least 2.
  std::int64_t b_block_stride;
  std::int64_t b_term_stride;
  /// 0 if b is laid out in panels, as [panels, terms, laid_out_panel_bytes].
  std::int64_t b_column_stride;

  /// Of an element of a, or of the result.
  std::int64_t element_bytes() const noexcept { return format == MatmulFormat::float64 ? 8 : 4; }
  std::int64_t useful_threads() const noexcept {
    return count_of(rows) * count_of(terms) * columns / multiply_adds_for_a_thread;
  }
  std::int64_t rows_for_each_b() const noexcept {
    return b_block_stride == 0 ? count_of(rows) : rows[2].count;
  }
};

}  // namespace pjrun
