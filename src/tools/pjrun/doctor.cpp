#include <algorithm>
#include <print>

#include "pjrun/runtime.h"
#include "support/fail.h"
#include "support/text.h"
#include "tools/pjrun/commands.h"
#include "tools/pjrun/output.h"

namespace pjrun::cli {
namespace {

Json to_json(const BackendReport& backend) {
  Json candidates = Json::array();
  for (const CandidateReport& candidate : backend.candidates) {
    candidates.push_back({{"path", candidate.path},
                          {"taken", candidate.taken},
                          {"reason", candidate.reason},
                          {"next_step", or_null(candidate.next_step)}});
  }
  return {{"name", backend.name},
          {"hardware_absent", or_null(backend.hardware_absent)},
          {"candidates", candidates},
          {"notes", backend.notes},
          {"next_step", or_null(backend.next_step)}};
}

void print_backend(const BackendReport& backend) {
  Table rows;
  if (backend.hardware_absent) rows.push_back({"hardware", *backend.hardware_absent});
  if (backend.candidates.empty()) rows.push_back({"plugin", "none was found"});
  for (const CandidateReport& candidate : backend.candidates) {
    rows.push_back({candidate.taken ? "taken" : "refused", candidate.path});
    rows.push_back({"because", candidate.reason});
    if (candidate.next_step) rows.push_back({"next step", *candidate.next_step});
  }
  for (const std::string& note : backend.notes) rows.push_back({"note", note});
  if (backend.next_step) rows.push_back({"next step", *backend.next_step});
  std::println("\n{}", backend.name);
  print_table(rows, "  ");
}

}  // namespace

void doctor(const CommandLine& line) {
  const Diagnosis diagnosis = Runtime(line.runtime).diagnose();
  if (line.json) {
    Json backends = Json::array();
    for (const BackendReport& backend : diagnosis.backends) backends.push_back(to_json(backend));
    print_json({{"searched", diagnosis.searched}, {"backends", backends}});
  } else {
    std::println("searched");
    for (const std::filesystem::path& root : diagnosis.searched) print_table({{root}}, "  ");
    for (const BackendReport& backend : diagnosis.backends) print_backend(backend);
  }
  const auto is_usable = [](const BackendReport& backend) {
    return std::ranges::any_of(backend.candidates, &CandidateReport::taken);
  };
  if (std::ranges::none_of(diagnosis.backends, is_usable))
    fail(ErrorCode::not_found, "no plugin is usable");
}

}  // namespace pjrun::cli
