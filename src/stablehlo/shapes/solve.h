#pragma once

#include <span>
#include <string>
#include <vector>

#include "pjrun/signature.h"

// Between the shapes of a function's arguments and the values of its dimension variables.

namespace pjrun {

/// Sorted.
std::vector<std::string> variables_of(const Leaves& inputs);

/// Whether the rank, the fixed dimensions and the element type are the leaf's.
bool could_fit(const Leaf& leaf, const ArrayType& type);

/// Throws if the shapes disagree, naming the variable and both arguments.
Dimensions solve_dimensions(const Leaves& inputs, std::span<const Shape> shapes);

/// Throws unless `values` has every variable, and no other.
std::vector<Shape> shapes_for(const Leaves& inputs, const Dimensions& values);

/// Such as "b=8, n=3".
std::string to_string(const Dimensions& values);

}  // namespace pjrun
