#include "stablehlo/bytecode/vhlo.h"

#include <array>

#include "array/element_traits.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

using enum ElementType;

constexpr auto element_codes = std::to_array<std::pair<ElementType, std::uint64_t>>({
    {boolean, 0},        {bfloat16, 2},         {float16, 3},          {float32, 4},
    {float64, 5},        {float8_e4m3fn, 6},    {float8_e5m2, 7},      {int4, 10},
    {int8, 11},          {int16, 12},           {int32, 13},           {int64, 14},
    {uint4, 15},         {uint8, 16},           {uint16, 17},          {uint32, 18},
    {uint64, 19},        {float8_e4m3fnuz, 27}, {float8_e5m2fnuz, 28}, {float8_e4m3b11fnuz, 29},
    {int2, 31},          {uint2, 32},           {float8_e4m3, 35},     {float8_e3m4, 36},
    {float4_e2m1fn, 37}, {float8_e8m0fnu, 40},
});

std::optional<Decoder> open_any_tensor(const Entry& type) {
  if (auto fields = fields_of(type, "builtin", builtin_tensor_code)) return fields;
  return fields_of(type, "vhlo", static_cast<std::uint64_t>(TypeCode::tensor));
}

}  // namespace

AttributeId add_vhlo(Module& module, const Encoder& encoded) {
  return module.add_attribute("vhlo", encoded.bytes());
}

TypeId make_element_type(Module& module, ElementType element) {
  if (const auto part = second_for(complex_parts, element)) {
    return module.add_type(
        start(TypeCode::complex).varint(make_element_type(module, *part)).bytes());
  }
  return module.add_type(start(second_for(element_codes, element).value()).bytes());
}

std::optional<Decoder> fields_of(const Entry& entry, std::string_view dialect, std::uint64_t code) {
  if (code_of(entry, dialect) != code) return std::nullopt;
  Decoder fields(entry.bytes);
  fields.varint();
  return fields;
}

std::optional<std::uint64_t> code_of(const Entry& entry, std::string_view dialect) {
  if (!entry.is_binary || entry.dialect != dialect) return std::nullopt;
  return Decoder(entry.bytes).varint();
}

std::optional<Decoder> try_open(const Module& module, AttributeId id, AttributeCode code) {
  return fields_of(module.attributes[id], "vhlo", static_cast<std::uint64_t>(code));
}

std::optional<Decoder> try_open(const Module& module, TypeId id, TypeCode code) {
  return fields_of(module.types[id], "vhlo", static_cast<std::uint64_t>(code));
}

Decoder open(const Module& module, AttributeId id, AttributeCode code) {
  const std::optional<Decoder> fields = try_open(module, id, code);
  if (!fields) reject("the bytecode is damaged: attribute {} is of the wrong kind", id);
  return *fields;
}

std::vector<AttributeId> properties_of(const Module& module, const Op& op) {
  std::vector<AttributeId> properties;
  for (Decoder in(op.properties.value_or("")); !in.done();) {
    properties.push_back(next_attribute(module, in));
  }
  return properties;
}

AttributeId property(const Module& module, const Op& op, std::size_t place) {
  Decoder in(op.properties.value_or(""));
  for (std::size_t skipped = 0; skipped < place; ++skipped) in.varint();
  return next_attribute(module, in);
}

void set_properties(Module& module, Op& op, std::span<const AttributeId> properties) {
  Encoder out;
  for (const AttributeId id : properties) out.varint(id);
  op.properties.reset();
  if (!properties.empty()) op.properties = module.keep(out.bytes());
}

std::string_view string_value(const Module& module, AttributeId id) {
  if (auto symbol = try_open(module, id, BuiltinCode::symbol)) id = next_attribute(module, *symbol);
  std::optional<Decoder> fields = try_open(module, id, BuiltinCode::string);
  if (!fields) fields = open(module, id, AttributeCode::string);
  return module.strings[fields->index(module.strings.size())];
}

std::vector<AttributeId> array_value(const Module& module, AttributeId id) {
  return open(module, id, AttributeCode::array).indices(module.attributes.size());
}

std::optional<ElementType> element_type(const Module& module, TypeId id) {
  std::optional<Decoder> complex = try_open(module, id, TypeCode::complex);
  const auto code = code_of(module.types[complex ? complex->index(module.types.size()) : id]);
  const auto scalar = code ? first_for(element_codes, *code) : std::nullopt;
  if (!complex || !scalar) return scalar;
  return first_for(complex_parts, *scalar);
}

std::optional<Shape> shape_of(const Module& module, ValueId value) {
  std::optional<Decoder> fields = open_any_tensor(module.types[module.values[value].type]);
  return fields ? std::optional(fields->signed_varints()) : std::nullopt;
}

TypeId with_shape(Module& module, TypeId type, const Shape& shape) {
  const Entry old = module.types[type];
  std::optional<Decoder> fields = open_any_tensor(old);
  if (!fields || fields->signed_varints().size() != shape.size())
    reject("the bytecode is damaged: a shape has the wrong rank");
  if (!is_fixed(shape)) reject("these shapes give an array a negative size");
  return module.add_type(
      start(*code_of(old, old.dialect)).signed_varints(shape).raw(fields->rest()).bytes(),
      old.dialect);
}

