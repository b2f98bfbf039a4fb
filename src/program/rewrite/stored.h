#pragma once

#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// The custom call that `stored` leaves for `lower_stored_values`.
inline constexpr std::string_view stored_target = "pjrun.stored";

/// The same value, which XLA must write to memory before anything reads it. An optimization barrier
/// does not do that, since it is gone before XLA fuses.
Tensor stored(const Tensor& x);

/// Comes after the last `stored`. Each becomes a call that XLA may not inline, of a function that
/// returns its argument.
void lower_stored_values(Module& module);

}  // namespace pjrun::bytecode
