#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "pjrun/signature.h"

// JAX's symbolic dimensions, such as "2*b + 1" or "mod(n, 3)".

namespace pjrun {

/// Empty if it uses a variable that has no value.
std::optional<std::int64_t> evaluate_dimension(std::string_view expression,
                                               const Dimensions& values);

std::set<std::string> variables_in(std::string_view expression);

}  // namespace pjrun
