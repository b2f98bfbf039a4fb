#pragma once

#include "compiler/ir/builder.h"

namespace pjrun::ir {

/// The op's results in a simpler form, if they have one. Otherwise it may still simplify the op.
std::optional<Values> fold(Builder& builder, Op& op, std::span<const Type> results);

/// The result of an op whose operands are constants, if it is small enough to compute now.
std::optional<Value> evaluate_constants(Builder& builder, const Op& op, const Type& result);

}  // namespace pjrun::ir
