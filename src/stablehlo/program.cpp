#include "stablehlo/program.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "array/array_format.h"
#include "stablehlo/bytecode/functions.h"
#include "stablehlo/bytecode/lift_constants.h"
#include "stablehlo/bytecode/main_function.h"
#include "stablehlo/export_container.h"
#include "stablehlo/fold/fold_weights.h"
#include "stablehlo/rewrite/downgrade.h"
#include "stablehlo/rewrite/for_cpu.h"
#include "stablehlo/rewrite/for_gpu.h"
#include "stablehlo/rewrite/packed_main.h"
#include "stablehlo/rewrite/upgrade.h"
#include "stablehlo/shapes/refine.h"
#include "stablehlo/shapes/solve.h"
#include "stablehlo/shapes/verify.h"
#include "stablehlo/text/parse.h"
#include "stablehlo/tree_path.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

constexpr std::int64_t max_device_count = 1 << 20;
// XLA makes half a dozen copies of a constant, so those of a large model stay out of its hands. A
// bundle's code takes them as arguments, so these two may never change.
constexpr std::size_t largest_model_with_constants = std::size_t{16} << 20;
constexpr std::size_t least_lifted_bytes = std::size_t{256} << 10;

[[noreturn]] void reject_foreign(std::string_view bytes) {
  if (recognise_array_format(bytes)) {
    reject("it holds arrays or is a zip archive, not a program; the model comes before its inputs");
  }
  if (bytes.starts_with("bytearray(b") || bytes.starts_with("b'")) {
    reject("it is Python's text form of some bytes; write them to a file opened with \"wb\"");
  }
  if (trim(bytes).starts_with("HloModule")) {
    reject("it is XLA's HLO text; save StableHLO, from jax.jit(f).lower(...).as_text()");
  }
  reject_known_foreign(bytes);
  reject(
      "it is not a jax.export file, StableHLO bytecode or StableHLO text; make one with "
      "jax.export.export(jax.jit(f))(...).serialize()");
}

std::vector<EntryValue> arrays_among(std::span<const EntryValue> values) {
  std::vector<EntryValue> arrays;
  for (const EntryValue& value : values) {
    if (value.type) arrays.push_back(value);
  }
  return arrays;
}

std::vector<std::string> memory_kinds_of(std::span<const EntryValue> values) {
  return arrays_among(values) | std::views::transform(&EntryValue::memory_kind) |
         std::ranges::to<std::vector>();
}

std::string_view root_of(std::string_view path) { return path.substr(0, path.find_first_of(".[")); }

/// JAX's name for the leaf, with dots, unless its path is spelled out to tell it from another.
std::string name_for(const Leaf& leaf, std::string_view recorded) {
  std::string name = dotted_path(recorded);
  const std::string rest = leaf.path.substr(root_of(leaf.path).size());
  const std::string dotted_rest = "." + dotted_path(rest);
  if (!rest.starts_with('[') || !name.ends_with(dotted_rest)) return name;
  return name.substr(0, name.size() - dotted_rest.size()) + rest;
}

/// An older JAX leaves "result" out of what it records, and a class with no names for its fields
/// has "<flat index 0>".
void name_output(Leaf& leaf, std::string_view recorded) {
  if (recorded.empty() || recorded.contains("<flat index")) return;
  leaf.name = name_for(leaf, root_of(recorded) == "result" ? std::string(recorded)
                                                           : std::format("result.{}", recorded));
}

/// Only the arguments that `main` takes have their Python names recorded. An unused leaf borrows
/// the name of its argument from a used one, where that is a plain swap of the first component.
void name_unused_inputs(std::vector<Leaf>& inputs) {
  std::map<std::string, std::string, std::less<>> roots;
  for (const Leaf& leaf : inputs) {
    const std::string rest = leaf.path.substr(root_of(leaf.path).size());
    if (leaf.name != leaf.path && leaf.name.ends_with(rest)) {
      roots.emplace(root_of(leaf.path), leaf.name.substr(0, leaf.name.size() - rest.size()));
    }
  }
  for (Leaf& leaf : inputs) {
    const auto root = roots.find(root_of(leaf.path));
    if (leaf.name == leaf.path && root != roots.end()) {
      leaf.name = root->second + leaf.path.substr(root->first.size());
    }
  }
}

}  // namespace

std::string_view to_string(ProgramFormat format) {
  switch (format) {
    case ProgramFormat::jax_export: return "jax.export";
    case ProgramFormat::stablehlo_bytecode: return "StableHLO bytecode";
    default: return "StableHLO text";
  }
}

Program::Program(const SharedBytes& file, int vjp_order) {
  std::string_view bytes = file.view();
  if (bytecode::looks_like_bytecode(bytes)) {
    info_.format = ProgramFormat::stablehlo_bytecode;
    read_bytecode(file);
    take_signature_from_main();
  } else if (looks_like_export(bytes)) {
    read_container(file, vjp_order);
  } else if (bytes = plain_text(bytes); text::looks_like_stablehlo(bytes)) {
    info_.format = ProgramFormat::stablehlo_text;
    read_bytecode(SharedBytes(bytecode::write_module(text::parse_module(bytes))));
    info_.stablehlo_version = {};
    take_signature_from_main();
  } else {
    reject_foreign(bytes);
  }
  if (vjp_order != 0 && info_.format != ProgramFormat::jax_export)
    reject("only a jax.export file can hold a VJP");
  summarize();
}

