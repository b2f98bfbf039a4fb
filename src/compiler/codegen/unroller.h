#pragma once

#include "compiler/codegen/memory.h"
#include "plan/target.h"

namespace pjrun::codegen {

/// A value of the low-level IR for each element of an array, in row-major order. It is a scalar,
/// unless the array has lanes.
using Elements = std::vector<lir::Id>;

/// Writes array ops element by element. The scalars of each step are a group, for the packer.
class Unroller {
 public:
  Unroller(const ir::Function& function, const CpuTarget& target, lir::Builder& builder,
           Memory& memory)
      : target_(target), builder_(builder), memory_(memory), held_(function.value_count()) {}

  void write(const ir::Op& op);

  /// Wherever the value is.
  Elements elements_of(ir::Value value);
  /// Keeps a value that is in registers, and stores it if it is in memory too.
  void define(ir::Value value, Elements elements);

  /// Calls `make` with each position of the shape, for one instruction of a new group.
  template <class Make>
  Elements for_each_in_group(const Shape& shape, const Make& make) {
    const std::uint32_t group = builder_.add_group(shape);
    Elements elements(ir::count_elements(shape));
    for (std::uint32_t position = 0; position < elements.size(); ++position) {
      builder_.set_member({group, position});
      elements[position] = make(position);
    }
    builder_.set_member({});
    return elements;
  }

 private:
  /// Some elements past a pointer that is computed, or else in the array itself.
  struct Location {
    lir::Id pointer = lir::none;
    std::int64_t position;
    /// A further count of elements, if that differs among the lanes.
    lir::Id lane_offsets = lir::none;

    bool is_computed() const { return pointer != lir::none; }
    bool has_base_of(const Location& other) const {
      return pointer == other.pointer && lane_offsets == other.lane_offsets;
    }
  };
  using Locations = std::vector<Location>;

  Elements apply(ir::ScalarOp op, ElementType type, const Shape& shape,
                 const std::vector<Elements>& operands);
  std::vector<Elements> combine(const ir::Function& combiner, const Shape& shape,
                                const std::vector<Elements>& arguments);
  Elements elements_at(ir::Value array, const Locations& locations);
  void store_at(ir::Value array, const Locations& locations, const Elements& elements);
  /// For each lane, how many numbers past the location's address its element is.
  lir::Id indices_of_lanes(ir::Value array, const Location& location);
  Locations locations_for(const ir::Op& op, ir::Value array);
  Elements concatenate(const ir::Op& op);
  void scatter(const ir::Op& op);

  // In unrolled_reductions.cpp.
  void reduce(const ir::Op& op);
  bool runs_along_terms(const ir::Op& op) const;
  Elements fold_halves(ir::ScalarOp op, ElementType type, std::int64_t results, Elements terms);

  const CpuTarget& target_;
  lir::Builder& builder_;
  Memory& memory_;
  std::vector<Elements> held_;
};

}  // namespace pjrun::codegen
