// The C++ API on the default device, which `make gpu-check` makes a real GPU. It runs in the
// fixtures' folder.

#include <dlpack/dlpack.h>
#include <gtest/gtest.h>
#include <pjrun/pjrun.h>

#include <thread>

#include "../helpers/random_calls.h"

namespace pjrun {
namespace {

class DefaultDevice : public testing::Test {
 protected:
  static Array filled(float value) { return {{1 << 20}, std::vector<float>(1 << 20, value)}; }

  void* stream() const {
    const Machine machine = Machine::this_host();
    const auto found = machine.find(runtime.default_device());
    return found ? default_stream(machine.devices[*found]) : nullptr;
  }

  const Runtime runtime = Runtime::global();
  Function twice = runtime.load_from_memory(
      "func.func @main(%x: tensor<1048576xf32>) -> tensor<1048576xf32> {"
      "%y = stablehlo.add %x, %x : tensor<1048576xf32> return %y : tensor<1048576xf32> }");
};

TEST_F(DefaultDevice, FeedsACallsOutputBack) {
  Call call = twice.prepare();
  call.set_input(0, filled(1));
  call.feed_back({.output = 0, .input = 0});
  for (int run = 0; run < 10; ++run) call.run();
  EXPECT_TRUE(call.copy_output(0) == filled(1024));
}

TEST_F(DefaultDevice, KeepsACallsPromisesOnSeveralThreadsAtOnce) {
  const auto use_randomly = [&](unsigned seed) {
    const Function function = runtime.load("mixed_state.jaxexport");
    test::RandomCalls calls(function, runtime.load("mixed_state.jaxexport"), seed);
    for (int round = 0; round < 4; ++round) calls.play_round();
  };
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 8; ++seed) threads.emplace_back(use_randomly, seed);
}

TEST_F(DefaultDevice, KeepsArraysBetweenLaunches) {
  DeviceArray state = twice.upload(0, filled(1));
  for (int run = 0; run < 20; ++run) state = twice.launch({state})[0];
  EXPECT_TRUE(state.to_host() == filled(1 << 20));
}

TEST_F(DefaultDevice, TakesAPointerOnAStream) {
  const auto owner = std::make_shared<DeviceArray>(twice.launch({twice.upload(0, filled(3))})[0]);
  const DeviceArray lent =
      runtime.view(owner->type(), {owner, owner->data(stream())}, {}, stream());
  EXPECT_EQ(lent.data(), owner->data());
  EXPECT_TRUE(twice.launch({lent})[0].to_host() == filled(12));
}

TEST_F(DefaultDevice, PassesDlpackBothWays) {
  const DeviceArray result = twice.launch({twice.upload(0, filled(2))})[0];
  const DeviceArray again = runtime.from_dlpack(result.to_dlpack(stream()), stream());
  EXPECT_TRUE(twice.launch({again})[0].to_host() == filled(8));
}

TEST_F(DefaultDevice, ServesSeveralThreads) {
  std::vector<std::future<std::vector<Array>>> calls;
  for (const float value : {0.F, 1.F, 2.F, 3.F}) calls.push_back(twice.call_async({filled(value)}));
  for (std::size_t i = 0; i < calls.size(); ++i)
    EXPECT_TRUE(calls[i].get()[0] == filled(2.F * static_cast<float>(i)));
}

TEST_F(DefaultDevice, IsOnTheMachinesMapAndReservesNoMemory) {
  const Device device = runtime.default_device();
  if (device.platform != "cuda") GTEST_SKIP() << "it is not a CUDA device";
  EXPECT_TRUE(Machine::this_host().find(device));
  EXPECT_LT(runtime.memory_usage(device).in_use.value_or(0), 1 << 30);
}

}  // namespace
}  // namespace pjrun
