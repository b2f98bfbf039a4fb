#include "compiler/expand/argmax.h"

#include <array>
#include <cmath>
#include <format>
#include <limits>
#include <map>
#include <set>

#include "compiler/expand/polynomials.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

constexpr std::int64_t shortest_argmax = 8;
constexpr std::uint32_t past_every_index = std::numeric_limits<std::uint32_t>::max();
constexpr std::size_t ops_in_argmax = 10;

/// What a reducer of values and indices returns, as a formula.
std::string formula_of(const Module& module, const Region& reducer) {
  constexpr std::array directions = {"eq", "ne", "ge", "gt", "le", "lt"};
  constexpr std::array arguments = {"a", "i", "b", "j"};
  std::map<ValueId, std::string> formulas;
  for (std::size_t i = 0; i < arguments.size(); ++i)
    formulas[reducer.arguments.at(i)] = arguments[i];
  std::string last;
  for (const Op& op : reducer.ops) {
    std::string_view name = base_name(op);
    if (op.is("compare_v1") && !comparison_of(module, op).is_total_order)
      name = directions.at(static_cast<std::size_t>(comparison_of(module, op).direction));
    std::vector<std::string> operands;
    for (const ValueId operand : op.operands) operands.push_back(formulas[operand]);
    last = std::format("{}({})", name, join(operands, ","));
    if (!op.results.empty()) formulas[op.results[0]] = last;
  }
  return last;
}

/// JAX's reducer. NaN beats all, and the lower index wins a tie.
std::string argmax_formula(std::string_view better) {
  return std::format(
      "return(select(or({0}(a,b),ne(a,a)),a,b),select(or(or({0}(a,b),ne(a,a)),and(eq(a,b),lt(i,j)))"
      ",i,j))",
      better);
}

/// The greatest float that argmax ranks below x. Denormals rank as zero, and NaN above infinity.
/// Nothing is below minus infinity, for which it gives NaN.
Tensor next_below(const Tensor& x) {
  const Tensor bits = bitcast(x, is_float64(x) ? ElementType::int64 : ElementType::int32);
  const Tensor next = bitcast(where(x > 0, bits - 1, bits + 1), x.element());
  const double tiny =
      is_float64(x) ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  return where(is_nan(x), HUGE_VAL, where(abs(x) < tiny, -tiny, next));
}

using Constants = std::map<ValueId, AttributeId>;

std::optional<Tensors> in_two_passes(Graph& graph, const Op& op, const Constants& constants) {
  if (op.regions.at(0).ops.size() != ops_in_argmax) return std::nullopt;
  const Tensors x = graph.tensors(op.operands);
  const Shape axes = Properties(graph.module(), op).integers("dimensions");
  const std::string formula = formula_of(graph.module(), op.regions[0]);
  const bool is_maximum = formula == argmax_formula("gt");
  const std::int64_t length = element_count(picked(x[0].shape(), axes));
  if ((!is_maximum && formula != argmax_formula("lt")) || axes.size() != 1 ||
      length < shortest_argmax || element_count(x[1].shape()) > INT32_MAX ||
      (x[1].element() != ElementType::int32 && x[1].element() != ElementType::int64))
    return std::nullopt;

  const Tensor best = reduce(is_maximum ? "maximum_v1" : "minimum_v1", x[0], axes, x[2]);
  // With a bound, one comparison finds both a tie and a NaN.
  const bool has_bound = best.element() == ElementType::float32 || is_float64(best);
  const Tensor bound = !has_bound ? best : is_maximum ? next_below(best) : -next_below(-best);
  const auto loses = [&](const Tensor& value, const Tensor& to) {
    if (has_bound) return is_maximum ? value <= to : value >= to;
    return !(equal(value, to) | is_nan(value));
  };
  const Tensor everywhere = broadcast(bound, x[0].shape(), without_axes(axes_of(x[0]), axes));
  // A loser's index gets all its bits set, which takes one instruction.
  const Tensor nowhere = graph.full({{}, ElementType::uint32}, past_every_index);
  const Tensor places = where(loses(x[0], everywhere), nowhere, convert(x[1], ElementType::uint32));
  const Tensor place = reduce("minimum_v1", places, axes, nowhere);
  const Tensor first = convert(place, x[1].element());

  // The reduction's starting pair takes part too, though the one that JAX gives can never win.
  const auto is = [&](const Tensor& value, double number) {
    const auto entry = constants.find(value.id());
    return entry != constants.end() &&
           cast(tensor_value(graph.module(), entry->second), ElementType::float64)
                   .values<double>()[0] == number;
  };
  if (is(x[2], is_maximum ? -HUGE_VAL : HUGE_VAL) && is(x[3], 0)) return Tensors{best, first};
  return Tensors{best, where(loses(x[2], bound), first,
                             where(equal(place, nowhere) | (x[3] < first), x[3], first))};
}

}  // namespace

void rewrite_argmax(Module& module) {
  // Only these are known to be less than `past_every_index`.
  std::set<ValueId> counted;
  Constants constants;
  rewrite_ops(module, [&](Graph& graph, const Op& op) {
    if (op.is("constant_v1")) constants[op.results.at(0)] = property(module, op, "value");
    if (op.is("iota_v1")) counted.insert(op.results.at(0));
    const bool has_indices =
        op.is("reduce_v1") && op.operands.size() == 4 && counted.contains(op.operands[1]);
    return has_indices ? in_two_passes(graph, op, constants) : std::nullopt;
  });
}

}  // namespace pjrun::bytecode
