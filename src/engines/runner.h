#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "engines/device/device_code.h"
#include "stablehlo/call_layout.h"

namespace pjrun::engine {

/// Code, and the blocks that it takes and gives.
struct LaidOutCode {
  CallLayout layout;
  std::shared_ptr<const DeviceCode> code;
};

/// Where a call has each block of a layout.
struct BlockMemory {
  /// Null for a weight.
  std::vector<std::byte*> parameters;
  std::vector<std::byte*> outputs;
  /// By parameter, and in its place on the device. Null for the rest.
  std::vector<SharedValue> weights;
};

/// Runs a layout's code again and again, and keeps its blocks on the device in between. It is not
/// used again after a failure. Its end waits for whatever uses the call's memory.
class Runner {
 public:
  virtual ~Runner() = default;

  /// Starts a run, which brings the outputs that are read to the host. A parameter that is not
  /// among the `uploads` stays as it was, or becomes its fed-back output.
  virtual void submit(const std::vector<bool>& uploads) = 0;
  virtual void wait() = 0;
  /// Brings another of the last run's outputs to the host.
  virtual void download(std::size_t output) = 0;
};

/// Each run goes through the plugin. Both arguments must outlive it.
std::unique_ptr<Runner> make_pjrt_runner(const LaidOutCode& code, const BlockMemory& memory);

}  // namespace pjrun::engine
