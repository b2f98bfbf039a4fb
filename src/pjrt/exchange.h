#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "pjrt/api.h"

namespace pjrun::pjrt {

/// How a plugin reaches the other processes of its cluster.
struct Exchange {
  std::function<void(const std::string& key, const std::string& value)> put;
  /// Empty if the key does not appear in time.
  std::function<std::optional<std::string>(const std::string& key,
                                           std::chrono::duration<double> timeout)>
      get;

  /// This must outlive the client.
  void install(PJRT_Client_Create_Args& args) const;
};

}  // namespace pjrun::pjrt
