#include "pjrun/runtime.h"

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <print>

#include "pjrt/extensions.h"
#include "pjrt/named_values.h"
#include "platform/machine/cuda_driver.h"
#include "platform/plugins/doctor.h"
#include "runtime/function_state.h"
#include "runtime/runtime_state.h"
#include "support/fail.h"

namespace pjrun {
namespace {

RuntimeOptions completed(RuntimeOptions options) {
  plugins::check_client_options(options);
  if (!options.on_info) options.on_info = [](std::string_view /*message*/) {};
  if (!options.on_warning) {
    options.on_warning = [](std::string_view message) {
      std::println(stderr, "pjrun: warning: {}", message);
    };
  }
  return options;
}

plugins::Selection choose_device(Runtime::State& runtime, const Model& model,
                                 const LoadOptions& options) {
  const Engine engine = needs_direct_engine(options) ? Engine::direct : options.engine;
  std::vector<std::string> compiled_for;
  for (const BundledCode& code :
       model.bundle ? model.info().bundled_code : std::vector<BundledCode>())
    compiled_for.push_back(code.platform);
  try {
    if (!compiled_for.empty())
      return runtime.select_device(options.device, compiled_for, model.program, engine);
  } catch (const Error&) {
    // Its source may still be compiled for another device.
  }
  return runtime.select_device(options.device, model.program.info().platforms, model.program,
                               engine);
}

/// One of the plugin's own streams, made to wait for the work that is now on the user's.
void* import_stream_after(const pjrt::Client& client, int ordinal, void* stream) {
  if (client.platform() != "cuda")
    fail(ErrorCode::unimplemented,
         "only CUDA's streams can be waited for; finish the work first, and give no stream");
  void* own = pjrt::import_stream(client, ordinal);
  CudaDriver::get().order_streams(client.devices()[ordinal].hardware_id.value_or(ordinal), stream,
                                  own);
  return own;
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

plugins::Selection Runtime::State::select_device(std::string_view name,
                                                 std::span<const std::string> platforms,
                                                 const Program& program, Engine engine) {
  const int count = program.info().device_count;
  const bool may_be_cpu = platforms.empty() || std::ranges::contains(platforms, "cpu");
  // Asking for the direct engine is asking for the CPU, where the choice is open.
  const std::string_view fallback = engine == Engine::direct && may_be_cpu ? "cpu" : "";
  try {
    return registry.widen(registry.select(name, platforms, fallback), count);
  } catch (const Error& error) {
    // The direct engine needs no plugin.
    if (error.code() == ErrorCode::not_found && may_be_cpu && count == 1 &&
        engine != Engine::pjrt && registry.may_be_first_cpu(name))
      return {};
    throw;
  }
}

Recipe Runtime::State::recipe_for(const Model& model, const LoadOptions& load_options) {
  const ProgramInfo& info = model.program.info();
  const auto choose = [&] { return choose_device(*this, model, load_options); };
  const bool is_outdated = model.bundle && model.bundle->is_outdated;
  Recipe recipe = {shared_from_this(), model.program,
                   model.bundle,       is_outdated ? while_outdated(choose) : choose(),
                   load_options,       std::make_shared<WeightStore>(info.signature.inputs.size())};
  if (!is_outdated) return recipe;
  options.on_warning(std::format("{}; {}", outdated_bundle_notice, outdated_bundle_remedy));
  // No call waited for a compile of these shapes, and none should now.
  std::vector<Dimensions>& shapes = recipe.options.shapes;
  for (const Bundle::Entry& entry : model.bundle->entries) {
    if (entry.vjp_order == load_options.vjp_order &&
        entry.about.platform == recipe.device.platform() &&
        !std::ranges::contains(shapes, entry.about.dimensions))
      shapes.push_back(entry.about.dimensions);
  }
  return recipe;
}

Function Runtime::State::load_folded(const std::filesystem::path& model,
                                     std::vector<StoredArray> weights,
                                     const LoadOptions& load_options) {
  return while_doing("cannot load " + model.native(), [&] {
    Recipe recipe = recipe_for(Model::read(model, load_options.vjp_order), load_options);
    recipe.fold(weights_by_input(recipe.program.info().signature.inputs, std::move(weights),
                                 options.on_warning));
    return recipe.load();
  });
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
    return state_->recipe_for(Model::read(model, options.vjp_order), options).load();
  });
}

Function Runtime::load_folded(const std::filesystem::path& model, std::vector<NamedArray> weights,
                              const LoadOptions& options) const {
  return state_->load_folded(model, as_stored(std::move(weights)), options);
}

Function Runtime::load_from_memory(std::string_view model, const LoadOptions& options) const {
  return while_doing("cannot load the model", [&] {
    return state_->recipe_for(Model(SharedBytes(std::string(model)), options.vjp_order), options)
        .load();
  });
}

std::vector<Device> Runtime::devices() const {
  std::vector<Device> all;
  for (const auto& provider : state_->registry.usable())
    all.append_range(provider->client()->devices());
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

Target Runtime::target(std::string_view device) const {
  const plugins::Selection chosen = state_->registry.select(device);
  const Attributes attributes = chosen.provider->client()->topology_attributes();
  const auto* description = pjrt::find_attribute<std::string>(attributes, "target_config");
  if (description == nullptr)
    fail(ErrorCode::unimplemented, "{} is not a GPU that its plugin describes", chosen.name());
  return Target::from_text(*description);
}

DeviceArray Runtime::view(const ArrayType& type, std::shared_ptr<const void> data,
                          std::string_view device, void* stream) const {
  if (!data && type.element_count() != 0) reject("the array's memory is null");
  const plugins::Selection chosen = state_->registry.select(device);
  const auto* bytes = static_cast<const std::byte*>(data.get());
  if (chosen.platform() == "cpu") {
    if (bytes == nullptr || reinterpret_cast<std::uintptr_t>(bytes) % buffer_alignment != 0) {
      return DeviceArray(engine::Value::on_host(
          {type, ArrayView(type.element(), type.shape(), {bytes, type.byte_size()})}));
    }
    return DeviceArray(std::make_shared<const engine::Value>(engine::Value{type, {data, bytes}}));
  }
  const pjrt::SharedClient client = chosen.provider->client();
  auto buffer = std::make_shared<const pjrt::Buffer>(pjrt::Buffer::view(
      client, chosen.ordinal, type, std::move(data),
      stream == nullptr ? nullptr : import_stream_after(*client, chosen.ordinal, stream)));
  return DeviceArray(std::make_shared<const engine::Value>(
      engine::Value{type,
                    nullptr,
                    engine::Placement::whole(client, chosen.ordinal, type.shape()),
                    {std::move(buffer)}}));
}

Diagnosis Runtime::diagnose() const { return plugins::diagnose(state_->options); }

}  // namespace pjrun
