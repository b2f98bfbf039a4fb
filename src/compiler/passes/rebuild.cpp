#include "compiler/passes/rebuild.h"

#include <algorithm>
#include <ranges>

#include "compiler/passes/passes.h"
#include "compiler/passes/trip_count.h"

namespace pjrun::passes {
namespace {

using namespace ir;

class Rebuilder {
 public:
  Rebuilder(const Function& old, Function& fresh, const Rule& rule)
      : builder_(fresh), rule_(rule), new_values_(old.value_count()) {
    for (const Value argument : old.body.arguments)
      new_values_[argument->id] = builder_.add_argument(argument->type);
    fresh.body.results = copy_region(old.body);
  }

 private:
  Values translated(const Values& old) const {
    Values values;
    for (const Value value : old) values.push_back(new_values_[value->id]);
    return values;
  }

  void bind(const Values& old, const Values& fresh) {
    for (const auto [from, to] : std::views::zip(old, fresh)) new_values_[from->id] = to;
  }

  Values copy_region(const Region& region, bool keeps_test = true) {
    for (const Op* op : region.ops) {
      if (keeps_test || op->opcode != Opcode::continue_if) bind(op->results, copy_op(*op));
    }
    return translated(region.results);
  }

  Values copy_op(const Op& old) {
    builder_.origin = old.origin;
    if (old.opcode == Opcode::loop) return copy_loop(old);
    if (old.opcode == Opcode::branch) return copy_branch(old);
    Op op = old;
    op.operands = translated(old.operands);
    op.results.clear();
    std::vector<Type> types = types_of(old.results);
    std::optional<Values> results = rule_ ? rule_(builder_, op, types) : std::nullopt;
    return results ? std::move(*results) : builder_.add(std::move(op), std::move(types));
  }

  Values copy_loop(const Op& loop) {
    const Region& body = loop.regions[0];
    Values state = translated(loop.operands);
    if (const std::optional<int> rounds = rounds_to_unroll(loop, state)) {
      for (int round = 0; round < *rounds; ++round) {
        bind(body.arguments, state);
        state = copy_region(body, /*keeps_test=*/false);
      }
      return state;
    }
    std::vector<std::size_t> changing;
    for (std::size_t i = 0; i < state.size(); ++i) {
      if (body.results[i] != body.arguments[i] && body.results[i] != loop.operands[i])
        changing.push_back(i);
    }
    const auto those_changing = [&](const Values& all) {
      Values values;
      for (const std::size_t i : changing) values.push_back(all[i]);
      return values;
    };
    const auto with_changes = [&](const Values& values) {
      Values all = state;
      for (const auto [i, value] : std::views::zip(changing, values)) all[i] = value;
      return all;
    };
    return with_changes(builder_.loop(those_changing(state), [&](const Values& carried) {
      bind(body.arguments, with_changes(carried));
      return those_changing(copy_region(body));
    }));
  }

  Values copy_branch(const Op& branch) {
    Values results = builder_.branch(new_values_[branch.operands[0]->id], branch.regions.size(),
                                     [&](std::size_t i) { return copy_region(branch.regions[i]); });
    for (std::size_t i = 0; i < results.size() && branch.regions.size() > 1; ++i) {
      const Value first = branch.regions[0].results[i];
      const auto yields_first = [&](const Region& region) { return region.results[i] == first; };
      if (std::ranges::all_of(branch.regions, yields_first)) results[i] = new_values_[first->id];
    }
    return results;
  }

  Builder builder_;
  const Rule& rule_;
  Values new_values_;
};

bool has_control_flow(const Function& function) {
  return std::ranges::any_of(function.body.ops, [](const Op* op) { return !op->regions.empty(); });
}

}  // namespace

void rebuild(Function& function, const Rule& rule) {
  Function fresh;
  const Rebuilder rebuilder(function, fresh, rule);
  function = std::move(fresh);
  remove_dead_code(function);
}

void simplify(Function& function, const CpuTarget& /*target*/) {
  remove_dead_code(function);
  // An outer loop's unchanged values show only once the inner loop's are gone.
  for (int round = 0; round < 2 && has_control_flow(function); ++round) rebuild(function);
}

}  // namespace pjrun::passes
