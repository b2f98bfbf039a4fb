#include "helpers/helpers.h"

#include "support/shared_library.h"

#include <fstream>
#include <thread>

#include "array/compare.h"
#include "runtime/arguments.h"
#include "support/child_process.h"
#include "support/fail.h"
#include "support/host.h"

namespace pjrun::test {
namespace {

fs::path make_temporary_folder() {
  std::string name = fs::temp_directory_path() / "pjrun-test-XXXXXX";
  return mkdtemp(name.data());
}

}  // namespace

fs::path fixture(std::string_view file) { return fs::path(FIXTURES) / file; }
fs::path model(std::string_view name) { return fixture(name) += ".jaxexport"; }

std::string read_file(const fs::path& path) {
  return std::string(File::open(path).read(SIZE_MAX / 2).view());
}

fs::path write_file(const fs::path& path, std::string_view bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

std::string error_from(const std::function<void()>& work, std::optional<ErrorCode> code) {
  try {
    work();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code.value_or(error.code())) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "no error was thrown";
  return {};
}

bool eventually(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 10'000 && !holds(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return holds();
}

const FakeControl& control_of(const fs::path& plugin) {
  return *SharedLibrary(plugin).get<decltype(fake_control)>("fake_control")();
}

void open_fake_driver(std::string_view library) {
  static_cast<void>(SharedLibrary(fs::path(FAKE_DRIVERS) / library));
}

bool has_direct_engine() {
  static const bool bundled = !environment_variable("PJRT_PLUGIN_PATH");
  return bundled;
}

std::vector<Engine> engines() {
  return has_direct_engine() ? std::vector{Engine::direct, Engine::pjrt}
                             : std::vector{Engine::pjrt};
}

std::string text_program(std::string_view argument, std::string_view result,
                         std::string_view body) {
  return std::format(
      "func.func @main(%x: tensor<{0}>) -> tensor<{1}> {{\n{2}\nreturn %y : tensor<{1}>\n}}\n",
      argument, result, body);
}

void expect_jax_results(Function function, std::string_view name) {
  function.bind(read_arrays(fixture(name) += ".inputs.npz"));
  const std::vector<Array> results = function();
  std::vector<NamedArray> expected = read_arrays(fixture(name) += ".expected.npz");
  ASSERT_EQ(results.size(), expected.size()) << name;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Array wanted = with_type_resolved(std::move(expected[i]), results[i].type().element());
    EXPECT_EQ(find_difference(results[i], wanted), std::nullopt) << name << ", result " << i;
  }
}

Sandbox::Sandbox() : folder(make_temporary_folder()) {
  set_variable("HOME", folder);
  set_variable("PJRUN_CACHE_DIR", folder / "cache");
  set_variable("PJRUN_DEVICE", "");
  for (const char* name :
       {"XDG_DATA_HOME", "XDG_CACHE_HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "XLA_FLAGS", "CUDA_HOME",
        "CUDA_PATH", "PJRUN_CUDA_PATH", "CUDA_VISIBLE_DEVICES"}) {
    set_variable(name, "");
  }
}

Sandbox::~Sandbox() {
  for (auto saved = saved_variables_.rbegin(); saved != saved_variables_.rend(); ++saved)
    set_environment_variable(saved->first.c_str(), saved->second);
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

void Sandbox::set_variable(const std::string& name, const std::string& value) {
  saved_variables_.emplace_back(name, environment_variable(name.c_str()));
  set_environment_variable(name.c_str(), value.empty() ? std::nullopt : std::optional(value));
}

fs::path Sandbox::fake_plugin(std::string_view habits, const fs::path& relative_path) const {
  write_file((folder / relative_path) += ".habits", habits);
  return write_file(folder / relative_path, read_file(FAKE_PLUGIN));
}

Outcome CommandTest::pjrun(const std::vector<std::string>& arguments) const {
  const File out = File::in_memory();
  std::vector<std::string> command = {"sh", "-c", R"(cd "$0" && exec "$@" >&3)", folder, COMMAND};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const ChildOutcome outcome =
      run_child({.arguments = command, .files = {&out}, .timeout = Seconds(120)});
  return {outcome.exit_status.value_or(-1), std::string(out.map().view()), outcome.output};
}

std::string CommandTest::succeeds(const std::vector<std::string>& arguments) const {
  const Outcome outcome = pjrun(arguments);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  return outcome.out;
}

std::string CommandTest::fails(const std::vector<std::string>& arguments) const {
  const Outcome outcome = pjrun(arguments);
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  return outcome.err;
}

}  // namespace pjrun::test
