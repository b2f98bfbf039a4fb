#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

#include "compiler/passes/passes.h"
#include "compiler/passes/workspace.h"
#include "support/disjoint_sets.h"
#include "support/memory.h"

// Each op has two moments on one line of time: it reads at the first, and has written by the
// second. A value is alive over some spans of that line. Values whose spans never meet may share a
// buffer.

namespace pjrun::passes {
namespace {

using namespace ir;

/// Closed spans that do not meet, as the end of each by its start.
class Lifetime {
 public:
  void add(std::int64_t start, std::int64_t end) {
    for (auto span = first_reaching(start); span != spans_.end() && span->first <= end;) {
      start = std::min(start, span->first);
      end = std::max(end, span->second);
      span = spans_.erase(span);
    }
    spans_.emplace(start, end);
  }

  void absorb(Lifetime other) {
    if (other.spans_.size() > spans_.size()) std::swap(spans_, other.spans_);
    for (const auto& [start, end] : other.spans_) add(start, end);
  }

  bool meets(const Lifetime& other) const {
    if (other.spans_.size() > spans_.size()) return other.meets(*this);
    return std::ranges::any_of(other.spans_, [&](const auto& theirs) {
      const auto ours = first_reaching(theirs.first);
      return ours != spans_.end() && ours->first <= theirs.second;
    });
  }

  std::int64_t start() const { return spans_.begin()->first; }
  std::int64_t end() const { return spans_.rbegin()->second; }

 private:
  using Spans = std::map<std::int64_t, std::int64_t>;

  Spans::const_iterator first_reaching(std::int64_t moment) const {
    const auto after = spans_.upper_bound(moment);
    return after != spans_.begin() && std::prev(after)->second >= moment ? std::prev(after) : after;
  }

  Spans spans_;
};

class BufferPlanner {
 public:
  explicit BufferPlanner(const Function& function)
      : values_(function.value_count()), sets_(function.value_count()) {
    number(function.body);
    const Scope whole = {.end = now_};
    for (const Value argument : function.body.arguments) {
      define(argument, 0, whole);
      values_[argument->id].fixed = argument->buffer;
    }
    visit(function.body, whole);
    for (const auto [i, result] : std::views::enumerate(function.body.results))
      values_[sets_.find(result->id)].fixed = {Buffer::Area::result, i};

    // Where two copies exclude each other, the one in the deeper loop matters more.
    std::ranges::stable_sort(copies_, std::greater(), &Copy::depth);
    for (const Copy& copy : copies_) try_to_share(*copy.op);
    assign_buffers();
  }

 private:
  /// A region, while it is being visited.
  struct Scope {
    const Scope* parent = nullptr;
    /// When the op that it belongs to starts.
    std::int64_t entry = 0;
    std::int64_t start = 0;
    std::int64_t end = 0;
    bool is_loop = false;
    int depth = 0;
    Values carried;
  };

  struct Stored {
    int depth = 0;
    std::int64_t written = 0;
    /// These two are kept for the first of each set of values that share a buffer.
    Lifetime lifetime;
    std::optional<Buffer> fixed;
    /// The last op that was found to read it.
    const Op* reader = nullptr;
  };

  struct Copy {
    const Op* op;
    int depth;
  };

  void number(const Region& region) {
    region_spans_[&region].first = now_ += 2;
    for (const Op* op : region.ops) {
      moments_[op] = now_ += 2;
      for (const Region& inner : op->regions) number(inner);
    }
    region_spans_[&region].second = now_ += 2;
  }

  /// A reshape in memory is another name for its operand's buffer.
  static Value owner_of(Value value) {
    while (value->is(Opcode::reshape) && !value->definition->is_unrolled)
      value = value->definition->operands[0];
    return value;
  }

  Stored& set_of(Value value) { return values_[sets_.find(owner_of(value)->id)]; }

  void define(Value value, std::int64_t moment, const Scope& scope) {
    if (!value->in_memory()) return;
    stored_.push_back(value);
    values_[value->id].depth = scope.depth;
    values_[value->id].written = moment;
    if (owner_of(value) == value) set_of(value).lifetime.add(moment, moment);
  }

  void keep_alive(Value value, std::int64_t moment, const Scope* scope) {
    value = owner_of(value);
    if (!value->in_memory()) return;
    Lifetime& lifetime = set_of(value).lifetime;
    for (; scope->depth > values_[value->id].depth; scope = scope->parent) {
      // The next round of a loop reads it again. Another branch does not.
      lifetime.add(scope->start, scope->is_loop ? scope->end : moment);
      moment = scope->entry;
    }
    lifetime.add(values_[value->id].written, moment);
  }

