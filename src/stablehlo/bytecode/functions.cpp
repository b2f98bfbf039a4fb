#include "stablehlo/bytecode/functions.h"

#include <map>

#include "stablehlo/bytecode/properties.h"
#include "support/text.h"

namespace pjrun::bytecode {

std::size_t index_of_main(const Module& module) {
  std::vector<std::string> others;
  for (std::size_t i = 0; i < module.body().size(); ++i) {
    const Op& op = module.body()[i];
    if (!op.is("func_v1")) continue;
    const std::string_view name = Properties(module, op).text("sym_name");
    if (name == "main" && op.regions.size() == 1) return i;
    others.push_back(printable(name));
  }
  reject("it has no function named main, nor one public function to run in its place; it has {}",
         list_of(others));
}

std::optional<std::string> adopt_as_main(Module& module) {
  std::map<std::string_view, Op*> candidates;
  for (Op& op : module.body()) {
    if (!op.is("func_v1")) continue;
    const Properties properties(module, op);
    if (properties.text("sym_name") == "main") return std::nullopt;
    if (properties.text("sym_visibility") != "private")
      candidates.emplace(properties.text("sym_name"), &op);
  }
  // A function is public unless it says otherwise, so helpers are told by their being called.
  walk(module.top, [&](const Op& op) {
    const Properties properties(module, op);
    if (op.is("call_v1")) candidates.erase(properties.text("callee"));
    if (base_name(op) == "composite") candidates.erase(properties.text("decomposition"));
    if (base_name(op) != "custom_call") return;
    for (const AttributeId called : array_value(module, properties["called_computations"]))
      candidates.erase(string_value(module, called));
  });
  if (candidates.size() != 1) return std::nullopt;
  const auto& [name, function] = *candidates.begin();
  set_property(module, *function, "sym_name", make_string(module, "main"));
  return std::string(name);
}

FunctionType type_of(const Module& module, const Op& function) {
  const AttributeId attribute = property(module, function, "function_type");
  const TypeId id = open(module, attribute, AttributeCode::type).index(module.types.size());
  std::optional<Decoder> fields = try_open(module, id, TypeCode::function);
  if (!fields) reject("the bytecode is damaged: main's type is not a function's");
  return {fields->indices(module.types.size()), fields->indices(module.types.size())};
}

FunctionType rename_main(Module& module, std::string_view name) {
  Op& main = module.body()[index_of_main(module)];
  become(module, main, main.name,
         {{"sym_name", make_string(module, name)},
          {"sym_visibility", make_string(module, "private")}});
  return type_of(module, main);
}

void add_parameter(Module& module, Op& function, ValueId value) {
  FunctionType type = type_of(module, function);
  type.parameters.push_back(module.values[value].type);
  std::vector<AttributeId> attributes =
      array_value(module, property(module, function, "arg_attrs"));
  if (!attributes.empty()) attributes.push_back(make_dictionary(module, {}));
  become(module, function, function.name,
         {{"arg_attrs", make_array(module, attributes)},
          {"function_type", make_type_attribute(module, make_function_type(module, type.parameters,
                                                                           type.results))}});
  function.regions.at(0).arguments.push_back(value);
}

void replace_body(Module& module, Op& function, Region body) {
  FunctionType type;
  for (const ValueId value : body.arguments) type.parameters.push_back(module.values[value].type);
  for (const ValueId value : body.ops.back().operands)
    type.results.push_back(module.values[value].type);
  const AttributeId none = make_array(module, {});
  become(module, function, function.name,
         {{"arg_attrs", none},
          {"function_type",
           make_type_attribute(module, make_function_type(module, type.parameters, type.results))},
          {"res_attrs", none}});
  function.regions.at(0) = std::move(body);
}

Op& add_function(Module& module, std::string_view name, Region body) {
  const AttributeId none = make_array(module, {});
  Op& function = Builder(module, module.body(), module.top.location)
                     .add("func_v1", {}, {},
                          {none, none, none, make_string(module, name),
                           make_string(module, name == "main" ? "public" : "private")});
  function.isolated = true;
  function.regions.emplace_back();
  replace_body(module, function, std::move(body));
  return function;
}

}  // namespace pjrun::bytecode
