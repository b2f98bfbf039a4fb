#include "support/attribute_json.h"

namespace pjrun {

Json to_json(const Attributes& attributes) {
  Json object = Json::object();
  for (const auto& [name, attribute] : attributes) {
    object[name] = std::visit([](const auto& value) { return Json(value); }, attribute);
  }
  return object;
}

Attributes attributes_from_json(const Json& object) {
  Attributes attributes;
  for (const auto& [name, value] : object.items()) {
    Attribute& attribute = attributes[name];
    if (value.is_boolean()) attribute = value.get<bool>();
    if (value.is_number_integer()) attribute = value.get<std::int64_t>();
    if (value.is_number_float()) attribute = value.get<double>();
    if (value.is_string()) attribute = value.get<std::string>();
    if (value.is_array()) attribute = value.get<std::vector<std::int64_t>>();
  }
  return attributes;
}

}  // namespace pjrun
