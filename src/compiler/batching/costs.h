#pragma once

#include "compiler/batching/batch_axes.h"
#include "plan/target.h"

namespace pjrun::batching {

/// Rough counts of instructions, for one vector of entries.
struct Costs {
  double plain = 0;
  double mapped = 0;
  /// With each loop counted once.
  double code = 0;
  /// The part of `code` that is on float64 and int64.
  double wide_code = 0;

  Costs& operator+=(const Costs& other);
};

class CostModel {
 public:
  CostModel(const BatchAxes& axes, const CpuTarget& target) : axes_(axes), target_(target) {}

  /// Whether a vector of its entries fits in the cache. Larger ones fill vectors by themselves.
  bool has_small_entries(const ir::Op& op) const;

  Costs of(const ir::Op& op) const;
  /// For an op that stays as it is either way.
  Costs of_plain(const ir::Op& op) const;
  /// For copying that many elements of each entry into lanes, or out of them.
  static Costs of_moving(std::int64_t elements, bool transposes);

  bool should_map(const Costs& costs) const;
  bool is_long(const Costs& costs) const;
  int lanes_for(const Costs& costs) const;

 private:
  /// That the whole batch fills, in float32.
  double vector_count() const { return static_cast<double>(axes_.size) * 4 / target_.vector_bytes; }
  double waste_in(const ir::Op& op) const;

  const BatchAxes& axes_;
  const CpuTarget& target_;
};

}  // namespace pjrun::batching
