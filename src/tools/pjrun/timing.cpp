#include "tools/pjrun/timing.h"

#include <algorithm>
#include <chrono>
#include <random>

#include "array/element_traits.h"
#include "array/number.h"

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

}  // namespace

Call call_with_arguments(const Function& function,
                         std::span<const std::optional<Argument>> arguments) {
  if (!function.program().has_fixed_shapes) reject_symbolic_shapes(function.program());
  const Leaves& inputs = function.inputs();
  Call call = function.prepare();
  std::mt19937 random(0);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!arguments[i]) {
      call.set_input(i, seeded_values(inputs[i].type, random));
    } else if (!arguments[i]->is_weight) {
      call.set_input(i, arguments[i]->view());
    }
  }
  return call;
}

void keep_on_device(Call& call) {
  for (std::size_t i = 0; i < call.signature().inputs.size(); ++i) call.mark_unchanged(i);
  for (std::size_t i = 0; i < call.signature().outputs.size(); ++i) call.leave_on_device(i);
}

std::vector<Array> copy_outputs(const Call& call) {
  std::vector<Array> results;
  for (std::size_t i = 0; i < call.signature().outputs.size(); ++i)
    results.push_back(call.copy_output(i));
  return results;
}

std::vector<double> time_calls(Call& call, double seconds, std::optional<std::size_t> calls) {
  // On a GPU, the first run may compile.
  call.run();
  const auto warm_up_end = Clock::now() + warm_up_time;
  do {
    call.run();
  } while (Clock::now() < warm_up_end);

  std::vector<double> times(calls.value_or(max_timed_calls));
  auto last = Clock::now();
  const auto end = calls ? Clock::time_point::max()
                         : last + std::chrono::duration_cast<Clock::duration>(
                                      std::chrono::duration<double>(seconds));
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

}  // namespace pjrun::cli
