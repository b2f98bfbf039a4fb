#include "compiler/expand/argmax.h"

#include <array>
#include <format>
#include <limits>
#include <map>
#include <set>

#include "stablehlo/rewrite/tensor_ops.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

constexpr std::int64_t shortest_argmax = 8;
constexpr std::int32_t past_every_index = std::numeric_limits<std::int32_t>::max();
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

std::optional<Tensors> in_two_passes(Graph& graph, const Op& op) {
  if (op.regions.at(0).ops.size() != ops_in_argmax) return std::nullopt;
  const Tensors x = graph.tensors(op.operands);
  const Shape axes = Properties(graph.module(), op).integers("dimensions");
  const std::string formula = formula_of(graph.module(), op.regions[0]);
  const bool is_maximum = formula == argmax_formula("gt");
  const std::int64_t length = element_count(picked(x[0].shape(), axes));
  if ((!is_maximum && formula != argmax_formula("lt")) || axes.size() != 1 ||
      length < shortest_argmax || element_count(x[1].shape()) >= past_every_index ||
      (x[1].element() != ElementType::int32 && x[1].element() != ElementType::int64))
    return std::nullopt;

  const Tensor best = reduce(is_maximum ? "maximum_v1" : "minimum_v1", x[0], axes, x[2]);
  const Tensor nowhere = graph.full({{}, x[1].element()}, past_every_index);
  const auto is_best = [](const Tensor& value, const Tensor& wanted) {
    return equal(value, wanted) | compare(Direction::not_equal, value, value);
  };
  const Tensor everywhere = broadcast(best, x[0].shape(), without_axes(axes_of(x[0]), axes));
  const Tensor first =
      reduce("minimum_v1", where(is_best(x[0], everywhere), x[1], nowhere), axes, nowhere);
  // The reduction's starting pair takes part too.
  return Tensors{
      best, where(is_best(x[2], best) & (equal(first, nowhere) | (x[3] < first)), x[3], first)};
}

}  // namespace

void rewrite_argmax(Module& module) {
  // Only these are known to be less than `past_every_index`.
  std::set<ValueId> counted;
  rewrite_ops(module, [&](Graph& graph, const Op& op) {
    if (op.is("iota_v1")) counted.insert(op.results.at(0));
    const bool has_indices =
        op.is("reduce_v1") && op.operands.size() == 4 && counted.contains(op.operands[1]);
    return has_indices ? in_two_passes(graph, op) : std::nullopt;
  });
}

}  // namespace pjrun::bytecode
