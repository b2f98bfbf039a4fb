#include "tools/pjrun/model.h"

#include "array/array_format.h"
#include "pjrun/custom_call.h"
#include "runtime/arguments.h"
#include "runtime/feedback.h"
#include "runtime/function_state.h"
#include "stablehlo/shapes/solve.h"
#include "support/fail.h"
#include "support/text.h"
#include "tools/pjrun/output.h"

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

}  // namespace

std::optional<std::vector<Shape>> input_shapes(const CommandLine& line, const Leaves& inputs,
                                               std::span<const std::optional<Argument>> arguments) {
  Dimensions values;
  for (const Dimensions& some : line.load.shapes) values.insert(some.begin(), some.end());
  if (!values.empty()) return shapes_for(inputs, values);
  std::vector<Shape> shapes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_given = i < arguments.size() && arguments[i];
    if (!is_given && !inputs[i].dimensions.empty()) return std::nullopt;
    shapes.push_back(is_given ? arguments[i]->value->type.shape() : inputs[i].type.shape());
  }
  return shapes;
}

void reject_symbolic_shapes(const ProgramInfo& program) {
  reject("the model has symbolic shapes; give its inputs, or --shape with a value for: {}",
         list_of(program.variables));
}

Model read_model(const CommandLine& line) {
  return while_doing("cannot load " + line.model,
                     [&] { return Model::read(line.model, line.load.vjp_order); });
}

Runtime make_runtime(const CommandLine& line) {
  RuntimeOptions options = line.runtime;
  options.on_compile_progress = [&line](Seconds elapsed) {
    show_progress("compiling " + line.model, elapsed);
  };
  options.on_warning = warn;
  return Runtime(std::move(options));
}

std::vector<Feedback> read_feedback(const CommandLine& line, const Signature& signature) {
  std::vector<Feedback> pairs;
  for (const std::string& word : line.feedback) {
    const std::vector<std::string_view> names = split(word, "=");
    if (names.size() != 2)
      reject("--feed-back takes RESULT=ARGUMENT, and was given '{}'", printable(word));
    const auto selector = [](std::string_view name) {
      const std::optional<std::size_t> position = flat_position(trim(name));
      return position ? Selector(*position) : Selector(trim(name));
    };
    const FedLeaves fed = while_doing("--feed-back", [&] {
      return leaves_to_feed_back(signature, {selector(names[0]), selector(names[1])});
    });
    for (const auto [output, input] : std::views::zip(fed.outputs, fed.inputs))
      pairs.push_back({output, input});
  }
  return pairs;
}

void require_output_format(const CommandLine& line, const Signature& signature) {
  if (!line.output) return;
  while_doing("cannot write " + *line.output,
              [&] { return format_for_writing(*line.output, signature.outputs.size()); });
}

std::vector<NamedArray> named_for_output(const CommandLine& line, const Leaves& outputs,
                                         std::vector<Array> results) {
  constexpr std::string_view root = "result.";
  std::vector<NamedArray> named;
  for (auto&& [output, result] : std::views::zip(outputs, results)) {
    const std::string name = output.name.substr(output.name.starts_with(root) ? root.size() : 0);
    named.push_back({line.named ? name : flat_name(named.size()), std::move(result)});
  }
  return named;
}

void refuse_to_replace(const std::string& model, const std::string& output) {
  std::error_code no_such_file;
  if (std::filesystem::equivalent(model, output, no_such_file))
    reject("the output would replace the model; give -o another name");
}

void profiled(const CommandLine& line, const Runtime& runtime, const Function& function,
              const std::function<void()>& work) {
  if (!line.profile) return work();
  Profile profile(runtime, function.device());
  work();
  profile.save(*line.profile);
}

Function load_model(const CommandLine& line, const Runtime& runtime, const Model& model,
                    std::span<const std::optional<Argument>> arguments, bool for_one_run) {
  const ProgressEraser eraser;
  return while_doing("cannot load " + line.model, [&] {
    LoadOptions load = line.load;
    load.shapes.clear();
    Recipe recipe = runtime.state().recipe_for(model, load);
    register_handlers(line, recipe.device.platform());
    WeightSet weights;
    for (const std::optional<Argument>& argument : arguments)
      weights.push_back(argument && argument->is_weight ? argument->value : nullptr);
    const Leaves& inputs = model.program.info().signature.inputs;
    const std::optional<std::vector<Shape>> shapes = input_shapes(line, inputs, arguments);
    if (!shapes) return recipe.load();
    solve_dimensions(inputs, *shapes);
    if (line.fold) recipe.fold(std::exchange(weights, {}));
    const std::shared_ptr<Function::State> function = recipe.compile(*shapes);
    weights.resize(arguments.size());
    // For one run, binding saves a copy of each input.
    for (std::size_t i = 0; for_one_run && i < arguments.size(); ++i) {
      if (!arguments[i]->is_weight) weights[i] = arguments[i]->value;
    }
    function->bind(std::move(weights));
    return Function(function);
  });
}

std::vector<std::optional<Argument>> read_arguments(const CommandLine& line, const Leaves& inputs,
                                                    bool for_one_run) {
  std::vector<GivenArray> given = list_weights(line.weights, inputs, /*maps=*/for_one_run);
  given.append_range(list_given(line.inputs, /*maps=*/for_one_run));
  std::vector<std::optional<GivenArray>> matched = match(std::move(given), inputs);
  if (for_one_run) require_all(matched, inputs);
  std::vector<std::optional<Argument>> arguments(inputs.size());
  for (std::size_t i = 0; i < matched.size(); ++i) {
    if (!matched[i]) continue;
    arguments[i] = {engine::Value::on_host(conform(*matched[i], inputs, i, line.cast)),
                    matched[i]->is_weight};
  }
  return arguments;
}

}  // namespace pjrun::cli
