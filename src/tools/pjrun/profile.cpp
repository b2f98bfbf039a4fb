#include <algorithm>
#include <map>
#include <print>
#include <ranges>

#include "support/text.h"
#include "tools/pjrun/output.h"
#include "tools/pjrun/timing.h"

namespace pjrun::cli {
namespace {

constexpr std::size_t most_printed_rows = 20;

/// The largest first.
std::vector<LineShare> by_function(const LineProfile& profile) {
  std::map<std::pair<std::string_view, std::string_view>, LineShare> joined;
  for (const LineShare& line : profile.lines) {
    const auto [entry, is_new] = joined.try_emplace({line.file, line.function}, line);
    if (!is_new) entry->second.share += line.share;
  }
  auto functions = joined | std::views::values | std::ranges::to<std::vector>();
  std::ranges::stable_sort(functions, std::greater(), &LineShare::share);
  return functions;
}

Json shares_to_json(std::span<const LineShare> shares, bool has_lines) {
  Json list = Json::array();
  for (const LineShare& part : shares) {
    list.push_back({{"file", part.file}, {"function", part.function}, {"share", part.share}});
    if (has_lines) list.back()["line"] = part.line;
  }
  return list;
}

void print_shares(std::span<const LineShare> shares, double call_us, bool has_lines) {
  Table rows = {{"SHARE", "US", has_lines ? "LINE" : "FILE", "FUNCTION"}};
  for (const LineShare& part : shares | std::views::take(most_printed_rows)) {
    const std::string place = has_lines ? std::format("{}:{}", part.file, part.line) : part.file;
    rows.push_back({std::format("{:5.1f}%", 100 * part.share),
                    std::format("{:.3f}", call_us * part.share),
                    part.file.empty() ? "(not recorded)" : place, part.function});
  }
  std::println("");
  print_table(rows);
  if (shares.size() > most_printed_rows)
    std::println("and {} more, which --json lists", shares.size() - most_printed_rows);
}

}  // namespace

void profile(const CommandLine& line) {
  if (line.output) refuse_to_replace(line.model, *line.output);
  const Model model = read_model(line);
  const Signature& signature = model.program.info().signature;
  const std::vector<std::optional<Argument>> arguments =
      read_arguments(line, signature.inputs, /*for_one_run=*/false);
  const std::vector<Feedback> feedback = read_feedback(line, signature);
  Call call =
      call_with_arguments(load_model(line, make_runtime(line), model, arguments), arguments);
  for (const Feedback& pair : feedback) call.feed_back(pair);

  const LineProfile profile = profile_lines(call, std::chrono::duration<double>(line.seconds));
  if (line.output) profile.save_trace(*line.output);
  const double call_us = profile.call_time.count() * 1e6;
  if (line.json) {
    return print_json({{"call_us", call_us},
                       {"lines", shares_to_json(profile.lines, /*has_lines=*/true)},
                       {"functions", shares_to_json(by_function(profile), /*has_lines=*/false)}});
  }
  std::println("A call spends {:.3f} us in the program's code.", call_us);
  print_shares(profile.lines, call_us, /*has_lines=*/true);
  print_shares(by_function(profile), call_us, /*has_lines=*/false);
}

}  // namespace pjrun::cli
