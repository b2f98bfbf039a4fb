#pragma once

#include <cstddef>
#include <vector>

#include "pjrt/api.h"
#include "pjrun/attribute.h"

namespace pjrun::pjrt {

/// Skips a value of a type that it does not know.
Attributes to_attributes(const PJRT_NamedValue* values, std::size_t count);

/// The values point into `attributes`.
std::vector<PJRT_NamedValue> to_named_values(const Attributes& attributes);

template <class T>
const T* find_attribute(const Attributes& attributes, std::string_view name) {
  const auto entry = attributes.find(name);
  return entry == attributes.end() ? nullptr : std::get_if<T>(&entry->second);
}

}  // namespace pjrun::pjrt
