#include "pjrt/named_values.h"

#include <span>

namespace pjrun::pjrt {

Attributes to_attributes(const PJRT_NamedValue* values, std::size_t count) {
  Attributes attributes;
  for (const PJRT_NamedValue& value : std::span(values, count)) {
    const std::string name(value.name, value.name_size);
    switch (value.type) {
      case PJRT_NamedValue_kString:
        attributes[name] = std::string(value.string_value, value.value_size);
        break;
      case PJRT_NamedValue_kInt64List:
        attributes[name] =
            std::vector(value.int64_array_value, value.int64_array_value + value.value_size);
        break;
      case PJRT_NamedValue_kInt64: attributes[name] = value.int64_value; break;
      case PJRT_NamedValue_kFloat: attributes[name] = double{value.float_value}; break;
      case PJRT_NamedValue_kBool: attributes[name] = value.bool_value; break;
    }
  }
  return attributes;
}

std::vector<PJRT_NamedValue> to_named_values(const Attributes& attributes) {
  std::vector<PJRT_NamedValue> values;
  for (const auto& [name, attribute] : attributes) {
    PJRT_NamedValue value = {.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                             .name = name.data(),
                             .name_size = name.size(),
                             .value_size = 1};
    if (const auto* text = std::get_if<std::string>(&attribute)) {
      value.type = PJRT_NamedValue_kString;
      value.string_value = text->data();
      value.value_size = text->size();
    } else if (const auto* list = std::get_if<std::vector<std::int64_t>>(&attribute)) {
      value.type = PJRT_NamedValue_kInt64List;
      value.int64_array_value = list->data();
      value.value_size = list->size();
    } else if (const auto* integer = std::get_if<std::int64_t>(&attribute)) {
      value.type = PJRT_NamedValue_kInt64;
      value.int64_value = *integer;
    } else if (const auto* real = std::get_if<double>(&attribute)) {
      value.type = PJRT_NamedValue_kFloat;
      value.float_value = static_cast<float>(*real);
    } else {
      value.type = PJRT_NamedValue_kBool;
      value.bool_value = std::get<bool>(attribute);
    }
    values.push_back(value);
  }
  return values;
}

}  // namespace pjrun::pjrt
