#include "compiler/lir/packing.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <set>

#include "compiler/lir/packed_values.h"

namespace pjrun::lir {
namespace {

// How far a choice of lanes is expected to last, in groups.
constexpr int longest_reach = 4;

/// For each group, how many groups in a row go on with about as many values, itself included.
std::vector<int> reach_of_groups(const Function& function) {
  std::vector<Id> all;
  std::vector<int> sizes(function.groups.size());
  walk(function, function.body, [&](Id id) {
    all.push_back(id);
    ++sizes[function[id].member.group];
  });
  std::vector<int> reach(function.groups.size(), 1);
  for (const Id id : all | std::views::reverse) {
    const std::uint32_t reader = function[id].member.group;
    for (const Id operand : function[id].operands) {
      const std::uint32_t group = function[operand].member.group;
      if (reader != 0 && sizes[reader] > 1 && 4 * sizes[reader] >= sizes[group])
        reach[group] = std::clamp(reach[reader] + 1, reach[group], longest_reach);
    }
  }
  return reach;
}

std::size_t member_count(const Pack& pack) { return pack.size() - std::ranges::count(pack, none); }

class Packer {
 public:
  /// `earlier` is a finished packing of the same function. Variables get the lanes that their last
  /// values had there.
  Packer(const Function& scalars, int vector_bytes, const Packer* earlier)
      : scalars_(scalars),
        vector_bytes_(vector_bytes),
        earlier_(earlier),
        reach_(reach_of_groups(scalars)),
        packed_{scalars.name, scalars.parameters},
        builder_(packed_),
        values_(scalars, builder_) {
    pack(scalars.body);
  }

  bool has_arrays_in_variables() const { return has_arrays_in_variables_; }
  Function finish() && {
    remove_dead_code(packed_);
    return std::move(packed_);
  }

 private:
  using Members = std::span<const Id>;

  void pack(const Block& block) {
    const auto in_one_group = [&](Id a, Id b) {
      return scalars_[a].member.group != 0 && scalars_[a].member.group == scalars_[b].member.group;
    };
    for (const Members members : block | std::views::chunk_by(in_one_group)) {
      switch (scalars_[members[0]].kind) {
        case Kind::arithmetic: pack_arithmetic(members); break;
        case Kind::load: pack_loads(members); break;
        case Kind::store: pack_stores(members); break;
        case Kind::variable: pack_variables(members); break;
        case Kind::read: pack_reads(members); break;
        case Kind::write: pack_writes(members); break;
        default: copy(members[0]);
      }
    }
  }

  void copy(Id id) {
    const Instruction& old = scalars_[id];
    if (old.kind == Kind::loop) return builder_.loop([&] { pack(old.blocks[0]); });
    if (old.kind == Kind::branch) {
      return builder_.branch(values_.scalar_of(old.operands[0]), old.blocks.size(),
                             [&](std::size_t i) { pack(old.blocks[i]); });
    }
    Instruction instruction = old;
    for (Id& operand : instruction.operands) operand = values_.scalar_of(operand);
    values_.define({id}, builder_.add(std::move(instruction)));
  }

  /// Narrow types get as many lanes as float32, which they are usually computed with.
  std::size_t width_for(const Instruction& instruction) const {
    std::int64_t bytes = std::max<std::int64_t>(instruction.type.element_bytes(), 4);
    if (instruction.kind == Kind::arithmetic)
      bytes = std::max(bytes, scalars_[instruction.operands.back()].type.element_bytes());
    return vector_bytes_ / bytes;
  }

  bool can_be_vector(const Pack& pack) const {
    const Id first = *std::ranges::find_if(pack, [](Id member) { return member != none; });
    const Instruction& model = scalars_[first];
    const bool divides_integers =
        (model.op == ScalarOp::divide || model.op == ScalarOp::remainder) &&
        !ir::is_float(model.type.element);
    return member_count(pack) > 1 && !divides_integers &&
           !calls_library(model.op, model.type.element);
  }

  /// A choice of packs, with those that are better as scalars left out.
  struct Choice {
    Packs vectors;
    std::vector<Id> scalars;
    double cost = 0;
  };

