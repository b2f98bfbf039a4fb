#include "stablehlo/shapes/verify.h"

#include <map>
#include <ranges>

#include "stablehlo/bytecode/functions.h"
#include "stablehlo/bytecode/op_table.h"
#include "stablehlo/bytecode/properties.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

class Verifier {
 public:
  explicit Verifier(const Module& module) : module_(module) {}

  void run() {
    for (const Op& op : module_.body()) {
      if (op.is("func_v1")) with_place(op, [&] { declare(op); });
    }
    walk(module_.top, [&](const Op& op) { with_place(op, [&] { verify_op(op); }); });
  }

 private:
  template <class Work>
  void with_place(const Op& op, const Work& work) const {
    try {
      work();
    } catch (const Error& error) {
      const std::optional<TextPosition> position = text_position(module_, op.location);
      const std::string_view name = base_name(op);
      fail(error.code(), "{}{}.{}: {}", position ? to_string(*position) + ": " : "",
           is_listed("call func", name) ? "func" : "stablehlo", name, error.what());
    }
  }

  void declare(const Op& function) {
    const std::string_view name = Properties(module_, function).text("sym_name");
    if (!functions_.emplace(name, type_of(module_, function)).second)
      reject("'{}' is defined twice", printable(name, 60));
  }

  std::vector<TypeId> types_of(const std::vector<ValueId>& values) const {
    std::vector<TypeId> types;
    for (const ValueId value : values) types.push_back(module_.values[value].type);
    return types;
  }

  /// A symbolic shape may be refined, so only types of fixed shapes are compared.
  void require_types(std::string_view what, const std::vector<ValueId>& values,
                     const std::vector<TypeId>& expected) const {
    if (values.size() != expected.size())
      reject("{} {}, in place of {}", what, count_of(values.size(), "value"), expected.size());
    for (const auto& [actual, wanted] : std::views::zip(types_of(values), expected)) {
      if (actual == wanted) continue;
      const std::optional<TensorType> a = tensor_type(module_, actual);
      const std::optional<TensorType> b = tensor_type(module_, wanted);
      if (!a || !b || !is_fixed(a->shape) || !is_fixed(b->shape)) continue;
      if (a->shape == b->shape && a->element == b->element) continue;
      reject("{} {}{} in place of {}{}", what, to_string(a->element), a->shape,
             to_string(b->element), b->shape);
    }
  }

  void require_region(const Region& region, const FunctionType& type) const {
    require_types("its region takes", region.arguments, type.parameters);
    if (region.ops.empty() || !region.ops.back().is("return_v1"))
      reject("its region must end with a return");
    require_types("its region returns", region.ops.back().operands, type.results);
  }

  void require_call(const Op& op, std::string_view attribute) const {
    const std::string_view name = Properties(module_, op).text(attribute);
    const auto callee = functions_.find(name);
    if (callee == functions_.end()) reject("there is no function '{}'", printable(name, 60));
    require_types("it passes", op.operands, callee->second.parameters);
    require_types("it gives", op.results, callee->second.results);
  }

  void require_loop(const Op& op) const {
    const std::vector<TypeId> state = types_of(op.operands);
    require_types("it gives", op.results, state);
    if (op.regions.size() != 2) reject("it must have a condition and a body");
    require_region(op.regions[1], {state, state});
    const std::vector<Op>& condition = op.regions[0].ops;
    const std::vector<TypeId> flag =
        condition.empty() ? state : types_of(condition.back().operands);
    require_region(op.regions[0], {state, flag});
    if (flag.size() != 1 || !is_scalar_of(flag[0], ElementType::boolean))
      reject("its condition must return a tensor<i1>");
  }

  void require_branches(const Op& op) const {
    const bool is_if = op.is("if_v1");
    const ElementType selector = is_if ? ElementType::boolean : ElementType::int32;
    if (!is_scalar_of(module_.values[op.operands[0]].type, selector))
      reject("its operand must be a scalar of {}", to_string(selector));
    if (is_if ? op.regions.size() != 2 : op.regions.empty())
      reject("it cannot have {}", count_of(op.regions.size(), "region"));
    for (const Region& branch : op.regions) require_region(branch, {{}, types_of(op.results)});
  }

  bool is_scalar_of(TypeId id, ElementType element) const {
    const std::optional<TensorType> type = tensor_type(module_, id);
    return type && type->shape.empty() && type->element == element;
  }

  void verify_op(const Op& op) const {
    const OpDefinition* definition = op.dialect == "vhlo" ? find_definition(op.name) : nullptr;
    if (definition == nullptr) return;
    if (definition->operand_count && op.operands.size() != *definition->operand_count) {
      reject("it takes {}, and has {}", count_of(*definition->operand_count, "operand"),
             op.operands.size());
    }
    const std::string_view name = base_name(op);
    if (name == "func") {
      if (op.regions.size() != 1) reject("it must have one region");
      if (op.regions[0].has_block) require_region(op.regions[0], type_of(module_, op));
    }
    if (name == "constant") {
      Decoder value = open(module_, property(module_, op, "value"), AttributeCode::tensor);
      require_types("it gives", op.results, {value.index(module_.types.size())});
    }
    if (name == "call") require_call(op, "callee");
    if (name == "composite") require_call(op, "decomposition");
    if (name == "while") require_loop(op);
    if (name == "case" || name == "if") require_branches(op);
    verify_types(module_, op);
  }

  const Module& module_;
  std::map<std::string_view, FunctionType> functions_;
};

}  // namespace

void verify(const Module& module) { Verifier(module).run(); }

}  // namespace pjrun::bytecode
