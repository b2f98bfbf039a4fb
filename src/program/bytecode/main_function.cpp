#include "program/bytecode/main_function.h"

#include <algorithm>
#include <set>

#include "array/element_traits.h"
#include "base/code_table.h"
#include "base/text.h"
#include "pjrun/signature.h"
#include "program/bytecode/properties.h"
#include "program/bytecode/workload.h"

namespace pjrun::bytecode {
namespace {

constexpr std::string_view inner_name = "_wrapped_jax_export_main";

struct FunctionType {
  std::vector<TypeId> parameters;
  std::vector<TypeId> results;
};

std::size_t index_of_main(const Module& module) {
  std::vector<std::string> others;
  for (std::size_t i = 0; i < module.body().size(); ++i) {
    const Op& op = module.body()[i];
    if (!op.is("func_v1")) continue;
    const std::string_view name = Properties(module, op).text("sym_name");
    if (name == "main" && op.regions.size() == 1) return i;
    others.push_back(printable(name));
  }
  reject("it has no function named main; it has {}", list_of(others));
}

FunctionType type_of(const Module& module, const Op& function) {
  const AttributeId attribute = property(module, function, "function_type");
  const TypeId id = open(module, attribute, AttributeCode::type).index(module.types.size());
  std::optional<Decoder> fields = try_open(module, id, TypeCode::function);
  if (!fields) reject("the bytecode is damaged: main's type is not a function's");
  return {fields->indices(module.types.size()), fields->indices(module.types.size())};
}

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
  if (std::ranges::count(value.dimensions, any_size) == 0) value.dimensions.clear();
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
  std::vector<std::pair<ValueId, ValueId>> pairs;
  if (call == nullptr || inner == nullptr || inner->regions.empty()) return pairs;
  const std::vector<ValueId>& parameters = inner->regions[0].arguments;
  for (std::size_t i = 0; i < std::min(call->operands.size(), parameters.size()); ++i)
    pairs.emplace_back(call->operands[i], parameters[i]);
  return pairs;
}

AttributeId one_kernel_call_attributes(Module& module) {
  Dictionary frontend;
  for (const auto& [key, value] : one_kernel_attributes) {
    frontend.emplace_back(key, make_string(module, value));
  }
  return make_op_attributes(module,
                            {{"mhlo.frontend_attributes", make_dictionary(module, frontend)}});
}

void add_function(Module& module, const Wrapper& wrapper, const std::vector<TypeId>& types) {
  FunctionType signature;
  Region body;
  std::vector<AttributeId> parameter_attributes;
  const AttributeId no_attributes = make_dictionary(module, {});
  for (const Wrapper::Parameter& parameter : wrapper.parameters) {
    signature.parameters.push_back(types[parameter.type]);
    body.arguments.push_back(module.add_value(types[parameter.type]));
    parameter_attributes.push_back(no_attributes);
    if (parameter.aliased_result) {
      const AttributeId result = make_int32(module, static_cast<int>(*parameter.aliased_result));
      parameter_attributes.back() = make_dictionary(module, {{"tf.aliasing_output", result}});
    }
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
  Op& call = builder.add("call_v1", operands, call_types, {make_string(module, wrapper.callee)});
  if (wrapper.one_kernel) call.attributes = one_kernel_call_attributes(module);

  std::vector<ValueId> returned;
  for (std::size_t i = 0; i < call_types.size(); ++i) {
    if (!wrapper.results[i].returned) continue;
    returned.push_back(call.results[i]);
    signature.results.push_back(call_types[i]);
  }
  if (wrapper.returns_parameters) {
    returned.insert(returned.end(), body.arguments.begin(), body.arguments.end());
    signature.results.insert(signature.results.end(), signature.parameters.begin(),
                             signature.parameters.end());
  }
  builder.add("return_v1", returned, {});

  const TypeId type = make_function_type(module, signature.parameters, signature.results);
  Op& function =
      Builder(module, module.body(), module.top.location)
          .add("func_v1", {}, {},
               {make_array(module, parameter_attributes), make_type_attribute(module, type),
                make_array(module, {}), make_string(module, wrapper.name),
                make_string(module, wrapper.name == "main" ? "public" : "private")});
  function.isolated = true;
  function.regions.push_back(std::move(body));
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

EntryPoint find_main(const Module& module) {
  const Op& main = module.body()[index_of_main(module)];
  const FunctionType type = type_of(module, main);
  const std::vector<ValueId>& arguments = main.regions[0].arguments;
  if (arguments.size() != type.parameters.size()) {
    reject("the bytecode is damaged: main's arguments do not match its type");
  }

  const std::vector<std::pair<ValueId, ValueId>> passed_on = arguments_passed_on(module, main);
  EntryPoint entry = {.workload = measure_workload(module)};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    EntryValue& parameter = entry.parameters.emplace_back(entry_value(module, type.parameters[i]));
    const auto location =
        module.values[second_for(passed_on, arguments[i]).value_or(arguments[i])].location;
    if (location) parameter.name = location_name(module, *location).value_or("");
  }
  for (const TypeId result : type.results) entry.results.push_back(entry_value(module, result));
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

void wrap(Module& module, std::span<const Wrapper> wrappers) {
  Op& main = module.body()[index_of_main(module)];
  FunctionType type = type_of(module, main);
  std::vector<TypeId> types = std::move(type.parameters);
  types.insert(types.end(), type.results.begin(), type.results.end());

  become(module, main, main.name,
         {{"sym_name", make_string(module, original_main)},
          {"sym_visibility", make_string(module, "private")}});
  for (const Wrapper& wrapper : wrappers) add_function(module, wrapper, types);
}

}  // namespace pjrun::bytecode