void Program::summarize() {
  const Leaves& inputs = info_.signature.inputs;
  info_.variables = variables_of(inputs);
  info_.has_fixed_shapes = std::all_of(inputs.begin(), inputs.end(),
                                       [](const Leaf& leaf) { return leaf.dimensions.empty(); });
  if (entry_.replica_count != 1)
    fail(ErrorCode::unimplemented, "it has {} replicas, as from pmap; use shard_map or shardings",
         entry_.replica_count);
  if (entry_.device_count < 1 || entry_.device_count > max_device_count)
    reject("it must be for 1 to {} devices, and is for {}", max_device_count, entry_.device_count);
  info_.device_count = static_cast<int>(entry_.device_count);
  std::vector<std::string>& calls = info_.custom_calls = std::move(entry_.custom_calls);
  std::ranges::sort(calls);
  calls.erase(std::unique(calls.begin(), calls.end()), calls.end());
}

void Program::read_bytecode(SharedBytes bytes) {
  module_ = std::move(bytes);
  is_large_ = module_.view().size() > largest_model_with_constants;
  bytecode::Module module = bytecode::read_module(module_);
  info_.stablehlo_version = to_string(module.version);
  const bool was_old = bytecode::upgrade(module);
  const std::optional<std::string> own_name = bytecode::adopt_as_main(module);
  if (was_old || own_name) module_ = SharedBytes(bytecode::write_module(module));
  info_.name = own_name.value_or("main");
  entry_ = bytecode::find_main(module);
}

void Program::take_signature_from_main() {
  std::map<std::string, int> uses;
  for (const EntryValue& parameter : entry_.parameters) ++uses[dotted_path(parameter.name)];
  std::vector<Leaf> inputs;
  for (const EntryValue& parameter : arrays_among(entry_.parameters)) {
    const std::string path = std::to_string(inputs.size());
    const std::string dotted = dotted_path(parameter.name);
    const std::string name = uses[dotted] > 1 ? parameter.name : dotted;
    used_inputs_.push_back(inputs.size());
    // MLIR's own names, %0 and the like, would pass for paths.
    inputs.push_back({path, name.empty() || parse_number<int>(name) ? path : name, *parameter.type,
                      parameter.dimensions});
  }
  std::vector<Leaf> outputs;
  const std::vector<EntryValue> results = arrays_among(entry_.results);
  for (const EntryValue& result : results) {
    const std::string path =
        results.size() == 1 ? "result" : std::format("result.{}", outputs.size());
    outputs.push_back({path, path, *result.type, result.dimensions});
  }
  info_.signature = {{"argument", std::move(inputs)}, {"result", std::move(outputs)}};
}

void Program::read_container(const SharedBytes& file, int vjp_order) {
  ExportContainer container = read_export(file, vjp_order);
  read_bytecode(container.module);
  used_inputs_ = std::move(container.kept_inputs);

  // The engines size their buffers from the container, so it must agree with the code.
  const auto require = [](bool agrees) {
    if (!agrees) reject("it is damaged: its signature does not match its code");
  };
  std::span<const EntryValue> all_parameters = entry_.parameters;
  if (container.platforms.size() > 1) {
    require(!all_parameters.empty() && all_parameters[0].type &&
            all_parameters[0].type->shape().empty());
    all_parameters = all_parameters.subspan(1);
  }
  const std::vector<EntryValue> parameters = arrays_among(all_parameters);
  const std::vector<EntryValue> results = arrays_among(entry_.results);
  checks_ = std::move(container.checks);
  const std::size_t output_count = container.outputs.size();
  require(parameters.size() == used_inputs_.size() &&
          results.size() == output_count + checks_.results.size());
  for (auto&& [result, output] : std::views::zip(results, container.outputs)) {
    require(result.type == output.type);
    // With checks, the paths have all the names already.
    if (checks_.results.empty()) name_output(output, result.name);
  }
  for (const auto& [result, type] :
       std::views::zip(results | std::views::drop(output_count), checks_.results))
    require(result.type == type);
  for (const auto& [parameter, index] : std::views::zip(parameters, used_inputs_)) {
    Leaf& input = container.inputs[index];
    require(parameter.type == input.type);
    if (!parameter.name.empty()) input.name = name_for(input, parameter.name);
  }
  name_unused_inputs(container.inputs);

  trees_ = std::make_shared<const Pytrees>(std::move(container.trees));
  info_.vjp_order = container.vjp_order;
  info_.name = std::move(container.function_name);
  info_.signature = {{"argument", std::move(container.inputs)},
                     {"result", std::move(container.outputs)}};
  info_.platforms = std::move(container.platforms);
  info_.jax_version = std::move(container.jax_version);
}