  /// Follows an operand through what is fused, to the buffers that `reader` loads from.
  void read(Value value, const Op& reader, const Scope& scope) {
    if (std::exchange(values_[value->id].reader, &reader) == &reader) return;
    const Op* definition = value->definition;
    if (value->home == Home::fused) {
      for (const Value operand : definition->operands) read(operand, reader, scope);
    } else if (definition == nullptr || definition->stored_with != &reader) {
      keep_alive(value, moments_.at(&reader), &scope);
    }
  }

  void share(Value a, Value b) {
    Lifetime lifetime = std::exchange(set_of(a).lifetime, {});
    lifetime.absorb(std::exchange(set_of(b).lifetime, {}));
    const std::optional<Buffer> fixed = set_of(a).fixed ? set_of(a).fixed : set_of(b).fixed;
    sets_.join(owner_of(a)->id, owner_of(b)->id);
    set_of(a).lifetime = std::move(lifetime);
    set_of(a).fixed = fixed;
  }

  void share_with_results(const Op& op, const Values& values) {
    for (const auto [value, result] : std::views::zip(values, op.results)) {
      if (result->home == Home::memory) share(value, result);
    }
  }

  void visit_regions(const Op& op, const Scope& outer) {
    const bool is_loop = op.opcode == Opcode::loop;
    for (const Region& region : op.regions) {
      const auto [start, end] = region_spans_.at(&region);
      const Scope scope = {&outer,  moments_.at(&op), start,           end,
                           is_loop, outer.depth + 1,  region.arguments};
      for (const Value argument : region.arguments) define(argument, start, scope);
      visit(region, scope);
      share_with_results(op, region.arguments);
      share_with_results(op, region.results);
    }
    if (is_loop) share_with_results(op, op.operands);
  }

  void visit(const Op& op, const Scope& scope) {
    const bool is_alias = op.opcode == Opcode::reshape && !op.is_unrolled;
    if (!op.results.empty() && op.result()->home == Home::fused) return;
    const Op& runner = op.stored_with != nullptr ? *op.stored_with : op;
    const std::int64_t moment = moments_.at(&runner);
    for (const Value operand : is_alias ? Values() : op.operands) read(operand, runner, scope);
    if (op.opcode == Opcode::continue_if) {
      for (const Value carried : scope.carried) keep_alive(carried, moment, &scope);
    }

    // A loop nest, a handler or a map may write before it has read everything.
    const bool writes_early = op.stored_with != nullptr || op.call || op.batch;
    const std::int64_t written = !op.regions.empty()
                                     ? region_spans_.at(&op.regions.back()).second + 1
                                 : writes_early ? moment
                                                : moment + 1;
    for (const Value result : op.results) define(result, written, scope);
    if (!op.regions.empty()) visit_regions(op, scope);
    if (op.opcode == Opcode::scatter) share_with_results(op, op.operands);
    if (op.opcode == Opcode::copy && !op.is_unrolled && op.operands[0]->in_memory() &&
        op.operands[0]->lanes == op.result()->lanes)
      copies_.push_back({&op, scope.depth});
    for (std::size_t i = 0; op.call && i < op.results.size(); ++i) {
      if (const auto operand = op.call->aliases[i]) share(op.operands[*operand], op.results[i]);
    }
  }

  void visit(const Region& region, const Scope& scope) {
    for (const Op* op : region.ops) visit(*op, scope);
    for (const Value result : region.results)
      keep_alive(source_of(result), region_spans_.at(&region).second, &scope);
  }

  void try_to_share(const Op& copy) {
    const Stored& source = set_of(copy.operands[0]);
    const Stored& result = set_of(copy.result());
    const bool is_read_only = source.fixed && source.fixed->area == Buffer::Area::argument;
    if (&source != &result && !is_read_only && !(source.fixed && result.fixed) &&
        !source.lifetime.meets(result.lifetime))
      share(copy.operands[0], copy.result());
  }

  void assign_buffers() {
    std::vector<Reservation> reservations;
    std::vector<Stored*> owners;
    for (const Value value : stored_) {
      Stored& set = set_of(value);
      if (set.fixed) continue;
      set.fixed = Buffer();
      owners.push_back(&set);
      reservations.push_back({set.lifetime.start(), set.lifetime.end(),
                              static_cast<std::int64_t>(round_up(value->stored_bytes()))});
    }
    const std::vector<std::int64_t> offsets = pack_workspace(reservations);
    for (const auto [set, offset] : std::views::zip(owners, offsets)) set->fixed->place = offset;
    for (const Value value : stored_) value->buffer = *set_of(value).fixed;
  }

  std::vector<Stored> values_;
  DisjointSets sets_;
  Values stored_;
  std::vector<Copy> copies_;
  std::unordered_map<const Op*, std::int64_t> moments_;
  std::unordered_map<const Region*, std::pair<std::int64_t, std::int64_t>> region_spans_;
  std::int64_t now_ = 0;
};

}  // namespace

void plan_buffers(Function& function, const CpuTarget& /*target*/) {
  const BufferPlanner planner(function);
}

}  // namespace pjrun::passes
