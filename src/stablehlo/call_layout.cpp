#include "stablehlo/call_layout.h"

#include <algorithm>
#include <ranges>

#include "array/element_traits.h"
#include "support/memory.h"

namespace pjrun {
namespace {

using Indices = std::vector<std::size_t>;

Block block_of(Indices members, std::span<const ArrayType> types) {
  if (members.size() == 1) return {members, {0}, types[members[0]]};
  Indices offsets;
  std::size_t size = 0;
  for (const std::size_t member : members)
    offsets.push_back(std::exchange(size, size + round_up(types[member].byte_size(), 4)));
  return {std::move(members),
          std::move(offsets),
          {ElementType::uint32, {static_cast<std::int64_t>(size / 4)}}};
}

/// The arrays that `is_wanted` picks: one block of the small ones, and one for each of the rest.
template <class Pick>
std::vector<Block> blocks_of(std::span<const ArrayType> types, bool may_pack, Pick is_wanted) {
  std::vector<Block> blocks;
  Indices small;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (types[i].element_count() == 0 || !is_wanted(i)) continue;
    if (may_pack && types[i].byte_size() <= max_packed_bytes &&
        !traits(types[i].element()).is_packed()) {
      small.push_back(i);
    } else {
      blocks.push_back(block_of({i}, types));
    }
  }
  if (!small.empty()) blocks.push_back(block_of(std::move(small), types));
  return blocks;
}

}  // namespace

CallLayout plain_layout(const CallPlan& plan, std::span<const ArrayType> arguments,
                        std::span<const ArrayType> results) {
  CallLayout layout;
  for (const CallPlan::Argument& argument : plan.arguments) {
    layout.parameters.push_back(
        {block_of({layout.parameters.size()}, arguments), argument.source, argument.result});
  }
  for (const bool is_read : plan.is_read)
    layout.outputs.push_back({block_of({layout.outputs.size()}, results), is_read});
  return layout;
}

CallLayout packed_layout(const CallPlan& plan, std::span<const ArrayType> arguments,
                         std::span<const ArrayType> results) {
  CallLayout layout;
  std::vector<bool> is_fed_back(results.size());
  for (const Source source :
       {Source::host, Source::host_when_changed, Source::weight, Source::result}) {
    // Weights are shared by every call, so they keep their own buffers.
    for (Block& block : blocks_of(arguments, source != Source::weight, [&](std::size_t i) {
           return plan.arguments[i].source == source;
         })) {
      if (source != Source::result) {
        layout.parameters.push_back({std::move(block), source});
        continue;
      }
      Block next = block;
      for (std::size_t& member : next.members)
        is_fed_back[member = plan.arguments[member].result] = true;
      layout.parameters.push_back({std::move(block), source, layout.outputs.size()});
      layout.outputs.push_back({std::move(next), /*is_read=*/false});
    }
  }
  for (Block& block : blocks_of(results, true, [&](std::size_t i) { return plan.is_read[i]; })) {
    const auto same = std::ranges::find(layout.outputs, block.members, &Block::members);
    if (same != layout.outputs.end()) {
      same->is_read = true;
    } else {
      layout.outputs.push_back({std::move(block), /*is_read=*/true});
    }
  }
  for (Block& block :
       blocks_of(results, true, [&](std::size_t i) { return !plan.is_read[i] && !is_fed_back[i]; }))
    layout.outputs.push_back({std::move(block), /*is_read=*/false});
  return layout;
}

}  // namespace pjrun
