#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pjrun/array.h"

namespace pjrun {

/// A parameter or result of `main`.
struct EntryValue {
  /// Empty for a token, which orders effects and carries no data.
  std::optional<ArrayType> type;
  std::string name;
  std::vector<std::string> dimensions;  ///< As in a Leaf.
};

/// What StableHLO, as text or bytecode, says of its `main`.
struct EntryPoint {
  std::vector<EntryValue> parameters;
  std::vector<EntryValue> results;
  std::vector<std::string> custom_calls;
  bool has_symbolic_shapes_inside = false;
  std::int64_t device_count = 1;
  std::int64_t replica_count = 1;
};

}  // namespace pjrun
