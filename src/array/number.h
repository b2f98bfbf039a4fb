#pragma once

#include <complex>
#include <cstddef>
#include <string>

#include "pjrun/array.h"

namespace pjrun {

/// Holds an element of any type exactly: long double has at least 64 significant bits.
using Number = std::complex<long double>;

Number load_number(const Array& array, std::size_t index);

/// Rounds to a floating type. Returns false if the type cannot hold the value.
[[nodiscard]] bool store_number(Array& array, std::size_t index, Number value);

/// The shortest text that reads back as the same element.
std::string format_number(ElementType type, Number value);

}  // namespace pjrun
