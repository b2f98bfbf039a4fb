#pragma once

#include <span>
#include <string>
#include <vector>

#include "engines/value.h"
#include "pjrt/executable.h"
#include "pjrun/error.h"
#include "support/proto.h"

namespace pjrun::engine {

/// A plugin's code whose arrays live in its own memory, and where each of them is.
class DeviceCode {
 public:
  /// One side of the code.
  struct Arrays {
    std::vector<ArrayType> types;
    /// Empty if all are in the devices' own memory.
    std::vector<std::string> memory_kinds;
  };

  struct Started {
    std::vector<SharedValue> outputs;
    /// One for each device.
    std::vector<pjrt::Event> done;
  };

  /// `device_ids` has the device of each partition.
  DeviceCode(pjrt::Executable code, std::span<const int> device_ids, Arrays parameters,
             Arrays outputs);

  const pjrt::Executable& executable() const noexcept { return code_; }
  const pjrt::SharedClient& client() const noexcept { return code_.client(); }
  /// The first of this process's devices that it runs on.
  int ordinal() const noexcept { return ordinals_[0]; }
  const std::vector<ArrayType>& parameter_types() const noexcept { return parameter_types_; }
  const std::vector<ArrayType>& output_types() const noexcept { return output_types_; }
  const Placement& placement(std::size_t parameter) const { return parameters_.at(parameter); }

  /// The parameters must be in their places. The run may use up those that are `donated`, which is
  /// empty for none.
  Started start(std::span<const SharedValue> parameters,
                const std::vector<bool>& donated = {}) const;

  /// Throws the error again, with what the call needs if it is about memory.
  [[noreturn]] void fail_with(const Error& error) const;

 private:
  std::vector<Placement> placements(const Arrays& arrays, std::vector<Proto> shardings,
                                    std::span<const int> device_ids) const;

  pjrt::Executable code_;
  std::vector<int> ordinals_;
  std::vector<Placement> parameters_;
  std::vector<Placement> outputs_;
  std::vector<ArrayType> parameter_types_;
  std::vector<ArrayType> output_types_;
};

}  // namespace pjrun::engine
