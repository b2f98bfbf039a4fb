#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "pjrun/array.h"

namespace pjrun::conformance {

/// How `actual` breaks the rule, which is "exact", "ulp3" or "abs" and a bound. NaN matches NaN.
std::optional<std::string> find_violation(const Array& actual, const Array& expected,
                                          std::string_view rule);

}  // namespace pjrun::conformance
