#include <thread>

#include "helpers/helpers.h"
#include "platform/machine/presence.h"
#include "platform/plugins/doctor.h"
#include "platform/plugins/registry.h"
#include "support/fail.h"

namespace pjrun::test {
namespace {

constexpr const char* cuda_in_venv =
    "venv/lib/python3.12/site-packages/jax_plugins/xla_cuda13/xla_cuda_plugin.so";

/// The test's folder also stands for the machine's root.
class Plugins : public Sandbox {
 protected:
  Plugins() {
    set_variable("PJRT_PLUGIN_PATH", "");
    set_variable("VIRTUAL_ENV", folder / "venv");
  }

  std::string select(std::string_view device,
                     const std::vector<std::string>& platforms = {}) const {
    const DiskCache cache({});
    return plugins::Registry(options, cache, folder).select(device, platforms).name();
  }

  BackendReport diagnose_cuda() const { return plugins::diagnose(options, folder).backends.at(0); }

  void add_toolkit(const fs::path& root, int major) const {
    fs::permissions(write_file(folder / root / "bin/ptxas",
                               std::format("#!/bin/sh\necho 'tools, release {}.1, V1'\n", major)),
                    fs::perms::owner_all);
    write_file(folder / root / "nvvm/libdevice/libdevice.10.bc", "");
    write_file(folder / root / std::format("lib/libcudart.so.{}", major), "");
  }

