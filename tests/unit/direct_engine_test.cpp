#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cfenv>
#include <limits>

#include "helpers/allocation_count.h"
#include "helpers/helpers.h"
#include "support/fail.h"

namespace pjrun::test {
namespace {

class DirectEngine : public Sandbox {
 protected:
  void SetUp() override {
    if (!has_direct_engine()) GTEST_SKIP() << "a plugin that is named gets the programs";
  }

  static Call ready_call(const Function& function) {
    Call call = function.prepare();
    for (std::size_t i = 0; i < function.inputs().size(); ++i) call.input_bytes(i);
    return call;
  }

  /// A worker that records each task, and acts as `script` says on a direct compile.
  RuntimeOptions with_worker(std::string_view script) const {
    const fs::path real = fs::path(REAL_PLUGIN).replace_filename("pjrun-worker");
    const fs::path worker = write_file(
        folder / "worker",
        std::format("#!/bin/sh\necho $1 >>'{}'\n[ $1 != compile-direct ] || {}\nexec '{}' \"$@\"\n",
                    (folder / "tasks").native(), script, real.native()));
    fs::permissions(worker, fs::perms::owner_all);
    return {.worker = worker, .compile_timeout = std::chrono::seconds(3)};
  }
};

long page_faults() {
  rusage usage = {};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

TEST_F(DirectEngine, TakesSmallAndLargeProgramsAndEveryType) {
  const Runtime runtime;
  for (const char* name : {"dense", "int4"}) {
    const Function function = runtime.load(model(name));
    EXPECT_EQ(function.engine(), Engine::direct) << function.engine_reason();
    expect_jax_results(function, name);
  }
  const Function product =
      runtime.load_from_memory(text_program("512x512xf32", "512x512xf32",
                                            "%y = stablehlo.dot %x, %x : (tensor<512x512xf32>, "
                                            "tensor<512x512xf32>) -> tensor<512x512xf32>"));
  EXPECT_EQ(product.engine(), Engine::direct) << product.engine_reason();
}

TEST_F(DirectEngine, MakesNoAllocationOrPageFaultInAMillionCalls) {
  Function function = Runtime().load(model("integrate"));
  Call call = ready_call(function);
  call.feed_back({.output = 0, .input = 0});
  call.run();
  function.bind("force", std::vector<float>(3, 1));
  const std::size_t allocations = allocation_count();
  call.run();
  const long faults = page_faults();
  for (int i = 0; i < 1'000'000; ++i) call.run();
  // AddressSanitizer gives each call a new frame, to catch a use after return.
  EXPECT_TRUE(is_sanitized || page_faults() == faults);
  EXPECT_EQ(allocation_count(), allocations);
}

TEST_F(DirectEngine, MakesNoSystemCall) {
  if (is_sanitized) GTEST_SKIP() << "a sanitizer makes system calls of its own";
  Call call = ready_call(Runtime().load(model("noise")));
  const auto run_under_seccomp = [&] {
    // From here on, any system call but read, write and exit kills the process.
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0) _exit(2);
    for (int i = 0; i < 1'000'000; ++i) call.run();
    syscall(SYS_exit, 0);
  };
  EXPECT_EXIT(run_under_seccomp(), testing::ExitedWithCode(0), "");
}

TEST_F(DirectEngine, LeavesThePluginUnloadedAndNoPageWritableAndExecutable) {
  const Function function = Runtime().load(model("dense"));
  expect_jax_results(function, "dense");
  EXPECT_THAT(read_file("/proc/self/maps"),
              AllOf(Not(HasSubstr("xla_cpu_pjrt")), Not(HasSubstr(" rwx"))));
  EXPECT_GT(function.executable().stack_bytes, 0);
}

TEST_F(DirectEngine, ComputesInXlasFloatModeAndRestoresTheCallers) {
  const Function square = Runtime().load_from_memory(
      text_program("3xf32", "3xf32", "%y = stablehlo.multiply %x, %x : tensor<3xf32>"));
  const std::vector<float> values = {1e-20F, 1e30F, 1.0000001F};
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_OVERFLOW);
  const std::vector<Array> results = square(values);
  EXPECT_EQ(fedisableexcept(FE_OVERFLOW), FE_OVERFLOW);
  volatile float smallest_normal = std::numeric_limits<float>::min();
  EXPECT_NE(smallest_normal / 3, 0);
  volatile float one = 1;
  EXPECT_GT(one + smallest_normal, 1);
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(to_vector(results[0].values<float>()), ElementsAre(0, INFINITY, 1.0000002F));
}

TEST_F(DirectEngine, LeavesToThePluginWhatItLacksAndRemembersThat) {
  const std::string text =
      text_program("1x1xf32", "1x1xf32", R"(%y, %scales = stablehlo.custom_call @Qr(%x)
                                          : (tensor<1x1xf32>) -> (tensor<1x1xf32>, tensor<1xf32>))");
  const RuntimeOptions options = with_worker("true");
  EXPECT_THAT(
      error_from([&] { Runtime(options).load_from_memory(text, {.engine = Engine::direct}); },
                 ErrorCode::unimplemented),
      AllOf(HasSubstr("Qr"), HasSubstr("line ")));
  const Function function = Runtime(options).load_from_memory(text);
  EXPECT_THAT(function.engine_reason(), HasSubstr("Qr"));
  EXPECT_TRUE(function(Array({1, 1}, {4.F}))[0] == Array({1, 1}, {4.F}));
  EXPECT_EQ(read_file(folder / "tasks"), "compile-direct\ncompile-pjrt\n");
}

TEST_F(DirectEngine, ReportsAWorkerThatFailsAndTriesAgainNextTime) {
  for (const auto& [script, words] : {std::pair{"kill -ABRT $$", "SIGABRT"},
                                      {"kill -KILL $$", "SIGKILL"},
                                      {"exit 127", "quit"},
                                      {"exec sleep 60", "within 3 s"}}) {
    EXPECT_THAT(error_from([&] { Runtime(with_worker(script)).load(model("add")); }),
                HasSubstr(words));
  }
  expect_jax_results(Runtime().load(model("add")), "add");
}

TEST_F(DirectEngine, GivesTheSameBytesForTheSameProgram) {
  const auto bundle_with = [&](std::string_view script) {
    RuntimeOptions options = with_worker(script);
    options.cache.enabled = false;
    options.compile_timeout = std::chrono::minutes(1);
    Runtime(options).compile(model("kalman"), {"cpu"}, folder / "bundle");
    return read_file(folder / "bundle");
  };
  // The compiler then has one thread, and other addresses.
  EXPECT_TRUE(bundle_with("true") == bundle_with(std::format("taskset -cp {} $$", sched_getcpu())));
}

TEST_F(DirectEngine, DumpsEachStepEvenIfTheCodeIsCached) {
  Runtime().load(model("dense"));
  Runtime().load(model("dense"), {.dump_directory = folder / "dump"});
  EXPECT_THAT(read_file(folder / "dump/00-import.txt"), HasSubstr("dot"));
  EXPECT_THAT(read_file(folder / "dump/11-plan_buffers.txt"), HasSubstr("at result 0"));
  EXPECT_THAT(read_file(folder / "dump/module0.ll"), HasSubstr("define"));
  EXPECT_THAT(read_file(folder / "dump/module0.s"), HasSubstr("ret"));
}

TEST_F(DirectEngine, NeedsItsWorker) {
  EXPECT_THAT(error_from([&] { Runtime({.worker = folder / "absent"}).load(model("add")); },
                         ErrorCode::not_found),
              HasSubstr("absent"));
}

}  // namespace
}  // namespace pjrun::test
