#include "engine/direct/unrolling.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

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

/// One of XLA's loops over an axis. The first of a list stands for all that is outside them.
struct Loop {
  llvm::Value* header = nullptr;
  llvm::Value* latch = nullptr;
  std::size_t parent = 0;
  /// 0 if it is not known.
  std::int64_t trips = 0;
  bool is_reduction = false;
  /// The instructions and the results of one trip, with those of the unrolled loops inside.
  std::int64_t size = 0;
  std::int64_t elements = 1;
  bool has_maths = false;
  bool has_loop_inside = false;
  bool is_unrolled = false;
};

/// A header loads its counter, compares it with the count, and branches to the exit or the body.
std::optional<Loop> loop_headed_by(llvm::Value* block, std::span<llvm::Value* const> instructions) {
  const std::string_view name = llvm::name_of(block);
  const auto says = [&](std::string_view part) {
    return name.find(part) != std::string_view::npos;
  };
  if (!says(".loop_header") || instructions.size() != 3) return std::nullopt;
  // The loops of XLA's tiled products step by more than 1.
  const bool is_tiled = name.starts_with("dot.") || name.starts_with("epi.");
  return Loop{.header = block,
              .trips = is_tiled ? 0 : llvm::second_operand_of(instructions[1]).value_or(0),
              .is_reduction =
                  says(".inner.loop_header") || says("header.window") || says("header.reduction")};
}

using Values = std::unordered_set<const llvm::Value*>;

/// The calls that XLA later replaces with long polynomials, which only the loop vectoriser widens.
Values maths_calls(std::span<llvm::Value* const> functions) {
  Values calls;
  for (const llvm::Value* function : functions) {
    for (const char* prefix : {"xla.", "llvm.exp", "llvm.log", "llvm.tanh", "tanh"}) {
      if (llvm::name_of(function).starts_with(prefix))
        std::ranges::copy(llvm::users_of(function), std::inserter(calls, calls.end()));
    }
  }
  return calls;
}

/// Appends each after the one around it.
void find_loops(llvm::Value* entry, const Values& maths, std::vector<Loop>& loops) {
  std::unordered_map<llvm::Value*, std::size_t> loop_around = {{entry, 0}};
  for (std::vector<llvm::Value*> pending = {entry}; !pending.empty();) {
    llvm::Value* block = pending.back();
    pending.pop_back();
    const std::size_t around = loop_around[block];
    const std::vector<llvm::Value*> instructions = llvm::instructions_of(block);
    const std::vector<llvm::Value*> successors = llvm::successors_of(instructions.back());
    const std::optional<Loop> loop = loop_headed_by(block, instructions);
    if (loop) {
      loops.emplace_back(*loop).parent = around;
    } else {
      loops[around].size += std::ssize(instructions);
      loops[around].has_maths |= std::ranges::any_of(
          instructions, [&](const llvm::Value* one) { return maths.contains(one); });
    }
    for (llvm::Value* next : successors) {
      if (next == loops[around].header) loops[around].latch = instructions.back();
      const bool is_body = loop && next == successors[1];
      if (loop_around.emplace(next, is_body ? loops.size() - 1 : around).second)
        pending.push_back(next);
    }
  }
}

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
  const Values maths = maths_calls(functions);
  std::vector<Loop> found(1);
  for (llvm::Value* function : functions) {
    if (const auto blocks = llvm::blocks_of(function); !blocks.empty())
      find_loops(blocks[0], maths, found);
  }
  std::vector<Loop> loops;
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
