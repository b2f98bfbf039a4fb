#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/proto.h"

// What the direct engine reads of XLA's optimised program.

namespace pjrun::direct {

struct HloShape {
  std::int64_t primitive_type;
  std::vector<std::int64_t> dimensions;
  std::vector<std::int64_t> layout;
  std::vector<HloShape> tuple;
  bool is_tuple;
  bool is_packed;

  explicit HloShape(const Proto& shape);

  /// For a tuple, the sum.
  double element_count() const;
  double byte_size() const;
  bool is_row_major() const;
};

struct HloInstruction {
  std::string_view opcode;
  HloShape shape;
  std::vector<std::int64_t> operands;
  std::vector<std::int64_t> called;
  Proto proto;
};

struct HloModule {
  std::unordered_map<std::int64_t, HloInstruction> instructions;
  /// The ids of each one's instructions, with its root last.
  std::unordered_map<std::int64_t, std::vector<std::int64_t>> computations;
  std::int64_t entry;
  std::size_t aliased_results;

  explicit HloModule(const Proto& module);
};

/// The bytes of a constant, in its own layout.
std::string constant_bytes(const HloInstruction& constant);

}  // namespace pjrun::direct
