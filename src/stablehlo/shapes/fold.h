#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// The elements of a small integer or boolean tensor whose value is known before the run.
using KnownValue = std::optional<std::vector<std::int64_t>>;

/// The op's one result, if it is of the arithmetic that computes shapes and its operands are known.
KnownValue fold(const Module& module, const Op& op, std::span<const KnownValue> operands);

}  // namespace pjrun::bytecode
