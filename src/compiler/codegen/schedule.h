#pragma once

#include "compiler/codegen/loop_nest.h"
#include "plan/target.h"

namespace pjrun::codegen {

inline constexpr std::size_t no_axis = SIZE_MAX;
/// Elements that are further apart than this are loaded one by one.
inline constexpr std::int64_t widest_shuffled_stride = 4;

/// How a loop nest is run. Each step of its loops does a tile: some vectors along one axis, for
/// some rows along another.
struct Schedule {
  std::size_t vector_axis = no_axis;
  int lanes = 1;
  int vectors = 1;
  std::size_t row_axis = no_axis;
  int rows = 1;
  /// Whether a load that runs along the rows is read that way, and transposed in registers.
  bool transposes = false;
  /// Whether a maximum of floats is found among three extremes of their bits, which AVX2 does in
  /// three instructions for each vector, and not five.
  bool compares_bits = false;
  /// The axis whose tiles are shared among threads.
  std::size_t parallel_axis = no_axis;

  /// How many indices along an axis one tile covers.
  std::int64_t tile_size(const LoopNest& nest, std::size_t axis) const;
  std::int64_t tile_count(const LoopNest& nest, std::size_t axis) const;
};

Schedule choose_schedule(const LoopNest& nest, const CpuTarget& target, bool has_threads);

/// Where a nest reads the same scattered elements many times, has it read a copy of them in the
/// order of its vectors. Gives the nests that make those copies, in scratch memory of
/// `scratch_bytes`.
std::vector<BoundNest> pack_operands(BoundNest& bound, const CpuTarget& target,
                                     std::int64_t& scratch_bytes);

}  // namespace pjrun::codegen
