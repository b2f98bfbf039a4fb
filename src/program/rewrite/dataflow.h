#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "program/bytecode/module.h"

namespace pjrun::bytecode {

/// Where a module's values come from and go, as it was when this was made.
class Dataflow {
 public:
  explicit Dataflow(const Module& module);

  /// False for one that XLA may compute element by element, inside the op that reads it.
  bool is_in_memory(ValueId value) const;

  /// The ops that read it, looking through reshapes. A custom call goes by its target, and the
  /// return from `main` as "result".
  std::vector<std::string_view> readers_of(ValueId value) const;

 private:
  std::unordered_set<ValueId> in_memory_;
  /// For a function's parameter, what each call passes.
  std::unordered_map<ValueId, std::vector<ValueId>> passed_;
  std::unordered_map<ValueId, std::vector<std::string_view>> readers_;
};

}  // namespace pjrun::bytecode
