#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/ir/ir.h"

namespace pjrun::codegen {

using ir::Affine;
using ir::ScalarOp;
using NodeId = std::uint32_t;

/// One value in the body of a loop nest.
struct Node {
  enum class Kind : std::uint8_t {
    constant,     ///< `number` has its bits.
    index,        ///< Its position itself.
    load,         ///< From its position in buffer `number`, which the nest never writes.
    target,       ///< The same, in a buffer that the nest writes.
    accumulator,  ///< What a reduction has so far for its result `number`.
    arithmetic,
  };

  Kind kind;
  ElementType type;
  std::uint64_t number = 0;
  ScalarOp op = ScalarOp::add;
  /// They come before it.
  std::vector<NodeId> operands;
  /// A position is this function of the loops' indices, plus each operand times its factor.
  Affine position;
  Shape factors;

  bool has_position() const { return kind == Kind::index || is_access(); }
  bool is_access() const { return kind == Kind::load || kind == Kind::target; }
  auto operator<=>(const Node&) const = default;
};

struct NestResult {
  /// The `target` node that it is stored at.
  NodeId target;
  /// What is stored. In a reduction, the accumulator's next value, or else the term for `combine`.
  NodeId value;
  /// Only in a reduction.
  NodeId initial = 0;

  auto operator<=>(const NestResult&) const = default;
};

/// Loops over a box of indices, with a body of scalar ops. It says nothing of vectors or threads.
struct LoopNest {
  Shape extents;
  /// The axes from this one on are reduced.
  std::size_t kept_axes = 0;
  bool is_reduction = false;
  /// Set if a reduction's terms may be combined in any order, by this op.
  std::optional<ScalarOp> combine;
  std::vector<Node> nodes;
  std::vector<NestResult> results;
  std::size_t buffer_count = 0;

  std::size_t rank() const { return extents.size(); }
  std::int64_t steps() const { return ir::count_elements(extents); }
  /// How many steps go into each result.
  std::int64_t terms() const {
    return ir::count_elements({extents.begin() + kept_axes, extents.end()});
  }
  /// For each node, a bit for each axis that its value or its address changes along.
  std::vector<std::uint64_t> varying_axes() const;
  /// Whether it reads what it then overwrites, so that no step may run twice.
  bool updates_targets() const;
  auto operator<=>(const LoopNest&) const = default;
};

/// Removes the axes of extent 1, and joins neighbours that every position runs through as one.
void collapse_axes(LoopNest& nest);

/// A nest that copies elements from buffer 0 to buffer 1.
LoopNest copying_nest(ElementType type, Shape extents, Affine source, Affine target);

/// An address, as some bytes past the start of a value's buffer.
struct BufferReference {
  /// Null for the scratch memory that all nests share.
  ir::Value value;
  std::int64_t bytes = 0;
};

struct BoundNest {
  LoopNest nest;
  std::vector<BufferReference> buffers;
};

/// Has a load read a copy of its elements, of this type and with these of the nest's axes. Gives
/// the nest that makes the copy, at the end of `scratch_bytes`.
BoundNest read_from_copy(BoundNest& bound, NodeId load, ElementType type, const Shape& axes,
                         std::int64_t& scratch_bytes);

/// The nests that store the results of these ops, which are all stored with one of them.
std::vector<BoundNest> build_nests(std::span<const ir::Op* const> ops);

}  // namespace pjrun::codegen
