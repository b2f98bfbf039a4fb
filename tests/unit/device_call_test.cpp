#include "helpers/helpers.h"
#include "helpers/random_calls.h"

namespace pjrun::test {
namespace {

class GpuCalls : public Sandbox {
 protected:
  /// Its first input is added to each of the others, and its last result is the sum of one.
  Call loop_of_hundred_leaves() const {
    Call call = runtime.load(model("hundred_leaves")).prepare();
    call.set_input(0, std::vector<float>(6, 1));
    for (std::size_t leaf = 0; leaf < 100; ++leaf) {
      call.set_input(leaf + 1, std::vector(6, static_cast<float>(leaf)));
      call.feed_back({.output = leaf, .input = leaf + 1});
    }
    return call;
  }

  /// Uploads, launches, downloads, donations, and the bytes that went up and down.
  std::vector<std::size_t> traffic_of_a_run(Call& call) const {
    control.take_traffic();
    call.run();
    const FakeTraffic seen = control.take_traffic();
    return {seen.uploads,   seen.launches, seen.downloads,
            seen.donations, seen.bytes_up, seen.bytes_down};
  }

  const fs::path plugin = fake_plugin("cuda");
  const FakeControl& control = control_of(plugin);
  const Runtime runtime{{.plugins = {plugin}}};
};

TEST_F(GpuCalls, MoveNoneOfAStateThatIsNotRead) {
  Call call = loop_of_hundred_leaves();
  for (std::size_t leaf = 0; leaf < 100; ++leaf) call.leave_on_device(leaf);
  call.run();
  for (int step = 0; step < 3; ++step)
    EXPECT_THAT(traffic_of_a_run(call), ElementsAre(1, 1, 1, 1, 24, 4));
  EXPECT_EQ(call.output<float>(100)[0], 6 * 3);
  EXPECT_EQ(call.output<float>(99)[5], 99 + 4);

  call.mark_unchanged(0);
  call.leave_on_device(100);
  call.run();
  EXPECT_THAT(traffic_of_a_run(call), ElementsAre(0, 1, 0, 1, 0, 0));
  call.input<float>(0)[5] = 10;
  EXPECT_THAT(traffic_of_a_run(call), ElementsAre(1, 1, 0, 1, 24, 0));
  EXPECT_EQ(call.output<float>(99)[5], 99 + 6 + 10);
}

TEST_F(GpuCalls, UploadAStateThatIsReadOnlyWhenItIsWritten) {
  Call call = loop_of_hundred_leaves();
  const std::span<float> last = call.input<float>(100);
  call.run();
  EXPECT_THAT(traffic_of_a_run(call), ElementsAre(1, 1, 1, 1, 24, 2404));
  EXPECT_EQ(std::exchange(last[0], 0), 99 + 2);
  EXPECT_THAT(traffic_of_a_run(call), ElementsAre(2, 1, 1, 1, 2424, 2404));
  EXPECT_EQ(last[0], 1);
}

TEST_F(GpuCalls, KeepTheirPromisesWhateverIsDone) {
  const Function reference = Runtime().load(model("mixed_state"), {.device = "cpu"});
  for (unsigned seed = 0; seed < (is_sanitized ? 2 : 9); ++seed) {
    SCOPED_TRACE(seed);
    // Compiling for each plan takes most of the time.
    const LoadOptions options = {.compile_calls = seed % 3 == 0};
    RandomCalls calls(runtime.load(model("mixed_state"), options), reference, seed);
    for (int round = 0; round < 4; ++round) calls.play_round();
  }
  RandomCalls on_cpu(Runtime().load(model("mixed_state"), {.device = "cpu"}), reference, 0);
  for (int round = 0; round < 4; ++round) on_cpu.play_round();
}

TEST_F(GpuCalls, AreLeftAloneBetweenSubmitAndWait) {
  Call call = loop_of_hundred_leaves();
  call.submit();
  const auto refused = [](const std::function<void()>& use) {
    return error_from(use, ErrorCode::failed_precondition).contains("wait for it");
  };
  EXPECT_TRUE(refused([&] { call.run(); }));
  EXPECT_TRUE(refused([&] { call.submit(); }));
  EXPECT_TRUE(refused([&] { call.input<float>(0); }));
  EXPECT_TRUE(refused([&] { call.output<float>(0); }));
  call.wait();
  call.wait();
  EXPECT_EQ(call.output<float>(7)[0], 8);
}

TEST_F(GpuCalls, SayWhenAFailureTookTheOnlyCopyOfAState) {
  Call call = runtime.load(model("by_platform")).prepare();
  call.set_input(0, std::vector<float>(2));
  call.feed_back({.output = 0, .input = 0});
  const auto fail_a_run = [&] {
    control.fail_call(1, /*sticky=*/true);
    EXPECT_TRUE(call.try_run());
    control.fail_call(0, false);
  };
  call.run();
  fail_a_run();
  call.leave_on_device(0);
  call.run();
  EXPECT_EQ(call.output<float>(0)[0], 4);
  fail_a_run();
  EXPECT_THAT(error_from([&] { call.run(); }), HasSubstr("set it again"));
  call.set_input(0, std::vector<float>(2, 10));
  call.run();
  EXPECT_EQ(call.output<float>(0)[0], 12);
}

}  // namespace
}  // namespace pjrun::test
