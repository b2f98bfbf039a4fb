// Runs each file of tests/passes. A file is StableHLO text, with comments that say what to expect:
//
//   // after fuse       The lines below are about the IR after that pass, or else about "llvm".
//   // 2 x copy         That text is in it so many times.
//
// The verifier runs after every pass, and the results must be those of the plugin.

#include <map>
#include <random>

#include "array/compare.h"
#include "compiler/compile.h"
#include "compiler/lir/llvm_text.h"
#include "helpers/helpers.h"
#include "stablehlo/program.h"
#include "support/paths.h"
#include "support/text.h"

namespace pjrun::test {
namespace {

class Passes : public Sandbox, public testing::WithParamInterface<fs::path> {};

/// By the name of each step.
std::map<std::string, std::string, std::less<>> steps_of(const std::string& text) {
  std::map<std::string, std::string, std::less<>> steps;
  const CpuTarget target = CpuTarget::baseline("x86_64");
  bytecode::Module module = bytecode::read_module(Program(SharedBytes(text)).module());
  const codegen::LoweredProgram program =
      compiler::lower_module(module, target, [&](const std::string& file, std::string printed) {
        steps.emplace(split(file, "-.").at(1), std::move(printed));
      });
  for (const lir::Function& function : program.functions)
    steps["llvm"] += to_llvm_text(std::array{&function}, target, /*is_whole=*/false);
  return steps;
}

std::size_t occurrences(std::string_view part, std::string_view whole) {
  return std::ranges::distance(std::views::split(whole, part)) - 1;
}

TEST_P(Passes, GiveTheExpectedIr) {
  const std::string text = read_file(GetParam());
  const auto steps = steps_of(text);
  std::string_view printed;
  int checks = 0;
  for (const std::string_view line : split(text, "\n")) {
    const std::vector<std::string_view> words = split(line, " ");
    if (words.size() == 3 && line.starts_with("// after "))
      printed = steps.at(std::string(words[2]));
    if (words.size() < 4 || words[0] != "//" || words[2] != "x") continue;
    EXPECT_EQ(occurrences(line.substr(words[3].data() - line.data()), printed),
              parse_number<std::size_t>(words[1]))
        << line << "\n"
        << printed;
    ++checks;
  }
  EXPECT_GT(checks, 0);
}

TEST_P(Passes, KeepTheResults) {
  const Runtime runtime;
  Function direct = runtime.load(GetParam(), {.engine = Engine::direct});
  Function plugin = runtime.load(GetParam(), {.engine = Engine::pjrt});
  std::mt19937 random(1);
  for (std::size_t i = 0; i < direct.inputs().size(); ++i) {
    const ArrayType& type = direct.inputs()[i].type;
    Array values({ElementType::int32, type.shape()});
    for (std::int32_t& value : values.values<std::int32_t>())
      value = static_cast<std::int32_t>(random() % 4);
    for (Function* function : {&direct, &plugin}) function->bind(i, cast(values, type.element()));
  }
  const std::vector<Array> expected = plugin();
  const std::vector<Array> results = direct();
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_EQ(find_difference(results.at(i), expected[i]), std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(
    Files, Passes, testing::ValuesIn(children_of(fs::path(FIXTURES).replace_filename("passes"))),
    [](const auto& file) { return file.param.stem().native(); });

}  // namespace
}  // namespace pjrun::test
