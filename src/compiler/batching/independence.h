#pragma once

#include "compiler/batching/batch_axes.h"

namespace pjrun::batching {

/// All that an op reads from outside itself, if it computes each entry of its results from that
/// entry of its operands and from what all share. Otherwise nothing.
std::optional<Reads> independent_reads(const ir::Op& op, const BatchAxes& axes);

/// A loop under vmap runs while any entry passes its test, and leaves the other entries as they
/// are. For such a loop, this gives the flags of those tests. Otherwise null.
ir::Value tests_of_entries(const ir::Op& loop, const BatchAxes& axes);

}  // namespace pjrun::batching
