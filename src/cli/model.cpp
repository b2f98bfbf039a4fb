#include "cli/model.h"

#include "base/fail.h"
#include "base/text.h"
#include "cli/output.h"
#include "pjrun/custom_call.h"
#include "program/shapes/solve.h"
#include "runtime/specializer.h"

namespace pjrun::cli {

namespace {

void register_handlers(const CommandLine& line, const std::string& platform) {
  for (const std::string& word : line.handlers) {
    const std::size_t equals = word.find('=');
    const std::size_t colon = word.rfind(':');
    if (colon == std::string::npos || equals > colon)
      reject("--ffi takes NAME=LIBRARY:SYMBOL, and was given '{}'", printable(word));
    register_ffi_handler(word.substr(0, equals), word.substr(equals + 1, colon - equals - 1),
                         word.substr(colon + 1), platform);
  }
}

/// Empty if nothing tells them.
std::optional<std::vector<Shape>> input_shapes(const CommandLine& line, const Leaves& inputs,
                                               std::span<const std::optional<Argument>> arguments) {
  Dimensions values;
  for (const Dimensions& some : line.load.shapes) values.insert(some.begin(), some.end());
  if (!values.empty()) return shapes_for(inputs, values);
  std::vector<Shape> shapes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_given = i < arguments.size() && arguments[i];
    if (!is_given && !inputs[i].dimensions.empty()) return std::nullopt;
    shapes.push_back(is_given ? arguments[i]->array.shape() : inputs[i].type.shape());
  }
  return shapes;
}

}  // namespace

Program read_model(const CommandLine& line) {
  return while_doing("cannot load " + line.model,
                     [&] { return Program::read(line.model, line.load.vjp_order); });
}

Function load_model(const CommandLine& line, const Program& program,
                    std::span<const std::optional<Argument>> arguments) {
  const auto progress = std::make_shared<ProgressLine>();
  RuntimeOptions options = line.runtime;
  options.on_compile_progress = [&line, shown = std::weak_ptr(progress)](Seconds elapsed) {
    if (const auto alive = shown.lock()) alive->show("compiling " + line.model, elapsed);
  };
  return while_doing("cannot load " + line.model, [&] {
    LoadOptions load = line.load;
    load.shapes.clear();
    const Recipe recipe =
        std::make_shared<Runtime::State>(std::move(options))->recipe_for(program, load);
    register_handlers(line, recipe.device.provider->platform());
    const Leaves& inputs = program.info().signature.inputs;
    const std::optional<std::vector<Shape>> shapes = input_shapes(line, inputs, arguments);
    if (!shapes) return recipe.load();
    solve_dimensions(inputs, *shapes);
    return Function(recipe.compile(*shapes));
  });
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
