#include "compiler/passes/loop_bounds.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

// A loop is bounded if it goes on only while a counter, which takes a fixed step in each round, is
// short of a limit. The counter's start and the limit must not depend on the inputs, or be clamped.

namespace pjrun::passes {
namespace {

using namespace ir;

bool is_made_by(Value value, ScalarOp op) {
  return value->is(Opcode::elementwise) && value->definition->scalar_op == op;
}

class BoundFinder {
 public:
  explicit BoundFinder(const Function& function) : depends_on_input_(function.value_count()) {
    for (const Value argument : function.body.arguments) depends_on_input_[argument->id] = true;
    do {
      has_changed_ = false;
      walk(function.body, [&](const Op& op) { spread(op); });
    } while (has_changed_);
  }

  bool is_bounded(const Op& loop) {
    loop_ = &loop;
    answers_.clear();
    return stops(test_of(loop).operands[0], true);
  }

 private:
  void mark(Value value, bool depends) {
    has_changed_ |= depends && !depends_on_input_[value->id];
    depends_on_input_[value->id] = depends_on_input_[value->id] || depends;
  }

  bool depends(Value value) const { return depends_on_input_[value->id]; }

  void spread(const Op& op) {
    if (op.regions.empty()) {
      const bool any =
          op.call || std::ranges::any_of(op.operands, [&](Value x) { return depends(x); });
      for (const Value result : op.results) mark(result, any);
      return;
    }
    const bool is_loop = op.opcode == Opcode::loop;
    const bool path_depends = depends(is_loop ? test_of(op).operands[0] : op.operands[0]);
    for (const Region& region : op.regions) {
      for (const auto [i, result] : std::views::enumerate(op.results)) {
        const bool any = depends(region.results[i]) || (is_loop && depends(op.operands[i]));
        if (is_loop) mark(region.arguments[i], any);
        mark(result, any || path_depends);
      }
    }
  }

  /// Whether no input can take it without limit up, or else down.
  bool is_limited(Value value, bool upward, int depth = 0) const {
    value = underlying(value);
    if (!depends(value)) return true;
    const bool is_least = is_made_by(value, ScalarOp::minimum);
    if ((!is_least && !is_made_by(value, ScalarOp::maximum)) || depth > 4) return false;
    const auto count = std::ranges::count_if(
        value->definition->operands, [&](Value x) { return is_limited(x, upward, depth + 1); });
    return count >= (is_least == upward ? 1 : 2);
  }

  bool changes_in_loop(Value value) const {
    const Region& body = loop_->regions[0];
    value = source_of(value);
    return std::ranges::contains(body.arguments, value) ||
           std::ranges::contains(body.ops, value->definition);
  }

  /// Under `vmap`, the loop goes on while any entry's test passes.
  Value tests_of_entries() const {
    const Value test = test_of(*loop_).operands[0];
    const bool is_any = test->is(Opcode::reduce) &&
                        reorderable_op(*test->definition->combiner) == ScalarOp::bit_or &&
                        splat_of(test->definition->operands[1]) == Scalar{ElementType::boolean, 0};
    return is_any ? test->definition->operands[0] : nullptr;
  }

  /// Whether it is a counter that goes up to the limit, or else down to it.
  bool reaches(Value counter, Value limit, bool upward, bool may_equal) const {
    const Region& body = loop_->regions[0];
    counter = source_of(counter);
    const std::size_t index = std::ranges::find(body.arguments, counter) - body.arguments.begin();
    if (index == body.arguments.size() || !is_signed(counter->element()) ||
        changes_in_loop(limit) || !is_limited(limit, upward) ||
        !is_limited(loop_->operands[index], !upward))
      return false;
    Value next = body.results[index];
    if (is_made_by(next, ScalarOp::select) && next->definition->operands[0] == tests_of_entries())
      next = next->definition->operands[1];
    const bool subtracts = is_made_by(next, ScalarOp::subtract);
    if (!subtracts && !is_made_by(next, ScalarOp::add)) return false;
    Values terms = next->definition->operands;
    if (!subtracts && terms[1] == counter) std::swap(terms[0], terms[1]);
    const std::optional<Scalar> step = splat_of(terms[1]);
    if (terms[0] != counter || !step) return false;
    const double advance = step->as_double() * (subtracts == upward ? -1 : 1);
    // A counter that could step over the end of its type would start again.
    const std::optional<Scalar> known = splat_of(limit);
    const double room = known ? std::ldexp(1.0, bit_width(counter->element()) - 1) - 1 -
                                    known->as_double() * (upward ? 1 : -1)
                              : 0;
    return advance > 0 && advance - (may_equal ? 0 : 1) <= room;
  }

  /// Whether the flag can have this value for only a bounded number of rounds.
  bool stops(Value flag, bool value) {
    flag = underlying(flag);
    if (flag == test_of(*loop_).operands[0] && value && tests_of_entries() != nullptr)
      return stops(tests_of_entries(), true);
    if (!flag->is(Opcode::elementwise) || answers_.size() > most_flags) return false;
    const auto [answer, is_new] = answers_.try_emplace({flag->id, value});
    if (is_new) answer->second = stops_by(*flag->definition, value);
    return answer->second;
  }

  bool stops_by(const Op& op, bool value) {
    const Values& x = op.operands;
    switch (op.scalar_op) {
      case ScalarOp::bit_xor:
        return splat_of(x[1]) == Scalar{ElementType::boolean, 1} && stops(x[0], !value);
      case ScalarOp::bit_and:
      case ScalarOp::bit_or:
        return (op.scalar_op == ScalarOp::bit_and) == value
                   ? stops(x[0], value) || stops(x[1], value)
                   : stops(x[0], value) && stops(x[1], value);
      case ScalarOp::less:
      case ScalarOp::less_equal: {
        const bool may_equal = (op.scalar_op == ScalarOp::less_equal) == value;
        return reaches(x[0], x[1], value, may_equal) || reaches(x[1], x[0], !value, may_equal);
      }
      default: return false;
    }
  }

  // It bounds the depth of the search.
  static constexpr std::size_t most_flags = 1000;

  std::vector<bool> depends_on_input_;
  bool has_changed_ = false;
  const Op* loop_ = nullptr;
  std::map<std::pair<std::uint32_t, bool>, bool> answers_;
};

}  // namespace

const Op* find_unbounded_loop(const Function& function) {
  BoundFinder finder(function);
  const Op* found = nullptr;
  walk(function.body, [&](const Op& op) {
    if (found == nullptr && op.opcode == Opcode::loop && !finder.is_bounded(op)) found = &op;
  });
  return found;
}

}  // namespace pjrun::passes
