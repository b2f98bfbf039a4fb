#pragma once

#include <cstdint>

namespace pjrun::passes {

/// An array of up to this many elements is copied through registers, and not by a loop.
inline constexpr std::int64_t most_copied_in_registers = 64;

}  // namespace pjrun::passes
