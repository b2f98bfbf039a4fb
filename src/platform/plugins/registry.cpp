#include "platform/plugins/registry.h"

#include <algorithm>

#include "platform/plugins/search.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/paths.h"
#include "support/text.h"

namespace pjrun::plugins {
namespace {

namespace fs = std::filesystem;

struct DeviceName {
  std::string platform;
  int ordinal = 0;

  explicit DeviceName(std::string_view text) {
    const std::size_t colon = text.find(':');
    platform = lowercase(trim(text.substr(0, colon)));
    if (const Backend* backend = backend_named(platform)) platform = backend->platform;
    if (colon == std::string_view::npos) return;
    ordinal = parse_number<int>(trim(text.substr(colon + 1))).value_or(-1);
    if (ordinal < 0)
      reject("'{}' is not a device name; write one such as cpu or cuda:1", printable(text));
  }
};

}  // namespace

std::vector<int> Selection::device_ids(int count) const {
  // This much is known without opening the plugin.
  if (count == 1 && platform() == "cpu" && !provider->is_joined()) return {ordinal};
  const pjrt::SharedClient client = provider->client();
  std::vector<int> ids;
  for (const Device& device : std::span(client->devices()).subspan(ordinal))
    ids.push_back(device.id);
  if (std::ssize(ids) < count && provider->is_joined()) ids = client->all_device_ids();
  if (std::ssize(ids) < count) {
    fail(ErrorCode::failed_precondition, "it is sharded over {} devices, and there {} from {} on{}",
         count, ids.size() == 1 ? "is 1" : std::format("are {}", ids.size()), name(),
         provider->is_joined() ? "" : "; across processes, join them with --join");
  }
  ids.resize(count);
  return ids;
}

std::vector<fs::path> named_plugins(const RuntimeOptions& options) {
  std::vector<fs::path> given = options.plugins;
  if (const auto listed = environment_variable("PJRT_PLUGIN_PATH"); listed && given.empty()) {
    for (const std::string_view path : split(*listed, ":")) given.emplace_back(path);
  }
  std::vector<fs::path> plugins;
  for (const fs::path& path : given) {
    if (path.empty()) reject("a plugin's path is empty");
    const std::array whole = {fs::absolute(path).lexically_normal()};
    const std::size_t before = plugins.size();
    for (const Backend& backend : backends()) {
      for (fs::path& inside : find_plugins(backend, whole)) plugins.push_back(std::move(inside));
    }
    if (plugins.size() == before) plugins.push_back(whole[0]);
  }
  return plugins;
}

Registry::Registry(const RuntimeOptions& options, const DiskCache& cache, fs::path system_root)
    : options_(options), cache_(cache), system_root_(std::move(system_root)) {}

const Surroundings& Registry::surroundings() {
  const std::scoped_lock lock(mutex_);
  if (!surroundings_)
    surroundings_.emplace(Surroundings{options_, search_roots(), system_root_, &cache_});
  return *surroundings_;
}

const Registry::Providers& Registry::named() {
  if (named_) return *named_;
  Providers providers;
  for (const fs::path& path : named_plugins(options_)) {
    try {
      providers.push_back(
          std::make_shared<const Provider>(path, backend_of_file(path), surroundings()));
    } catch (const Error& error) {
      std::vector<std::string> others;
      for (const Backend& backend : backends()) {
        for (const fs::path& other : find_plugins(backend, surroundings().roots))
          others.push_back(other);
      }
      fail(error.code(), "cannot use the plugin {}: {}. The plugins found by searching are: {}",
           path.native(), error.what(), list_of(others));
    }
  }
  return named_.emplace(std::move(providers));
}

Registry::Attempt Registry::try_backend(const Backend& backend, bool asked_for) {
  const std::optional<std::string> absent = backend.hardware_absent(system_root_);
  if (const auto known = attempts_.find(&backend); known != attempts_.end()) return known->second;
  if (absent && !asked_for) return {.refusal = *absent};
  Attempt attempt;
  for (const fs::path& path : find_plugins(backend, surroundings().roots)) {
    try {
      auto provider = std::make_shared<const Provider>(path, &backend, surroundings());
      if (provider->platform() == backend.platform)
        return attempts_[&backend] = {std::move(provider)};
    } catch (const TaskFailure& failure) {
      if (attempt.refusal.empty())
        attempt.refusal = std::format("{}: {}", path.native(), failure.what());
    }
  }
  if (absent)
    attempt.refusal =
        attempt.refusal.empty() ? *absent : std::format("{} ({})", *absent, attempt.refusal);
  return attempts_[&backend] = attempt;
}

Registry::Attempt Registry::try_platform(std::string_view platform, bool asked_for) {
  for (const auto& provider : named()) {
    if (provider->platform() == platform) return {provider};
  }
  if (!named().empty()) return {.refusal = "the plugins that were named do not have it"};
  if (backend_named(platform) == nullptr)
    return {.refusal = "the platforms are " + platform_names()};
  std::string refusal;
  for (const Backend& backend : backends()) {
    if (backend.platform != platform) continue;
    Attempt attempt = try_backend(backend, asked_for);
    if (attempt.provider) return attempt;
    if (refusal.empty()) refusal = attempt.refusal;
  }
  return {.refusal = refusal.empty()
                         ? std::format("it has no plugin; run 'pjrun install {}'", platform)
                         : refusal};
}

std::vector<std::shared_ptr<const Provider>> Registry::usable() {
  const std::scoped_lock lock(mutex_);
  Providers providers = named();
  if (!providers.empty()) return providers;
  for (const Backend& backend : backends()) {
    if (backend_named(backend.platform) != &backend) continue;
    if (auto provider = try_platform(backend.platform, false).provider)
      providers.push_back(std::move(provider));
  }
  return providers;
}

std::string Registry::existing_devices() {
  std::vector<std::string> names;
  for (const auto& provider : usable()) {
    for (int ordinal = 0; ordinal < provider->device_count(); ++ordinal)
      names.push_back(Selection{provider, ordinal}.name());
  }
  return std::format("The devices here are: {}. 'pjrun doctor' explains", list_of(names));
}

std::string Registry::default_device() {
  if (!options_.device.empty()) return options_.device;
  std::string name = environment_variable("PJRUN_DEVICE").value_or("");
  // A plugin given by path outranks the variable, which then only picks among its devices.
  if (!name.empty() && !named().empty() && !try_platform(DeviceName(name).platform, true).provider)
    return {};
  return name;
}

Selection Registry::select_named(std::string_view device) {
  const DeviceName name(device);
  const Attempt attempt = try_platform(name.platform, true);
  if (attempt.provider && name.ordinal < attempt.provider->device_count())
    return {attempt.provider, name.ordinal};
  fail(ErrorCode::not_found, "there is no device '{}': {}. {}", printable(device),
       attempt.provider ? "its ordinal is out of range" : attempt.refusal, existing_devices());
}

Selection Registry::select_best(std::span<const std::string> platforms) {
  std::vector<std::string> order;
  for (const auto& provider : named()) order.push_back(provider->platform());
  for (const Backend& backend : backends()) {
    if (backend_named(backend.platform) == &backend) order.emplace_back(backend.platform);
  }
  std::string refusal = "it is not among " + platform_names();
  for (const std::string& platform : order) {
    if (!platforms.empty() && !std::ranges::contains(platforms, platform)) continue;
    Attempt attempt = try_platform(platform, false);
    if (attempt.provider) return {std::move(attempt.provider)};
    refusal = attempt.refusal;
  }
  if (platforms.empty())
    fail(ErrorCode::not_found, "there is no usable device, not even the CPU: {}", refusal);
  fail(ErrorCode::not_found, "it was exported for {}, which is not usable: {}. {}",
       list_of(platforms), refusal, existing_devices());
}

void Registry::require_no_join() const {
  if (!options_.cluster.join || options_.cluster.rank.value_or(Rank::from_environment()).count == 1)
    return;
  fail(ErrorCode::unimplemented,
       "ranks cannot join on the CPU: its plugin has no collectives across processes. Run them "
       "independently, or shard within one process");
}

Selection Registry::widen(const Selection& selection, int count) {
  if (count == 1 || selection.platform() != "cpu") return selection;
  require_no_join();
  RuntimeOptions options = options_;
  options.cpu.device_count = selection.ordinal + count;
  if (options.cpu.device_count <= selection.provider->device_count()) return selection;
  check_client_options(options);
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Provider>& provider = wide_cpus_[options.cpu.device_count];
  if (!provider) {
    provider =
        std::make_shared<const Provider>(selection.provider->recipe().plugin, backend_named("cpu"),
                                         Surroundings{options, {}, system_root_, &cache_});
  }
  return {provider, selection.ordinal};
}

bool Registry::may_be_first_cpu(std::string_view device) {
  const std::scoped_lock lock(mutex_);
  const std::string name = device.empty() ? default_device() : std::string(device);
  return named_plugins(options_).empty() &&
         (name.empty() || (DeviceName(name).platform == "cpu" && DeviceName(name).ordinal == 0));
}

fs::path Registry::find_compiler(std::string_view platform) {
  std::vector<fs::path> found = named_plugins(options_);
  const bool is_named = !found.empty();
  std::erase_if(found, [&](const fs::path& path) {
    return backend_of_file(path) != nullptr && backend_of_file(path)->platform != platform;
  });
  for (const Backend& backend : backends()) {
    if (found.empty() && !is_named && backend.platform == platform)
      found = find_plugins(backend, surroundings().roots);
  }
  if (found.empty())
    fail(ErrorCode::not_found,
         "there is no {0} plugin; run 'pjrun install {0}', which needs no GPU", platform);
  return found[0];
}

Selection Registry::select(std::string_view device, std::span<const std::string> platforms,
                           std::string_view fallback) {
  const std::scoped_lock lock(mutex_);
  std::string name = device.empty() ? default_device() : std::string(device);
  if (name.empty()) name = fallback;
  Selection selection = name.empty() ? select_best(platforms) : select_named(name);
  const std::string platform = selection.platform();
  if (name.empty() && platform == "cpu") require_no_join();
  if (!platforms.empty() && !std::ranges::contains(platforms, platform)) {
    reject("it was exported for {}, so it cannot run on {}; export it with platforms=[\"{}\"]",
           list_of(platforms), selection.name(), platform);
  }
  return selection;
}

}  // namespace pjrun::plugins
