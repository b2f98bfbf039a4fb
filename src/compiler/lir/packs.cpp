#include "compiler/lir/packs.h"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>

#include "compiler/ir/index_map.h"

namespace pjrun::lir {
namespace {

void put_in_lane(Pack& pack, std::size_t lane, Id member) {
  pack.resize(std::max(pack.size(), std::bit_ceil(lane + 1)), none);
  pack[lane] = member;
}

}  // namespace

Packs packs_in_order(std::span<const Id> members, std::size_t width) {
  Packs packs((members.size() + width - 1) / width);
  for (std::size_t i = 0; i < members.size(); ++i)
    put_in_lane(packs[i / width], i % width, members[i]);
  return packs;
}

Packs packs_along(const Function& function, std::span<const Id> members, std::size_t axis,
                  std::size_t width) {
  const Shape& shape = function.groups[function[members[0]].member.group];
  const std::size_t stride = ir::row_major_strides(shape)[axis];
  std::map<std::size_t, Pack> by_first_position;
  for (const Id member : members) {
    const std::size_t position = function[member].member.position;
    const std::size_t lane = position / stride % shape[axis] % width;
    put_in_lane(by_first_position[position - lane * stride], lane, member);
  }
  return by_first_position | std::views::values | std::views::as_rvalue | std::ranges::to<Packs>();
}

Packs packs_like(const Builder& builder, std::span<const Id> members, std::span<const Lane> lanes) {
  Packs packs;
  // Where a lane is wanted several times, its vector has several packs.
  std::map<Id, std::vector<std::size_t>> packs_of;
  for (const auto [member, lane] : std::views::zip(members, lanes)) {
    if (builder.type_of(lane.source).lanes == 1) {
      packs.push_back({member});
      continue;
    }
    std::vector<std::size_t>& own = packs_of[lane.source];
    auto free = std::ranges::find_if(own, [&](std::size_t i) {
      return std::ssize(packs[i]) <= lane.index || packs[i][lane.index] == none;
    });
    if (free == own.end()) {
      free = own.insert(free, packs.size());
      packs.emplace_back();
    }
    put_in_lane(packs[*free], lane.index, member);
  }
  return packs;
}

}  // namespace pjrun::lir
