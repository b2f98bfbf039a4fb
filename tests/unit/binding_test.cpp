#include "helpers/helpers.h"
#include "pjrt/compile_options.h"
#include "pjrt/executable.h"
#include "platform/plugins/registry.h"

namespace pjrun::test {
namespace {

using Binding = Sandbox;

/// Fails call N for every N, once and then from there on.
void fail_each_call(const fs::path& plugin, const std::function<void()>& scenario) {
  const FakeControl& control = control_of(plugin);
  scenario();
  ASSERT_TRUE(eventually([&] { return control.live_handles() == 0; }));
  for (const bool sticky : {false, true}) {
    for (int call = 1; call == 1 || call <= control.calls() + 1; ++call) {
      control.fail_call(call, sticky);
      try {
        scenario();
      } catch (const Error& error) {
        // A failed query counts as one that the plugin lacks.
        EXPECT_THAT(error.code(), testing::AnyOf(ErrorCode::unavailable, ErrorCode::unimplemented))
            << error.what();
      }
      ASSERT_TRUE(eventually([&] { return control.live_handles() == 0; }))
          << plugin << ", call " << call;
    }
  }
}

TEST_F(Binding, UploadsDonatesExecutesAndSerializes) {
  const RuntimeOptions options;
  const DiskCache cache({});
  pjrt::SharedClient client = plugins::Registry(options, cache).select("cpu").provider->client();
  const pjrt::Executable compiled = pjrt::Executable::compile(
      client,
      "func.func @main(%x: tensor<2xi32> {tf.aliasing_output = 0 : i32}) -> tensor<2xi32> {"
      "%y = stablehlo.add %x, %x : tensor<2xi32> return %y : tensor<2xi32> }",
      pjrt::encode_compile_options({0}, {}));
  const pjrt::Executable code = pjrt::Executable::deserialize(client, compiled.serialize()->view());
  Array values({2}, {1, 2});
  const pjrt::Buffer argument =
      pjrt::Buffer::alias(client, 0, values.type(), values.bytes().data()).value();
  client.reset();

  pjrt::Launch launch(code, 1);
  launch.set_argument(0, argument);
  launch.start().await();
  EXPECT_EQ(launch.outputs()[0].address(), values.bytes().data());
  Array result(values.type());
  launch.outputs()[0].download(result.type(), result.bytes().data());
  EXPECT_TRUE(result == Array({2}, {2, 4}));
  EXPECT_THROW(launch.start().await(), Error) << "the argument was donated";
}

TEST_F(Binding, WorksWithTablesThatAreShortLongOrFullOfHoles) {
  for (const std::string habit : {"short", "long", "holes"}) {
    const Runtime runtime({.plugins = {fake_plugin(habit, habit + ".so")}});
    const Function function = runtime.load(model("dense"));
    expect_jax_results(function, "dense");
    EXPECT_EQ(function.executable().fingerprint.has_value(), habit == "long");
    EXPECT_EQ(runtime.devices().size(), 1);
  }
}

TEST_F(Binding, NamesAMissingFunctionThatItNeeds) {
  const Function add = Runtime({.plugins = {fake_plugin("no-execute")}}).load(model("add"));
  EXPECT_THAT(error_from([&] { add(std::vector<float>(4), std::vector<float>(4)); },
                         ErrorCode::unimplemented),
              HasSubstr("PJRT_LoadedExecutable_Execute"));
}

TEST_F(Binding, TurnsEachFailingCallIntoAnErrorAndLeaksNothing) {
  for (const std::string platform : {"cpu", "cuda"}) {
    const fs::path plugin = fake_plugin(platform, platform + ".so");
    const auto scenario = [&] {
      const Runtime runtime({.plugins = {plugin}, .on_warning = [](std::string_view) {}});
      Function function = runtime.load(model("by_platform"), {.engine = Engine::pjrt});
      function.executable();
      const Array expected({2}, std::vector<float>(2, platform == "cpu" ? 1 : 2));
      for (int run = 0; run < 2; ++run) EXPECT_TRUE(function(std::vector<float>(2))[0] == expected);
      function.bind(0, std::vector<float>(2));
      EXPECT_TRUE(function()[0] == expected);
    };
    fail_each_call(plugin, scenario);
  }
}

TEST_F(Binding, SurvivesEachFailingCallWithStateOnAGpu) {
  const fs::path plugin = fake_plugin("cuda");
  fail_each_call(plugin, [&] {
    Call call = Runtime({.plugins = {plugin}}).load(model("by_platform")).prepare();
    call.set_input(0, std::vector<float>(2));
    call.feed_back({.output = 0, .input = 0});
    call.run();
    call.leave_on_device(0);
    call.run();
    EXPECT_EQ(call.output<float>(0)[1], 4);
    call.submit();
  });
}

TEST_F(Binding, SurvivesEachFailingCallWithShardedArrays) {
  const fs::path plugin = fake_plugin("");
  fail_each_call(plugin, [&] {
    const Function function = Runtime({.plugins = {plugin}}).load(model("sharded"));
    const std::vector<DeviceArray> results =
        function.launch({function.upload("x", std::vector<float>(8, 1))});
    EXPECT_TRUE(results[0].to_host() == Array({2, 4}, std::vector<float>(8, 2)));
  });
}

TEST_F(Binding, SurvivesEachFailingCallWithLentMemoryAndDeviceQueries) {
  const fs::path plugin = fake_plugin("cuda");
  const auto mine = std::make_shared<Array>(Shape{2}, std::vector<float>{1, 2});
  fail_each_call(plugin, [&] {
    const Runtime runtime({.plugins = {plugin}});
    runtime.memory_usage(runtime.default_device());
    runtime.plugins();
    const DeviceArray lent = runtime.view(mine->type(), {mine, mine->bytes().data()});
    EXPECT_TRUE(runtime.from_dlpack(lent.to_dlpack()).to_host() == *mine);
  });
  EXPECT_TRUE(eventually([&] { return mine.use_count() == 1; }));
}

TEST_F(Binding, LetsACallGoOnAfterAFailedRun) {
  const fs::path plugin = fake_plugin("");
  Call call = Runtime({.plugins = {plugin}}).load(model("add")).prepare();
  call.set_input(1, std::vector<float>(4, 1));
  call.input<float>(0);
  for (int failing = 1; failing < 8; ++failing) {
    control_of(plugin).fail_call(failing, false);
    static_cast<void>(call.try_run());
    control_of(plugin).fail_call(0, false);
    call.input<float>(0)[0] = static_cast<float>(failing);
    call.run();
    EXPECT_EQ(call.output<float>(0)[0], failing + 1);
  }
}

}  // namespace
}  // namespace pjrun::test
