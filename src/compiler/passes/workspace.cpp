#include "compiler/passes/workspace.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "support/fail.h"

namespace pjrun::passes {
namespace {

/// Hands out the smallest free block that fits, or else grows.
class BestFit {
 public:
  std::int64_t take(std::int64_t bytes) {
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const auto [size, offset] = *fit;
      remove(offset);
      if (size > bytes) add(offset + bytes, size - bytes);
      return offset;
    }
    const std::int64_t offset = top_;
    if (__builtin_add_overflow(top_, bytes, &top_)) reject("its arrays are too large");
    return offset;
  }

  void release(std::int64_t offset, std::int64_t bytes) {
    if (by_offset_.contains(offset + bytes)) bytes += remove(offset + bytes);
    if (const auto after = by_offset_.lower_bound(offset); after != by_offset_.begin()) {
      if (const auto [before, size] = *std::prev(after); before + size == offset) {
        bytes += remove(before);
        offset = before;
      }
    }
    if (offset + bytes == top_) {
      top_ = offset;
    } else {
      add(offset, bytes);
    }
  }

 private:
  void add(std::int64_t offset, std::int64_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  std::int64_t remove(std::int64_t offset) {
    const std::int64_t bytes = by_offset_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  std::map<std::int64_t, std::int64_t> by_offset_;
  std::set<std::pair<std::int64_t, std::int64_t>> by_size_;
  std::int64_t top_ = 0;
};

}  // namespace

std::vector<std::int64_t> pack_workspace(std::span<const Reservation> reservations) {
  std::vector<std::size_t> order(reservations.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return reservations[i].start; });
  std::vector<std::int64_t> offsets(reservations.size());
  std::set<std::pair<std::int64_t, std::size_t>> held_until;
  BestFit space;
  for (const std::size_t i : order) {
    if (reservations[i].bytes == 0) continue;
    while (!held_until.empty() && held_until.begin()->first < reservations[i].start) {
      const std::size_t done = held_until.extract(held_until.begin()).value().second;
      space.release(offsets[done], reservations[done].bytes);
    }
    offsets[i] = space.take(reservations[i].bytes);
    held_until.emplace(reservations[i].end, i);
  }
  return offsets;
}

}  // namespace pjrun::passes
