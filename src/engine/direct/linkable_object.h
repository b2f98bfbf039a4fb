#pragma once

#include <string>
#include <string_view>

namespace pjrun::direct {

/// The name that one of XLA's functions gets, which is a C identifier.
std::string linkable_name(std::string_view prefix, std::string_view function);

/// Makes XLA's object fit for a system linker: position-independent, with names that start with
/// `prefix`, and with `constants` added under the name for "constants".
std::string make_linkable(std::string_view object_bytes, std::string_view prefix,
                          std::string_view constants);

}  // namespace pjrun::direct
