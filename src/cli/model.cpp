#include "cli/model.h"

#include "base/fail.h"
#include "cli/output.h"
#include "runtime/runtime_state.h"

namespace pjrun::cli {

Program read_model(const CommandLine& line) {
  return while_doing("cannot load " + line.model, [&] { return Program::read(line.model); });
}

Function load_model(const CommandLine& line, const Program& program) {
  ProgressLine progress;
  RuntimeOptions options = line.runtime;
  options.on_compile_progress = [&](Seconds elapsed) {
    progress.show("compiling " + line.model, elapsed);
  };
  Runtime::State runtime(std::move(options));
  return while_doing("cannot load " + line.model, [&] { return runtime.load(program, line.load); });
}

std::vector<std::optional<Argument>> read_arguments(const CommandLine& line, const Leaves& inputs,
                                                    bool all_needed) {
  std::vector<GivenArray> given = read_given(line.weights, true);
  for (GivenArray& input : read_given(line.inputs)) given.push_back(std::move(input));
  std::vector<std::optional<GivenArray>> matched = match(std::move(given), inputs);
  if (all_needed) require_all(matched, inputs);
  std::vector<std::optional<Argument>> arguments(inputs.size());
  for (std::size_t i = 0; i < matched.size(); ++i) {
    if (!matched[i]) continue;
    const bool is_weight = matched[i]->is_weight;
    arguments[i] = {conform(std::move(*matched[i]), inputs, i, line.cast), is_weight};
  }
  return arguments;
}

}  // namespace pjrun::cli
