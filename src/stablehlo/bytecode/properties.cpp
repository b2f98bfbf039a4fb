#include "stablehlo/bytecode/properties.h"

#include <algorithm>

#include "stablehlo/bytecode/op_table.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

const std::vector<std::string_view>& names_for(std::string_view op) {
  const OpDefinition* definition = find_definition(op);
  if (definition == nullptr)
    fail(ErrorCode::unimplemented, "pjrun does not know the attributes of {}", printable(op));
  return definition->attributes;
}

std::size_t place_of(const Op& op, std::string_view name) {
  const std::vector<std::string_view>& names = names_for(op.name);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail(ErrorCode::internal, "{} has no attribute {}", op.name, name);
  return found - names.begin();
}

}  // namespace

std::string_view base_name(const Op& op) {
  return op.dialect == "vhlo" ? op.name.substr(0, op.name.rfind("_v")) : "";
}

AttributeId property(const Module& module, const Op& op, std::string_view name) {
  return property(module, op, place_of(op, name));
}

void set_property(Module& module, Op& op, std::string_view name, AttributeId value) {
  become(module, op, op.name, {{name, value}});
}

void become(Module& module, Op& op, std::string_view name, const Dictionary& changes) {
  std::vector<AttributeId> properties;
  for (const std::string_view key : names_for(name)) {
    const std::optional<AttributeId> changed = second_for(changes, key);
    properties.push_back(changed ? *changed : property(module, op, key));
  }
  op.name = name;
  set_properties(module, op, properties);
}

std::optional<AttributeId> extra_attribute(const Module& module, const Op& op,
                                           std::string_view name) {
  return op.attributes ? second_for(dictionary_value(module, *op.attributes), name) : std::nullopt;
}

void remove_extra_attribute(Module& module, Op& op, std::string_view name) {
  if (!op.attributes) return;
  Dictionary entries = dictionary_value(module, *op.attributes);
  std::erase_if(entries, [name](const auto& entry) { return entry.first == name; });
  op.attributes = make_op_attributes(module, entries);
}

void set_frontend_attributes(
    Module& module, Op& op, std::span<const std::pair<std::string_view, std::string_view>> values) {
  Dictionary frontend;
  for (const auto& [key, value] : values) frontend.emplace_back(key, make_string(module, value));
  op.attributes =
      make_op_attributes(module, {{"mhlo.frontend_attributes", make_dictionary(module, frontend)}});
}

std::string_view call_target(const Module& module, const Op& op) {
  return base_name(op) == "custom_call" ? Properties(module, op).text("call_target_name") : "";
}

std::optional<AttributeId> call_configuration(const Module& module, const Op& op) {
  const AttributeId own = property(module, op, "backend_config");
  return try_open(module, own, AttributeCode::dictionary)
             ? own
             : extra_attribute(module, op, "mhlo.backend_config");
}

}  // namespace pjrun::bytecode
