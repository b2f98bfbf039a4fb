#pragma once

#include <memory>
#include <optional>
#include <string>

#include "pjrt/extension_abi.h"
#include "pjrt/plugin.h"

namespace pjrun::pjrt {

/// A profiling session, which runs from its construction.
class Profiler {
 public:
  explicit Profiler(const Plugin& plugin);

  /// Stops it, and gives XLA's XSpace proto.
  const std::string& finish();

 private:
  void check(void* error, std::string_view action) const;

  const ProfilerApi& api_;
  std::shared_ptr<void> session_;
  std::optional<std::string> profile_;
};

}  // namespace pjrun::pjrt
