#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

#include "array/element_traits.h"
#include "array/number.h"
#include "base/fail.h"
#include "base/text.h"
#include "cli/model.h"
#include "cli/output.h"

namespace pjrun::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr std::size_t max_timed_calls = 2'000'000;
constexpr std::chrono::milliseconds warm_up_time(50);

/// Floats from 0.25 to 1, which suit most functions. Integers may be indices, so they are zero.
Array seeded_values(const ArrayType& type, std::mt19937& random) {
  Array array(type);
  if (!traits(type.element()).is_inexact()) return array;
  std::uniform_real_distribution<float> values(0.25, 1);
  for (std::size_t i = 0; i < type.element_count(); ++i)
    static_cast<void>(store_number(array, i, values(random)));
  return array;
}

/// Sorted. Each includes one reading of the clock.
std::vector<double> time_calls(Call& call, const CommandLine& line) {
  const auto warm_up_end = Clock::now() + warm_up_time;
  do {
    call.run();
  } while (Clock::now() < warm_up_end);

  std::vector<double> times(line.calls.value_or(max_timed_calls));
  auto last = Clock::now();
  const auto end = line.calls ? Clock::time_point::max()
                              : last + std::chrono::duration_cast<Clock::duration>(
                                           std::chrono::duration<double>(line.seconds));
  std::size_t count = 0;
  do {
    call.run();
    const auto now = Clock::now();
    times[count++] = Microseconds(now - std::exchange(last, now)).count();
  } while (count < times.size() && last < end);
  times.resize(count);
  std::ranges::sort(times);
  return times;
}

}  // namespace

void bench(const CommandLine& line) {
  const Model model = read_model(line);
  std::vector<std::optional<Argument>> arguments =
      read_arguments(line, model.program.info().signature.inputs, /*all_needed=*/false);
  const Runtime runtime = make_runtime(line);
  Function function = load_model(line, runtime, model, arguments);
  if (!function.program().has_fixed_shapes)
    reject("the model has symbolic shapes; give its inputs, or --shape with a value for: {}",
           list_of(function.program().variables));
  const Leaves& inputs = function.inputs();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (arguments[i] && arguments[i]->is_weight) function.bind(i, std::move(arguments[i]->array));
  }
  Call call = function.prepare();
  std::mt19937 random(0);  // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must be comparable
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!arguments[i]) arguments[i] = {seeded_values(inputs[i].type, random), false};
    if (!arguments[i]->is_weight) call.set_input(i, arguments[i]->array);
    arguments[i].reset();
  }

  std::vector<double> times;
  profiled(line, runtime, function, [&] { times = time_calls(call, line); });
  const double p50 = times[times.size() / 2];
  const double p99 = times[times.size() * 99 / 100];
  const double mean = std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
  if (line.json) {
    return print_json({{"engine", to_string(function.engine())},
                       {"device", function.device()},
                       {"p50_us", p50},
                       {"p99_us", p99},
                       {"max_us", times.back()},
                       {"mean_us", mean},
                       {"calls", times.size()}});
  }
  fmt::print("{} engine on {}, {} calls: p50 {:.3f} us, p99 {:.3f} us, max {:.3f} us\n",
             to_string(function.engine()), function.device(), times.size(), p50, p99, times.back());
}

}  // namespace pjrun::cli
