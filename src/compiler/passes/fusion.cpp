#include <algorithm>
#include <limits>
#include <ranges>
#include <unordered_set>

#include "compiler/passes/narrow_matmuls.h"
#include "compiler/passes/passes.h"
#include "support/disjoint_sets.h"

// One walk from the last op to the first, so that all of a value's readers are known when its own
// op is reached. A value is fused if its readers together need no element twice, or if it is very
// cheap. Otherwise it is stored, if possible by a loop nest that computes it anyway.

namespace pjrun::passes {
namespace {

using namespace ir;

// These bound the code of one loop nest.
constexpr std::int64_t most_ops_in_a_nest = 1200;
constexpr std::size_t most_fused_uses = 8;
constexpr std::int64_t most_pieces = 16;
constexpr std::int64_t shortest_fused_concatenation = 32;
constexpr int most_recomputed_cost = 3;

constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

struct Nest {
  /// It runs in the place of this op, which is its last.
  Op* leader;
  const Region* region;
  std::int64_t position;
  /// When something outside first reads one of its results.
  std::int64_t first_read;
  /// Whether each step stores one element of each result.
  bool is_map;
  std::int64_t ops = 0;
  /// Each concatenation inside cuts it into pieces, with a copy of the code in each.
  std::int64_t pieces = 1;
};

/// A loop nest's need of a value.
struct Use {
  std::size_t nest;
  /// Equal paths lead to the same element at each step. Path 0 leads to that of the step itself.
  std::size_t path;
  /// How many elements it asks for.
  std::int64_t count;
  /// Whether each axis of the value follows at most one loop, which can then be cut.
  bool can_cut;
  /// Whether the nest only moves the value, with no arithmetic after it.
  bool is_moved;
};

class Fuser {
 public:
  Fuser(const Function& function, const CpuTarget& target)
      : uses_(function.value_count()),
        first_load_(function.value_count(), never),
        costs_(function.value_count()),
        sets_(function.value_count()) {
    walk(function.body, [&](const Op& op) {
      estimate_cost(op);
      always_fused_.insert_range(widenings_left_to_kernel(op, target));
    });
    for (const Value result : function.body.results) need_in_memory(result);
    visit(function.body);
    for (const auto& [op, nest] : stored_) op->stored_with = nests_[sets_.find(nest)].leader;
  }

 private:
  /// What it takes to compute one element from arrays that are stored in any case.
  struct Cost {
    int arithmetic = 0;
    int large_arrays = 1;
  };

  void estimate_cost(const Op& op) {
    if (op.opcode == Opcode::iota || (op.opcode == Opcode::constant && splat_of(op.result())))
      costs_[op.result()->id] = {0, 0};
    if (op.opcode == Opcode::view) {
      const bool is_broadcast = 2 * op.operands[0]->count() <= op.result()->count();
      costs_[op.result()->id] = is_broadcast ? Cost{0, 0} : costs_[op.operands[0]->id];
    }
    if (op.opcode != Opcode::elementwise || op.is_unrolled) return;
    Cost cost = {cost_of(op.scalar_op, op.result()->element()), 0};
    for (const Value operand : op.operands) {
      cost.arithmetic = std::min(cost.arithmetic + costs_[operand->id].arithmetic, 1000);
      cost.large_arrays = std::min(cost.large_arrays + costs_[operand->id].large_arrays, 1000);
    }
    costs_[op.result()->id] = cost;
  }

  Nest& nest_of(const Use& use) { return nests_[sets_.find(use.nest)]; }

  void need_in_memory(Value value) {
    value = source_of(value);
    first_load_[value->id] = std::min(first_load_[value->id], position_);
    if (value->home == Home::registers) value->home = Home::registers_and_memory;
  }

  /// For an unrolled op, which can also compute constants and iotas itself.
  void need_elements(Value value) {
    if (source_of(value)->in_memory()) need_in_memory(value);
  }

  void add_use(Value value, const Use& use) {
    if (value->in_registers()) need_in_memory(value);
    uses_[value->id].push_back(use);
  }

  std::vector<Use> distinct_uses(Value value) {
    std::vector<Use> uses = std::move(uses_[value->id]);
    for (Use& use : uses) use.nest = sets_.find(use.nest);
    const auto key = [](const Use& use) { return std::pair(use.nest, use.path); };
    std::ranges::stable_sort(uses, {}, key);
    uses.erase(std::ranges::unique(uses, {}, key).begin(), uses.end());
    return uses;
  }

