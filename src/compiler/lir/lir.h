#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "compiler/ir/scalar.h"
#include "pjrun/array.h"

// The low-level IR: scalars and vectors, loads and stores, and nested loops. It maps one to one
// onto LLVM's, and is cheap enough to build that LLVM need not optimise it again.

namespace pjrun::lir {

using ir::Scalar;
using ir::ScalarOp;

/// An instruction's index in its function, which also names its result.
using Id = std::uint32_t;
inline constexpr Id none = std::numeric_limits<Id>::max();

struct Type {
  ElementType element = ElementType::uint64;
  int lanes = 1;
  bool is_pointer = false;

  Type with_lanes(std::size_t count) const {
    return {element, static_cast<int>(count), is_pointer};
  }
  /// In memory, where a bool takes a byte.
  std::int64_t element_bytes() const { return static_cast<std::int64_t>(byte_size(element)); }
  bool operator==(const Type&) const = default;
};

inline constexpr Type pointer_type = {.is_pointer = true};
inline constexpr Type index_type = {ElementType::int64};

enum class Kind : std::uint8_t {
  // These three are in no block.
  constant,   ///< `lanes` has the bits of each.
  parameter,  ///< `number` says which.
  symbol,     ///< The address of the function `name`.

  arithmetic,
  offset,   ///< (pointer, index). Adds `number` bytes for each unit of the index.
  splat,    ///< (scalar)
  shuffle,  ///< (a) or (a, b). `lanes` picks from the two in a row, or is -1 for any.
  insert,   ///< (vector, scalar), at lane `number`.
  extract,  ///< (vector), at lane `number`.
  load,     ///< (pointer), from `number` bytes past it.
  gather,   ///< (pointer, vector of element indices)

  variable,
  read,  ///< (variable)
  // The rest have no result.
  write,        ///< (variable, value)
  store,        ///< (pointer, value), to `number` bytes past it.
  call,         ///< Of the function `name`.
  loop,         ///< Repeats its block.
  continue_if,  ///< (condition). Leaves the loop that it is in, if the condition is false.
  branch,       ///< (index). Runs one block, which is the last if the index is out of range.
};

using Block = std::vector<Id>;

/// The bytes past a pointer that may be read.
struct Extent {
  std::int64_t start = 0;
  std::int64_t end = 0;
  /// Whether nothing writes them while the function runs.
  bool is_read_only = false;
  /// Whether another thread may.
  bool is_volatile = false;
};

/// The scalar instructions that come from one array op are a group, which may be packed into
/// vectors.
struct Membership {
  /// 0 for none.
  std::uint32_t group = 0;
  /// In the group's shape, in row-major order.
  std::uint32_t position = 0;
};

struct Instruction {
  Kind kind;
  Type type;
  std::vector<Id> operands;
  ScalarOp op = ScalarOp::add;
  std::int64_t number = 0;
  std::vector<std::int64_t> lanes;
  std::string name;
  std::vector<Block> blocks;
  /// For a load.
  Extent extent;
  Membership member;
};

/// It returns nothing.
struct Function {
  std::string name;
  std::vector<Type> parameters;
  /// Whether no two of its pointers reach the same bytes, where either writes them.
  bool has_distinct_pointers = false;
  std::vector<Instruction> instructions;
  Block body;
  /// The shape of each group.
  std::vector<Shape> groups = {{}};

  const Instruction& operator[](Id id) const { return instructions[id]; }
};

/// Visits each instruction, and then those inside it.
template <class Visit>
void walk(const Function& function, const Block& block, const Visit& visit) {
  for (const Id id : block) {
    visit(id);
    for (const Block& inner : function[id].blocks) walk(function, inner, visit);
  }
}

/// Takes out of the blocks whatever no store, call or choice of path depends on.
void remove_dead_code(Function& function);

/// How many instructions the block has, with those inside them.
std::int64_t size_of(const Function& function, const Block& block);

/// The most stack that a call of the first function takes, given what each takes for itself.
std::size_t stack_bytes_of(const std::vector<Function>& functions,
                           const std::function<std::size_t(const Function&)>& frame_bytes);

}  // namespace pjrun::lir
