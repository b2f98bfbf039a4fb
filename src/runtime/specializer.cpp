#include "runtime/specializer.h"

#include <algorithm>

#include "engines/with_constants.h"
#include "runtime/function_state.h"
#include "runtime/layout_compiler.h"
#include "stablehlo/shapes/solve.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {

namespace {

void move_weights_into_place(Function::State& function) {
  const WeightSet values = WeightStore::Reader(*function.weights).newest();
  function.weights->bind(function.moved_into_place(values));
}

}  // namespace

void Recipe::fold(WeightSet values) {
  if (!bundle && FoldedWeights::can_fold(program)) folded = std::make_shared<FoldedWeights>(values);
  for (std::size_t input = 0; input < values.size(); ++input) {
    weights->is_folded[input] = values[input] != nullptr;
    // The code has what it needs of the values, so calls see only their types.
    if (values[input] && folded)
      values[input] = std::make_shared<const engine::Value>(engine::Value{values[input]->type});
  }
  weights->bind(values);
}

std::shared_ptr<Function::State> Recipe::compile(std::span<const Shape> input_shapes) const {
  Program fixed = program.specialize(device.platform(), input_shapes,
                                     !bundle || program.lifts_constants_in_bundles());
  if (folded)
    fixed = folded->fold({fixed, device, options, runtime->options, runtime->cache},
                         !program.info().has_fixed_shapes);
  auto state =
      std::make_shared<Function::State>(fixed, device, weights, runtime->options.on_warning);
  CompileRequest request = {fixed, device, options, runtime->options, runtime->cache};
  if (options.compile_calls.value_or(!bundle && options.compile_new_shapes))
    request.layout_compiler = make_layout_compiler(runtime, request);
  state->compiles_one_line_calls = options.compile_calls == true;
  state->code = load_code(request, bundle.get());
  state->code.executable = engine::with_constants(std::move(state->code.executable), fixed);
  if (!folded && program.info().has_fixed_shapes) move_weights_into_place(*state);
  runtime->options.on_info(std::format("{} runs on {} with the {} engine, because {}",
                                       printable(fixed.info().name), state->device_name,
                                       to_string(state->code.engine), state->code.engine_reason));
  return state;
}

Function Recipe::load() const {
  if (program.info().has_fixed_shapes) {
    for (const Dimensions& values : options.shapes)
      shapes_for(program.info().signature.inputs, values);
    return Function(compile({}));
  }
  auto function =
      std::make_shared<Function::State>(program, device, weights, runtime->options.on_warning);
  if (!folded) move_weights_into_place(*function);
  function->specializer = std::make_unique<Specializer>(*this);
  return Function(std::move(function));
}

Specializer::Specializer(Recipe recipe) : recipe_(std::move(recipe)) {
  for (const Dimensions& values : recipe_.options.shapes) {
    compiled_in_advance_.push_back(while_doing("for " + to_string(values), [&] {
      return recipe_.compile(shapes_for(recipe_.program.info().signature.inputs, values));
    }));
  }
}

std::shared_ptr<Function::State> Specializer::find(std::span<const Shape> input_shapes) {
  const auto fits = [&](const std::shared_ptr<Function::State>& function) {
    const Leaves& inputs = function->info.signature.inputs;
    return std::equal(
        inputs.begin(), inputs.end(), input_shapes.begin(),
        [](const Leaf& leaf, const Shape& shape) { return leaf.type.shape() == shape; });
  };
  if (const auto found = std::ranges::find_if(compiled_in_advance_, fits);
      found != compiled_in_advance_.end())
    return *found;
  const std::scoped_lock lock(recent_mutex_);
  const auto found = std::ranges::find_if(recent_, fits);
  if (found == recent_.end()) return nullptr;
  recent_.splice(recent_.begin(), recent_, found);
  return *found;
}

std::shared_ptr<Function::State> Specializer::for_shapes(std::span<const Shape> input_shapes) {
  if (auto function = find(input_shapes)) return function;
  const Dimensions values = solve_dimensions(recipe_.program.info().signature.inputs, input_shapes);
  const auto is_for_these = [&](const Bundle::Entry& entry) {
    return std::ranges::equal(entry.input_shapes, input_shapes);
  };
  if (!recipe_.options.compile_new_shapes &&
      !(recipe_.bundle && std::ranges::any_of(recipe_.bundle->entries, is_for_these))) {
    std::vector<std::string> known;
    for (const Dimensions& compiled : recipe_.options.shapes)
      known.push_back("{" + to_string(compiled) + "}");
    fail(ErrorCode::failed_precondition,
         "the shapes for {} were not compiled in advance, and compile_new_shapes is off; compiled: "
         "{}",
         to_string(values), list_of(known));
  }
  const std::scoped_lock compiling(compile_mutex_);
  if (auto function = find(input_shapes)) return function;
  auto function = while_doing("cannot compile for " + to_string(values),
                              [&] { return recipe_.compile(input_shapes); });
  const std::scoped_lock lock(recent_mutex_);
  recent_.push_front(function);
  if (recent_.size() > recipe_.options.max_cached_shapes) recent_.pop_back();
  return function;
}

}  // namespace pjrun
