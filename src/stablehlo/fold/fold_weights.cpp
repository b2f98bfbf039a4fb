#include "stablehlo/fold/fold_weights.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "array/element_traits.h"
#include "stablehlo/bytecode/functions.h"
#include "stablehlo/fold/fixed_values.h"
#include "stablehlo/fold/laid_out_matmuls.h"
#include "stablehlo/rewrite/tensor_ops.h"
#include "stablehlo/shapes/refine.h"

namespace pjrun::bytecode {
namespace {

// From int8 to float32, with room for the zeros that fill a last panel.
constexpr double widest_growth = 8;

class Folder {
 public:
  Folder(Module& module, std::span<const std::optional<LiftedConstant>> weights,
         const Folding& folding)
      : module_(module), folding_(folding), main_(module.body()[index_of_main(module)]) {
    std::size_t next = 0;
    for (const ValueId parameter : main_.regions[0].arguments) {
      if (!shape_of(module, parameter)) continue;
      if (const std::optional<LiftedConstant>& weight = weights[next++])
        values_.emplace(parameter, *weight);
    }
    for (const auto& [parameter, value] : values_) weights_.push_back(parameter);
  }

  std::vector<LiftedConstant> run() && {
    if (folding_.lays_out_matmuls) lay_out_matmuls();
    const FixedValues fixed = find_fixed_values();
    const Region whole = std::move(main_.regions[0]);
    std::set<ValueId> stored;
    const auto is_stored = [&](ValueId value) {
      if (fixed.is_worth_storing(value)) stored.insert(value);
      return stored.contains(value);
    };
    const auto always_runs = [&](const Op& op) {
      return op.results.empty() || !std::ranges::all_of(op.results, [&](ValueId value) {
               return fixed.depends_on_weights_alone(value);
             });
    };
    Region rest = {.arguments = whole.arguments,
                   .ops = ops_needed(whole, {}, always_runs, is_stored)};
    std::erase_if(rest.arguments, [&](ValueId value) { return values_.contains(value); });
    compute(whole, stored);
    std::vector<LiftedConstant> lifted = supply(stored, rest);
    replace_body(module_, main_, std::move(rest));
    return lifted;
  }

 private:
  FixedValues find_fixed_values() const {
    return {module_, main_.regions[0], weights_, folding_.may_widen ? widest_growth : 1};
  }

  /// The new ops depend on the weights alone, and so are folded with the rest.
  void lay_out_matmuls() {
    const FixedValues fixed = find_fixed_values();
    std::set<ValueId> at_top;
    for (const Op& op : main_.regions[0].ops) at_top.insert(op.results.begin(), op.results.end());
    rewrite_ops(module_, [&](Graph& graph, const Op& op) -> std::optional<Tensors> {
      if (op.operands.size() != 2 || op.results.size() != 1 || !at_top.contains(op.results[0]) ||
          fixed.depends_on_weights_alone(op.operands[0]) || !fixed.is_worth_storing(op.operands[1]))
        return std::nullopt;
      return with_right_operand_laid_out(graph, op);
    });
  }

  /// In order, the ops that must run, and those that make what they read or what is `wanted`.
  template <class MustRun, class IsGiven>
  static std::vector<Op> ops_needed(const Region& body, std::set<ValueId> wanted,
                                    const MustRun& must_run, const IsGiven& is_given) {
    std::vector<Op> ops;
    for (const Op& op : std::views::reverse(body.ops)) {
      if (!must_run(op) &&
          std::ranges::none_of(op.results, [&](ValueId value) { return wanted.contains(value); }))
        continue;
      ops.push_back(op);
      for (const ValueId value : values_read_by(op)) {
        if (!is_given(value)) wanted.insert(value);
      }
    }
    std::ranges::reverse(ops);
    return ops;
  }

  /// Adds those of `stored` that are not weights themselves to `values_`.
  void compute(const Region& whole, std::set<ValueId> stored) {
    std::erase_if(stored, [&](ValueId value) { return values_.contains(value); });
    if (stored.empty()) return;
    Region body;
    std::vector<LiftedConstant> arguments;
    std::set<ValueId> taken;
    body.ops = ops_needed(
        whole, stored, [](const Op& /*op*/) { return false; },
        [&](ValueId value) {
          const auto weight = values_.find(value);
          if (weight != values_.end() && taken.insert(value).second) {
            body.arguments.push_back(value);
            arguments.push_back(weight->second);
          }
          return weight != values_.end();
        });
    Builder(module_, body.ops, main_.location).add("return_v1", {stored.begin(), stored.end()}, {});
    replace_body(module_, main_, std::move(body));
    std::vector<LiftedConstant> results = folding_.evaluate(write_module(module_), arguments);
    auto result = results.begin();
    for (const ValueId value : stored) values_.emplace(value, std::move(*result++));
  }

  /// Defines each stored value in `body`, as a constant or else as a parameter.
  std::vector<LiftedConstant> supply(const std::set<ValueId>& stored, Region& body) {
    std::set<ValueId> defined;
    for (const Op& op : body.ops) defined.insert(op.results.begin(), op.results.end());
    std::vector<LiftedConstant> lifted;
    std::vector<Op> constants;
    Graph graph(module_, constants, main_.location);
    for (const ValueId id : stored) {
      // An op may have stayed for the sake of another of its results.
      if (defined.contains(id)) continue;
      const LiftedConstant& value = values_.at(id);
      const ElementType element = value.type.element();
      if (value.type.byte_size() > folding_.largest_constant_bytes || traits(element).is_packed()) {
        body.arguments.push_back(id);
        lifted.push_back(value);
        continue;
      }
      // StableHLO packs booleans, so they go in as bytes.
      const ArrayType type(element == ElementType::boolean ? ElementType::uint8 : element,
                           value.type.shape());
      convert(graph.constant({type, ArrayView(type.element(), type.shape(), value.view().bytes())}),
              element);
      graph.last_op().results = {id};
    }
    body.ops.insert(body.ops.begin(), constants.begin(), constants.end());
    return lifted;
  }

  Module& module_;
  const Folding& folding_;
  Op& main_;
  std::vector<ValueId> weights_;
  /// The weights, and then also what is computed from them.
  std::map<ValueId, LiftedConstant> values_;
};

}  // namespace

std::vector<LiftedConstant> fold_weights(Module& module,
                                         std::span<const std::optional<LiftedConstant>> weights,
                                         const Folding& folding) {
  refine(module, {}, std::nullopt, /*inlines_calls=*/true);
  return Folder(module, weights, folding).run();
}

}  // namespace pjrun::bytecode