void set_shape(Module& module, ValueId value, const Shape& shape) {
  module.values[value].type = with_shape(module, module.values[value].type, shape);
}

Dictionary dictionary_value(const Module& module, AttributeId id) {
  std::optional<Decoder> fields = try_open(module, id, BuiltinCode::dictionary);
  if (!fields) fields = open(module, id, AttributeCode::dictionary);
  Dictionary entries(fields->count());
  for (auto& [name, value] : entries) {
    name = string_value(module, next_attribute(module, *fields));
    value = next_attribute(module, *fields);
  }
  return entries;
}

std::optional<TensorType> tensor_type(const Module& module, TypeId id) {
  std::optional<Decoder> fields = try_open(module, id, TypeCode::tensor);
  if (!fields) return std::nullopt;
  Shape shape = fields->signed_varints();
  const std::optional<ElementType> element =
      element_type(module, fields->index(module.types.size()));
  if (!element) return std::nullopt;
  return TensorType{std::move(shape), *element};
}

TypeId make_tensor_type(Module& module, const TensorType& type) {
  return module.add_type(start(TypeCode::tensor)
                             .signed_varints(type.shape)
                             .varint(make_element_type(module, type.element))
                             .bytes());
}

TypeId make_function_type(Module& module, const std::vector<TypeId>& parameters,
                          const std::vector<TypeId>& results) {
  return module.add_type(start(TypeCode::function).indices(parameters).indices(results).bytes());
}

AttributeId make_string(Module& module, std::string_view text) {
  return add_vhlo(module, start(AttributeCode::string).varint(module.add_string(text)));
}

AttributeId make_int32(Module& module, std::int32_t value) {
  const TypeId type = make_element_type(module, int32);
  return add_vhlo(module, start(AttributeCode::integer).varint(type).signed_varint(value));
}

AttributeId make_int64(Module& module, std::int64_t value) {
  return add_vhlo(
      module,
      start(AttributeCode::integer).varint(make_element_type(module, int64)).signed_varint(value));
}

AttributeId make_enum(Module& module, AttributeCode code, std::uint64_t value) {
  return add_vhlo(module, start(code).varint(value));
}

AttributeId make_layout(Module& module, const Shape& minor_to_major) {
  const TypeId index = module.add_type(start(TypeCode::index).bytes());
  return make_tensor(module,
                     module.add_type(start(TypeCode::tensor)
                                         .signed_varints({std::ssize(minor_to_major)})
                                         .varint(index)
                                         .bytes()),
                     as_text(std::as_bytes(std::span(minor_to_major))));
}

AttributeId make_array(Module& module, const std::vector<AttributeId>& items) {
  return add_vhlo(module, start(AttributeCode::array).indices(items));
}

AttributeId make_dictionary(Module& module, const Dictionary& entries) {
  Encoder out = start(AttributeCode::dictionary);
  out.varint(entries.size());
  for (const auto& [name, value] : entries) out.varint(make_string(module, name)).varint(value);
  return add_vhlo(module, out);
}

AttributeId make_op_attributes(Module& module, const Dictionary& entries) {
  Encoder out = start(BuiltinCode::dictionary);
  out.varint(entries.size());
  for (const auto& [name, value] : entries)
    out.varint(make_builtin_string(module, name)).varint(value);
  return module.add_attribute("builtin", out.bytes());
}

AttributeId make_type_attribute(Module& module, TypeId type) {
  return add_vhlo(module, start(AttributeCode::type).varint(type));
}

AttributeId make_tensor(Module& module, TypeId type, std::string_view data) {
  return add_vhlo(module, start(AttributeCode::tensor).varint(type).blob(data));
}

AttributeId make_result_accuracy(Module& module, std::uint64_t absolute_bits,
                                 std::uint64_t relative_bits, std::uint64_t ulps,
                                 AttributeId mode) {
  Encoder out = start(AttributeCode::result_accuracy);
  for (const std::uint64_t bits : {absolute_bits, relative_bits, ulps})
    out.signed_varint(static_cast<std::int64_t>(bits));
  return add_vhlo(module, out.varint(mode));
}

Op& Builder::add(std::string_view name, std::vector<ValueId> operands,
                 const std::vector<TypeId>& results, const std::vector<AttributeId>& properties) {
  Op op = {.dialect = "vhlo", .name = name, .location = location_, .operands = std::move(operands)};
  for (const TypeId type : results) op.results.push_back(module_.add_value(type));
  set_properties(module_, op, properties);
  return ops_.emplace_back(std::move(op));
}

ValueId Builder::splat(TypeId type, double value) {
  const std::optional<TensorType> tensor = tensor_type(module_, type);
  if (!tensor) reject("the bytecode is damaged: a constant is not a tensor");
  const Array element = cast(Array({}, {value}), tensor->element);
  return this->value("constant_v1", {}, type,
                     {make_tensor(module_, type, as_text(element.bytes()))});
}

}  // namespace pjrun::bytecode
