#include <sys/stat.h>

#include <format>
#include <set>

#include "helpers/helpers.h"
#include "platform/plugins/cuda_setup.h"
#include "runtime/runtime_state.h"
#include "runtime/tuning.h"
#include "support/disk_cache.h"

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
  if (GetParam() == Engine::direct) GTEST_SKIP() << "this flag is for the plugin";
  const auto maximum_keeps_nan = [] {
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
  write_file(file, "--xla_cpu_prefer_vector_width=512\n");
  EXPECT_THAT(error_from([&] {
                Runtime({.worker = folder / "absent"}).load(model("add"), {.engine = GetParam()});
              }),
              HasSubstr("absent"));
  fs::remove(file);
  EXPECT_THAT(error_from([&] { load("add"); }), HasSubstr("XLA_FLAGS"));
}

PJRUN_ON_EACH_ENGINE(Caches);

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
