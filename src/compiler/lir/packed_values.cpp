#include "compiler/lir/packed_values.h"

#include <algorithm>
#include <ranges>

namespace pjrun::lir {
namespace {

bool is_used(Id value) { return value != none; }

}  // namespace

PackedValues::PackedValues(const Function& scalars, Builder& builder)
    : scalars_(scalars),
      builder_(builder),
      lanes_(scalars.instructions.size()),
      versions_(scalars.instructions.size()) {}

void PackedValues::define(const Pack& pack, Id vector) {
  for (const auto [lane, value] : std::views::enumerate(pack)) {
    if (value == none) continue;
    lanes_[value] = {vector, builder_.type_of(vector).lanes == 1 ? 0 : static_cast<int>(lane)};
    versions_[value] = builder_.memory_version();
  }
}

Lane PackedValues::lane_of(Id value) {
  if (lanes_[value].source == none) lanes_[value] = {builder_.add(scalars_[value])};
  return lanes_[value];
}

bool PackedValues::can_load_again(Id value) const {
  const Instruction& load = scalars_[value];
  return load.kind == Kind::load &&
         (load.extent.is_read_only || versions_[value] == builder_.memory_version());
}

Id PackedValues::scalar_of(Id value) {
  if (can_load_again(value)) return load({value});
  const Lane lane = lane_of(value);
  return builder_.extract(lane.source, lane.index);
}

double PackedValues::cost_of_scalar(Id value) {
  if (can_load_again(value)) return 0.25;
  return lane_of(value).index == 0 ? 0 : 1;
}

Id PackedValues::load(const Pack& loads) {
  const std::int64_t first = std::ranges::find_if(loads, is_used) - loads.begin();
  const Instruction& model = scalars_[loads[first]];
  const std::int64_t size = model.type.element_bytes();
  const std::int64_t start = model.number - first * size;
  std::int64_t from = 0;
  std::int64_t to = std::ssize(loads);
  // Unused lanes may be read too, unless they lie outside the array.
  if (start < model.extent.start) from = first;
  while (start + to * size > model.extent.end && loads[to - 1] == none) --to;
  const Id loaded = builder_.load(model.type.with_lanes(to - from), scalar_of(model.operands[0]),
                                  start + from * size, model.extent);
  std::vector<std::int64_t> lanes;
  for (std::int64_t i = 0; i < std::ssize(loads); ++i)
    lanes.push_back(i >= from && i < to ? i - from : -1);
  return builder_.shuffle({loaded}, std::move(lanes));
}

PackedValues::Loadable PackedValues::loadable(const Pack& values) const {
  const auto first = std::ranges::find_if(values, is_used);
  const Instruction& model = scalars_[*first];
  bool is_splat = true;
  bool is_in_order = true;
  for (auto value = first; value != values.end(); ++value) {
    if (*value == none) continue;
    const Instruction& load = scalars_[*value];
    if (!can_load_again(*value) || load.operands != model.operands) return Loadable::no;
    is_splat &= *value == *first;
    is_in_order &= load.number == model.number + (value - first) * model.type.element_bytes();
  }
  return is_splat ? Loadable::as_splat : is_in_order ? Loadable::in_order : Loadable::no;
}

std::vector<Lane> PackedValues::lanes_of(const Pack& values) {
  std::vector<Lane> lanes;
  for (const Id value : values) lanes.push_back(value == none ? Lane() : lane_of(value));
  return lanes;
}

Id PackedValues::built_before(const Pack& values) const {
  const auto entry = built_.find(values);
  return entry != built_.end() && builder_.is_visible(entry->second) ? entry->second : none;
}

Id PackedValues::vector_of(const Pack& values) {
  const Loadable how = loadable(values);
  if (how == Loadable::in_order) return load(values);
  if (how == Loadable::as_splat)
    return builder_.splat(scalar_of(*std::ranges::find_if(values, is_used)),
                          static_cast<int>(values.size()));
  if (const Id vector = built_before(values); vector != none) return vector;
  return built_[values] = assemble(builder_, lanes_of(values));
}

double PackedValues::cost_of_vector(const Pack& values) {
  if (const Loadable how = loadable(values); how != Loadable::no)
    return how == Loadable::in_order ? 0.25 : 0.5;
  return built_before(values) != none ? 0 : cost_to_assemble(builder_, lanes_of(values));
}

Pack PackedValues::operands_of(const Pack& pack, std::size_t index) const {
  Pack operands;
  for (const Id member : pack)
    operands.push_back(member == none ? none : scalars_[member].operands[index]);
  return operands;
}

}  // namespace pjrun::lir
