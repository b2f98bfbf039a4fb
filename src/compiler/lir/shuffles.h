#pragma once

#include <span>

#include "compiler/lir/builder.h"

// Moving elements between vectors.

namespace pjrun::lir {

/// One element of a vector, or a scalar.
struct Lane {
  /// `none` where any value will do.
  Id source = none;
  int index = 0;

  bool operator==(const Lane&) const = default;
};

/// A vector of these elements.
Id assemble(Builder& builder, std::span<const Lane> lanes);
/// Roughly, how many instructions that takes.
double cost_to_assemble(const Builder& builder, std::span<const Lane> lanes);

/// One column of a square of vectors, whose side is a power of two. The columns share their work.
Id column_of(Builder& builder, std::span<const Id> rows, std::size_t column);

/// Combines the lanes of each vector, and gives the results as the lanes of one. The vectors'
/// width is a power of two, and no less than their number.
Id combine_lanes(Builder& builder, ScalarOp op, std::vector<Id> vectors);

}  // namespace pjrun::lir
