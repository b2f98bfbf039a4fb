#include <numeric>
#include <print>

#include "tools/pjrun/output.h"
#include "tools/pjrun/timing.h"

namespace pjrun::cli {

void bench(const CommandLine& line) {
  const Model model = read_model(line);
  std::vector<std::optional<Argument>> arguments =
      read_arguments(line, model.program.info().signature.inputs, /*for_one_run=*/false);
  const std::vector<Feedback> feedback = read_feedback(line, model.program.info().signature);
  require_output_format(line, model.program.info().signature);
  const Runtime runtime = make_runtime(line);
  const Function function = load_model(line, runtime, model, arguments);
  Call call = call_with_arguments(function, arguments);
  arguments.clear();
  for (const Feedback& pair : feedback) call.feed_back(pair);
  if (line.resident) keep_on_device(call);

  std::vector<double> times;
  profiled(line, runtime, function, [&] { times = time_calls(call, line.seconds, line.calls); });
  if (line.output)
    write_output(*line.output, named_for_output(line, function.outputs(), copy_outputs(call)));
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
  std::println("{} engine on {}, {} calls: p50 {:.3f} us, p99 {:.3f} us, max {:.3f} us",
               to_string(function.engine()), function.device(), times.size(), p50, p99,
               times.back());
}

}  // namespace pjrun::cli
