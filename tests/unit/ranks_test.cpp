#include <map>
#include <mutex>
#include <thread>

#include "helpers/helpers.h"

namespace pjrun::test {
namespace {

class SharedMap final : public KeyValueStore {
 public:
  void put(const std::string& key, const std::string& value) override {
    const std::scoped_lock lock(mutex_);
    values_[key] = value;
  }
  std::optional<std::string> find(const std::string& key) override {
    const std::scoped_lock lock(mutex_);
    return values_.contains(key) ? std::optional(values_[key]) : std::nullopt;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> values_;
};

class Ranks : public Sandbox {
 protected:
  /// Each rank is a thread with a plugin of its own. Gives what each plugin saw, or the error.
  std::vector<std::string> join(const std::vector<int>& arriving, int count, double timeout) const {
    const auto store = std::make_shared<SharedMap>();
    std::vector<std::string> outcomes(arriving.size());
    std::vector<std::jthread> threads;
    for (const int index : arriving) {
      const RuntimeOptions options = {
          .plugins = {fake_plugin("cuda", std::to_string(index) + ".so")},
          .cluster = {.rank = Rank{index, count, index},
                      .join = true,
                      .store = store,
                      .timeout = std::chrono::duration<double>(timeout)}};
      threads.emplace_back([options, &outcome = outcomes[threads.size()]] {
        try {
          outcome = Runtime(options).plugins().at(0).platform_version;
        } catch (const Error& error) {
          outcome = error.what();
        }
      });
    }
    threads.clear();
    return outcomes;
  }
};

TEST_F(Ranks, ComeFromTheLauncherButNotFromABatchScript) {
  set_variable("SLURM_PROCID", "5");
  set_variable("SLURM_LOCALID", "1");
  set_variable("SLURM_NTASKS", "8");
  EXPECT_EQ(Rank::from_environment().count, 1);
  set_variable("SLURM_STEP_NUM_TASKS", "8");
  EXPECT_EQ(Rank::from_environment().index, 5);
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"})
    set_variable(name, "2");
  set_variable("OMPI_COMM_WORLD_SIZE", "3");
  EXPECT_EQ(Rank::from_environment().count, 3);
}

TEST_F(Ranks, AreIndependentAndOpenOnlyTheirOwnGpu) {
  open_fake_driver();
  const Runtime runtime({.plugins = {fake_plugin("cuda")}, .cluster = {.rank = Rank{14, 16, 6}}});
  EXPECT_EQ(runtime.plugins().at(0).platform_version,
            "memory_fraction=1.000000 preallocate=false visible_devices=2, ");
}

TEST_F(Ranks, JoinThroughTheUsersStore) {
  EXPECT_THAT(join({0, 1, 2}, 3, 60),
              testing::Each(AllOf(HasSubstr("num_nodes=3"), HasSubstr("ranks=012"))));
}

TEST_F(Ranks, ThatNeverArriveAreNamed) {
  EXPECT_THAT(join({0, 1, 3}, 4, 2), testing::Each(HasSubstr("rank 2 of 4 did not arrive")));
  EXPECT_THAT(join({1}, 2, 0.1), ElementsAre(HasSubstr("rank 0 of 2")));
}

TEST_F(Ranks, CannotJoinOnTheCpu) {
  const Runtime runtime({.cluster = {.rank = Rank{0, 2, 0}, .join = true}});
  EXPECT_THAT(error_from([&] { runtime.load(model("add")); }, ErrorCode::unimplemented),
              HasSubstr("no collectives across processes"));
  EXPECT_THAT(error_from([&] { runtime.load(model("sharded"), {.device = "cpu"}); }),
              HasSubstr("no collectives across processes"));
  expect_jax_results(runtime.load(model("add"), {.device = "cpu"}), "add");
}

}  // namespace
}  // namespace pjrun::test
