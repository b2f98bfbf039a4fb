// A peer for compare.py: the least that a caller of PJRT's C API can do, on the same plugin.
// pjrun only prepares the program and its buffers. peer.py describes the protocol.

#include <algorithm>
#include <chrono>
#include <iostream>

#include "pjrt/compile_options.h"
#include "pjrt/executable.h"
#include "runtime/runtime_state.h"
#include "support/fail.h"

namespace {

using namespace pjrun;  // NOLINT(google-build-using-namespace)
using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

class Loop {
 public:
  Loop(const pjrt::Executable& code, std::vector<PJRT_Buffer*> arguments)
      : api_(code.api().table()),
        code_(code.raw()),
        arguments_(std::move(arguments)),
        outputs_(code.output_count()) {}

  void call() {
    PJRT_ExecuteOptions options = {.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE};
    PJRT_Buffer* const* arguments = arguments_.data();
    PJRT_Buffer** outputs = outputs_.data();
    PJRT_Event* done = nullptr;
    invoke(api_.PJRT_LoadedExecutable_Execute, {.executable = code_,
                                                .options = &options,
                                                .argument_lists = &arguments,
                                                .num_devices = 1,
                                                .num_args = arguments_.size(),
                                                .output_lists = &outputs,
                                                .device_complete_events = &done});
    invoke(api_.PJRT_Event_Await, {.event = done});
    invoke(api_.PJRT_Event_Destroy, {.event = done});
    for (PJRT_Buffer* output : outputs_) invoke(api_.PJRT_Buffer_Destroy, {.buffer = output});
  }

 private:
  template <class Args>
  static void invoke(PJRT_Error* (*function)(Args*), Args args) {
    args.struct_size = sizeof args;
    if (function(&args) != nullptr) reject("a PJRT call failed");
  }

  const PJRT_Api& api_;
  PJRT_LoadedExecutable* code_;
  std::vector<PJRT_Buffer*> arguments_;
  std::vector<PJRT_Buffer*> outputs_;
};

void save_results(const pjrt::Executable& code, const std::vector<pjrt::Buffer>& buffers,
                  const Leaves& outputs, const std::filesystem::path& path) {
  pjrt::Launch launch(code, buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) launch.set_argument(i, buffers[i]);
  launch.start().await();
  std::vector<NamedArray> results;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Array& result =
        results.emplace_back(NamedArray{std::format("arr_{}", i), Array(outputs[i].type)}).array;
    launch.outputs()[i].download(result.type(), result.bytes().data());
  }
  write_arrays(path, results);
}

void serve(const std::filesystem::path& folder, const std::filesystem::path& results) {
  const Program program = Model::read(folder / "model.jaxexport").program;
  Runtime::State runtime({});
  const pjrt::SharedClient client = runtime.registry.select("cpu").provider->client();
  const auto compile_start = Clock::now();
  const pjrt::Executable code = pjrt::Executable::compile(
      client, program.lower(client->plugin().stablehlo_version(), {}),
      pjrt::encode_compile_options({0}, {{"xla_cpu_enable_fast_min_max", false}}));
  const std::chrono::duration<double> compile_time = Clock::now() - compile_start;

  const std::vector<NamedArray> inputs = read_arrays(folder / "inputs.npz");
  std::vector<pjrt::Buffer> buffers;
  std::vector<PJRT_Buffer*> arguments;
  for (const std::size_t input : program.used_inputs()) {
    const Array& array = inputs.at(input).array;
    arguments.push_back(
        buffers.emplace_back(pjrt::Buffer::upload(client, 0, array.type(), array.bytes().data()))
            .raw());
  }
  save_results(code, buffers, program.info().signature.outputs, results);
  std::cout << std::format(R"({{"compile_s": {}}})", compile_time.count()) << '\n' << std::flush;

  Loop loop(code, arguments);
  std::vector<double> times;
  for (double seconds = 0; std::cin >> seconds; times.clear()) {
    const auto start = Clock::now();
    for (auto last = start; last - start < std::chrono::duration<double>(seconds);) {
      loop.call();
      const auto now = Clock::now();
      times.push_back(Microseconds(now - std::exchange(last, now)).count());
    }
    std::ranges::sort(times);
    std::cout << std::format(R"({{"p50_us": {}, "p99_us": {}}})", times[times.size() / 2],
                             times[times.size() * 99 / 100])
              << '\n'
              << std::flush;
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3) reject("usage: plain_pjrt_loop FOLDER RESULTS.npz");
    serve(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
