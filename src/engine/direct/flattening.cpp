#include "engine/direct/flattening.h"

#include <map>

namespace pjrun::direct {
namespace {

using Strides = std::map<const llvm::Value*, std::int64_t>;

/// For each address that the counter moves. Nothing if it has any other use, as in an iota.
std::optional<Strides> strides_of(const Loop& loop, std::int64_t steps) {
  if (loop.trips <= 0 || loop.is_reduction) return std::nullopt;
  Strides strides;
  for (const llvm::Value* user : llvm::users_of(loop.counter)) {
    const bool counts_by_one =
        llvm::name_of(user).starts_with("invar.inc") && llvm::second_operand_of(user) == 1;
    if (user == loop.test || counts_by_one) continue;
    const std::optional<std::int64_t> stride = llvm::stride_of(loop.counter, user);
    if (!stride) return std::nullopt;
    strides[user] = *stride * steps;
  }
  return strides;
}

void set_trips(Loop& loop, std::int64_t trips) {
  loop.trips = trips;
  llvm::set_operand(loop.test, 1, llvm::integer_like(loop.counter, trips));
}

}  // namespace

void flatten_loops(std::span<Loop> loops, std::span<const Loop> marked) {
  std::vector<int> children(loops.size());
  for (const Loop& loop : loops.subspan(1)) ++children[loop.parent];
  for (std::size_t i = 1; i < loops.size(); ++i) {
    if (children[i] != 0) continue;
    Loop* inner = &loops[i];
    std::size_t outermost = i;
    while (loops[outermost].parent != 0 && loops[loops[outermost].parent].trips > 0)
      outermost = loops[outermost].parent;
    if (marked[outermost].is_unrolled) continue;
    for (std::size_t outer = inner->parent; outer != 0 && children[outer] == 1;
         outer = loops[outer].parent) {
      if (inner->trips == 1) {
        inner = &loops[outer];
      } else if (loops[outer].trips != 1) {
        const std::optional<Strides> row = strides_of(*inner, inner->trips);
        if (!row || row != strides_of(loops[outer], 1)) break;
        set_trips(*inner, inner->trips * loops[outer].trips);
        set_trips(loops[outer], 1);
      }
    }
  }
}

}  // namespace pjrun::direct
