#pragma once

#include <map>

#include "compiler/lir/packs.h"

namespace pjrun::lir {

/// Where each value of a function of scalars is in the packed function that is being written, and
/// how to get any list of them into a vector.
class PackedValues {
 public:
  PackedValues(const Function& scalars, Builder& builder);

  /// Records that `vector` has these values.
  void define(const Pack& pack, Id vector);
  Lane lane_of(Id value);

  Id scalar_of(Id value);
  Id vector_of(const Pack& values);
  /// Roughly, in instructions.
  double cost_of_scalar(Id value);
  double cost_of_vector(const Pack& values);

  /// The operand of each member of a pack.
  Pack operands_of(const Pack& pack, std::size_t index) const;

  bool can_load_again(Id value) const;
  /// Loads a pack whose lanes lie in order in memory.
  Id load(const Pack& loads);

 private:
  enum class Loadable { no, as_splat, in_order };

  Loadable loadable(const Pack& values) const;
  std::vector<Lane> lanes_of(const Pack& values);
  Id built_before(const Pack& values) const;

  const Function& scalars_;
  Builder& builder_;
  std::vector<Lane> lanes_;
  /// For a load, the state of memory that it saw.
  std::vector<std::uint32_t> versions_;
  std::map<Pack, Id> built_;
};

}  // namespace pjrun::lir
