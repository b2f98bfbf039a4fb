#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

// How a plan's code is called, and what it may call. Bundles hold such code, so any change here but
// a further call needs a new bundle format.

namespace pjrun {

/// `arrays` has the arguments and then the results. `context` is only handed on to the calls below.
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
/// The same, where b is in bfloat16 and the others in float32.
inline constexpr std::string_view bfloat16_matmul_symbol = "pjrun.matmul_bfloat16";
/// The same, where b is in int8 and the result in int32. Each element of a is a pair of int16, and
/// `terms` counts those pairs, along one axis.
inline constexpr std::string_view int8_matmul_symbol = "pjrun.matmul_int8";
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

/// The kernel sums up to 256 terms at a time, and adds those sums in a chain. Past this many terms,
/// that chain would lose precision.
inline constexpr std::int64_t most_matmul_terms = 1 << 16;

/// In a matmul whose b is in bfloat16 or int8. Such a b is never laid out in panels.
inline constexpr std::int64_t fewest_narrow_columns = 16;

/// A run of elements of the left operand, `stride` apart.
struct MatmulAxis {
  std::int64_t count = 1;
  std::int64_t stride = 0;
};

/// Blocks of a[rows, terms] times b[terms, columns], into a row-major result. Blocks and terms each
/// have two axes, the slower first, so that a convolution can read its input in place.
struct MatmulSizes {
  std::int64_t element_bytes;
  std::array<MatmulAxis, 2> blocks;
  MatmulAxis rows;
  std::array<MatmulAxis, 2> terms;
  std::int64_t columns;  ///< At least 2.
  std::int64_t b_block_stride;
  std::int64_t b_term_stride;
  /// 0 if b is laid out in panels, as [panels, terms, laid_out_panel_bytes].
  std::int64_t b_column_stride;

  std::int64_t block_count() const noexcept { return blocks[0].count * blocks[1].count; }
  std::int64_t term_count() const noexcept { return terms[0].count * terms[1].count; }
  std::int64_t multiply_adds() const noexcept {
    return block_count() * rows.count * term_count() * columns;
  }
};

}  // namespace pjrun
