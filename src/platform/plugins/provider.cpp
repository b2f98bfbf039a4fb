#include "platform/plugins/provider.h"

#include <algorithm>

#include "pjrt/named_values.h"
#include "pjrun/machine.h"
#include "platform/machine/cuda_driver.h"
#include "platform/plugins/probe.h"
#include "platform/plugins/rendezvous.h"
#include "support/fail.h"
#include "support/host.h"

namespace pjrun::plugins {

namespace fs = std::filesystem;

CudaSetup find_cuda_for(const fs::path& plugin, int major, const Surroundings& surroundings) {
  std::vector<fs::path> roots = surroundings.roots;
  roots.insert(roots.begin(), plugin.parent_path().parent_path().parent_path());
  return find_cuda(major, roots, surroundings.system_root);
}

Provider::Provider(const fs::path& plugin, const Backend* backend, const Surroundings& surroundings)
    : platform_(backend == nullptr ? "" : backend->platform),
      set_environment_(surroundings.options.set_environment),
      cluster_(surroundings.options.cluster),
      rank_(cluster_.rank.value_or(Rank::from_environment())) {
  const RuntimeOptions& options = surroundings.options;
  const int cuda_major = backend == nullptr ? 0 : backend->cuda_major;
  configure(plugin, cuda_major, surroundings);
  // The CPU plugin that ships with pjrun needs no trial.
  if (platform_ == "cpu" && std::ranges::contains(support_directories(), plugin.parent_path())) {
    device_count_ = options.cpu.device_count;
    return;
  }
  const Worker worker = {options.worker, options.probe_timeout};
  ProbeResult found = probe(recipe_, worker, surroundings.cache);
  if (found.platform != platform_ || (found.cuda_major != 0 && found.cuda_major != cuda_major)) {
    platform_ = found.platform;
    configure(plugin, found.cuda_major, surroundings);
    found = probe(recipe_, worker, surroundings.cache);
  }
  device_count_ = found.device_count;
  // Where no driver told the count, the trial has.
  if (rank_.count > 1 && is_gpu(platform_) &&
      recipe_.options.emplace("visible_devices", Shape{rank_.local_index % device_count_}).second)
    device_count_ = 1;
}

void Provider::configure(const fs::path& plugin, int cuda_major, const Surroundings& surroundings) {
  recipe_ = ClientRecipe::make(plugin, platform_, surroundings.options, surroundings.system_root);
  if (rank_.count > 1 && platform_ == "cuda") keep_own_gpu();
  cuda_.reset();
  if (cuda_major == 0) return;
  cuda_ = find_cuda_for(plugin, cuda_major, surroundings);
  recipe_.preload.assign(cuda_->libraries.begin(), cuda_->libraries.end());
  recipe_.environment.merge(cuda_->environment());
}

void Provider::keep_own_gpu() {
  try {
    // Counting through the driver makes no context on the other ranks' GPUs, as a trial would.
    recipe_.options.emplace(
        "visible_devices",
        Shape{rank_.local_index % std::max(CudaDriver::get().device_count(), 1)});
  } catch (const Error&) {
    // The trial will say what is wrong with the driver.
  }
}

void Provider::bind_near_gpu() const {
  const auto* visible = pjrt::find_attribute<Shape>(recipe_.options, "visible_devices");
  const Machine machine = Machine::this_host();
  const auto index =
      machine.find({.platform = platform_,
                    .hardware_id = visible == nullptr ? 0 : static_cast<int>(visible->at(0))});
  if (!index)
    fail(ErrorCode::unimplemented,
         "cannot bind near the device: only CUDA's devices can be found on the machine's map");
  bind_thread_near(machine.devices[*index]);
}

std::string Provider::identity() const {
  return file_identity(recipe_.plugin) + (cuda_ ? cuda_->identity() : "");
}

pjrt::SharedClient Provider::client() const {
  const std::scoped_lock lock(mutex_);
  if (!client_ || client_->is_inherited()) {
    ClientRecipe recipe = recipe_;
    if (!set_environment_) recipe.environment.clear();
    client_ = while_doing("cannot start " + recipe.plugin.native(), [&] {
      if (cluster_.bind_near_device && is_gpu(platform_)) bind_near_gpu();
      if (!is_joined()) return recipe.make_client();
      recipe.options["node_id"] = std::int64_t{rank_.index};
      recipe.options["num_nodes"] = std::int64_t{rank_.count};
      return recipe.make_client(rendezvous(cluster_, rank_));
    });
  }
  return client_;
}

}  // namespace pjrun::plugins
