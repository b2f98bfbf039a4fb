#include "stablehlo/bytecode/builtin.h"

#include <utility>

#include "stablehlo/bytecode/vhlo.h"

namespace pjrun::bytecode {
namespace {

AttributeId add_builtin(Module& module, const Encoder& encoded) {
  return module.add_attribute("builtin", encoded.bytes());
}

}  // namespace

std::optional<Decoder> try_open(const Module& module, AttributeId id, BuiltinCode code) {
  return fields_of(module.attributes[id], "builtin", std::to_underlying(code));
}

AttributeId make_builtin_string(Module& module, std::string_view text) {
  return add_builtin(module, start(BuiltinCode::string).varint(module.add_string(text)));
}

AttributeId make_builtin_integer(Module& module, TypeId type, std::int64_t value) {
  return add_builtin(module, start(BuiltinCode::integer).varint(type).signed_varint(value));
}

TypeId make_builtin_tensor_type(Module& module, const Shape& shape, TypeId element) {
  return module.add_type(start(builtin_tensor_code).signed_varints(shape).varint(element).bytes(),
                         "builtin");
}

AttributeId make_name_location(Module& module, std::string_view name) {
  const AttributeId string = make_builtin_string(module, name);
  const AttributeId inner = module.add_text_attribute("loc(unknown)");
  return add_builtin(module, start(BuiltinCode::name_location).varint(string).varint(inner));
}

std::optional<std::string_view> location_name(const Module& module, AttributeId id) {
  std::optional<Decoder> fields = try_open(module, id, BuiltinCode::name_location);
  if (!fields) return std::nullopt;
  return string_value(module, next_attribute(module, *fields));
}

AttributeId make_text_location(Module& module, AttributeId file, const TextPosition& position) {
  return add_builtin(
      module,
      start(BuiltinCode::file_location).varint(file).varint(position.line).varint(position.column));
}

std::optional<TextPosition> text_position(const Module& module, AttributeId id) {
  std::optional<Decoder> fields = try_open(module, id, BuiltinCode::file_location);
  if (!fields || string_value(module, next_attribute(module, *fields)) != text_file_name)
    return std::nullopt;
  return TextPosition{fields->varint(), fields->varint()};
}

}  // namespace pjrun::bytecode
