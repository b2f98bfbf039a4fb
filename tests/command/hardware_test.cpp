#include <nlohmann/json.hpp>
#include <thread>

#include "helpers/helpers.h"
#include "support/zip.h"

namespace pjrun::test {
namespace {

using nlohmann::json;

constexpr const char* rocm_library = "jax_plugins/xla_rocm7/xla_rocm_plugin.so";

class HardwareCommands : public CommandTest {
 protected:
  fs::path wheel(const std::string& file, const std::vector<ZipContents>& members) const {
    write_atomically(folder / file, 0600,
                     [&](const File& archive) { write_zip(archive, members); });
    return folder / file;
  }

  /// Makes `script` the only program of that name in PATH.
  void fake_tool(const std::string& name, const std::string& script) {
    fs::permissions(write_file(folder / "bin" / name, "#!/bin/sh\nPATH=/usr/bin:/bin\n" + script),
                    fs::perms::owner_all);
    fs::create_symlink("/bin/sh", folder / "bin/sh");
    set_variable("PATH", folder / "bin");
  }

  const fs::path installed = folder / ".local/share/pjrun/plugins";
};

TEST_F(HardwareCommands, DevicesGivesNullForWhatIsUnknown) {
  const json report = json::parse(succeeds({"devices", "--json", "--cpu-devices", "2"}));
  const json& last = report["devices"].back();
  EXPECT_EQ(last["platform"], "cpu");
  EXPECT_EQ(last["id"], 1);
  EXPECT_TRUE(last["memory"]["limit"].is_null());
  EXPECT_THAT(fails({"devices", "--device", "cpu:7"}), HasSubstr("cpu:0"));
}

TEST_F(HardwareCommands, MachineWritesJsonAndAPicture) {
  set_variable("LD_LIBRARY_PATH", FAKE_DRIVERS);
  const json report = json::parse(succeeds({"machine", "--json", "--svg", "map.svg"}));
  EXPECT_GE(report["devices"].size(), 4);
  EXPECT_EQ(report["peers"][0][0], true);
  EXPECT_THAT(read_file(folder / "map.svg"), HasSubstr("ECC off"));
  EXPECT_THAT(succeeds({"machine"}), HasSubstr("warning: Fake <GPU> 0"));
}

TEST_F(HardwareCommands, InstallUnpacksAWheelThatDoctorThenFinds) {
  succeeds({"install", "AMD", "--wheel", wheel("a.whl", {{rocm_library, {"old"}}, {"stale", {}}})});
  succeeds({"install", wheel("b.whl", {{rocm_library, {"new"}}})});
  EXPECT_EQ(read_file(installed / "rocm" / rocm_library), "new");
  EXPECT_FALSE(fs::exists(installed / "rocm/stale"));
  EXPECT_THAT(succeeds({"doctor"}),
              AllOf(HasSubstr(installed / "rocm" / rocm_library), HasSubstr("next step")));
}

TEST_F(HardwareCommands, InstallChangesNothingWhenItFails) {
  succeeds({"install", wheel("good.whl", {{rocm_library, {"good"}}})});
  for (const std::string& outside :
       {std::string("a/../../../escaped"), (installed / "escaped").native()}) {
    EXPECT_THAT(fails({"install", wheel("bad.whl", {{rocm_library, {"bad"}}, {outside, {"x"}}})}),
                HasSubstr("outside"));
  }
  EXPECT_THAT(fails({"install", "cuda", "--wheel", "good.whl"}), HasSubstr("rocm"));
  EXPECT_THAT(fails({"install", wheel("other.whl", {{"x.py", {}}})}), HasSubstr("no plugin"));
  EXPECT_THAT(fails({"install", write_file(folder / "cut.whl", "PK")}), HasSubstr("damaged"));
  EXPECT_THAT(fails({"install", "quantum"}), HasSubstr("cuda (gpu, nvidia)"));
  fake_tool("uv", "echo 'no network'; exit 1");
  EXPECT_THAT(fails({"install", "rocm"}), HasSubstr("no network"));
  EXPECT_EQ(read_file(installed / "rocm" / rocm_library), "good");
  EXPECT_EQ(std::distance(fs::directory_iterator(installed), {}), 2) << "the plugin and the lock";
}

TEST_F(HardwareCommands, InstallsAtTheSameTimeLeaveOneWholePlugin) {
  fake_tool("python3", R"(while [ "$1" != --target ]; do shift; done
mkdir -p "$2/libtpu" && echo $$ >"$2/libtpu/libtpu.so" && sleep 0.2 && echo $$ >"$2/record")");
  std::vector<std::jthread> installers(3);
  for (std::jthread& installer : installers)
    installer = std::jthread([&] { succeeds({"install", "tpu"}); });
  installers.clear();
  EXPECT_EQ(read_file(installed / "tpu/libtpu/libtpu.so"), read_file(installed / "tpu/record"));
}

}  // namespace
}  // namespace pjrun::test
