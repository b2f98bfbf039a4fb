#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fakes/fake_plugin.h"
#include "pjrun/pjrun.h"

namespace pjrun::test {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

fs::path fixture(std::string_view file);
fs::path model(std::string_view name);
std::string read_file(const fs::path& path);
fs::path write_file(const fs::path& path, std::string_view bytes);

/// The message of the Error that `work` throws. Not throwing fails the test.
std::string error_from(const std::function<void()>& work, std::optional<ErrorCode> code = {});

/// Waits a while for something that another thread is about to make true.
bool eventually(const std::function<bool()>& holds);

/// Of a copy of the fake plugin.
const FakeControl& control_of(const fs::path& plugin);
/// After this, the process finds the fake in place of NVIDIA's driver.
void open_fake_driver(std::string_view library = "libcuda.so.1");

/// False when the suite runs on another plugin than the bundled one.
bool has_direct_engine();
std::vector<Engine> engines();

/// StableHLO text of a `main` that takes %x and returns %y.
std::string text_program(std::string_view argument, std::string_view result, std::string_view body);

/// Runs a fixture on its saved inputs, and compares with JAX's results.
void expect_jax_results(Function function, std::string_view name);

template <class Range>
auto to_vector(const Range& values) {
  return std::vector(values.begin(), values.end());
}

/// Gives each test an empty folder, which is also its home and holds its cache.
class Sandbox : public testing::Test {
 protected:
  Sandbox();
  ~Sandbox() override;

  /// For this test only. An empty value unsets it.
  void set_variable(const std::string& name, const std::string& value);

  /// A copy of the fake plugin, with the habits that fake_plugin.h lists.
  fs::path fake_plugin(std::string_view habits, const fs::path& relative_path = "fake.so") const;

  const fs::path folder;

 private:
  std::vector<std::pair<std::string, std::optional<std::string>>> saved_variables_;
};

/// Runs once for each engine. Instantiate it with PJRUN_ON_EACH_ENGINE.
class OnEachEngine : public Sandbox, public testing::WithParamInterface<Engine> {
 protected:
  static Function load(std::string_view name) {
    return Runtime().load(model(name), {.engine = GetParam()});
  }
  static Function load_text(std::string_view text) {
    return Runtime().load_from_memory(text, {.engine = GetParam()});
  }
};

#define PJRUN_ON_EACH_ENGINE(suite)                                                               \
  INSTANTIATE_TEST_SUITE_P(Engines, suite, testing::ValuesIn(engines()), [](const auto& engine) { \
    return std::string(to_string(engine.param));                                                  \
  })

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// Runs the pjrun command in the test's folder.
class CommandTest : public Sandbox {
 protected:
  Outcome pjrun(const std::vector<std::string>& arguments) const;
  /// Expects status 0 and nothing on stderr, and gives stdout.
  std::string succeeds(const std::vector<std::string>& arguments) const;
  /// Expects status 1 and one line on stderr, and gives that.
  std::string fails(const std::vector<std::string>& arguments) const;
};

}  // namespace pjrun::test
