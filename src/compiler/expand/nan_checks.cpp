#include "compiler/expand/nan_checks.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "array/element_traits.h"
#include "compiler/expand/polynomials.h"
#include "plan/runtime_calls.h"
#include "stablehlo/bytecode/functions.h"
#include "stablehlo/bytecode/origins.h"

// JAX's own functions compute NaN on the way and then discard it. So what is checked is each thing
// that the user's line calls: a run of ops from one expression, or a call of a function with no
// lines.

namespace pjrun::bytecode {
namespace {

// These give NaN only where they are given it.
constexpr std::string_view moving_ops =
    "broadcast_in_dim constant dynamic_slice get_tuple_element optimization_barrier reshape "
    "reverse "
    "slice transpose tuple";

class NanChecker {
 public:
  explicit NanChecker(Module& module) : module_(module) {
    for (Op& op : module.body()) {
      if (!op.is("func_v1") || op.regions.size() != 1) continue;
      functions_.emplace(Properties(module, op).text("sym_name"), &op);
      walk(std::as_const(op), [&](const Op& inner) {
        if (&inner != &op && !has_lines_.contains(&op) && has_line(inner)) has_lines_.insert(&op);
      });
    }
    pending_ = {&module.body()[index_of_main(module)]};
    for (std::unordered_set<const Op*> done; !pending_.empty();) {
      Op* function = pending_.back();
      pending_.pop_back();
      if (done.insert(function).second) check(function->regions.at(0));
    }
  }

 private:
  bool has_line(const Op& op) const { return !origin_of(module_, op).file.empty(); }

  /// Whether its own ops are checked, in place of the whole. Those of a function are left for
  /// later.
  bool look_inside(Op& op) {
    if (is_listed("case if while", base_name(op)) || op.dialect == "sdy") {
      for (Region& region : op.regions) check(region);
      return true;
    }
    const auto callee = op.is("call_v1") ? functions_.find(Properties(module_, op).text("callee"))
                                         : functions_.end();
    if (callee == functions_.end()) return false;
    if (!has_lines_.contains(callee->second) && has_line(op)) return false;
    pending_.push_back(callee->second);
    return true;
  }

  /// Whether any of the values that is not a constant has a NaN.
  std::optional<Tensor> any_nan(Graph& graph, const std::vector<ValueId>& values) const {
    std::optional<Tensor> found;
    for (const ValueId value : values) {
      const std::optional<TensorType> type = tensor_type(module_, module_.values[value].type);
      if (!type || !traits(type->element).is_inexact() || constants_.contains(value)) continue;
      const Tensor x(graph, value);
      const Tensor own = reduce("or_v1", is_nan(x), axes_of(x), 0);
      found = found ? *found | own : own;
    }
    return found;
  }

  /// `reads` counts those of each value in the whole region.
  void add_check(std::span<const Op> unit, std::unordered_map<ValueId, int>& reads, Graph& graph) {
    std::vector<ValueId> inputs;
    std::vector<ValueId> outputs;
    std::unordered_map<ValueId, int> reads_inside;
    bool computes = false;
    for (const Op& op : unit) {
      const bool moves = is_listed(moving_ops, base_name(op));
      computes |= !moves;
      const auto is_constant = [&](ValueId value) { return constants_.contains(value); };
      if ((moves || op.is("convert_v1")) && std::ranges::all_of(op.operands, is_constant))
        constants_.insert_range(op.results);
      for (const ValueId operand : op.operands) {
        const auto inside = reads_inside.find(operand);
        inside == reads_inside.end() ? inputs.push_back(operand) : void(++inside->second);
      }
      for (const ValueId result : op.results) reads_inside[outputs.emplace_back(result)] = 0;
    }
    std::erase_if(outputs, [&](ValueId value) { return reads[value] == reads_inside[value]; });
    const std::optional<Tensor> has_one = computes ? any_nan(graph, outputs) : std::nullopt;
    if (!has_one) return;
    const std::optional<Tensor> was_given_one = any_nan(graph, inputs);
    const std::string message = to_string(origin_of(module_, unit.back())) + " made a NaN";
    const Array text({ElementType::uint8, {std::ssize(message)}},
                     std::vector<std::uint8_t>(message.begin(), message.end()));
    custom_call(fail_if_target,
                {was_given_one ? *has_one & !*was_given_one : *has_one, graph.constant(text)}, {});
    set_property(module_, graph.last_op(), "has_side_effect",
                 make_enum(module_, AttributeCode::boolean, 1));
  }

  void check(Region& region) {
    std::unordered_map<ValueId, int> reads;
    for (const Op& op : region.ops) {
      walk(op, [&](const Op& any) {
        for (const ValueId operand : any.operands) ++reads[operand];
      });
    }
    std::vector<Op> ops;
    std::vector<Op> unit;
    const auto finish_unit = [&] {
      if (unit.empty()) return;
      std::vector<Op> checks;
      Graph graph(module_, checks, unit.back().location);
      add_check(unit, reads, graph);
      for (std::vector<Op>* part : {&unit, &checks})
        ops.append_range(*part | std::views::as_rvalue);
      unit.clear();
    };
    for (Op& op : region.ops) {
      const bool stands_apart = &op == &region.ops.back() || look_inside(op);
      const bool goes_on = !unit.empty() && has_line(op) &&
                           frames_of(module_, op) == frames_of(module_, unit.back());
      if (stands_apart || !goes_on) finish_unit();
      (stands_apart ? ops : unit).push_back(std::move(op));
    }
    region.ops = std::move(ops);
  }

  Module& module_;
  std::unordered_map<std::string_view, Op*> functions_;
  std::unordered_set<const Op*> has_lines_;
  std::vector<Op*> pending_;
  /// A NaN among these counts once an op has put it in a result.
  std::unordered_set<ValueId> constants_;
};

}  // namespace

void insert_nan_checks(Module& module) { const NanChecker checker(module); }

}  // namespace pjrun::bytecode
