#pragma once

#include <string>
#include <unordered_map>

#include "compiler/ir/ir.h"
#include "compiler/lir/builder.h"

namespace pjrun::codegen {

/// The parameters of a program's EntryFunction.
enum EntryParameter : std::uint8_t {
  arrays_parameter,
  workspace_parameter,
  constants_parameter,
  context_parameter
};

/// Some bytes past a pointer.
struct Address {
  lir::Id pointer;
  std::int64_t bytes;
  lir::Extent extent;
};

/// The constants of all of a program's functions.
struct Constants {
  std::string bytes;
  /// Where each literal starts.
  std::unordered_map<std::string_view, std::int64_t> tables;
};

/// The addresses that a program's entry function works with.
class Memory {
 public:
  Memory(const ir::Function& function, lir::Builder& builder, Constants& constants);

  /// Of a value that is in memory, or of a constant.
  Address address_of(ir::Value value);
  /// Memory past the planned buffers, which is free again once an op is done.
  Address scratch(std::int64_t bytes);
  Address add_constant(std::string_view bytes);
  lir::Id pointer_to(const Address& address) {
    return builder_.offset(address.pointer, address.bytes);
  }

  std::int64_t workspace_bytes() const { return planned_bytes_ + scratch_bytes_; }

 private:
  Address padded(EntryParameter area, std::int64_t start, std::int64_t bytes);

  lir::Builder& builder_;
  std::int64_t argument_count_;
  std::int64_t planned_bytes_ = 0;
  std::int64_t scratch_bytes_ = 0;
  Constants& constants_;
};

}  // namespace pjrun::codegen