  Choice evaluate(const Instruction& model, Packs packs) {
    const int reach = reach_[model.member.group];
    const double each = reach * std::clamp(cost_of(model.op, model.type.element), 1, 2);
    Choice choice;
    std::set<Pack> shared;
    for (Pack& pack : packs) {
      const auto members = static_cast<double>(member_count(pack));
      double as_scalars = members * each;
      // If only scalars read it, it must be taken apart again.
      double as_vector = each + (reach == 1 ? 0.75 * (members - 1) : 0);
      const bool is_possible = can_be_vector(pack);
      for (std::size_t i = 0; i < model.operands.size(); ++i) {
        Pack operands = values_.operands_of(pack, i);
        for (auto at = operands.begin(); at != operands.end(); ++at) {
          if (*at != none && std::find(operands.begin(), at, *at) == at)
            as_scalars += values_.cost_of_scalar(*at);
        }
        if (is_possible && shared.insert(operands).second)
          as_vector += values_.cost_of_vector(operands);
      }
      if (is_possible && as_vector < as_scalars) {
        choice.cost += as_vector;
        choice.vectors.push_back(std::move(pack));
      } else {
        choice.cost += as_scalars;
        std::erase(pack, none);
        choice.scalars.append_range(pack);
      }
    }
    return choice;
  }

  std::vector<Packs> candidates_for(Members members) {
    const Instruction& model = scalars_[members[0]];
    const std::size_t width = width_for(model);
    std::vector<Packs> candidates;
    const auto offer = [&](Packs packs) {
      if (packs.size() < members.size() && !std::ranges::contains(candidates, packs))
        candidates.push_back(std::move(packs));
    };
    const auto offer_like_operands = [&](bool those_in_memory) {
      for (std::size_t i = 0; i < model.operands.size(); ++i) {
        if (values_.can_load_again(model.operands[i]) != those_in_memory) continue;
        std::vector<Lane> lanes;
        for (const Id member : members)
          lanes.push_back(values_.lane_of(scalars_[member].operands[i]));
        offer(packs_like(builder_, members, lanes));
      }
    };
    // The first of equal choices wins, and the lanes that a load happens to have suit no reader.
    offer_like_operands(/*those_in_memory=*/false);
    const Shape& shape = scalars_.groups[model.member.group];
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (shape[axis] > 1) offer(packs_along(scalars_, members, axis, width));
    }
    offer(packs_in_order(members, width));
    offer_like_operands(/*those_in_memory=*/true);
    return candidates;
  }

  void pack_arithmetic(Members members) {
    if (members.size() == 1) return copy(members[0]);
    const Instruction& model = scalars_[members[0]];
    std::optional<Choice> best;
    for (Packs& packs : candidates_for(members)) {
      Choice choice = evaluate(model, std::move(packs));
      if (!best || choice.cost < best->cost) best = std::move(choice);
    }
    for (const Id member : best->scalars) copy(member);
    for (const Pack& pack : best->vectors) {
      Instruction vector = {Kind::arithmetic, model.type.with_lanes(pack.size()), {}, model.op};
      for (std::size_t i = 0; i < model.operands.size(); ++i)
        vector.operands.push_back(values_.vector_of(values_.operands_of(pack, i)));
      values_.define(pack, builder_.add(std::move(vector)));
    }
  }

  /// Loads or stores, by their addresses.
  std::vector<Id> in_memory_order(Members members) const {
    std::vector<Id> sorted(members.begin(), members.end());
    std::ranges::sort(sorted, {}, [&](Id id) {
      return std::pair(scalars_[id].operands[0], scalars_[id].number);
    });
    return sorted;
  }

  /// How many elements the second lies past the first. Negative if that is not known.
  std::int64_t distance(Id first, Id second) const {
    const Instruction& a = scalars_[first];
    const Instruction& b = scalars_[second];
    return a.operands[0] == b.operands[0] ? (b.number - a.number) / a.type.element_bytes() : -1;
  }

  /// Most readers load again, in the shape that they need. These are for the others.
  void pack_loads(Members members) {
    const auto width = static_cast<std::int64_t>(width_for(scalars_[members[0]]));
    const std::vector<Id> sorted = in_memory_order(members);
    for (auto next = sorted.begin(); next != sorted.end();) {
      Pack pack;
      for (const Id first = *next; next != sorted.end(); ++next) {
        const std::int64_t lane = distance(first, *next);
        if (lane < 0 || lane >= width) break;
        pack.resize(std::bit_ceil(static_cast<std::size_t>(lane) + 1), none);
        pack[lane] = *next;
      }
      values_.define(pack, values_.load(pack));
    }
  }