  Use start_nest(Op& op, const Region& region, std::int64_t first_read) {
    const bool is_map =
        op.opcode != Opcode::reduce && op.opcode != Opcode::dot && op.opcode != Opcode::scatter;
    nests_.push_back({&op, &region, position_, first_read, is_map});
    stored_.emplace_back(&op, nests_.size() - 1);
    return {nests_.size() - 1, 0, op.domain()->count(), is_map, true};
  }

  /// Hands a use of the op's result on to its operands.
  void pass_on(const Op& op, Use use) {
    Nest& nest = nest_of(use);
    if (op.opcode == Opcode::elementwise) {
      ++nest.ops;
      use.is_moved = false;
    }
    if (op.opcode == Opcode::concatenate && !use.is_moved) nest.pieces *= std::ssize(op.operands);
    for (const auto [i, operand] : std::views::enumerate(op.operands)) {
      Use inner = use;
      const bool is_indexed = i == 0 && (op.opcode == Opcode::view || op.opcode == Opcode::gather);
      if (is_indexed || op.opcode == Opcode::concatenate) inner.path = ++paths_;
      if (op.opcode == Opcode::concatenate) {
        const double share =
            static_cast<double>(operand->count()) / static_cast<double>(op.result()->count());
        inner.count = use.count > op.result()->count()
                          ? static_cast<std::int64_t>(share * static_cast<double>(use.count)) + 1
                          : std::min(use.count, operand->count());
      }
      if (is_indexed) inner.can_cut &= op.opcode == Opcode::view && follows_single_axes(op.map);
      // Gathering from several arrays costs more than computing one in order.
      if (is_indexed && op.opcode == Opcode::gather)
        inner.count = std::min(use.count, never / 4) * 4;
      add_use(operand, inner);
    }
  }

  static bool follows_single_axes(const IndexMap& map) {
    return std::ranges::all_of(map, [](const Affine& index) {
      return std::ranges::count(index.strides, 0) + 1 >= std::ssize(index.strides);
    });
  }

  bool can_take(const Op& op, const Use& use) {
    const Nest& nest = nest_of(use);
    if (op.opcode != Opcode::concatenate) return nest.ops * nest.pieces < most_ops_in_a_nest;
    const Shape& shape = op.result()->shape();
    const std::int64_t pieces = nest.pieces * std::ssize(op.operands);
    return use.can_cut &&
           (use.is_moved ||
            (pieces <= most_pieces && 2 * pieces * nest.ops <= most_ops_in_a_nest &&
             shape[op.axis] * row_major_strides(shape)[op.axis] >= shortest_fused_concatenation));
  }

  bool should_fuse(const Op& op, const Region& region, std::span<const Use> uses) {
    const Value value = op.result();
    if (first_load_[value->id] != never) return false;
    if (always_fused_.contains(value)) return true;
    if (uses.size() > (op.opcode == Opcode::concatenate ? 1 : most_fused_uses)) return false;
    const Cost cost = costs_[value->id];
    const bool is_cheap = op.opcode == Opcode::elementwise &&
                          cost.arithmetic <= most_recomputed_cost && cost.large_arrays <= 1;
    std::int64_t left = value->count();
    for (const Use& use : uses) {
      if (use.count > left || !can_take(op, use)) return false;
      if (is_cheap) continue;
      if (nest_of(use).region != &region) return false;
      left -= use.count;
    }
    return true;
  }

  /// Joins the nests that each need the value's element of the same step, as far as their order
  /// allows. Gives the use by the joined nest, if there is one.
  std::optional<Use> join_readers(const Region& region, std::vector<Use>& uses) {
    std::optional<Use> joined;
    std::erase_if(uses, [&](const Use& use) {
      const Nest other = nest_of(use);
      if (use.path != 0 || !other.is_map || other.region != &region) return false;
      if (!joined) {
        joined = use;
        return false;
      }
      const Nest first = nest_of(*joined);
      Nest both = first.position > other.position ? first : other;
      both.first_read = std::min(first.first_read, other.first_read);
      both.ops = first.ops + other.ops;
      both.pieces = first.pieces * other.pieces;
      if (both.first_read <= both.position || both.ops * both.pieces >= most_ops_in_a_nest)
        return false;
      sets_.join(joined->nest, use.nest);
      nest_of(use) = both;
      return true;
    });
    return joined;
  }

