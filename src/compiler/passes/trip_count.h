#pragma once

#include <optional>

#include "compiler/ir/ir.h"

namespace pjrun::passes {

/// How often the loop's body runs from these initial values, if that is known and the code for all
/// its rounds would be short.
std::optional<int> rounds_to_unroll(const ir::Op& loop, const ir::Values& initial);

/// For each of some scalars in a loop's body, how many different values it has over all the rounds.
/// That is 0 where it cannot be told.
std::vector<std::int64_t> count_distinct_values(const ir::Op& loop, const ir::Values& scalars);

}  // namespace pjrun::passes
