#pragma once

#include <functional>
#include <optional>

#include "stablehlo/rewrite/graph.h"
#include "stablehlo/shapes/fold.h"

namespace pjrun::bytecode {

/// What the refiner knows where an op stands.
struct ShapeFacts {
  std::function<KnownValue(ValueId)> value;
  /// `to - from`, if `to` is `from` plus something known.
  std::function<KnownValue(ValueId from, ValueId to)> difference;
  /// A copy of a function's body, for use as a region.
  std::function<Region(std::string_view name)> body_of;
};

/// If the op takes a shape as a value, makes it the op that has the shape as an attribute, or else
/// returns results to replace it. An assertion that fails is thrown.
std::optional<Tensors> make_static(Graph& graph, Op& op, const ShapeFacts& facts);

}  // namespace pjrun::bytecode
