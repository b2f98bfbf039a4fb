#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/ir.h"

namespace pjrun::batching {

using ir::shared_by_all;

/// In place of an axis, where each entry reads its own part of an array that has no such axis.
inline constexpr std::int64_t irregular = -2;

/// Whether it has no code of its own, and so is written again wherever it is read.
inline bool is_rewritten_by_readers(const ir::Op& op) {
  return op.opcode == ir::Opcode::view || op.opcode == ir::Opcode::constant ||
         op.opcode == ir::Opcode::iota;
}
inline bool is_rewritten_by_readers(ir::Value value) {
  return value->definition != nullptr && is_rewritten_by_readers(*value->definition);
}

/// How the entries of a batch read a value: each at its own index along the axis, or else all of
/// it.
struct Read {
  ir::Value value;
  std::int64_t axis;
};
using Reads = std::vector<Read>;

/// The source's axis that one axis of a view or a gather runs along, from end to end.
/// `shared_by_all` if no index depends on it.
std::int64_t axis_in_source(const ir::IndexMap& map, const Shape& source, const Shape& domain,
                            std::int64_t axis);

/// The same read, as one of what a view looks at.
Read in_source(Read read);

/// What the entries along one axis of an op's results read of its operands, in their order. Nothing
/// if those entries mix. The op is no view, and has no regions.
std::optional<Reads> reads_along(const ir::Op& op, std::int64_t axis);

/// A guess at which axis of each value is the batch's. It is right to act on only as far as
/// `reads_along` agrees.
struct BatchAxes {
  std::int64_t size = 0;
  std::vector<std::int64_t> by_id;

  std::int64_t operator[](ir::Value value) const { return by_id[value->id]; }
};

/// Follows axes of at least that size from op to op, and picks the one that the most ops have.
std::optional<BatchAxes> find_batch_axes(const ir::Function& function, std::int64_t least_size);

}  // namespace pjrun::batching
