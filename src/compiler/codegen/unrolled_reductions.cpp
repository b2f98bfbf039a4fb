#include <algorithm>
#include <bit>
#include <cstdlib>
#include <ranges>

#include "compiler/codegen/unroller.h"

// The order in which terms are combined decides which vectors the packer can make: across the
// results, with one step for each term, or along the terms, which are then folded in halves.

namespace pjrun::codegen {
namespace {

/// Term `index` of each result.
Elements nth_terms(const Elements& all, std::int64_t terms, std::int64_t index) {
  return all | std::views::drop(index) | std::views::stride(terms) | std::ranges::to<Elements>();
}

}  // namespace

bool Unroller::runs_along_terms(const ir::Op& op) const {
  if (op.result()->lanes > 1) return false;
  const Shape& shape = op.domain()->shape();
  const std::size_t kept_axes = op.result()->rank();
  const std::int64_t terms = op.domain()->count() / op.result()->count();
  const auto is_in_order = [&](std::size_t axis) {
    return std::ranges::all_of(op.operands | std::views::take(op.opcode == ir::Opcode::dot ? 2 : 1),
                               [&](ir::Value input) {
                                 return source_of(input)->is(ir::Opcode::constant) ||
                                        std::abs(positions_in_source(input).strides[axis]) <= 1;
                               });
  };
  bool has_terms_in_order = false;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 3 || !is_in_order(axis)) continue;
    if (axis < kept_axes) return false;
    has_terms_in_order = true;
  }
  return has_terms_in_order && terms >= (op.result()->count() == 1 ? 4 : 8);
}

Elements Unroller::fold_halves(ir::ScalarOp op, ElementType type, std::int64_t results,
                               Elements terms) {
  for (std::int64_t length = std::ssize(terms) / results; length > 1;) {
    const auto half =
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(length - 1)));
    terms = for_each_in_group({results, half}, [&](std::int64_t i) {
      const lir::Id* row = &terms[i / half * length];
      return i % half + half < length
                 ? builder_.apply(op, {row[i % half], row[i % half + half]}, type)
                 : row[i % half];
    });
    length = half;
  }
  return terms;
}

void Unroller::reduce(const ir::Op& op) {
  const bool is_dot = op.opcode == ir::Opcode::dot;
  const Shape& shape = op.result()->shape();
  const ElementType type = op.result()->element();
  const std::int64_t results = op.result()->count();
  const std::int64_t terms = op.domain()->count() / results;
  std::vector<Elements> inputs;
  std::vector<Elements> totals;
  for (const ir::Value operand : op.operands) {
    const bool is_input = is_dot || inputs.size() < op.results.size();
    (is_input ? inputs : totals).push_back(elements_of(operand));
  }
  if (is_dot) totals = {{builder_.constant({type, 0})}};
  for (Elements& total : totals) total.assign(results, lir::Id{total[0]});
  const auto step = [&](std::int64_t index) {
    std::vector<Elements> values;
    for (const Elements& input : inputs) values.push_back(nth_terms(input, terms, index));
    return is_dot ? std::vector<Elements>{apply(ir::ScalarOp::multiply, type, shape, values)}
                  : values;
  };
  const std::optional<ir::ScalarOp> plain =
      is_dot ? ir::ScalarOp::add : reorderable_op(*op.combiner);
  const auto accumulate = [&](Elements& total, const Elements& values) {
    total = for_each_in_group(
        shape, [&](std::size_t i) { return builder_.accumulate(*plain, total[i], values[i]); });
  };

  if (!plain) {
    for (std::int64_t index = 0; index < terms; ++index) {
      totals.append_range(step(index));
      totals = combine(*op.combiner, shape, totals);
    }
  } else if (runs_along_terms(op)) {
    const Elements all =
        is_dot ? apply(ir::ScalarOp::multiply, type, {results, terms}, inputs) : inputs[0];
    accumulate(totals[0], fold_halves(*plain, type, results, all));
  } else {
    // With few results, one chain of additions would leave the processor waiting.
    const bool has_two_chains =
        terms >= 6 && op.result()->stored_bytes() <= 5 * target_.packed_vector_bytes();
    Elements second;
    for (std::int64_t index = 0; index < terms; ++index) {
      const Elements values = step(index)[0];
      if (has_two_chains && index == 1) {
        second = values;
      } else {
        accumulate(has_two_chains && index % 2 == 1 ? second : totals[0], values);
      }
    }
    if (has_two_chains) accumulate(totals[0], second);
  }
  for (const auto [result, total] : std::views::zip(op.results, totals)) define(result, total);
}

}  // namespace pjrun::codegen
