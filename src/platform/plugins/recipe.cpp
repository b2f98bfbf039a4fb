#include "platform/plugins/recipe.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "platform/machine/presence.h"
#include "support/attribute_json.h"
#include "support/fail.h"
#include "support/host.h"

namespace pjrun::plugins {
namespace {

constexpr int max_cpu_devices = 1024;
constexpr int max_threads = 4096;
constexpr const char* thread_count_variable = "PJRT_NPROC";

// Held while a plugin starts, which is when it reads the environment.
std::mutex environment_mutex;

std::string name_of(GpuAllocator allocator) {
  switch (allocator) {
    case GpuAllocator::bfc: return "bfc";
    case GpuAllocator::platform: return "platform";
    default: return "cuda_async";
  }
}

Attributes client_options(const GpuOptions& gpu) {
  // Left to itself, XLA stops at three quarters of the memory.
  Attributes options = {{"preallocate", false},
                        {"memory_fraction", gpu.memory_fraction.value_or(1)}};
  if (gpu.allocator) options["allocator"] = name_of(*gpu.allocator);
  if (gpu.visible_devices) {
    options["visible_devices"] =
        std::vector<std::int64_t>(gpu.visible_devices->begin(), gpu.visible_devices->end());
  }
  return options;
}

/// Sets the variable for one client only, since another runtime may want another count.
class ThreadCountSetting {
 public:
  explicit ThreadCountSetting(int count)
      : set_(count != 0 && !environment_variable(thread_count_variable)) {
    if (set_) set_environment_variable(thread_count_variable, std::to_string(count));
  }
  ThreadCountSetting(const ThreadCountSetting&) = delete;
  ThreadCountSetting& operator=(const ThreadCountSetting&) = delete;
  ~ThreadCountSetting() {
    if (set_) set_environment_variable(thread_count_variable, std::nullopt);
  }

 private:
  bool set_;
};

}  // namespace

void check_client_options(const RuntimeOptions& options) {
  const auto require_count = [](std::string_view name, int count, int most) {
    if (count < 1 || count > most)
      reject("the {} must be from 1 to {}, and is {}", name, most, count);
  };
  require_count("CPU device count", options.cpu.device_count, max_cpu_devices);
  require_count("CPU thread count", options.cpu.thread_count.value_or(1), max_threads);
  if (const auto& rank = options.cluster.rank;
      rank && (rank->index < 0 || rank->index >= rank->count || rank->local_index < 0)) {
    reject("there is no rank {} of {} with the local index {}", rank->index, rank->count,
           rank->local_index);
  }
  if (options.cpu.thread_count && !options.set_environment) {
    reject("the plugin reads its thread count only from {}; set that, or allow set_environment",
           thread_count_variable);
  }
  if (const double fraction = options.gpu.memory_fraction.value_or(1);
      !(fraction > 0 && fraction <= 1)) {
    reject("the GPU memory fraction must be above 0 and at most 1, and is {}", fraction);
  }
  if (const auto& visible = options.gpu.visible_devices;
      visible && (visible->empty() || std::ranges::min(*visible) < 0)) {
    reject("the visible GPUs must be one or more ordinals, from 0 up");
  }
}

ClientRecipe ClientRecipe::make(std::filesystem::path plugin, std::string_view platform,
                                const RuntimeOptions& options,
                                const std::filesystem::path& system_root) {
  ClientRecipe recipe = {.plugin = std::move(plugin)};
  if (platform == "cpu") {
    recipe.options["cpu_device_count"] = std::int64_t{options.cpu.device_count};
    recipe.thread_count = options.cpu.thread_count.value_or(0);
  } else if (is_gpu(platform)) {
    recipe.options = client_options(options.gpu);
  } else if (tpu_absent(system_root)) {
    // Otherwise libtpu asks the cloud's metadata server where it is.
    recipe.environment["TPU_SKIP_MDS_QUERY"] = "1";
  }
  recipe.environment["TF_CPP_MIN_LOG_LEVEL"] = "3";
  return recipe;
}

std::string ClientRecipe::encode() const {
  std::string bytes;
  Json::to_cbor(
      Json::array({plugin.native(), to_json(options), preload, to_json(environment), thread_count}),
      bytes);
  return bytes;
}

ClientRecipe ClientRecipe::decode(std::string_view bytes) {
  const Json fields = Json::from_cbor(bytes);
  return {fields.at(0).get<std::string>(), attributes_from_json(fields.at(1)),
          fields.at(2).get<std::vector<std::string>>(), attributes_from_json(fields.at(3)),
          fields.at(4).get<int>()};
}

const pjrt::Plugin& ClientRecipe::open_plugin() const {
  const std::scoped_lock lock(environment_mutex);
  for (const auto& [name, value] : environment) {
    if (!environment_variable(name.c_str()))
      set_environment_variable(name.c_str(), std::get<std::string>(value));
  }
  // One that fails here is named by the plugin, if a program needs it.
  for (const std::string& library : preload) dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  return pjrt::Plugin::open(plugin);
}

pjrt::SharedClient ClientRecipe::make_client(std::optional<pjrt::Exchange> exchange) const {
  const pjrt::Plugin& opened = open_plugin();
  // Joining waits for other processes, and reads no thread count.
  std::unique_lock lock(environment_mutex, std::defer_lock);
  if (!exchange) lock.lock();
  const ThreadCountSetting threads(thread_count);
  auto client = std::make_shared<const pjrt::Client>(opened, options, std::move(exchange));
  if (client->devices().empty()) fail(ErrorCode::not_found, "it found no device");
  return client;
}

}  // namespace pjrun::plugins
