#include <sys/resource.h>
#include <sys/stat.h>

#include <format>
#include <set>

#include "base/disk_cache.h"
#include "plugins/cuda_setup.h"
#include "runtime/runtime_state.h"
#include "runtime/tuning.h"
#include "support/support.h"

namespace pjrun::test {
namespace {

class Caches : public OnEachEngine {
 protected:
  static std::vector<DiskCache::Entry> entries() { return DiskCache({}).entries(); }
};

TEST_P(Caches, ServeASecondLoadWithNoWorker) {
  load("add");
  expect_jax_results(
      Runtime({.worker = folder / "absent"}).load(model("add"), {.engine = GetParam()}), "add");
}

TEST_P(Caches, TreatADamagedEntryAsAMiss) {
  load("add");
  for (const bool truncate : {false, true}) {
    for (const DiskCache::Entry& entry : entries()) {
      std::string bytes = read_file(entry.path);
      bytes[bytes.size() / 2] ^= 1;
      write_file(entry.path, truncate ? bytes.substr(0, 20) : bytes);
    }
    expect_jax_results(load("add"), "add");
  }
}

TEST_P(Caches, NeedNotBeWritable) {
  set_variable("PJRUN_CACHE_DIR", write_file(folder / "file", "") / "cache");
  expect_jax_results(load("add"), "add");
}

TEST_P(Caches, KeepCodeForOtherFlagsApart) {
  load("min_max");
  const std::size_t before = entries().size();
  Runtime().load(model("min_max"),
                 {.engine = GetParam(), .compile_flags = {{"xla_cpu_prefer_vector_width", 128}}});
  EXPECT_EQ(entries().size(), before + 1);
}

TEST_P(Caches, LetTheUsersXlaFlagsWin) {
  const auto maximum_keeps_nan = [] {
    // No rewrite takes a clamp, so this is XLA's own maximum.
    const Function maximum =
        load_text(text_program("2xf32", "2xf32",
                               "%r = stablehlo.reverse %x, dims = [0] : tensor<2xf32>\n"
                               "%y = stablehlo.clamp %x, %r, %r : tensor<2xf32>"));
    const std::vector<Array> results = maximum(std::vector<float>{NAN, 1});
    return std::isnan(results[0].values<float>()[0]) && std::isnan(results[0].values<float>()[1]);
  };
  EXPECT_TRUE(maximum_keeps_nan());
  set_variable("XLA_FLAGS", "--xla_cpu_enable_fast_min_max=true");
  EXPECT_FALSE(maximum_keeps_nan());
}

TEST_P(Caches, FollowAFileOfFlags) {
  const fs::path file = write_file(folder / "flags", "--xla_cpu_prefer_vector_width=128\n");
  set_variable("XLA_FLAGS", file);
  load("add");
  write_file(file, "--xla_cpu_prefer_vector_width=256\n");
  EXPECT_THAT(error_from([&] {
                Runtime({.worker = folder / "absent"}).load(model("add"), {.engine = GetParam()});
              }),
              HasSubstr("absent"));
  fs::remove(file);
  EXPECT_THAT(error_from([&] { load("add"); }), HasSubstr("XLA_FLAGS"));
}

PJRUN_ON_EACH_ENGINE(Caches);

class FailedCompiles : public Sandbox {
 protected:
  void SetUp() override {
    if (!has_direct_engine())
      GTEST_SKIP() << "only the bundled plugin has a compile to fall back on";
  }

  /// Loads with a worker that runs a shell command in place of one task.
  void load_while_failing(std::string_view task, std::string_view command, Engine engine,
                          double seconds = 600) const {
    const fs::path script = write_file(
        folder / "worker",
        std::format("#!/bin/sh\n[ $1 != {} ] || {{ {}; }}\nexec '{}' \"$@\"\n", task, command,
                    (fs::path(REAL_PLUGIN).parent_path() / "pjrun-worker").native()));
    fs::permissions(script, fs::perms::owner_all);
    const Runtime runtime(
        {.worker = script, .compile_timeout = std::chrono::duration<double>(seconds)});
    EXPECT_EQ(runtime.load(model("add"), {.engine = engine}).engine(), Engine::pjrt);
  }

