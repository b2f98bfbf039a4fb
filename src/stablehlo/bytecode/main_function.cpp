#include "stablehlo/bytecode/main_function.h"

#include <algorithm>
#include <ranges>

#include "pjrun/signature.h"
#include "stablehlo/bytecode/functions.h"
#include "stablehlo/bytecode/properties.h"
#include "support/code_table.h"

namespace pjrun::bytecode {
namespace {

EntryValue entry_value(const Module& module, TypeId id) {
  if (try_open(module, id, TypeCode::token)) return {};
  std::optional<TensorType> tensor = tensor_type(module, id);
  if (!tensor) {
    fail(ErrorCode::unimplemented, "main must take and return tensors of JAX's element types");
  }
  EntryValue value;
  for (std::int64_t& size : tensor->shape) {
    value.dimensions.push_back(size < 0 ? std::string(any_size) : std::to_string(size));
    size = std::max<std::int64_t>(size, 0);
  }
  if (!std::ranges::contains(value.dimensions, any_size)) value.dimensions.clear();
  value.type.emplace(tensor->element, std::move(tensor->shape));
  return value;
}

/// With symbolic shapes or several platforms, JAX's `main` calls the function that has the names.
/// This pairs each operand of that call with the parameter that it becomes.
std::vector<std::pair<ValueId, ValueId>> arguments_passed_on(const Module& module, const Op& main) {
  const auto named = [&](const std::vector<Op>& ops, std::string_view kind, std::string_view key) {
    const auto found = std::ranges::find_if(ops, [&](const Op& op) {
      return op.is(kind) && Properties(module, op).text(key) == inner_name;
    });
    return found == ops.end() ? nullptr : &*found;
  };
  const Op* call = named(main.regions[0].ops, "call_v1", "callee");
  const Op* inner = named(module.body(), "func_v1", "sym_name");
  if (call == nullptr || inner == nullptr || inner->regions.empty()) return {};
  return {std::from_range, std::views::zip(call->operands, inner->regions[0].arguments)};
}

void read_attributes(const Module& module, AttributeId list, std::vector<EntryValue>& values) {
  const std::vector<AttributeId> dictionaries = array_value(module, list);
  for (auto&& [value, attributes] : std::views::zip(values, dictionaries)) {
    const Dictionary entries = dictionary_value(module, attributes);
    if (const auto kind = second_for(entries, memory_kind_attribute))
      value.set_memory_kind(string_value(module, *kind));
    if (const auto name = second_for(entries, std::string_view("jax.result_info")))
      value.name = string_value(module, *name);
  }
}

AttributeId attributes_of(Module& module, std::string_view memory_kind,
                          std::optional<std::size_t> aliased_result = {}) {
  Dictionary entries;
  if (!memory_kind.empty())
    entries.emplace_back(memory_kind_attribute, make_string(module, memory_kind));
  if (aliased_result)
    entries.emplace_back("tf.aliasing_output",
                         make_int32(module, static_cast<int>(*aliased_result)));
  return make_dictionary(module, entries);
}

void add_wrapper(Module& module, const Wrapper& wrapper, const std::vector<TypeId>& types) {
  Region body;
  std::vector<AttributeId> parameter_attributes;
  for (const Wrapper::Parameter& parameter : wrapper.parameters) {
    body.arguments.push_back(module.add_value(types[parameter.type]));
    parameter_attributes.push_back(
        attributes_of(module, parameter.memory_kind, parameter.aliased_result));
  }

  Builder builder(module, body.ops, module.top.location);
  std::vector<ValueId> operands;
  for (const Wrapper::Operand& operand : wrapper.operands) {
    operands.push_back(operand.parameter
                           ? body.arguments[*operand.parameter]
                           : builder.value("create_token_v1", {}, types[operand.type]));
  }
  std::vector<TypeId> call_types;
  for (const Wrapper::CallResult& result : wrapper.results)
    call_types.push_back(types[result.type]);
  const Op& call =
      builder.add("call_v1", operands, call_types, {make_string(module, original_main)});

  std::vector<ValueId> returned;
  std::vector<AttributeId> result_attributes;
  for (const auto& [result, value] : std::views::zip(wrapper.results, call.results)) {
    if (!result.returned) continue;
    returned.push_back(value);
    result_attributes.push_back(attributes_of(module, result.memory_kind));
  }
  builder.add("return_v1", returned, {});
  Op& function = add_function(module, "main", std::move(body));
  become(module, function, function.name,
         {{"arg_attrs", make_array(module, parameter_attributes)},
          {"res_attrs", make_array(module, result_attributes)}});
}

}  // namespace

EntryPoint find_main(const Module& module) {
  const Op& main = module.body()[index_of_main(module)];
  const FunctionType type = type_of(module, main);
  const std::vector<ValueId>& arguments = main.regions[0].arguments;
  if (arguments.size() != type.parameters.size()) {
    reject("the bytecode is damaged: main's arguments do not match its type");
  }

  const std::vector<std::pair<ValueId, ValueId>> passed_on = arguments_passed_on(module, main);
  EntryPoint entry;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    EntryValue& parameter = entry.parameters.emplace_back(entry_value(module, type.parameters[i]));
    const auto location =
        module.values[second_for(passed_on, arguments[i]).value_or(arguments[i])].location;
    if (location) parameter.name = location_name(module, *location).value_or("");
  }
  for (const TypeId result : type.results) entry.results.push_back(entry_value(module, result));
  read_attributes(module, property(module, main, "arg_attrs"), entry.parameters);
  read_attributes(module, property(module, main, "res_attrs"), entry.results);
  walk(module.top, [&](const Op& op) {
    if (const std::string_view target = call_target(module, op); !target.empty())
      entry.custom_calls.emplace_back(target);
  });
  if (const auto count = extra_attribute(module, module.top, "mhlo.num_partitions"))
    entry.device_count = integer_value(module, *count);
  if (const auto count = extra_attribute(module, module.top, "mhlo.num_replicas"))
    entry.replica_count = integer_value(module, *count);
  for (TypeId id = 0; id < module.types.size(); ++id) {
    std::optional<Decoder> tensor = try_open(module, id, TypeCode::tensor);
    if (tensor && !is_fixed(tensor->signed_varints())) entry.has_symbolic_shapes_inside = true;
  }
  return entry;
}

void wrap(Module& module, const Wrapper& wrapper) {
  FunctionType type = rename_main(module, original_main);
  std::vector<TypeId> types = std::move(type.parameters);
  types.insert(types.end(), type.results.begin(), type.results.end());
  add_wrapper(module, wrapper, types);
}

}  // namespace pjrun::bytecode
