#include "engine/direct/unrolling.h"

#include <algorithm>
#include <ranges>

#include "engine/direct/flattening.h"

namespace pjrun::direct {
namespace {

// In LLVM's instructions, before any is optimised. Compile time grows faster than these do.
constexpr std::int64_t largest_unrolled_loop = 20'000;
constexpr std::int64_t most_unrolled_in_all = 130'000;

constexpr std::int64_t longest_unrolled_axis = 32;
constexpr std::int64_t most_unrolled_elements = 200;
// A row of whole vectors is best left to the loop vectoriser.
constexpr std::int64_t vector_lanes = 8;
constexpr std::int64_t longest_short_row = 16;

bool is_worth_unrolling(const Loop& loop, std::int64_t largest) {
  if (loop.has_loop_inside || loop.trips <= 0 || loop.trips > longest_unrolled_axis) return false;
  if (loop.trips == 1) return true;
  if (loop.trips * loop.size > largest) return false;
  if (loop.has_maths && loop.trips * loop.elements >= vector_lanes) return false;
  if (loop.is_reduction) return true;
  return loop.elements == 1 ? loop.trips % vector_lanes != 0
                            : loop.trips * loop.elements <= most_unrolled_elements;
}

/// Marks loops that come to no more than `largest` each, and returns the instructions that adds.
std::int64_t mark_unrolled(std::vector<Loop>& loops, std::int64_t largest) {
  std::int64_t added = 0;
  for (Loop& loop : loops | std::views::drop(1) | std::views::reverse) {
    Loop& parent = loops[loop.parent];
    loop.is_unrolled = is_worth_unrolling(loop, largest);
    parent.has_loop_inside |= !loop.is_unrolled;
    if (!loop.is_unrolled) continue;
    added += (loop.trips - 1) * loop.size;
    parent.has_maths |= loop.has_maths;
    parent.size += loop.trips * loop.size;
    if (!loop.is_reduction) parent.elements = std::max(parent.elements, loop.trips * loop.elements);
  }
  return added;
}

}  // namespace

void choose_unrolling(std::span<llvm::Value* const> functions) {
  std::vector<Loop> found = find_loops(functions);
  std::vector<Loop> loops = found;
  mark_unrolled(loops, largest_unrolled_loop);
  flatten_loops(found, /*marked=*/loops);
  for (std::int64_t largest = largest_unrolled_loop;; largest = largest * 3 / 4) {
    loops = found;
    if (mark_unrolled(loops, largest) <= most_unrolled_in_all) break;
  }
  for (const Loop& loop : loops | std::views::drop(1)) {
    // The long rows of a large array stay in memory anyway, and are slow to compile unrolled.
    const bool is_long_row = loop.trips > longest_short_row && !loop.is_reduction &&
                             loop.elements == 1 && loop.parent != 0 &&
                             !loops[loop.parent].is_unrolled;
    if (loop.is_unrolled && !is_long_row) {
      llvm::set_loop_hint(loop.latch, "llvm.loop.unroll.full");
    } else if (loop.has_maths && loop.trips < vector_lanes) {
      // LLVM would take so short a loop for a cheap one.
      llvm::set_loop_hint(loop.latch, "llvm.loop.unroll.disable");
    } else {
      // XLA forbids unrolling all but its innermost loops, which also forbids interleaving them.
      llvm::drop_metadata(loop.latch, "llvm.loop");
    }
  }
}

}  // namespace pjrun::direct
