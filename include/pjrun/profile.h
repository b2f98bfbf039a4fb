#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "pjrun/api.h"
#include "pjrun/runtime.h"

namespace pjrun {

/// Records what a device's plugin does, from now until `save`.
class PJRUN_API Profile {
 public:
  /// Throws if the plugin has no profiler, as the CPU's has none.
  explicit Profile(const Runtime& runtime, std::string_view device = {});

  /// Stops, and writes an .xplane.pb file for XProf or TensorBoard.
  void save(const std::filesystem::path& path);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace pjrun