  /// How many of the stores take their values from the lanes of one vector, in order.
  std::size_t count_in_one_vector(Members stores) {
    const Lane first = values_.lane_of(scalars_[stores[0]].operands[1]);
    std::size_t count = 1;
    while (count < stores.size() && values_.lane_of(scalars_[stores[count]].operands[1]) ==
                                        Lane{first.source, first.index + static_cast<int>(count)})
      ++count;
    return count;
  }

  /// Stores some of a run of adjacent elements, and says how many.
  std::size_t store_some(Members run) {
    const Instruction& model = scalars_[run[0]];
    std::size_t count = count_in_one_vector(run);
    if (count < 3) count = std::bit_floor(std::min(run.size(), width_for(model)));
    for (; count > 1; count /= 2) {
      Pack values = values_.operands_of({run.begin(), run.begin() + count}, 1);
      double as_scalars = 0;
      for (const Id value : values) as_scalars += 1 + values_.cost_of_scalar(value) / 2;
      // The stores after this one replace what its spare lanes write.
      if (std::bit_ceil(count) <= run.size()) values.resize(std::bit_ceil(count), none);
      if (1 + values_.cost_of_vector(values) > as_scalars) continue;
      const Id vector = values_.vector_of(values);
      builder_.store(values_.scalar_of(model.operands[0]), model.number, vector);
      return count;
    }
    copy(run[0]);
    return 1;
  }

  void pack_stores(Members members) {
    const std::vector<Id> sorted = in_memory_order(members);
    const auto are_adjacent = [&](Id a, Id b) { return distance(a, b) == 1; };
    for (Members run : sorted | std::views::chunk_by(are_adjacent)) {
      while (!run.empty()) run = run.subspan(store_some(run));
    }
  }

  Packs packs_for_variables(Members members) const {
    const Instruction& model = scalars_[members[0]];
    const Shape& shape = scalars_.groups[model.member.group];
    if (earlier_ != nullptr) {
      std::vector<Id> known;
      std::vector<Id> others;
      std::vector<Lane> lanes;
      for (const Id member : members) {
        const auto last = earlier_->last_written_.find(member);
        (last == earlier_->last_written_.end() ? others : known).push_back(member);
        if (last != earlier_->last_written_.end()) lanes.push_back(last->second);
      }
      Packs packs = packs_like(earlier_->builder_, known, lanes);
      packs.append_range(packs_in_order(others, width_for(model)));
      return packs;
    }
    return shape.size() > 1 && shape.back() > 2
               ? packs_along(scalars_, members, shape.size() - 1, width_for(model))
               : packs_in_order(members, width_for(model));
  }

  void pack_variables(Members members) {
    has_arrays_in_variables_ |= members.size() > 1;
    for (Pack& pack : packs_for_variables(members)) {
      if (member_count(pack) == 1) std::erase(pack, none);
      values_.define(pack, builder_.variable(scalars_[members[0]].type.with_lanes(pack.size())));
    }
  }

  /// Reads or writes, by the packed variable that they are of.
  std::map<Id, Pack> by_variable(Members members) {
    std::map<Id, Pack> packs;
    for (const Id member : members) {
      const auto [variable, lane] = values_.lane_of(scalars_[member].operands[0]);
      packs.try_emplace(variable, builder_.type_of(variable).lanes, none).first->second[lane] =
          member;
    }
    return packs;
  }

  void pack_reads(Members members) {
    for (const auto& [variable, pack] : by_variable(members))
      values_.define(pack, builder_.read(variable));
  }

  void pack_writes(Members members) {
    for (const Id member : members) {
      const std::vector<Id>& operands = scalars_[member].operands;
      // A constant can have any lanes.
      if (scalars_[operands[1]].kind != Kind::constant)
        last_written_[operands[0]] = values_.lane_of(operands[1]);
    }
    for (const auto& [variable, pack] : by_variable(members))
      builder_.write(variable, values_.vector_of(values_.operands_of(pack, 1)));
  }

  const Function& scalars_;
  int vector_bytes_;
  const Packer* earlier_;
  std::vector<int> reach_;
  Function packed_;
  Builder builder_;
  PackedValues values_;
  std::map<Id, Lane> last_written_;
  bool has_arrays_in_variables_ = false;
};

}  // namespace

Function pack_into_vectors(const Function& scalars, int vector_bytes) {
  Packer first(scalars, vector_bytes, nullptr);
  if (!first.has_arrays_in_variables()) return std::move(first).finish();
  return Packer(scalars, vector_bytes, &first).finish();
}

}  // namespace pjrun::lir
