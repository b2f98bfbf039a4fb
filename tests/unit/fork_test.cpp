#include <sys/wait.h>
#include <unistd.h>

#include "helpers/helpers.h"

namespace pjrun::test {
namespace {

class Forks : public Sandbox {
 protected:
  /// The child's status, which is 0 if `work` passes its checks and does not hang.
  static int status_of_child(const std::function<void()>& work) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      work();
      _exit(HasFailure() ? 1 : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }

  std::optional<Runtime> runtime = Runtime();
  std::optional<Function> function = runtime->load(model("add"), {.engine = Engine::pjrt});
};

TEST_F(Forks, CanDropWhatTheyInherit) {
  std::optional<Call> call = function->prepare();
  expect_jax_results(*function, "add");
  EXPECT_EQ(status_of_child([&] {
              call.reset();
              function.reset();
              runtime.reset();
            }),
            0);
  expect_jax_results(*function, "add");
}

TEST_F(Forks, AreToldToLoadAgainAndCan) {
  EXPECT_EQ(status_of_child([&] {
              EXPECT_THAT(error_from([&] { expect_jax_results(*function, "add"); }),
                          HasSubstr("is a fork"));
              for (const Engine engine : engines())
                expect_jax_results(runtime->load(model("kalman"), {.engine = engine}), "kalman");
            }),
            0);
}

}  // namespace
}  // namespace pjrun::test
