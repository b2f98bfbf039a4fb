#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "pjrun/array.h"

namespace pjrun {

// Arrays as text, such as "f32[2,2]=1,2,3,4".

/// Whether the text starts with an element type and then a shape or "=".
bool looks_like_literal(std::string_view text);

/// One value fills the whole array. Brackets around the values are allowed.
Array parse_literal(std::string_view text);

/// The values in nested brackets, a row a line. Past `max_elements`, only the edges are shown.
std::string format_values(const Array& array, std::size_t max_elements);

}  // namespace pjrun
