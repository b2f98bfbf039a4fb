#include "kernels/sort_order.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>

#include "support/fail.h"

namespace pjrun::kernels {
namespace {

template <class Key>
struct KeyedIndices {
  Key* keys;
  std::int32_t* indices;
};

/// Orders them stably by one byte of the key. False, with nothing written, if that is the same in
/// all.
template <class Key>
bool order_by_byte(KeyedIndices<Key> from, KeyedIndices<Key> to, std::uint32_t length,
                   unsigned shift) {
  const auto digit = [shift](Key key) {
    // This makes a signed key's order that of its bits.
    return static_cast<std::uint8_t>(
        static_cast<std::make_unsigned_t<Key>>(key ^ std::numeric_limits<Key>::min()) >> shift);
  };
  // Each half has its own counts, so that a run of one digit is two chains of stores and not one.
  const std::uint32_t half = length / 2;
  std::array<std::array<std::uint32_t, 2>, 256> next = {};
  const auto for_both_halves = [&](const auto& visit) {
    for (std::uint32_t i = 0; i < half; ++i) {
      visit(i, 0);
      visit(half + i, 1);
    }
    if (length % 2 != 0) visit(length - 1, 1);
  };
  for_both_halves([&](std::uint32_t i, int side) { ++next[digit(from.keys[i])][side]; });
  if (const auto& first = next[digit(from.keys[0])]; first[0] + first[1] == length) return false;
  std::uint32_t total = 0;
  for (auto& counts : next) {
    for (std::uint32_t& count : counts) total += std::exchange(count, total);
  }
  for_both_halves([&](std::uint32_t i, int side) {
    const Key key = from.keys[i];
    const std::uint32_t index = next[digit(key)][side]++;
    to.keys[index] = key;
    to.indices[index] = from.indices[i];
  });
  return true;
}

template <class Key>
void order_rows(const CustomCall& call) {
  const std::span<const Key> keys = call.argument<Key>(0);
  const std::span<std::int32_t> order = call.result<std::int32_t>(0);
  const std::span<Key> spare_keys = call.result<Key>(1);
  const std::span<std::int32_t> spare_indices = call.result<std::int32_t>(2);
  const auto length = static_cast<std::uint32_t>(spare_indices.size());
  if (length == 0 || keys.size() % length != 0 || order.size() != keys.size() ||
      spare_keys.size() != 2 * spare_indices.size())
    reject("its results do not fit its keys");

  std::iota(order.begin(), order.end(), 0);
  for (std::size_t start = 0; start < keys.size(); start += length) {
    KeyedIndices<Key> now = {spare_keys.data(), &order[start]};
    KeyedIndices<Key> other = {&spare_keys[length], spare_indices.data()};
    std::copy_n(&keys[start], length, now.keys);
    for (unsigned shift = 0; shift < 8 * sizeof(Key); shift += 8) {
      if (order_by_byte(now, other, length, shift)) std::swap(now, other);
    }
    if (now.indices != &order[start]) std::copy_n(now.indices, length, &order[start]);
  }
}

/// Keeps the least so far in a heap, whose greatest few keys get past.
template <class Key>
void select_in_rows(const CustomCall& call) {
  const std::span<const Key> keys = call.argument<Key>(0);
  const std::span<std::int32_t> indices = call.result<std::int32_t>(0);
  const auto rows = static_cast<std::size_t>(call.argument_buffer(0).shape.front());
  if (indices.empty() || indices.size() > keys.size() || indices.size() % rows != 0)
    reject("its result does not fit its keys");
  const std::size_t length = keys.size() / rows;
  const std::size_t count = indices.size() / rows;
  for (std::size_t row = 0; row < rows; ++row) {
    const Key* key = &keys[row * length];
    const std::span<std::int32_t> heap = indices.subspan(row * count, count);
    const auto is_before = [key](std::int32_t a, std::int32_t b) {
      return std::pair(key[a], a) < std::pair(key[b], b);
    };
    std::iota(heap.begin(), heap.end(), 0);
    std::ranges::make_heap(heap, is_before);
    for (const Key* next = key + count;; ++next) {
      next = std::find_if(next, key + length,
                          [limit = key[heap[0]]](Key other) { return other < limit; });
      if (next == key + length) break;
      std::ranges::pop_heap(heap, is_before);
      heap.back() = static_cast<std::int32_t>(next - key);
      std::ranges::push_heap(heap, is_before);
    }
    std::ranges::sort_heap(heap, is_before);
  }
}

template <class Work>
void with_key_type(const CustomCall& call, const Work& work) {
  const CallBuffer keys = call.argument_buffer(0);
  if (keys.shape.size() != 2) reject("its keys are not a matrix");
  if (keys.element == ElementType::uint32) return work(std::uint32_t{0});
  if (keys.element == ElementType::uint64) return work(std::uint64_t{0});
  if (keys.element == ElementType::int64) return work(std::int64_t{0});
  work(std::int32_t{0});
}

}  // namespace

void find_sort_order(const CustomCall& call) {
  with_key_type(call, [&]<class Key>(Key /*example*/) { order_rows<Key>(call); });
}

void find_least_indices(const CustomCall& call) {
  with_key_type(call, [&]<class Key>(Key /*example*/) { select_in_rows<Key>(call); });
}

}  // namespace pjrun::kernels
