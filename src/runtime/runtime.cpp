#include "pjrun/runtime.h"

#include <cstdio>
#include <mutex>

#include "base/fail.h"
#include "plugins/doctor.h"
#include "runtime/function_state.h"
#include "runtime/runtime_state.h"

namespace pjrun {
namespace {

RuntimeOptions completed(RuntimeOptions options) {
  plugins::check_client_options(options);
  if (!options.on_warning) {
    options.on_warning = [](std::string_view message) {
      fmt::print(stderr, "pjrun: warning: {}\n", message);
    };
  }
  return options;
}

struct GlobalRuntime {
  std::mutex mutex;
  std::optional<Runtime> runtime;
};

GlobalRuntime& global_runtime() {
  // Leaked: destroying a client during exit races with the plugin's own static destructors.
  static auto& global = *new GlobalRuntime;
  return global;
}

}  // namespace

Runtime::State::State(RuntimeOptions given)
    : options(completed(std::move(given))), cache(options.cache), registry(options, cache) {}

Recipe Runtime::State::recipe_for(const Program& program, const LoadOptions& load_options) {
  // Asking for the direct engine is asking for the CPU, where the choice is open.
  const bool wants_cpu = load_options.engine == Engine::direct && program.runs_on("cpu");
  const plugins::Selection device =
      registry.select(load_options.device, program.info().platforms, wants_cpu ? "cpu" : "");
  return {shared_from_this(), program, device, load_options,
          std::make_shared<WeightStore>(program.info().signature.inputs.size())};
}

Runtime::Runtime(RuntimeOptions options) : state_(std::make_shared<State>(std::move(options))) {}

Runtime Runtime::global() {
  GlobalRuntime& global = global_runtime();
  const std::scoped_lock lock(global.mutex);
  if (!global.runtime) global.runtime.emplace();
  return *global.runtime;
}

void Runtime::configure_global(RuntimeOptions options) {
  GlobalRuntime& global = global_runtime();
  const std::scoped_lock lock(global.mutex);
  if (global.runtime) {
    fail(ErrorCode::failed_precondition,
         "the process-wide runtime already has its options; set them once, before its first use, "
         "or shut it down first");
  }
  global.runtime.emplace(std::move(options));
}

void Runtime::shut_down_global() {
  GlobalRuntime& global = global_runtime();
  const std::scoped_lock lock(global.mutex);
  global.runtime.reset();
}

Function Runtime::load(const std::filesystem::path& model, const LoadOptions& options) const {
  return while_doing("cannot load " + model.native(), [&] {
    return state_->recipe_for(Program::read(model, options.vjp_order), options).load();
  });
}

Function Runtime::load_from_memory(std::string_view model, const LoadOptions& options) const {
  return while_doing("cannot load the model", [&] {
    return state_->recipe_for(Program(SharedBytes(std::string(model)), options.vjp_order), options)
        .load();
  });
}

std::vector<Device> Runtime::devices() const {
  std::vector<Device> all;
  for (const auto& provider : state_->registry.usable()) {
    const std::vector<Device>& devices = provider->client()->devices();
    all.insert(all.end(), devices.begin(), devices.end());
  }
  return all;
}

std::vector<PluginInfo> Runtime::plugins() const {
  std::vector<PluginInfo> all;
  for (const auto& provider : state_->registry.usable())
    all.push_back(provider->client()->describe());
  return all;
}

Device Runtime::device(std::string_view name) const {
  const plugins::Selection device = state_->registry.select(name);
  return device.provider->client()->devices().at(device.ordinal);
}

MemoryUsage Runtime::memory_usage(const Device& device) const {
  return state_->registry.select(device.name()).provider->client()->memory_usage(device.ordinal);
}

Diagnosis Runtime::diagnose() const { return plugins::diagnose(state_->options); }

}  // namespace pjrun
