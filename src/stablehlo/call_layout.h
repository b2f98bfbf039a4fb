#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pjrun/array.h"

// How a call's arrays travel to and from a device. Each transfer and each buffer has a fixed cost,
// so small arrays that travel alike share one block.

namespace pjrun {

/// Where an argument's value comes from on each run.
enum class Source { host, host_when_changed, weight, result };

/// What the caller does with the arguments and results of compiled code.
struct CallPlan {
  struct Argument {
    Source source;
    /// The result that is fed back, for Source::result.
    std::size_t result = 0;
    bool operator==(const Argument&) const = default;
  };

  std::vector<Argument> arguments;
  /// For each result, whether every run brings it to the host.
  std::vector<bool> is_read;

  bool operator==(const CallPlan&) const = default;
};

/// Past this, a transfer of its own costs an array no more than packing it does.
inline constexpr std::size_t max_packed_bytes = std::size_t{64} << 10;

/// One buffer on the device: a single argument or result as it is, or several packed into uint32.
struct Block {
  std::vector<std::size_t> members;
  /// Where each member starts, in bytes.
  std::vector<std::size_t> offsets;
  ArrayType type;

  bool is_packed() const noexcept { return members.size() > 1; }
  bool operator==(const Block&) const = default;
};

/// The parameters and outputs of the code that serves a plan.
struct CallLayout {
  struct Parameter : Block {
    Source source;
    /// The output that it takes on the next run, for Source::result.
    std::size_t output = 0;
    bool operator==(const Parameter&) const = default;
  };
  struct Output : Block {
    bool is_read;
    bool operator==(const Output&) const = default;
  };

  std::vector<Parameter> parameters;
  std::vector<Output> outputs;

  bool operator==(const CallLayout&) const = default;
};

/// A block for each array, in order, which is how a program is compiled when it is loaded.
CallLayout plain_layout(const CallPlan& plan, std::span<const ArrayType> arguments,
                        std::span<const ArrayType> results);

/// Small arrays are packed, and empty ones left out. No two parameters take the same output, so
/// each can be donated to it.
CallLayout packed_layout(const CallPlan& plan, std::span<const ArrayType> arguments,
                         std::span<const ArrayType> results);

}  // namespace pjrun
