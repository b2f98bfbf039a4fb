#include <algorithm>
#include <ranges>

#include "array/element_traits.h"
#include "compiler/import/source_op.h"
#include "stablehlo/bytecode/xla_targets.h"
#include "support/text.h"

namespace pjrun::import {
namespace {

using bytecode::AttributeCode;
using bytecode::AttributeId;
using bytecode::Module;

// These only tell XLA where or how to keep their operands.
constexpr std::string_view annotations =
    "LayoutConstraint Sharding SPMDFullToShardShape SPMDShardToFullShape annotate_device_placement";

constexpr int max_attribute_depth = 32;

std::vector<CallAttribute> attributes_in(const Module& module, AttributeId dictionary, int depth);

CallAttribute to_call_attribute(const Module& module, std::string name, AttributeId id, int depth) {
  using enum CallAttribute::Kind;
  if (try_open(module, id, AttributeCode::string))
    return {
        .name = std::move(name), .kind = string, .bytes = std::string(string_value(module, id))};
  if (try_open(module, id, AttributeCode::dictionary))
    return {.name = std::move(name),
            .kind = dictionary,
            .members = attributes_in(module, id, depth + 1)};
  const bool is_array = try_open(module, id, AttributeCode::tensor).has_value();
  const Array values = is_array ? tensor_value(module, id) : scalar_value(module, id);
  return {std::move(name), is_array ? array : scalar, values.type().element(),
          std::string(as_text(values.bytes()))};
}

std::vector<CallAttribute> attributes_in(const Module& module, AttributeId dictionary, int depth) {
  if (depth > max_attribute_depth)
    reject("a custom call's attributes nest over {} deep", max_attribute_depth);
  std::vector<CallAttribute> attributes;
  for (const auto& [name, id] : dictionary_value(module, dictionary))
    attributes.push_back(to_call_attribute(module, std::string(name), id, depth));
  std::ranges::sort(attributes, {}, &CallAttribute::name);
  return attributes;
}

/// An operand or a result, as the handler has it in memory.
struct Passed {
  bytecode::TensorType type;
  /// Its axes from the slowest to the fastest.
  Shape order;

  bool is_complex() const { return traits(type.element).kind == ElementKind::complex; }
  ir::Type stored_type() const {
    return {part_type(type.element), bytecode::joined(bytecode::picked(type.shape, order),
                                                      is_complex() ? Shape{2} : Shape())};
  }
};

/// It leaves out tokens. `indices` gets the index that each of the others has among the values.
std::vector<Passed> passed_values(const SourceOp& source,
                                  const std::vector<bytecode::ValueId>& values,
                                  std::string_view layouts_name, Shape& indices) {
  const Module& module = source.module;
  const std::vector<AttributeId> layouts = array_value(module, source.properties[layouts_name]);
  std::vector<Passed> all;
  for (const auto [i, value] : std::views::enumerate(values)) {
    if (try_open(module, module.values[value].type, bytecode::TypeCode::token)) continue;
    Passed& passed = all.emplace_back(source.declared_type(value));
    if (traits(passed.type.element).is_packed())
      fail(ErrorCode::unimplemented, "it takes or gives {}", to_string(passed.type.element));
    passed.order = ir::first_axes(passed.type.shape.size());
    if (!layouts.empty())
      passed.order =
          layout_value(module, layouts.at(i)) | std::views::reverse | std::ranges::to<Shape>();
    indices.push_back(i);
  }
  return all;
}

std::size_t position_of(const Shape& indices, std::int64_t index) {
  return std::ranges::find(indices, index) - indices.begin();
}

}  // namespace

Values import_custom_call(const SourceOp& source) {
  ir::Builder& builder = source.builder;
  const std::string_view target = call_target(source.module, source.op);
  if (is_listed(annotations, target) || target.starts_with("xla.sdy."))
    return source.results.empty() ? Values() : source.parts_of(0, source.operands.size());
  if (target == "AllocateBuffer") return zeros(source);
  if (bytecode::is_xla_target(target))
    fail(ErrorCode::unimplemented, "only XLA has '{}'", printable(target));

  Shape operand_indices;
  Shape result_indices;
  const std::vector<Passed> operands =
      passed_values(source, source.op.operands, "operand_layouts", operand_indices);
  const std::vector<Passed> results =
      passed_values(source, source.op.results, "result_layouts", result_indices);
  const auto call = std::make_shared<ir::CustomCall>();
  call->site.target = target;
  call->site.origin = to_string(*builder.origin);
  call->has_side_effect = source.properties.integer("has_side_effect") != 0;
  if (const auto configuration = call_configuration(source.module, source.op))
    call->site.attributes = attributes_in(source.module, *configuration, 0);

  ir::Op op = {.opcode = ir::Opcode::custom_call, .call = call};
  for (const auto& [passed, index] : std::views::zip(operands, operand_indices)) {
    Parts parts = source.operands[index];
    for (Value& part : parts) part = builder.transpose(part, passed.order);
    op.operands.push_back(interleave(builder, parts));
    call->site.arguments.emplace_back(passed.type.element, passed.type.shape);
  }
  std::vector<ir::Type> types;
  for (const Passed& passed : results) {
    types.push_back(passed.stored_type());
    call->site.results.emplace_back(passed.type.element, passed.type.shape);
  }
  call->aliases.resize(results.size());
  for (const AttributeId alias :
       array_value(source.module, source.properties["output_operand_aliases"])) {
    bytecode::Decoder fields = open(source.module, alias, AttributeCode::operand_alias);
    const Shape path = fields.signed_varints();
    const std::size_t result = position_of(result_indices, path.empty() ? 0 : path[0]);
    const std::size_t operand = position_of(operand_indices, fields.signed_varint());
    if (result == results.size()) continue;
    if (types[result].bytes() != op.operands.at(operand)->type.bytes() ||
        std::ranges::contains(call->aliases, operand))
      reject("a result cannot be the operand that it is said to be");
    call->aliases[result] = operand;
  }

  Values values;
  const Values stored = builder.add(std::move(op), std::move(types));
  for (const auto& [passed, whole] : std::views::zip(results, stored)) {
    for (const Value part : split_parts(builder, whole, passed.is_complex()))
      values.push_back(builder.broadcast(part, passed.type.shape, passed.order));
  }
  return values;
}

}  // namespace pjrun::import
