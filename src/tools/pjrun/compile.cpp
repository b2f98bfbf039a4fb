#include <print>

#include "pjrun/runtime.h"
#include "runtime/arguments.h"
#include "stablehlo/shapes/solve.h"
#include "support/fail.h"
#include "support/text.h"
#include "tools/pjrun/commands.h"
#include "tools/pjrun/model.h"
#include "tools/pjrun/output.h"

namespace pjrun::cli {
namespace {

std::vector<BundledCode> compile_with_progress(const CommandLine& line) {
  const ProgressEraser eraser;
  return make_runtime(line).compile(line.model, line.targets, *line.output, line.load);
}

void emit_c(const CommandLine& line) {
  if (line.targets.size() > 1) reject("--emit c takes one target");
  std::filesystem::path stem = *line.output;
  if (stem.extension() == ".o" || stem.extension() == ".h" || stem.extension() == ".c")
    stem.replace_extension();
  for (const char* extension : {".h", ".o"})
    refuse_to_replace(line.model, stem.native() + extension);
  std::vector<NamedArray> weights;
  if (!line.weights.empty()) {
    const Model model = read_model(line);
    const auto arguments =
        read_arguments(line, model.program.info().signature.inputs, /*for_one_run=*/false);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i]) weights.push_back({flat_name(i), arguments[i]->value->to_array()});
    }
  }
  {
    const ProgressEraser eraser;
    make_runtime(line).compile_to_c(line.model, std::move(weights),
                                    line.targets.empty() ? "cpu" : line.targets[0], stem,
                                    line.load);
  }
  const std::string name = stem;
  line.json ? print_json({{"header", name + ".h"}, {"object", name + ".o"}})
            : std::println("wrote {0}.h and {0}.o", name);
}

}  // namespace

Json to_json(const std::vector<BundledCode>& pieces) {
  Json list = Json::array();
  for (const BundledCode& code : pieces) {
    list.push_back({{"target", code.target},
                    {"platform", code.platform},
                    {"engine", to_string(code.engine)},
                    {"dimensions", code.dimensions},
                    {"memory_needed", or_null(code.memory_needed)},
                    {"memory_available", or_null(code.memory_available)},
                    {"fits", or_null(code.fits())}});
  }
  return list;
}

void print_bundled_code(const std::vector<BundledCode>& pieces) {
  Table rows = {{"TARGET", "ENGINE", "SHAPES", "NEEDS", "HAS", "FITS"}};
  for (const BundledCode& code : pieces) {
    rows.push_back({code.target, std::string(to_string(code.engine)),
                    code.dimensions.empty() ? "fixed" : to_string(code.dimensions),
                    size_or_dash(code.memory_needed), size_or_dash(code.memory_available),
                    !code.fits()   ? "-"
                    : *code.fits() ? "yes"
                                   : "NO"});
  }
  print_table(rows);
}

void compile(const CommandLine& line) {
  if (line.emit == "c") return emit_c(line);
  refuse_to_replace(line.model, *line.output);
  if (line.load.c_structs) reject("--structs is for --emit c");
  if (!line.weights.empty())
    reject("a bundle takes its weights where it runs; only --emit c builds them in");
  const std::vector<BundledCode> pieces = compile_with_progress(line);
  line.json ? print_json({{"output", *line.output}, {"code", to_json(pieces)}})
            : print_bundled_code(pieces);
}

}  // namespace pjrun::cli
