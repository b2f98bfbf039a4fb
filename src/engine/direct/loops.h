#pragma once

#include <span>
#include <vector>

#include "engine/direct/llvm/ir.h"

namespace pjrun::direct {

/// One of XLA's loops over an axis. The first of a list stands for all that is outside them.
struct Loop {
  llvm::Value* header = nullptr;
  llvm::Value* latch = nullptr;
  llvm::Value* counter = nullptr;
  /// Compares the counter with the trips.
  llvm::Value* test = nullptr;
  std::size_t parent = 0;
  /// 0 if it is not known.
  std::int64_t trips = 0;
  bool is_reduction = false;
  /// The instructions and the results of one trip, with those of the unrolled loops inside.
  std::int64_t size = 0;
  std::int64_t elements = 1;
  bool has_maths = false;
  bool has_loop_inside = false;
  bool is_unrolled = false;
};

/// Each comes after the one around it.
std::vector<Loop> find_loops(std::span<llvm::Value* const> functions);

}  // namespace pjrun::direct
