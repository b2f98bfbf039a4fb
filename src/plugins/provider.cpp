#include "plugins/provider.h"

#include <algorithm>

#include "base/fail.h"
#include "base/host.h"
#include "plugins/probe.h"

namespace pjrun::plugins {

namespace fs = std::filesystem;

CudaSetup find_cuda_for(const fs::path& plugin, int major, const Surroundings& surroundings) {
  std::vector<fs::path> roots = surroundings.roots;
  roots.insert(roots.begin(), plugin.parent_path().parent_path().parent_path());
  return find_cuda(major, roots, surroundings.system_root);
}

Provider::Provider(const fs::path& plugin, const Backend* backend, const Surroundings& surroundings)
    : platform_(backend == nullptr ? "" : backend->platform),
      set_environment_(surroundings.options.set_environment) {
  const RuntimeOptions& options = surroundings.options;
  const int cuda_major = backend == nullptr ? 0 : backend->cuda_major;
  configure(plugin, cuda_major, surroundings);
  // The CPU plugin that ships with pjrun needs no trial.
  if (platform_ == "cpu" && std::ranges::count(support_directories(), plugin.parent_path()) != 0) {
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
}

void Provider::configure(const fs::path& plugin, int cuda_major, const Surroundings& surroundings) {
  recipe_ = ClientRecipe::make(plugin, platform_, surroundings.options, surroundings.system_root);
  cuda_.reset();
  if (cuda_major == 0) return;
  cuda_ = find_cuda_for(plugin, cuda_major, surroundings);
  recipe_.preload.assign(cuda_->libraries.begin(), cuda_->libraries.end());
}

std::string Provider::identity() const {
  std::string text = file_identity(recipe_.plugin);
  if (cuda_ && cuda_->ptxas) text += file_identity(*cuda_->ptxas);
  if (cuda_ && cuda_->libdevice) text += file_identity(*cuda_->libdevice);
  return text;
}

pjrt::SharedClient Provider::client() const {
  const std::scoped_lock lock(mutex_);
  if (!client_) {
    ClientRecipe recipe = recipe_;
    if (!set_environment_) recipe.environment.clear();
    client_ =
        while_doing("cannot start " + recipe.plugin.native(), [&] { return recipe.make_client(); });
  }
  return client_;
}

}  // namespace pjrun::plugins
