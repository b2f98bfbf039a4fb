#pragma once

#include <optional>
#include <string_view>

#include "pjrun/array.h"
#include "stablehlo/bytecode/encoding.h"
#include "stablehlo/bytecode/module.h"
#include "stablehlo/text_position.h"

// MLIR's own attributes and types. Locations are among them, and ops outside VHLO use them.

namespace pjrun::bytecode {

enum class BuiltinCode : std::uint64_t {
  dictionary = 1,
  string = 2,
  symbol = 4,
  integer = 8,
  call_location = 10,
  file_location = 11,
  fused_location = 12,
  name_location = 14,
  file_range_location = 22,
};
inline constexpr std::uint64_t builtin_tensor_code = 13;

/// The attribute's fields, or nothing if it is of another kind.
std::optional<Decoder> try_open(const Module& module, AttributeId id, BuiltinCode code);

AttributeId make_builtin_string(Module& module, std::string_view text);
AttributeId make_builtin_integer(Module& module, TypeId type, std::int64_t value);
TypeId make_builtin_tensor_type(Module& module, const Shape& shape, TypeId element);

/// A location such as loc("x").
AttributeId make_name_location(Module& module, std::string_view name);
std::optional<std::string_view> location_name(const Module& module, AttributeId id);

/// What locations call a model that is text. A plugin's messages show it before the line.
inline constexpr std::string_view text_file_name = "the model's text";
/// `file` is that name, as a builtin string.
AttributeId make_text_location(Module& module, AttributeId file, const TextPosition& position);
std::optional<TextPosition> text_position(const Module& module, AttributeId id);

}  // namespace pjrun::bytecode