  void place(Op& op, const Region& region) {
    const Value value = op.result();
    std::vector<Use> uses = distinct_uses(value);
    const bool is_elementwise = op.opcode == Opcode::elementwise;
    const std::optional<Use> joined = is_elementwise && !should_fuse(op, region, uses)
                                          ? join_readers(region, uses)
                                          : std::nullopt;
    if (should_fuse(op, region, uses)) {
      value->home = Home::fused;
      for (const Use& use : uses) pass_on(op, use);
      return;
    }
    std::int64_t first_read = first_load_[value->id];
    for (const Use& use : uses) {
      if (!joined || use.nest != joined->nest || use.path != 0)
        first_read = std::min(first_read, nest_of(use).position);
    }
    if (joined && first_read > nest_of(*joined).position && can_take(op, *joined)) {
      Nest& nest = nest_of(*joined);
      nest.first_read = std::min(nest.first_read, first_read);
      stored_.emplace_back(&op, joined->nest);
      return pass_on(op, *joined);
    }
    for (const Use& use : uses) first_read = std::min(first_read, nest_of(use).position);
    pass_on(op, start_nest(op, region, first_read));
  }

  void visit_regions(const Op& op) {
    // A result in registers may be stored as well, but only once it is out of the op.
    const auto pass = [&](const Values& values) {
      for (const auto [value, result] : std::views::zip(values, op.results))
        result->home == Home::memory ? need_in_memory(value) : need_elements(value);
    };
    for (const Region& region : op.regions | std::views::reverse) {
      pass(region.results);
      visit(region);
    }
    op.opcode == Opcode::loop ? pass(op.operands) : need_elements(op.operands[0]);
  }

  void visit_unrolled(const Op& op) {
    const auto is_known = [](Value offset) { return source_of(offset)->is(Opcode::constant); };
    const bool needs_address =
        op.opcode == Opcode::gather && !std::ranges::all_of(op.offsets(), is_known);
    if (needs_address) need_in_memory(op.operands[0]);
    for (const Value operand : op.operands) need_elements(operand);
  }

  void visit(Op& op, const Region& region) {
    const std::size_t targets = op.opcode == Opcode::scatter ? op.results.size() : 0;
    for (const auto [target, result] :
         std::views::zip(op.operands | std::views::take(targets), op.results)) {
      if (result->home == Home::memory) need_in_memory(target);
    }
    if (op.is_unrolled || op.opcode == Opcode::continue_if) return visit_unrolled(op);
    switch (op.opcode) {
      case Opcode::constant:
      case Opcode::iota:
      case Opcode::uninitialized: return;
      case Opcode::view:
        for (const Use& use : distinct_uses(op.result())) pass_on(op, use);
        return;
      case Opcode::elementwise:
      case Opcode::concatenate:
      case Opcode::gather: return place(op, region);
      case Opcode::loop:
      case Opcode::branch: return visit_regions(op);
      case Opcode::copy:
        if ((op.operands[0]->home == Home::fused && !is_table(op.operands[0])) ||
            op.operands[0]->lanes != op.result()->lanes)
          return pass_on(op, start_nest(op, region, position_));
        [[fallthrough]];
      case Opcode::reshape:
      case Opcode::custom_call:
      case Opcode::map:
        for (const Value operand : op.operands) need_in_memory(operand);
        return;
      default: {
        const Use use = start_nest(op, region, position_);
        for (const Value operand : op.operands | std::views::drop(targets)) add_use(operand, use);
      }
    }
  }

  void visit(const Region& region) {
    for (Op* op : region.ops | std::views::reverse) {
      --position_;
      visit(*op, region);
    }
    --position_;
  }

  std::vector<std::vector<Use>> uses_;
  /// When each value is first read from memory by something other than a loop nest.
  std::vector<std::int64_t> first_load_;
  std::vector<Cost> costs_;
  std::unordered_set<Value> always_fused_;
  std::vector<Nest> nests_;
  DisjointSets sets_;
  std::vector<std::pair<Op*, std::size_t>> stored_;
  std::int64_t position_ = 0;
  std::size_t paths_ = 0;
};

}  // namespace

void fuse(Function& function, const CpuTarget& target) { const Fuser fuser(function, target); }

}  // namespace pjrun::passes