  static std::string what_a_load_does(Engine engine) {
    std::string log;
    Runtime({.on_info = [&](std::string_view line) {
      log += line;
    }}).load(model("add"), {.engine = engine});
    return log;
  }
};

TEST_F(FailedCompiles, AreTriedAgainIfTheMachineWasTheCause) {
  for (const char* command : {"kill -XCPU $$", "echo std::bad_alloc; kill -ABRT $$", "exit 127",
                              "echo Check failed: pthread_create; kill -ABRT $$"}) {
    fs::remove_all(DiskCache({}).directory());
    load_while_failing("compile-direct", command, Engine::automatic);
    EXPECT_THAT(what_a_load_does(Engine::automatic), HasSubstr("with the direct engine"))
        << command;
    fs::remove_all(DiskCache({}).directory());
    load_while_failing("compile-improved", command, Engine::pjrt);
    EXPECT_THAT(what_a_load_does(Engine::pjrt), HasSubstr("compile-improved")) << command;
  }
}

TEST_F(FailedCompiles, AreTriedAgainWithMoreTime) {
  load_while_failing("compile-improved", "exec sleep 600", Engine::pjrt, is_sanitized ? 10 : 3);
  EXPECT_THAT(what_a_load_does(Engine::pjrt), HasSubstr("compile-improved"));
}

TEST_F(FailedCompiles, AreTriedAgainUnderOtherLimits) {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlimit fewer = {files.rlim_cur - 1, files.rlim_max};
  setrlimit(RLIMIT_NOFILE, &fewer);
  load_while_failing("compile-direct", "kill -SEGV $$", Engine::automatic);
  setrlimit(RLIMIT_NOFILE, &files);
  EXPECT_THAT(what_a_load_does(Engine::automatic), HasSubstr("with the direct engine"));
}

TEST_F(FailedCompiles, AreRememberedIfTheProgramWasTheCause) {
  load_while_failing("compile-direct", "echo Check failed: a shape; kill -ABRT $$",
                     Engine::automatic);
  EXPECT_THAT(what_a_load_does(Engine::automatic),
              AllOf(HasSubstr("a shape"), Not(HasSubstr("compiling"))));
}

using CudaIdentity = Sandbox;

TEST_F(CudaIdentity, ChangesWithTheLibrariesAndTheDriver) {
  set_variable("LD_LIBRARY_PATH", folder);
  const plugins::CudaSetup cuda = {.libraries = {write_file(folder / "libcublas.so.13", "")},
                                   .missing_libraries = {"libcudnn.so.9"}};
  std::set<std::string> identities = {cuda.identity()};
  for (const char* name : {"libcublas.so.13", "libcudnn.so.9", "libcuda.so.1"}) {
    write_file(folder / name, "newer");
    EXPECT_TRUE(identities.insert(cuda.identity()).second) << name;
  }
}

using Tuning = Sandbox;

TEST_F(Tuning, IsRememberedAndGivesWayToWhatIsAskedFor) {
  const Runtime runtime;
  const Model dense = Model::read(model("dense"));
  const LoadOptions defaults;
  const plugins::Selection cpu = runtime.state().registry.select("cpu");
  const CompileRequest request = {dense.program, cpu, defaults, runtime.state().options,
                                  runtime.state().cache};
  remember_tuning(request, 1);
  const Function tuned = Runtime().load(model("dense"));
  EXPECT_EQ(tuned.engine(), Engine::pjrt);
  EXPECT_THAT(tuned.engine_reason(), HasSubstr("tune"));
  expect_jax_results(tuned, "dense");
  EXPECT_EQ(Runtime().load(model("dense"), {.engine = engines()[0]}).engine(), engines()[0]);
  remember_tuning(request, std::nullopt);
  EXPECT_EQ(Runtime().load(model("dense")).engine(), engines()[0]);
}

TEST_F(Tuning, FallsBackIfTheDirectEngineRefusesItsChoice) {
  const Runtime runtime;
  const Model packed = Model::read(model("int4"));
  const LoadOptions defaults;
  const plugins::Selection cpu = runtime.state().registry.select("cpu");
  const auto candidates = tuning_candidates("cpu");
  remember_tuning(
      {packed.program, cpu, defaults, runtime.state().options, runtime.state().cache},
      std::ranges::find(candidates, Engine::direct, &TuningCandidate::engine) - candidates.begin());
  expect_jax_results(Runtime().load(model("int4")), "int4");
}

using CacheFiles = Sandbox;

TEST_F(CacheFiles, ArePrivateAndBelievedOnlyIfSo) {
  const DiskCache cache({});
  const std::string key = DiskCache::key_for({"a"});
  cache.store(key, {"code"});
  const fs::path file = cache.entries().at(0).path;
  EXPECT_EQ(fs::status(cache.directory()).permissions(), fs::perms::owner_all);
  EXPECT_EQ(cache.find(key)->at(0).view(), "code");

  const std::string other = DiskCache::key_for({"b"});
  fs::copy_file(file, cache.directory() / (other + file.extension().native()));
  EXPECT_FALSE(cache.find(other));
  chmod(file.c_str(), 0666);
  EXPECT_FALSE(cache.find(key));
}

TEST_F(CacheFiles, StayUnderTheCapAndLeaveOtherFilesAlone) {
  const DiskCache cache({.max_bytes = 3000});
  const fs::path foreign = write_file(cache.directory() / "notes.txt", std::string(5000, 'x'));
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    cache.store(DiskCache::key_for({name}), {std::string(1000, 'x')});
    EXPECT_TRUE(cache.find(DiskCache::key_for({name})));
  }
  EXPECT_EQ(cache.entries().size(), 2);
  EXPECT_TRUE(fs::exists(foreign));
}

}  // namespace
}  // namespace pjrun::test
