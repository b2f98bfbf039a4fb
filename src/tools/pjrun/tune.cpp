#include <algorithm>
#include <cmath>
#include <print>

#include "array/compare.h"
#include "runtime/specializer.h"
#include "runtime/tuning.h"
#include "support/fail.h"
#include "tools/pjrun/timing.h"

namespace pjrun::cli {
namespace {

constexpr int tuning_rounds = 3;
// A smaller gain may be noise.
constexpr double least_gain = 1.03;

struct Trial {
  std::string_view name;
  std::optional<Call> call;
  std::optional<std::string> failure;
  double best_median = HUGE_VAL;

  std::optional<double> microseconds() const {
    return failure ? std::nullopt : std::optional(best_median);
  }
};

std::optional<std::string> difference_between(const Call& call, const Call& reference,
                                              const Leaves& outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (const auto difference = find_difference(call.copy_output(i), reference.copy_output(i)))
      return std::format("{} differs: {}", outputs.describe(i), *difference);
  }
  return std::nullopt;
}

std::vector<Trial> prepare_trials(CommandLine line, const Runtime& runtime, const Model& model,
                                  std::span<const TuningCandidate> candidates,
                                  std::span<const std::optional<Argument>> arguments) {
  std::vector<Trial> trials;
  for (const TuningCandidate& candidate : candidates) {
    Trial trial = {candidate.name};
    line.load.engine = candidate.engine;
    line.load.compile_flags = candidate.flags;
    try {
      const Function function = load_model(line, runtime, model, arguments);
      trial.call = call_with_arguments(function, arguments);
      trial.call->run();
      if (!trials.empty())
        trial.failure = difference_between(*trial.call, *trials[0].call, function.outputs());
    } catch (const Error& error) {
      if (trials.empty()) throw;
      trial.failure = error.what();
    }
    // They are registered now, and for good.
    line.handlers.clear();
    trials.push_back(std::move(trial));
  }
  return trials;
}

void print_trials(const CommandLine& line, std::span<const Trial> trials, std::size_t winner) {
  Json list = Json::array();
  Table rows = {{"CANDIDATE", "P50"}};
  for (const Trial& trial : trials) {
    list.push_back({{"name", trial.name},
                    {"p50_us", or_null(trial.microseconds())},
                    {"failure", or_null(trial.failure)}});
    rows.push_back(
        {std::string(trial.name),
         trial.failure ? *trial.failure : std::format("{:.3f} us", *trial.microseconds())});
  }
  if (line.json) return print_json({{"winner", trials[winner].name}, {"candidates", list}});
  print_table(rows);
  std::println("\nFrom now on it loads with: {}", trials[winner].name);
}

}  // namespace

void tune(const CommandLine& line) {
  if (line.load.engine != Engine::automatic || !line.load.compile_flags.empty() ||
      line.load.onednn || !line.runtime.cache.enabled) {
    reject(
        "tune chooses the engine and the flags, and keeps its choice in the cache; leave out "
        "--engine, --flag, --onednn and --no-cache");
  }
  const Model model = read_model(line);
  if (model.bundle) reject("a bundle's code is fixed; tune the model that it was made from");
  const Leaves& inputs = model.program.info().signature.inputs;
  const std::vector<std::optional<Argument>> arguments =
      read_arguments(line, inputs, /*for_one_run=*/false);
  const Runtime runtime = make_runtime(line);
  const Recipe recipe = runtime.state().recipe_for(model, line.load);
  const std::string platform = recipe.device.platform();
  const std::optional<std::vector<Shape>> shapes = input_shapes(line, inputs, arguments);
  if (!shapes) reject_symbolic_shapes(model.program.info());
  const Program fixed = model.program.specialize(platform, *shapes);
  const CompileRequest request = {fixed, recipe.device, line.load, runtime.state().options,
                                  runtime.state().cache};
  remember_tuning(request, std::nullopt);

  std::vector<Trial> trials =
      prepare_trials(line, runtime, model, tuning_candidates(platform), arguments);
  for (int round = 0; round < tuning_rounds; ++round) {
    for (Trial& trial : trials) {
      if (trial.failure) continue;
      const std::vector<double> times = time_calls(
          *trial.call, line.seconds / static_cast<double>(tuning_rounds * trials.size()));
      trial.best_median = std::min(trial.best_median, times[times.size() / 2]);
    }
  }
  const auto fastest = std::ranges::min_element(trials, {}, &Trial::best_median);
  const std::size_t winner =
      fastest->best_median * least_gain < trials[0].best_median ? fastest - trials.begin() : 0;
  if (winner != 0) remember_tuning(request, winner);
  print_trials(line, trials, winner);
}

}  // namespace pjrun::cli
