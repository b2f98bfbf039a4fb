#pragma once

#include "array/stored_array.h"
#include "pjrun/runtime.h"
#include "platform/plugins/registry.h"
#include "runtime/model.h"
#include "support/disk_cache.h"

namespace pjrun {

struct Recipe;

struct Runtime::State : std::enable_shared_from_this<State> {
  explicit State(RuntimeOptions given);

  /// Chooses the device.
  /// The device of that name, or else the best, among `platforms` unless that is empty.
  plugins::Selection select_device(std::string_view name, std::span<const std::string> platforms,
                                   const Program& program, Engine engine);
  Recipe recipe_for(const Model& model, const LoadOptions& load_options);
  Function load_folded(const std::filesystem::path& model, std::vector<StoredArray> weights,
                       const LoadOptions& load_options);

  const RuntimeOptions options;
  const DiskCache cache;
  plugins::Registry registry;
};

}  // namespace pjrun
