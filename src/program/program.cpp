#include "program/program.h"

#include <algorithm>
#include <map>

#include "array/array_format.h"
#include "base/fail.h"
#include "base/text.h"
#include "program/bytecode/downgrade.h"
#include "program/bytecode/main_function.h"
#include "program/export_container.h"
#include "program/text/text_module.h"
#include "program/tree_path.h"

namespace pjrun {
namespace {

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

std::string_view root_of(std::string_view path) { return path.substr(0, path.find('.')); }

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

Program::Program(SharedBytes file) : file_(std::move(file)) {
  std::string_view bytes = file_.view();
  if (bytecode::looks_like_bytecode(bytes)) {
    info_.format = ProgramFormat::stablehlo_bytecode;
    read_bytecode(file_);
    take_signature_from_main();
  } else if (looks_like_export(bytes)) {
    read_container();
  } else if (bytes = plain_text(bytes); text::looks_like_stablehlo(bytes)) {
    info_.format = ProgramFormat::stablehlo_text;
    module_ = file_.share(bytes);
    entry_ = text::find_main(bytes).entry;
    take_signature_from_main();
  } else {
    reject_foreign(bytes);
  }
  std::vector<std::string>& calls = info_.custom_calls = std::move(entry_.custom_calls);
  std::ranges::sort(calls);
  calls.erase(std::unique(calls.begin(), calls.end()), calls.end());
}

Program Program::read(const std::filesystem::path& path) {
  return Program(File::open(path).read(max_model_bytes));
}

void Program::read_bytecode(SharedBytes bytes) {
  module_ = std::move(bytes);
  const bytecode::Module module = bytecode::read_module(module_);
  info_.stablehlo_version = to_string(module.version);
  entry_ = bytecode::find_main(module);
}

void Program::take_signature_from_main() {
  std::vector<Leaf> inputs;
  for (const EntryValue& parameter : arrays_among(entry_.parameters)) {
    const std::string path = std::to_string(inputs.size());
    const std::string name = dotted_path(parameter.name);
    used_inputs_.push_back(inputs.size());
    // MLIR's own names, %0 and the like, would pass for paths.
    inputs.push_back(
        {path, name.empty() || parse_number<int>(name) ? path : name, *parameter.type});
  }
  std::vector<Leaf> outputs;
  const std::vector<EntryValue> results = arrays_among(entry_.results);
  for (const EntryValue& result : results) {
    const std::string path =
        results.size() == 1 ? "result" : fmt::format("result.{}", outputs.size());
    outputs.push_back({path, path, *result.type});
  }
  info_.name = "main";
  info_.signature = {{"argument", std::move(inputs)}, {"result", std::move(outputs)}};
}

void Program::read_container() {
  ExportContainer container = read_export(file_);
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
  require(parameters.size() == used_inputs_.size() && results.size() == container.outputs.size());
  for (std::size_t i = 0; i < results.size(); ++i)
    require(results[i].type == container.outputs[i].type);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    Leaf& input = container.inputs[used_inputs_[i]];
    require(parameters[i].type == input.type);
    if (!parameters[i].name.empty()) input.name = dotted_path(parameters[i].name);
  }
  name_unused_inputs(container.inputs);

  info_.name = std::move(container.function_name);
  info_.signature = {{"argument", std::move(container.inputs)},
                     {"result", std::move(container.outputs)}};
  info_.platforms = std::move(container.platforms);
  info_.jax_version = std::move(container.jax_version);
}

bool Program::runs_on(std::string_view platform) const {
  return info_.platforms.empty() || std::ranges::count(info_.platforms, platform) != 0;
}

std::string Program::lower(std::string_view platform, const std::optional<Version>& plugin_version,
                           WrapOptions options) const {
  if (info_.platforms.size() > 1) {
    options.platform_index = std::ranges::find(info_.platforms, platform) - info_.platforms.begin();
  }
  const std::vector<Wrapper> wrappers = plan_wrappers(entry_, options);
  if (info_.format == ProgramFormat::stablehlo_text) {
    return text::wrap(module_.view(), text::find_main(module_.view()), wrappers);
  }
  bytecode::Module module = bytecode::read_module(module_);
  if (plugin_version) bytecode::downgrade(module, *plugin_version);
  bytecode::wrap(module, wrappers);
  return bytecode::write_module(module);
}

ProgramInfo inspect(const std::filesystem::path& model) {
  return while_doing("cannot load " + model.native(), [&] { return Program::read(model).info(); });
}

}  // namespace pjrun
