#pragma once

#include <span>
#include <unordered_map>

#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// Which of the values at the top of a function are the same in every run.
class FixedValues {
 public:
  /// A value is worth storing only up to `growth` times the size of what it is made from.
  FixedValues(const Module& module, const Region& body, std::span<const ValueId> weights,
              double growth);

  bool depends_on_weights_alone(ValueId value) const;
  /// False for one that is better made anew in each run, as a broadcast is.
  bool is_worth_storing(ValueId value) const;

 private:
  struct Facts {
    bool has_weights = false;
    bool is_worth_storing = false;
    /// The bytes that it can cheaply be made from.
    double source_bytes = 0;
  };

  std::unordered_map<ValueId, Facts> fixed_;
};

/// The op's operands, and what its regions use from outside.
std::vector<ValueId> values_read_by(const Op& op);

}  // namespace pjrun::bytecode
