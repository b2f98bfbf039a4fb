#include "compiler/batching/stages.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "compiler/batching/costs.h"
#include "compiler/batching/independence.h"

namespace pjrun::batching {
namespace {

using namespace ir;

constexpr std::int64_t shortest_long_entry = 128;

class StagePlanner {
 public:
  StagePlanner(const Function& function, const BatchAxes& axes, const CpuTarget& target)
      : axes_(axes), model_(axes, target), places_(function.value_count()) {
    std::vector<Stage>& stages = divide(function.body);
    bool has_map = false;
    for (Stage& stage : stages) {
      // A loop keeps its arrays in the layout of the maps inside it, so it has all of those or
      // none.
      for (const Op* op : stage.plain) has_map |= !op->regions.empty() && keep_if_faster(*op);
      if (model_.should_map(cost_of_mapping(stage, /*is_nested=*/false))) {
        has_map = true;
      } else {
        stage.plain.append_range(std::exchange(stage.mapped, {}));
      }
    }
    if (!has_map) stages_.clear();
  }

  Stages finish() && { return std::move(stages_); }

 private:
  struct Place {
    const Region* region = nullptr;
    std::size_t stage = 0;
    bool is_mapped = false;
    bool is_output = false;
  };

  /// The first stage of the region that can read the value in that way.
  std::size_t first_stage_for(const Region& region, Read read, bool is_mapped) const {
    const auto [source, axis] = in_source(read);
    const Place& place = places_[source->id];
    if (place.region != &region) return 0;
    return place.stage + (place.is_mapped && !(is_mapped && axis == axes_[source]) ? 1 : 0);
  }

  /// A map would copy the whole array, to use a part of it.
  bool indexes_long_input(const Op& op, const Region& region) const {
    if (op.opcode != Opcode::gather && op.opcode != Opcode::scatter) return false;
    const Value array = source_of(op.operands[0]);
    const Place& place = places_[array->id];
    return axes_[array] != shared_by_all && !(place.region == &region && place.is_mapped) &&
           is_small_part(op.domain(), array, axes_);
  }

  std::optional<Reads> reads_if_mapped(const Op& op, const Region& region) const {
    const auto has_batch = [&](Value result) { return axes_[result] != shared_by_all; };
    return std::ranges::any_of(op.results, has_batch) && model_.has_small_entries(op) &&
                   !indexes_long_input(op, region)
               ? independent_reads(op, axes_)
               : std::nullopt;
  }

  std::vector<Stage>& divide(const Region& region) {
    std::vector<Stage>& stages = stages_[&region];
    stages.resize(1);
    const auto note_read = [&](Value value, std::size_t stage) {
      Place& place = places_[source_of(value)->id];
      if (place.region == &region && place.is_mapped && place.stage < stage &&
          !std::exchange(place.is_output, true))
        stages[place.stage].outputs.push_back(source_of(value));
    };
    std::size_t test_stage = 0;
    std::size_t effect_stage = 0;
    for (const Op* op : region.ops) {
      if (is_rewritten_by_readers(*op)) continue;
      std::optional<Reads> reads = reads_if_mapped(*op, region);
      const bool is_mapped = reads.has_value();
      if (!is_mapped) {
        reads.emplace();
        for_each_read(*op, [&](Value value) { reads->push_back({value, shared_by_all}); });
      }
      const bool keeps_its_turn = !is_mapped && op->opcode >= Opcode::loop;
      std::size_t stage = keeps_its_turn ? effect_stage : test_stage;
      for (const Read read : *reads)
        stage = std::max(stage, first_stage_for(region, read, is_mapped));
      if (keeps_its_turn) effect_stage = stage;
      if (op->opcode == Opcode::continue_if) test_stage = stage;

      stages.resize(std::max(stages.size(), stage + 1));
      (is_mapped ? stages[stage].mapped : stages[stage].plain).push_back(op);
      for (const Read read : *reads) note_read(read.value, stage);
      for (const Value result : op->results) places_[result->id] = {&region, stage, is_mapped};
      if (is_mapped) reads_[op] = std::move(*reads);
    }
    for (const Value result : region.results) note_read(result, stages.size());
    return stages;
  }

  Costs cost_of_mapping(Stage& stage, bool is_nested) const {
    std::unordered_set<Value> moved;
    std::int64_t elements = 0;
    const auto move = [&](Value value) {
      if (moved.insert(value).second) elements += value->count() / axes_.size;
    };
    std::ranges::for_each(stage.outputs, move);
    std::unordered_set<Value> inside;
    Costs costs;
    for (const Op* op : stage.mapped) {
      costs += model_.of(*op);
      inside.insert_range(op->results);
      for (const Read read : reads_.at(op)) {
        const auto [source, axis] = in_source(read);
        if (axis != shared_by_all && !inside.contains(source) && !source->is(Opcode::constant))
          move(axis == irregular || is_small_part(read.value, source, axes_) ? read.value : source);
      }
    }
    costs += model_.of_moving(elements, /*transposes=*/!is_nested);
    stage.lanes = model_.lanes_for(costs);
    stage.is_long = model_.is_long(costs);
    return costs;
  }

  /// Plans the regions of an op that is not mapped itself, and those inside them.
  Costs divide_regions(const Op& op, std::vector<const Region*>& divided) {
    Costs costs;
    for (const Region& region : op.regions) {
      divided.push_back(&region);
      for (Stage& stage : divide(region)) {
        if (!stage.mapped.empty()) costs += cost_of_mapping(stage, /*is_nested=*/true);
        for (const Op* inner : stage.plain)
          costs +=
              inner->regions.empty() ? model_.of_plain(*inner) : divide_regions(*inner, divided);
      }
    }
    return costs;
  }

  bool keep_if_faster(const Op& op) {
    std::vector<const Region*> divided;
    if (model_.should_map(divide_regions(op, divided))) return true;
    for (const Region* region : divided) stages_.erase(region);
    return false;
  }

  const BatchAxes& axes_;
  CostModel model_;
  std::vector<Place> places_;
  std::unordered_map<const Op*, Reads> reads_;
  Stages stages_;
};

}  // namespace

bool is_small_part(Value part, Value whole, const BatchAxes& axes) {
  return whole->count() >= shortest_long_entry * axes.size && whole->count() > 16 * part->count();
}

Stages plan_stages(const Function& function, const BatchAxes& axes, const CpuTarget& target) {
  return StagePlanner(function, axes, target).finish();
}

}  // namespace pjrun::batching
