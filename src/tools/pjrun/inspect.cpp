#include <print>

#include "support/fail.h"
#include "support/text.h"
#include "tools/pjrun/model.h"
#include "tools/pjrun/output.h"

namespace pjrun::cli {
namespace {

Json to_json(const Leaves& leaves) {
  Json list = Json::array();
  for (const Leaf& leaf : leaves) {
    list.push_back({{"path", leaf.path},
                    {"name", leaf.name},
                    {"dtype", to_string(leaf.type.element())},
                    {"shape", leaf.type.shape()}});
    for (std::size_t axis = 0; axis < leaf.dimensions.size(); ++axis) {
      if (!parse_number<std::int64_t>(leaf.dimensions[axis]))
        list.back()["shape"][axis] = leaf.dimensions[axis];
    }
  }
  return list;
}

Json to_json(const ExecutableInfo& code) {
  const auto cause = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"fingerprint", or_null(code.fingerprint)},
          {"code_bytes", or_null(code.code_bytes)},
          {"constant_bytes", or_null(code.constant_bytes)},
          {"scratch_bytes", or_null(code.scratch_bytes)},
          {"peak_bytes", or_null(code.peak_bytes)},
          {"total_bytes", or_null(code.total_bytes)},
          {"stack_bytes", or_null(code.stack_bytes)},
          {"flops", or_null(code.flops)},
          {"bytes_accessed", or_null(code.bytes_accessed)},
          {"allocates", cause(code.hazards.allocates)},
          {"locks", cause(code.hazards.locks)},
          {"runs_unbounded", cause(code.hazards.runs_unbounded)}};
}

void print_as_json(const ProgramInfo& info, const std::optional<Function>& function,
                   const std::optional<std::string>& error) {
  print_json({{"format", to_string(info.format)},
              {"name", info.name},
              {"platforms", info.platforms},
              {"jax_version", or_null(info.jax_version)},
              {"stablehlo_version", or_null(info.stablehlo_version)},
              {"custom_calls", info.custom_calls},
              {"variables", info.variables},
              {"vjp_order", info.vjp_order},
              {"device_count", info.device_count},
              {"inputs", to_json(info.signature.inputs)},
              {"outputs", to_json(info.signature.outputs)},
              {"device", function ? Json(function->device()) : Json()},
              {"engine", function ? Json(to_string(function->engine())) : Json()},
              {"engine_reason", function ? Json(function->engine_reason()) : Json()},
              {"executable", function ? to_json(function->executable()) : Json()},
              {"bundled_code", cli::to_json(info.bundled_code)},
              {"load_error", or_null(error)}});
}

void print_leaves(std::string_view title, const Leaves& leaves) {
  Table rows;
  for (const Leaf& leaf : leaves)
    rows.push_back({std::to_string(rows.size()), leaf.name, describe_type(leaf)});
  std::println("\n{}:", title);
  print_table(rows, "  ");
}

void print_program(const ProgramInfo& info) {
  Table rows = {{"name", info.name},
                {"format", std::string(to_string(info.format))},
                {"platforms", info.platforms.empty() ? "any" : list_of(info.platforms)}};
  if (info.jax_version) rows.push_back({"JAX", *info.jax_version});
  if (info.stablehlo_version) rows.push_back({"StableHLO", *info.stablehlo_version});
  rows.push_back({"custom calls", list_of(info.custom_calls, SIZE_MAX)});
  if (!info.variables.empty()) rows.push_back({"variables", list_of(info.variables, SIZE_MAX)});
  if (info.vjp_order != 0) rows.push_back({"VJP order", std::to_string(info.vjp_order)});
  if (info.device_count != 1) rows.push_back({"devices", std::to_string(info.device_count)});
  print_table(rows);
  print_leaves("arguments", info.signature.inputs);
  print_leaves("results", info.signature.outputs);
  if (info.bundled_code.empty()) return;
  std::println("");
  print_bundled_code(info.bundled_code);
}

void print_code(const Function& function) {
  const ExecutableInfo code = function.executable();
  Table rows = {{"device", function.device()},
                {"engine", std::format("{}, because {}", to_string(function.engine()),
                                       function.engine_reason())}};
  const auto add_size = [&](const char* name, std::optional<std::int64_t> bytes) {
    if (bytes) rows.push_back({name, format_bytes(*bytes)});
  };
  add_size("code", code.code_bytes);
  add_size("constants", code.constant_bytes);
  add_size("scratch", code.scratch_bytes);
  add_size("peak memory", code.peak_bytes);
  add_size("stack", code.stack_bytes);
  if (code.flops) rows.push_back({"flops", std::format("{:.4g}", *code.flops)});
  if (code.bytes_accessed) add_size("accessed", static_cast<std::int64_t>(*code.bytes_accessed));
  if (code.fingerprint) rows.push_back({"fingerprint", *code.fingerprint});
  const auto add_hazard = [&](const char* name, const std::string& cause) {
    rows.push_back({name, cause.empty() ? "no" : "yes: " + cause});
  };
  add_hazard("can allocate", code.hazards.allocates);
  add_hazard("can lock", code.hazards.locks);
  add_hazard("can run unbounded", code.hazards.runs_unbounded);
  std::println("");
  print_table(rows);
}

}  // namespace

void inspect(const CommandLine& line) {
  const Model model = read_model(line);
  std::optional<Function> function;
  std::optional<std::string> error;
  try {
    if (!line.no_compile) function = load_model(line, make_runtime(line), model);
  } catch (const Error& failure) {
    // A model that cannot run here is still worth describing, unless the user said where or how.
    const RuntimeOptions& runtime = line.runtime;
    if (line.load.engine != Engine::automatic || line.load.real_time || !runtime.device.empty() ||
        !runtime.plugins.empty())
      throw;
    error = failure.what();
  }
  if (line.json) return print_as_json(model.info(), function, error);
  print_program(model.info());
  if (function) print_code(*function);
  if (error) std::println("\nIt does not run here: {}", *error);
}

}  // namespace pjrun::cli
