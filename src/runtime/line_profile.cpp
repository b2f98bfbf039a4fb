#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <thread>

#include "pjrun/profile.h"
#include "runtime/call_state.h"
#include "support/attribute_json.h"
#include "support/child_process.h"
#include "support/fail.h"
#include "support/file.h"

namespace pjrun {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds time_between_samples(50);
// Reading the clock after each short call would take more time than the calls.
constexpr std::chrono::microseconds shortest_round(100);

struct Samples {
  /// By step. Step 0 is outside the code.
  std::vector<double> counts;
  Seconds call_time;
};

Samples take_samples(Call& call, const engine::StepMarks& marks, Seconds duration) {
  std::vector<double> counts(marks.shares.back().step + 1);
  std::jthread sampler([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::this_thread::sleep_for(time_between_samples);
      if (const std::uint32_t step = *marks.current; step < counts.size()) ++counts[step];
    }
  });
  const Clock::time_point start = Clock::now();
  Clock::time_point now = start;
  std::int64_t calls = 0;
  for (std::int64_t round = 1; calls == 0 || now - start < duration;) {
    for (std::int64_t i = 0; i < round; ++i) call.run();
    calls += round;
    const Clock::time_point before = std::exchange(now, Clock::now());
    if (now - before < shortest_round) round *= 2;
  }
  sampler = {};
  return {std::move(counts), Seconds(now - start) / calls};
}

/// The largest first.
std::vector<LineShare> joined_by_line(std::span<const LineShare> parts) {
  std::map<std::pair<std::string_view, std::int64_t>, LineShare> by_line;
  for (const LineShare& part : parts) {
    const auto [entry, is_new] = by_line.try_emplace({part.file, part.line}, part);
    if (!is_new) entry->second.share += part.share;
  }
  auto lines = by_line | std::views::values | std::ranges::to<std::vector>();
  std::ranges::stable_sort(lines, std::greater(), &LineShare::share);
  return lines;
}

}  // namespace

LineProfile profile_lines(Call& call, Seconds duration) {
  const engine::StepMarks marks = call.state().instance().step_marks();
  if (marks.current == nullptr)
    fail(ErrorCode::failed_precondition,
         "the function was not loaded with profile_lines, or it computes nothing");
  call.run();
  const auto [counts, call_time] = take_samples(call, marks, duration);
  const double inside = std::ranges::fold_left(counts | std::views::drop(1), 0.0, std::plus());
  LineProfile profile = {call_time * inside / std::max(inside + counts[0], 1.0)};
  const auto in_one_step = [](const StepShare& a, const StepShare& b) { return a.step == b.step; };
  for (const auto step : marks.shares | std::views::chunk_by(in_one_step)) {
    const double count = counts.at(step.front().step);
    if (count == 0) continue;
    std::vector<LineShare> parts;
    for (const auto& [number, origin, share] : step)
      parts.push_back({origin.file, origin.line, origin.function, share * count / inside});
    profile.steps.push_back(joined_by_line(parts));
  }
  profile.lines = joined_by_line(profile.steps | std::views::join | std::ranges::to<std::vector>());
  return profile;
}

void LineProfile::save_trace(const std::filesystem::path& path) const {
  const double whole = std::chrono::duration<double, std::micro>(call_time).count();
  Json events = Json::array();
  // Perfetto keeps whole nanoseconds, and drops a slice that outlasts the one around it.
  const auto add = [&](const std::string& name, double start, double end) {
    const auto rounded = [&](double share) { return std::round(share * whole * 1000) / 1000; };
    events.push_back({{"name", name},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", rounded(start)},
                      {"dur", rounded(end) - rounded(start)}});
  };
  add("the mean call", 0, 1);
  double done = 0;
  for (const LineShare& part : steps | std::views::join) {
    const double start = std::exchange(done, std::min(done + part.share, 1.0));
    add(part.file.empty() ? "unknown"
                          : std::format("{}:{} {}", part.file, part.line, part.function),
        start, done);
  }
  const std::string text = Json{{"traceEvents", std::move(events)}, {"displayTimeUnit", "ns"}}.dump(
      -1, ' ', false, Json::error_handler_t::replace);
  while_doing("cannot write " + path.native(),
              [&] { replace_file(path, [&](const File& file) { file.write(text); }); });
}

}  // namespace pjrun
