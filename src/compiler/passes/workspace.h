#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pjrun::passes {

/// Some bytes that are needed from one moment up to another, both included.
struct Reservation {
  std::int64_t start;
  std::int64_t end;
  std::int64_t bytes;
};

/// Offsets for them, such that those that are needed at one moment do not overlap. Where all sizes
/// are multiples of an alignment, so are the offsets.
std::vector<std::int64_t> pack_workspace(std::span<const Reservation> reservations);

}  // namespace pjrun::passes
