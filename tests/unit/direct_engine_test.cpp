#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cfenv>
#include <limits>

#include "base/fail.h"
#include "engine/direct/direct_engine.h"
#include "plan_generated.h"
#include "support/allocation_count.h"
#include "support/support.h"

namespace pjrun::test {
namespace {

class DirectEngine : public Sandbox {
 protected:
  void SetUp() override {
    if (!has_direct_engine()) GTEST_SKIP() << "the direct engine takes only the bundled plugin";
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

TEST_F(DirectEngine, IsChosenForSmallProgramsAndNotForLargeOnes) {
  const Runtime runtime;
  EXPECT_EQ(runtime.load(model("dense")).engine(), Engine::direct);
  const Function product =
      runtime.load_from_memory(text_program("512x512xf32", "512x512xf32",
                                            "%y = stablehlo.dot %x, %x : (tensor<512x512xf32>, "
                                            "tensor<512x512xf32>) -> tensor<512x512xf32>"));
  EXPECT_EQ(product.engine(), Engine::pjrt) << product.engine_reason();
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

TEST_F(DirectEngine, FollowsAPlanThatChangesALayout) {
  using namespace direct;  // NOLINT(google-build-using-namespace)
  flatbuffers::FlatBufferBuilder builder;
  const Slice from(Area::argument, 0, 0, 24);
  const Slice to(Area::result, 0, 0, 24);
  const Shape shape = {2, 3};
  const Shape column_major = {0, 1};
  const Shape row_major = {1, 0};
  const std::vector steps = {CreateStep(
      builder, 0, CreateCopyDirect(builder, &from, &to, 4, &shape, &column_major, &row_major))};
  const std::vector<flatbuffers::Offset<Object>> objects;
  const std::vector<std::uint8_t> constants;
  const Estimate estimate;
  builder.Finish(CreatePlanDirect(builder, &objects, &steps, &constants, 0, &estimate));

  const Program program(SharedBytes(text_program(
      "6xi32", "2x3xi32", "%y = stablehlo.reshape %x : (tensor<6xi32>) -> tensor<2x3xi32>")));
  const auto code =
      load_plan({reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()},
                engine::Interface(program));
  Array argument({6}, {0, 3, 1, 4, 2, 5});
  Array result({ElementType::int32, shape});
  code->instantiate({{argument.bytes().data()}, {result.bytes().data()}})->run();
  EXPECT_TRUE(result == Array(shape, {0, 1, 2, 3, 4, 5}));
}

TEST_F(DirectEngine, RefusesWhereAutoFallsBack) {
  const Runtime runtime;
  EXPECT_THAT(error_from([&] { runtime.load(model("int4"), {.engine = Engine::direct}); },
                         ErrorCode::unimplemented),
              HasSubstr("int4"));
  const Function function = runtime.load(model("int4"));
  EXPECT_THAT(function.engine_reason(), HasSubstr("int4"));
  expect_jax_results(function, "int4");
}

TEST_F(DirectEngine, RemembersThatTheCompilerCrashed) {
  for (int load = 0; load < 2; ++load) {
    const Function function = Runtime(with_worker("kill -ABRT $$")).load(model("add"));
    EXPECT_THAT(function.engine_reason(), HasSubstr("SIGABRT"));
    expect_jax_results(function, "add");
  }
  EXPECT_EQ(read_file(folder / "tasks"), "compile-direct\ncompile-improved\n");
}

TEST_F(DirectEngine, FallsBackFromACompilerThatHangs) {
  EXPECT_THAT(Runtime(with_worker("exec sleep 60")).load(model("add")).engine_reason(),
              HasSubstr("within 3 s"));
  EXPECT_EQ(Runtime().load(model("add")).engine(), Engine::direct);
}

TEST_F(DirectEngine, DoesNotRememberAWorkerThatWasKilled) {
  EXPECT_EQ(Runtime(with_worker("kill -KILL $$")).load(model("add")).engine(), Engine::pjrt);
  EXPECT_EQ(Runtime(with_worker("true")).load(model("add")).engine(), Engine::direct);
}

TEST_F(DirectEngine, NeedsItsWorker) {
  EXPECT_THAT(error_from([&] { Runtime({.worker = folder / "absent"}).load(model("add")); },
                         ErrorCode::not_found),
              HasSubstr("absent"));
}

}  // namespace
}  // namespace pjrun::test
