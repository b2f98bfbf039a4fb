#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace pjrun {

struct CandidateReport {
  std::filesystem::path path;
  bool taken = false;
  std::string reason;
  std::optional<std::string> next_step;
};

struct BackendReport {
  /// A name that `install_plugin` takes, or "named" for plugins given by path.
  std::string name;
  /// Why this machine seems to have no such device. Empty if it has one.
  std::optional<std::string> hardware_absent;
  std::vector<CandidateReport> candidates;
  /// What else it needs, and where that was found or that it was not.
  std::vector<std::string> notes;
  std::optional<std::string> next_step;
};

/// Why each plugin was or was not used.
struct Diagnosis {
  std::vector<std::filesystem::path> searched;
  std::vector<BackendReport> backends;
};

}  // namespace pjrun
