#pragma once

#include <span>

#include "compiler/lir/shuffles.h"

// Ways to cut a group of scalar instructions into vectors.

namespace pjrun::lir {

/// The scalar instruction for each lane, or `none`. Its length is a power of two.
using Pack = std::vector<Id>;
using Packs = std::vector<Pack>;

/// The members in their order, `width` at a time.
Packs packs_in_order(std::span<const Id> members, std::size_t width);

/// Each pack runs along one axis of the group's shape.
Packs packs_along(const Function& function, std::span<const Id> members, std::size_t axis,
                  std::size_t width);

/// Each member takes the lane that is given for it, beside the others of the same vector. Those
/// that are given no vector stay alone.
Packs packs_like(const Builder& builder, std::span<const Id> members, std::span<const Lane> lanes);

}  // namespace pjrun::lir
