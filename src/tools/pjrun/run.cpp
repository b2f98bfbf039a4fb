#include <cmath>
#include <print>
#include <ranges>

#include "array/compare.h"
#include "array/element_traits.h"
#include "array/literal.h"
#include "array/number.h"
#include "runtime/arguments.h"
#include "support/fail.h"
#include "support/text.h"
#include "tools/pjrun/model.h"
#include "tools/pjrun/output.h"
#include "tools/pjrun/timing.h"

namespace pjrun::cli {
namespace {

constexpr std::size_t max_printed_elements = 1000;

/// JSON has no NaN or infinity, so those are strings.
Json real_to_json(long double value) {
  if (std::isfinite(value)) return static_cast<double>(value);
  return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
}

Json element_to_json(const Array& array, std::size_t index) {
  const Number value = load_number(array, index);
  switch (traits(array.type().element()).kind) {
    case ElementKind::boolean: return value.real() != 0;
    case ElementKind::signed_integer: return static_cast<std::int64_t>(value.real());
    case ElementKind::unsigned_integer: return static_cast<std::uint64_t>(value.real());
    case ElementKind::real: return real_to_json(value.real());
    default: return Json::array({real_to_json(value.real()), real_to_json(value.imag())});
  }
}

void print_as_json(const Function& function, std::span<const NamedArray> results,
                   bool with_values) {
  Json list = Json::array();
  for (const NamedArray& result : results) {
    const ArrayType& type = result.array.type();
    Json entry = {{"path", function.outputs()[list.size()].path},
                  {"name", function.outputs()[list.size()].name},
                  {"dtype", to_string(type.element())},
                  {"shape", type.shape()}};
    if (with_values) {
      Json& values = entry["values"] = Json::array();
      for (std::size_t i = 0; i < type.element_count(); ++i)
        values.push_back(element_to_json(result.array, i));
    }
    list.push_back(std::move(entry));
  }
  print_json({{"engine", to_string(function.engine())},
              {"device", function.device()},
              {"results", std::move(list)}});
}

void print_as_text(const Leaves& outputs, std::span<const NamedArray> results) {
  for (const auto& [output, result] : std::views::zip(outputs, results)) {
    std::println("{}: {}\n{}", printable(output.name), to_string(result.array.type()),
                 format_values(result.array, max_printed_elements));
  }
}

using Expected = std::vector<std::optional<GivenArray>>;

Expected list_expected(const std::string& word, const Leaves& outputs) {
  return while_doing("--expect", [&] {
    Expected matched = match(list_given({&word, 1}), outputs);
    require_all(matched, outputs);
    return matched;
  });
}

/// The expected values are read only if their type is the result's.
std::optional<std::string> difference_from(const StoredArray& expected, const Array& result,
                                           std::optional<double> tolerance) {
  const ElementType element = result.type().element();
  return while_doing("--expect", [&] {
    return find_difference(result.type(), resolved_type(expected.header(), element)).or_else([&] {
      return find_difference(result, with_type_resolved(expected.read(), element), tolerance);
    });
  });
}

void compare(const CommandLine& line, const Leaves& outputs, std::span<const NamedArray> results,
             const Expected& expected) {
  std::vector<std::string> differences;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (const auto difference =
            difference_from(expected[i]->stored, results[i].array, line.tolerance)) {
      differences.push_back(std::format("{}: {}", outputs.describe(i), *difference));
    }
  }
  if (!differences.empty())
    reject("the results differ from {}: {}", printable(*line.expect), list_of(differences, 3));
}

std::vector<Array> run_steps(const CommandLine& line, const Function& function,
                             std::span<const std::optional<Argument>> arguments,
                             std::span<const Feedback> feedback) {
  Call call = call_with_arguments(function, arguments);
  for (const Feedback& pair : feedback) call.feed_back(pair);
  keep_on_device(call);
  for (std::size_t step = 0; step < line.steps; ++step) call.run();
  return copy_outputs(call);
}

}  // namespace

void run(const CommandLine& line) {
  const Model model = read_model(line);
  const Signature& signature = model.program.info().signature;
  std::vector<std::optional<Argument>> arguments =
      read_arguments(line, signature.inputs, /*for_one_run=*/true);
  const Expected expected =
      line.expect ? list_expected(*line.expect, signature.outputs) : Expected();
  require_output_format(line, signature);
  const std::vector<Feedback> feedback = read_feedback(line, signature);

  const Runtime runtime = make_runtime(line);
  const Function function =
      load_model(line, runtime, model, arguments, /*for_one_run=*/feedback.empty());
  if (feedback.empty()) arguments.clear();
  std::vector<NamedArray> results;
  profiled(line, runtime, function, [&] {
    results = named_for_output(
        line, signature.outputs,
        feedback.empty() ? function() : run_steps(line, function, arguments, feedback));
  });

  if (line.output) write_output(*line.output, results);
  if (line.expect) compare(line, signature.outputs, results, expected);
  if (line.json) {
    print_as_json(function, results, !line.output);
  } else if (line.expect) {
    std::println("{} as expected", count_of(results.size(), "result"));
  } else if (!line.output) {
    print_as_text(signature.outputs, results);
  }
}

}  // namespace pjrun::cli
