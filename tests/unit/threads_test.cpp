#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <random>
#include <thread>

#include "helpers/allocation_count.h"
#include "helpers/helpers.h"
#include "kernels/thread_pool.h"
#include "support/cgroup.h"
#include "support/paths.h"

namespace pjrun::test {
namespace {

// A matmul, a loop and a sum that are each large enough to share.
constexpr std::string_view large_body = R"(
  %m = stablehlo.dot %x, %x : (tensor<600x600xf32>, tensor<600x600xf32>) -> tensor<600x600xf32>
  %t = stablehlo.tanh %m : tensor<600x600xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %s = stablehlo.reduce(%t init: %zero) applies stablehlo.add across dimensions = [0, 1] : (tensor<600x600xf32>, tensor<f32>) -> tensor<f32>
  %b = stablehlo.broadcast_in_dim %s, dims = [] : (tensor<f32>) -> tensor<600x600xf32>
  %y = stablehlo.divide %t, %b : tensor<600x600xf32>)";

class Threads : public Sandbox {
 protected:
  void SetUp() override {
    if (!has_direct_engine()) GTEST_SKIP() << "a plugin that is named gets the programs";
    std::mt19937 random(1);
    for (float& value : input.values<float>())
      value = std::normal_distribution<float>(0, 0.1F)(random);
  }

  static Function load(int threads, Engine engine = Engine::automatic) {
    return Runtime({.cpu = {.thread_count = threads}})
        .load_from_memory(text_program("600x600xf32", "600x600xf32", large_body),
                          {.engine = engine});
  }

  static std::size_t thread_count() { return children_of("/proc/self/task").size(); }

  Array input = Array({ElementType::float32, {600, 600}});
};

TEST_F(Threads, StartAsTheyAreAskedForAndDoNotChangeAResult) {
  const std::size_t before = thread_count();
  const Array alone = load(1)(input)[0];
  EXPECT_EQ(thread_count(), before);
  for (const int threads : {2, 3, 7}) {
    EXPECT_TRUE(load(threads)(input)[0] == alone) << threads;
    // ThreadSanitizer starts one of its own.
    EXPECT_TRUE(is_sanitized || thread_count() == before + threads - 1);
  }
}

TEST_F(Threads, AreNotUsedWhereTheDirectEngineWasAskedFor) {
  Call call = load(4, Engine::direct).prepare();
  call.input_bytes(0);
  call.run();
  const std::size_t allocations = allocation_count();
  call.run();
  EXPECT_EQ(allocation_count(), allocations);
  EXPECT_EQ(thread_count(), 1);
}

TEST_F(Threads, StartAgainInAFork) {
  if (is_sanitized) GTEST_SKIP() << "the sanitizers allow no threads after a fork";
  const Function function = load(3);
  const Array expected = function(input)[0];
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(function(input)[0] == expected && thread_count() == 3 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, DoesEachPartOnceForSeveralCallers) {
  const auto call_often = [] {
    for (int round = 0; round < 300; ++round) {
      std::vector<int> visits(round % 40);
      kernels::run_parts(1 + round % 5, std::ssize(visits),
                         [&](std::int64_t part) { ++visits[part]; });
      ASSERT_EQ(visits, std::vector(visits.size(), 1));
    }
  };
  const std::jthread first(call_often);
  const std::jthread second(call_often);
}

using Cgroups = Sandbox;

TEST_F(Cgroups, LimitTheCoresByTheTightestQuota) {
  EXPECT_EQ(cgroup_core_limit(folder), INT_MAX);
  write_file(folder / "proc/self/cgroup", "0::/jobs/one\n");
  write_file(folder / "sys/fs/cgroup/jobs/one/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_core_limit(folder), INT_MAX);
  write_file(folder / "sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_core_limit(folder), 3);

  write_file(folder / "proc/self/cgroup", "5:memory:/jobs\n4:cpu,cpuacct:/old\n");
  write_file(folder / "sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_period_us", "100000\n");
  write_file(folder / "sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_core_limit(folder), INT_MAX);
  write_file(folder / "sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cgroup_core_limit(folder), 1);
}

}  // namespace
}  // namespace pjrun::test