std::vector<std::string> Program::argument_memory_kinds() const {
  return memory_kinds_of(entry_.parameters);
}

std::vector<std::string> Program::result_memory_kinds() const {
  return memory_kinds_of(entry_.results);
}

bool Program::runs_on(std::string_view platform) const {
  return info_.platforms.empty() || std::ranges::contains(info_.platforms, platform);
}

Program Program::specialize(std::string_view platform, std::span<const Shape> input_shapes,
                            bool may_lift_constants) const {
  const bool has_platform_index = info_.platforms.size() > 1;
  // Calling another export leaves symbolic shapes inside, even where the signature has none.
  const bool is_refined =
      info_.has_fixed_shapes && !has_platform_index && !entry_.has_symbolic_shapes_inside;
  const bool lifts = may_lift_constants && is_large_ && info_.device_count == 1;
  const bool expands =
      platform != "cpu" && (!info_.custom_calls.empty() || may_use("triangular_solve"));
  if (is_refined && !lifts && !expands) return *this;

  std::vector<Leaf> inputs(info_.signature.inputs.begin(), info_.signature.inputs.end());
  for (std::size_t i = 0; i < input_shapes.size(); ++i)
    inputs[i] = {inputs[i].path, inputs[i].name, {inputs[i].type.element(), input_shapes[i]}};
  std::vector<Shape> used_shapes;
  for (const std::size_t input : used_inputs_) used_shapes.push_back(inputs[input].type.shape());
  bytecode::Module module = bytecode::read_module(module_);
  const auto index = static_cast<std::int32_t>(std::ranges::find(info_.platforms, platform) -
                                               info_.platforms.begin());
  if (!is_refined)
    bytecode::refine(module, used_shapes, has_platform_index ? std::optional(index) : std::nullopt);
  // An export checks its arguments' shapes itself.
  if (!is_refined && info_.format != ProgramFormat::jax_export) bytecode::verify(module);
  if (expands) bytecode::expand_for_gpu(module, platform);

  Program fixed = *this;
  fixed.is_large_ = is_large_ && !lifts;
  if (lifts) fixed.constants_ = bytecode::lift_constants(module, least_lifted_bytes);
  fixed.module_ = SharedBytes(bytecode::write_module(module));
  fixed.entry_ = bytecode::find_main(module);
  const std::vector<EntryValue> results = arrays_among(fixed.entry_.results);
  std::vector<Leaf> outputs;
  for (const Leaf& output : info_.signature.outputs)
    outputs.push_back({output.path, output.name, *results.at(outputs.size()).type});
  fixed.info_.signature = {{"argument", std::move(inputs)}, {"result", std::move(outputs)}};
  if (has_platform_index) fixed.info_.platforms = {std::string(platform)};
  fixed.summarize();
  return fixed;
}

Program Program::fold(std::span<const std::optional<LiftedConstant>> weights,
                      const Folding& folding) const {
  std::vector<std::optional<LiftedConstant>> by_parameter;
  for (const std::size_t input : used_inputs_) by_parameter.push_back(weights[input]);
  by_parameter.append_range(constants_);
  bytecode::Module module = bytecode::read_module(module_);

  Program folded = *this;
  std::erase_if(folded.used_inputs_, [&](std::size_t input) { return weights[input].has_value(); });
  folded.constants_ = bytecode::fold_weights(module, by_parameter, folding);
  folded.module_ = SharedBytes(bytecode::write_module(module));
  folded.entry_ = bytecode::find_main(module);
  folded.summarize();
  return folded;
}

Program Program::for_call(const CallLayout& layout) const {
  bytecode::Module module = bytecode::read_module(module_);
  bytecode::wrap(module, plan_wrapper(entry_, {}));
  bytecode::pack_main(module, layout);

  Program packed = *this;
  packed.module_ = SharedBytes(bytecode::write_module(module));
  packed.is_wrapped_ = true;
  return packed;
}

Program Program::without_constants() const {
  Program code = *this;
  code.constants_.clear();
  code.module_ = SharedBytes(std::string(module_.view()));
  return code;
}

std::vector<Shape> input_shapes_of(const Program& program) {
  std::vector<Shape> shapes;
  for (const Leaf& input : program.info().signature.inputs) shapes.push_back(input.type.shape());
  return shapes;
}

std::string Program::lower(const std::optional<Version>& plugin_version,
                           const WrapOptions& options) const {
  // The shardings are on the program's own `main`, so a sharded program keeps that.
  const bool is_sharded = info_.device_count > 1;
  if (is_sharded && arrays_among(entry_.parameters).size() != entry_.parameters.size()) {
    fail(ErrorCode::unimplemented,
         "it is sharded and has ordered effects; export it for one device, or without them");
  }
  bytecode::Module module = bytecode::read_module(module_);
  if (plugin_version) bytecode::downgrade(module, *plugin_version);
  if (options.for_cpu) bytecode::rewrite_for_cpu_plugin(module, options.is_sharded);
  if (!is_sharded && !is_wrapped_) bytecode::wrap(module, plan_wrapper(entry_, options));
  return bytecode::write_module(module);
}

}  // namespace pjrun
