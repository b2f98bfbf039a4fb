#include "stablehlo/bytecode/lift_constants.h"

#include <algorithm>
#include <set>

#include "array/element_traits.h"
#include "stablehlo/bytecode/functions.h"
#include "stablehlo/bytecode/properties.h"

namespace pjrun::bytecode {
namespace {

/// Empty unless the op is a constant that is laid out as on the host.
std::optional<LiftedConstant> as_large_constant(const Module& module, const Op& op,
                                                std::size_t least_bytes) {
  if (!op.is("constant_v1") || op.results.size() != 1) return std::nullopt;
  const std::optional<TensorType> tensor = tensor_type(module, module.values[op.results[0]].type);
  std::optional<Decoder> fields =
      try_open(module, property(module, op, "value"), AttributeCode::tensor);
  if (!tensor || !fields || !is_fixed(tensor->shape) || tensor->element == ElementType::boolean ||
      traits(tensor->element).is_packed())
    return std::nullopt;
  fields->varint();  // Its type.
  const std::string_view data = fields->blob();
  const ArrayType type(tensor->element, tensor->shape);
  if (data.size() < least_bytes || data.size() != type.byte_size()) return std::nullopt;
  return LiftedConstant{type, module.source.share(data)};
}

}  // namespace

std::vector<LiftedConstant> lift_constants(Module& module, std::size_t least_bytes) {
  Op& main = module.body()[index_of_main(module)];
  std::vector<LiftedConstant> lifted;
  const auto lift_from = [&](Op& function, const auto& pass_on) {
    std::erase_if(function.regions.at(0).ops, [&](const Op& op) {
      std::optional<LiftedConstant> constant = as_large_constant(module, op, least_bytes);
      if (!constant) return false;
      lifted.push_back(std::move(*constant));
      add_parameter(module, function, op.results[0]);
      pass_on(module.values[op.results[0]].type);
      return true;
    });
  };
  lift_from(main, [](TypeId /*type*/) {});
  for (Op& call : main.regions[0].ops) {
    if (!call.is("call_v1") || !Properties(module, call).text("callee").starts_with(inner_name))
      continue;
    for (Op& inner : module.body()) {
      if (!inner.is("func_v1") ||
          Properties(module, inner).text("sym_name") != Properties(module, call).text("callee"))
        continue;
      lift_from(inner, [&](TypeId type) {
        add_parameter(module, main, call.operands.emplace_back(module.add_value(type)));
      });
    }
  }

  // The table of attributes is written whole, so what nothing uses any more is emptied.
  std::set<AttributeId> in_use;
  walk(module.top, [&](const Op& op) {
    if (op.dialect == "vhlo" && op.properties)
      std::ranges::copy(properties_of(module, op), std::inserter(in_use, in_use.end()));
  });
  const Entry nothing = module.attributes[make_array(module, {})];
  for (AttributeId id = 0; id < module.attributes.size(); ++id) {
    const std::string_view bytes = module.attributes[id].bytes;
    const auto ends_here = [&](const LiftedConstant& constant) {
      return constant.bytes.view().end() == bytes.end();
    };
    if (!in_use.contains(id) && std::ranges::any_of(lifted, ends_here))
      module.attributes[id] = nothing;
  }
  return lifted;
}

}  // namespace pjrun::bytecode