  RuntimeOptions options = {.probe_timeout = std::chrono::seconds(2),
                            .on_warning = [](std::string_view) {}};
};

TEST_F(Plugins, AreNotTriedWithoutTheirDevice) {
  fake_plugin("hang", cuda_in_venv);
  options.worker = "absent";
  EXPECT_EQ(select(""), "cpu:0");
  EXPECT_THAT(*diagnose_cuda().hardware_absent, HasSubstr("/dev/nvidiactl"));
  EXPECT_THAT(diagnose_cuda().candidates.at(0).reason, HasSubstr("not tried"));
}

TEST_F(Plugins, PreferAnAcceleratorThatTheExportAllows) {
  fake_plugin("cuda", cuda_in_venv);
  write_file(folder / "dev/nvidiactl", "");
  EXPECT_EQ(select(""), "cuda:0");
  EXPECT_EQ(select("", {"cpu", "cuda"}), "cuda:0");
  EXPECT_EQ(select("", {"cpu"}), "cpu:0");
  for (const char* alias : {"GPU:1", "Nvidia:1", " cuda : 1"}) EXPECT_EQ(select(alias), "cuda:1");
  EXPECT_THAT(error_from([&] { select("cuda", {"cpu"}); }), HasSubstr("exported for cpu"));
  set_variable("PJRUN_DEVICE", "cpu");
  EXPECT_EQ(select(""), "cpu:0");
  EXPECT_TRUE(diagnose_cuda().candidates.at(0).taken);
}

TEST_F(Plugins, ThatFailCrashOrHangDoNotHideTheCpu) {
  write_file(folder / "dev/nvidiactl", "");
  for (const auto& [habit, reason] :
       {std::pair{"no-driver", "injected"}, {"abort", "SIGABRT"}, {"hang", "within 2 s"}}) {
    fake_plugin(habit, cuda_in_venv);
    EXPECT_EQ(select(""), "cpu:0");
    EXPECT_THAT(error_from([&] { select("cuda"); }), AllOf(HasSubstr(reason), HasSubstr("cpu:0")));
    const CandidateReport report = diagnose_cuda().candidates.at(0);
    EXPECT_THAT(report.reason, HasSubstr(reason));
    EXPECT_TRUE(report.next_step);
  }
}

TEST_F(Plugins, ListWhatExistsForAWrongName) {
  for (const char* name : {"quantum", "cpu:1", "tpu"}) {
    EXPECT_THAT(error_from([&] { select(name); }, ErrorCode::not_found),
                AllOf(HasSubstr(name), HasSubstr("cpu:0")));
  }
  for (const char* name : {"cpu:-1", "cpu:x", "cpu:"})
    EXPECT_THAT(error_from([&] { select(name); }), HasSubstr("not a device name"));
  EXPECT_THAT(error_from([] { Runtime().load(model("cuda_only"), {.device = "cpu"}); }),
              HasSubstr("exported for cuda"));
}

TEST_F(Plugins, ThatAreNamedAreUsedOrRefused) {
  const auto refusal = [&](const fs::path& path) {
    options.plugins = {path};
    return error_from([&] { select(""); });
  };
  EXPECT_THAT(refusal(folder / "absent.so"), AllOf(HasSubstr("absent.so"), HasSubstr(REAL_PLUGIN)));
  EXPECT_THAT(refusal(write_file(folder / "notes.txt", "text")), HasSubstr("does not load"));
  EXPECT_THAT(refusal(fs::path(FAKE_DRIVERS) / "libcuda.so.1"), HasSubstr("no GetPjrtApi"));
  EXPECT_THAT(refusal(fake_plugin("abort")), HasSubstr("SIGABRT"));

  set_variable("PJRT_PLUGIN_PATH", fake_plugin("cuda", "gpu.so"));
  set_variable("PJRUN_DEVICE", "cpu");
  options.plugins = {};
  EXPECT_EQ(select(""), "cuda:0");
  options.plugins = {REAL_PLUGIN};
  EXPECT_EQ(select(""), "cpu:0");
}

TEST_F(Plugins, GetTheTypedOptionsAndNoMemoryInAdvance) {
  options.plugins = {fake_plugin("cuda"), REAL_PLUGIN};
  options.gpu = {.visible_devices = std::vector{0, 2},
                 .memory_fraction = 0.5,
                 .allocator = GpuAllocator::cuda_async};
  options.cpu = {.device_count = 3, .thread_count = 1};
  const Runtime runtime(options);
  EXPECT_EQ(
      runtime.plugins().at(0).platform_version,
      "allocator=cuda_async memory_fraction=0.500000 preallocate=false visible_devices=0,2, ");
  EXPECT_EQ(runtime.devices().size(), 5);
  EXPECT_EQ(std::getenv("PJRT_NPROC"), nullptr);

  const std::vector<float> zeros(2);
  EXPECT_TRUE(runtime.load(model("by_platform"), {.device = "cuda:1"})(zeros)[0] ==
              Array({2}, {2.F, 2.F}));
  EXPECT_TRUE(runtime.load(model("by_platform"), {.engine = Engine::pjrt, .device = "cpu:2"})(
                  zeros)[0] == Array({2}, {1.F, 1.F}));
}

TEST_F(Plugins, NeverSeeOptionsThatWouldAbortThem) {
  EXPECT_THROW(Runtime({.cpu = {.device_count = 0}}), Error);
  EXPECT_THROW(Runtime({.cpu = {.thread_count = -1}}), Error);
  EXPECT_THROW(Runtime({.gpu = {.memory_fraction = NAN}}), Error);
  const Attributes unknown = {{"xla_no_such_flag", true}};
  EXPECT_THAT(error_from([&] {
                Runtime().load(model("add"), {.engine = Engine::pjrt, .compile_flags = unknown});
              }),
              HasSubstr("xla_no_such_flag"));
  std::string warning;
  Runtime({.on_warning = [&](std::string_view text) {
    warning = text;
  }}).load(model("add"), {.engine = Engine::direct, .compile_flags = unknown});
  EXPECT_THAT(warning, HasSubstr("xla_no_such_flag"));
  set_variable("XLA_FLAGS", "--xla_no_such_flag");
  for (const RuntimeOptions& given : {options, {.plugins = {fake_plugin("cuda")}}}) {
    EXPECT_THAT(
        error_from([&] { Runtime(given).load(model("by_platform"), {.engine = Engine::pjrt}); }),
        HasSubstr("xla_no_such_flag"));
  }
}

TEST_F(Plugins, FindTheCudaOfTheirOwnMajorVersion) {
  const std::vector<fs::path> packages = {folder / "packages"};
  EXPECT_THAT(plugins::find_cuda(13, packages, folder).warnings(),
              ElementsAre(HasSubstr("driver's compiler"), HasSubstr("libdevice")));

  add_toolkit("usr/local/cuda", 13);
  add_toolkit("home", 12);
  set_variable("CUDA_HOME", folder / "home");
  EXPECT_EQ(plugins::find_cuda(13, packages, folder).ptxas, folder / "usr/local/cuda/bin/ptxas");
  EXPECT_EQ(plugins::find_cuda(12, packages, folder).ptxas, folder / "home/bin/ptxas");

  add_toolkit("packages/nvidia/cu13", 13);
  const plugins::CudaSetup setup = plugins::find_cuda(13, packages, folder);
  EXPECT_EQ(std::get<std::string>(setup.compile_flags.at("xla_gpu_cuda_data_dir")),
            folder / "packages/nvidia/cu13");
  EXPECT_THAT(setup.libraries, ElementsAre(folder / "packages/nvidia/cu13/lib/libcudart.so.13"));
  EXPECT_THAT(setup.missing_libraries, testing::Contains("libcublas.so.13"));
}

TEST_F(Plugins, TakeNoLibraryFromAnotherCuda) {
  add_toolkit("home", 12);
  add_toolkit("packages/nvidia/cu13", 13);
  set_variable("CUDA_HOME", folder / "home");
  write_file(folder / "home/lib/libcusparse.so.12", "");
  write_file(folder / "home/lib/libcudnn.so.9", "");
  const fs::path own = write_file(folder / "packages/nvidia/cu13/lib/libcusparse.so.12", "");
  EXPECT_THAT(plugins::find_cuda(13, std::array{folder / "packages"}, folder).libraries,
              ElementsAre(own.parent_path() / "libcudart.so.13", own));
}

TEST_F(Plugins, AreInstalledForTheCudaThatTheMachineRuns) {
  open_fake_driver();
  EXPECT_EQ(plugins::backend_to_install("cuda")->name, "cuda13");
  set_variable("FAKE_CUDA_MAJOR", "7");
  EXPECT_EQ(plugins::backend_to_install("gpu")->name, "cuda12");
  set_variable("FAKE_CUDA_MAJOR", "8");
  set_variable("FAKE_CUDA_VERSION", "12080");
  EXPECT_EQ(plugins::backend_to_install("cuda")->name, "cuda12");
  EXPECT_EQ(plugins::backend_to_install("cuda13")->name, "cuda13");
}

TEST_F(Plugins, RecogniseHardwareByItsFiles) {
  EXPECT_TRUE(amd_gpu_absent(folder) && intel_gpu_absent(folder) && tpu_absent(folder));
  for (const char* node : {"dev/kfd", "dev/dri/renderD128", "dev/accel0"})
    write_file(folder / node, "");
  write_file(folder / "sys/class/drm/renderD128/device/vendor", "0x8086\n");
  write_file(folder / "sys/bus/pci/devices/0/vendor", "0x1ae0\n");
  write_file(folder / "sys/bus/pci/devices/0/device", "0x005e\n");
  EXPECT_FALSE(amd_gpu_absent(folder) || intel_gpu_absent(folder) || tpu_absent(folder));
}

using Runtimes = Sandbox;

TEST_F(Runtimes, DescribeTheirDevicesAndLeaveTheUnknownEmpty) {
  const Runtime runtime({.device = "cpu"});
  const Device device = runtime.default_device();
  EXPECT_EQ(device.kind, "cpu");
  EXPECT_THAT(device.memory_kinds, testing::Contains("device"));
  EXPECT_EQ(runtime.memory_usage(device).limit, std::nullopt);
  EXPECT_THAT(runtime.plugins().back().extensions, testing::Contains("FFI"));
  const ExecutableInfo code = runtime.load(model("dense"), {.engine = Engine::pjrt}).executable();
  EXPECT_EQ(code.code_bytes, std::nullopt);
  EXPECT_TRUE(code.fingerprint);
}

TEST_F(Runtimes, RunExportsNewerThanThePluginAndWithOnednn) {
  expect_jax_results(Runtime().load(model("newer_ops")), "newer_ops");
  expect_jax_results(Runtime().load(model("dense"), {.engine = Engine::pjrt, .onednn = true}),
                     "dense");
}

TEST_F(Runtimes, TheGlobalOneTakesOptionsOnceAndCanStartAnew) {
  Runtime::configure_global({.device = "cpu:1", .cpu = {.device_count = 2}});
  error_from([] { Runtime::configure_global({}); }, ErrorCode::failed_precondition);
  const Function function = Runtime::global().load(model("add"), {.engine = Engine::pjrt});
  EXPECT_EQ(function.device(), "cpu:1");
  Runtime::shut_down_global();
  EXPECT_THROW(Runtime::global().device("cpu:1"), Error);
  Runtime::shut_down_global();
  expect_jax_results(function, "add");
}

TEST_F(Runtimes, LoadFromManyThreadsAtOnce) {
  const Runtime shared;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 6; ++i) {
    threads.emplace_back([&shared, i] {
      expect_jax_results(
          (i < 4 ? shared : Runtime())
              .load(model("dense"), {.engine = i % 2 == 0 ? Engine::automatic : Engine::pjrt}),
          "dense");
    });
  }
}

}  // namespace
}  // namespace pjrun::test
