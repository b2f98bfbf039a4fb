#include "platform/plugins/doctor.h"

#include <set>

#include "platform/plugins/probe.h"
#include "platform/plugins/registry.h"
#include "platform/plugins/search.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun::plugins {
namespace {

namespace fs = std::filesystem;

std::string next_step_after(const Error& error, const Backend* backend) {
  const std::string_view reason = error.what();
  if (reason.contains("cannot open shared object")) {
    return "install the library that it names, or add that library's folder to LD_LIBRARY_PATH";
  }
  if (reason.contains("pjrun-worker")) return "reinstall pjrun";
  if (reason.contains("XLA_FLAGS")) return "correct or unset XLA_FLAGS";
  if (backend == nullptr) return "check the path, or leave it out so that pjrun searches";
  return std::format("check that the driver works, or get a fresh plugin with 'pjrun install {}'",
                     backend->name);
}

class Doctor {
 public:
  Doctor(const RuntimeOptions& options, const fs::path& system_root)
      : surroundings_{options, search_roots(), system_root, nullptr},
        named_(named_plugins(options)) {}

  Diagnosis run() {
    Diagnosis diagnosis = {.searched = surroundings_.roots};
    if (!named_.empty()) {
      BackendReport& report = diagnosis.backends.emplace_back(BackendReport{.name = "named"});
      for (const fs::path& path : named_)
        report.candidates.push_back(try_plugin(path, backend_of_file(path), report));
    }
    for (const Backend& backend : backends()) diagnosis.backends.push_back(examine(backend));
    return diagnosis;
  }

 private:
  CandidateReport try_plugin(const fs::path& path, const Backend* backend, BackendReport& report) {
    try {
      const Provider provider(path, backend, surroundings_);
      // The registry trusts the bundled plugin, but a doctor should see it start.
      probe(provider.recipe(), {surroundings_.options.worker, surroundings_.options.probe_timeout},
            nullptr);
      served_.insert(provider.platform());
      if (provider.cuda() && report.notes.empty()) report.notes = provider.cuda()->notes();
      return {path, true,
              std::format("it starts, and has {}",
                          count_of(provider.device_count(), provider.platform() + " device"))};
    } catch (const Error& error) {
      return {path, false, error.what(), next_step_after(error, backend)};
    }
  }

  CandidateReport judge(const fs::path& path, const Backend& backend, BackendReport& report) {
    if (!named_.empty()) {
      return {path, false, "plugins were named, so no others are used",
              "leave out --plugin and unset PJRT_PLUGIN_PATH to use it"};
    }
    if (served_.contains(backend.platform))
      return {path, false, std::format("an earlier plugin serves {}", backend.platform)};
    if (report.hardware_absent) {
      return {path, false, "it was not tried, since its device is absent",
              "if the machine has one, install its driver; in a container, pass the device in"};
    }
    return try_plugin(path, &backend, report);
  }

  BackendReport examine(const Backend& backend) {
    BackendReport report = {.name = std::string(backend.name),
                            .hardware_absent = backend.hardware_absent(surroundings_.system_root)};
    for (const fs::path& path : find_plugins(backend, surroundings_.roots)) {
      report.candidates.push_back(judge(path, backend, report));
    }
    if (report.candidates.empty()) {
      if (!report.hardware_absent && !served_.contains(backend.platform)) {
        report.next_step = std::format("run 'pjrun install {}'", backend.name);
      }
    } else if (backend.cuda_major != 0 && report.notes.empty()) {
      report.notes =
          find_cuda_for(report.candidates[0].path, backend.cuda_major, surroundings_).notes();
    }
    return report;
  }

  Surroundings surroundings_;
  std::vector<fs::path> named_;
  std::set<std::string, std::less<>> served_;
};

}  // namespace

Diagnosis diagnose(const RuntimeOptions& options, const fs::path& system_root) {
  return Doctor(options, system_root).run();
}

}  // namespace pjrun::plugins
