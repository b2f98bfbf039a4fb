#pragma once

#include <nlohmann/json.hpp>

#include "pjrun/attribute.h"

namespace pjrun {

using Json = nlohmann::ordered_json;

Json to_json(const Attributes& attributes);
Attributes attributes_from_json(const Json& object);

}  // namespace pjrun
