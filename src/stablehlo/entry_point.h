#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pjrun/array.h"
#include "support/file.h"

namespace pjrun {

inline constexpr std::string_view memory_kind_attribute = "mhlo.memory_kind";

/// A parameter or result of `main`.
struct EntryValue {
  /// Empty for a token, which orders effects and carries no data.
  std::optional<ArrayType> type;
  std::string name;
  std::vector<std::string> dimensions;  ///< As in a Leaf.
  /// Such as "pinned_host". Empty for the device's own memory.
  std::string memory_kind;

  void set_memory_kind(std::string_view kind) { memory_kind = kind == "device" ? "" : kind; }
};

/// A large constant that became a parameter of `main`, after the program's own.
struct LiftedConstant {
  ArrayType type;
  SharedBytes bytes;
  /// Whether the bytes are an aligned array of their own, rather than a part of the model's file.
  bool stands_alone = false;

  ArrayView view() const {
    return {type.element(), type.shape(), std::as_bytes(std::span(bytes.view()))};
  }
};

/// What a module says of its `main`.
struct EntryPoint {
  std::vector<EntryValue> parameters;
  std::vector<EntryValue> results;
  std::vector<std::string> custom_calls;
  bool has_symbolic_shapes_inside = false;
  std::int64_t device_count = 1;
  std::int64_t replica_count = 1;
};

}  // namespace pjrun
