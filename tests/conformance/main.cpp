// Runs StableHLO's conformance cases on the direct engine, and on the CPU plugin if there is one.
// Usage: pjrun_conformance FOLDER [NAME_PREFIX...]

#include <algorithm>
#include <array>
#include <atomic>
#include <print>
#include <thread>

#include "pjrun/pjrun.h"
#include "rules.h"
#include "runtime/arguments.h"
#include "support/code_table.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/paths.h"
#include "support/text.h"

namespace pjrun::conformance {
namespace {

namespace fs = std::filesystem;

// Their rules are finer than the rounding of how the expected values were computed. The first two
// are sums in another order. The others are exact in float32 only by XLA's own formulas.
constexpr auto looser_rules = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"conv_general_dilated_float32_2_3_9_float32_12_1_3", "abs1e-4"},
    {"reduce_window_add_float32_12_12", "abs1e-4"},
    {"pow_complex64_20_30_complex64_20_30", "rel1e-5"},
    {"sin_complex64_20_20", "rel1e-6"},
});

struct Mode {
  const char* file;
  Engine engine;
  std::atomic<int> passed = 0;
  std::atomic<int> failed = 0;
};

void check(Function function, const fs::path& folder) {
  function.bind(read_arrays(folder / "inputs.npz"));
  const std::vector<Array> results = function();
  const std::string rule_file = read_setting(folder / "rule.txt");
  const std::vector<std::string_view> rules = split(rule_file, " \n");
  std::vector<NamedArray> expected = read_arrays(folder / "expected.npz");
  if (expected.size() != results.size())
    reject("{} results in place of {}", results.size(), expected.size());
  const std::optional<std::string_view> looser =
      second_for(looser_rules, std::string_view(folder.filename().native()));
  for (NamedArray& named : expected) {
    const std::size_t i = flat_position(named.name).value();
    const Array wanted = with_type_resolved(std::move(named), results.at(i).type().element());
    if (const auto violation = find_violation(results[i], wanted, looser.value_or(rules.at(i)))) {
      reject("result {} on the {} engine: {}", i, to_string(function.engine()), *violation);
    }
  }
}

void run_case(const Runtime& runtime, const fs::path& folder, Mode& mode) {
  try {
    check(runtime.load(folder / mode.file, {.engine = mode.engine}), folder);
    ++mode.passed;
  } catch (const Error& error) {
    ++mode.failed;
    std::println("FAILED {} ({}, {}): {}", folder.filename().native(), mode.file,
                 to_string(mode.engine), error.what());
  }
}

bool run_all(const fs::path& root, std::span<char*> prefixes) {
  std::vector<fs::path> cases = prefixes.empty() ? children_of(root) : std::vector<fs::path>();
  for (const char* prefix : prefixes) cases.append_range(children_of(root, prefix));
  std::erase_if(cases, [](const fs::path& path) { return !fs::is_directory(path); });
  const Runtime runtime;
  std::array<Mode, 3> all_modes = {{{"program.mlirbc", Engine::direct},
                                    {"program.mlir", Engine::direct},
                                    {"program.mlirbc", Engine::pjrt}}};
  const std::span modes = std::span(all_modes).first(runtime.plugins().empty() ? 2 : 3);
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(available_cores());
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::size_t i = next++; i < cases.size(); i = next++) {
        for (Mode& mode : modes) run_case(runtime, cases[i], mode);
      }
    });
  }
  threads.clear();

  for (const Mode& mode : modes) {
    std::println("{} on {}: {} passed, {} failed", mode.file, to_string(mode.engine),
                 mode.passed.load(), mode.failed.load());
  }
  return !cases.empty() &&
         std::ranges::all_of(modes, [](const Mode& mode) { return mode.failed == 0; });
}

}  // namespace
}  // namespace pjrun::conformance

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: pjrun_conformance FOLDER [NAME_PREFIX...]\n", stderr);
    return 2;
  }
  return pjrun::conformance::run_all(argv[1], {argv + 2, argv + argc}) ? 0 : 1;
}
