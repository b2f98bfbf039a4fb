#include <atomic>
#include <thread>

#include "helpers/helpers.h"

namespace pjrun::test {
namespace {

using Floats = std::vector<float>;
using Calls = OnEachEngine;

TEST_P(Calls, GiveJaxResults) {
  for (const char* name : {"add", "dense", "integrate", "by_platform", "noise", "jacobian", "many",
                           "passed_through", "min_max", "narrow"}) {
    const Function function = load(name);
    EXPECT_EQ(function.engine(), GetParam());
    expect_jax_results(function, name);
  }
}

TEST_P(Calls, TakeOneLine) {
  const Function add = load("add");
  EXPECT_TRUE(add(Floats{1, 2, 3, 4}, Array({4}, {10.F, 20.F, 30.F, 40.F}))[0] ==
              Array({4}, {11.F, 22.F, 33.F, 44.F}));
  EXPECT_TRUE(add(Floats(4, 1), Floats(4, 1))[0] == Array({4}, Floats(4, 2)));
  EXPECT_THAT(error_from([&] { add(Floats(4)); }), HasSubstr("takes 2 arguments"));
  EXPECT_THAT(error_from([&] { add(Floats(4), std::vector<int>(4)); }),
              AllOf(HasSubstr("argument 1 (b)"), HasSubstr("int32")));
  EXPECT_THAT(error_from([&] { add(Floats(4), Array({2, 2}, Floats(4))); }),
              HasSubstr("float32[2,2]"));
}

TEST_P(Calls, FeedStateBackThroughStableSpans) {
  Call call = load("integrate").prepare();
  call.set_input("position", Floats(3, 0));
  call.set_input("velocity", Floats(3, 0));
  call.feed_back({.output = "position", .input = "position"});
  call.feed_back({.output = 1, .input = 1});
  const std::span<float> force = call.input<float>("force");
  const std::span<const float> position = call.output<float>(0);
  force[1] = 4;
  for (const float expected : {1.F, 3.F, 6.F}) {
    call.run();
    EXPECT_THAT(to_vector(position), ElementsAre(0, expected, 0));
  }
}

TEST_P(Calls, KeepInputsThatTheExportDonates) {
  Call call = load("integrate").prepare();
  for (int input = 0; input < 3; ++input) call.set_input(input, Floats(3, 2));
  for (int run = 0; run < 3; ++run) {
    call.run();
    EXPECT_THAT(to_vector(call.output<float>(0)), testing::Each(3.5));
    EXPECT_THAT(to_vector(call.input<float>(0)), testing::Each(2));
  }
}

TEST_P(Calls, RefuseMisuse) {
  Function dense = load("dense");
  dense.bind("b", Floats{0, 0});
  Call call = dense.prepare();
  EXPECT_THAT(error_from([&] { call.run(); }, ErrorCode::failed_precondition),
              HasSubstr("params.w"));
  EXPECT_EQ(call.try_run()->code(), ErrorCode::failed_precondition);
  EXPECT_THAT(error_from([&] { call.input<double>("x"); }), HasSubstr("float64"));
  EXPECT_THAT(error_from([&] { call.input<float>("b"); }), HasSubstr("weight"));
  EXPECT_THAT(error_from([&] { call.output<float>(2); }), HasSubstr("2 results"));
  EXPECT_THAT(error_from([&] { call.feed_back({.output = "y", .input = "x"}); }),
              HasSubstr("cannot be fed back"));
  EXPECT_THAT(error_from([&] { dense.bind("w", Floats(5)); }), HasSubstr("float32[3,2]"));
}

TEST_P(Calls, SeeReboundWeightsFromTheNextRun) {
  Function add = load("add");
  Call call = add.prepare();
  call.set_input(0, Floats(4, 1));
  for (const float weight : {10.F, 20.F}) {
    add.bind(1, Floats(4, weight));
    call.run();
    EXPECT_THAT(to_vector(call.output<float>(0)), testing::Each(weight + 1));
    EXPECT_TRUE(add(Floats(4, 2))[0] == Array({4}, Floats(4, weight + 2)));
  }
}

TEST_P(Calls, SeeAllOfAWeightChangeOrNoneWhileTheyRun) {
  Function add = load("add");
  const auto bind_opposites = [&](float value) {
    add.bind({{"a", Array({4}, Floats(4, value))}, {"b", Array({4}, Floats(4, -value))}});
  };
  bind_opposites(0);
  std::atomic<int> torn = 0;
  std::atomic<int> runs = 0;
  std::vector<std::jthread> runners(2);
  for (std::jthread& runner : runners) {
    runner = std::jthread([&](const std::stop_token& stop) {
      for (Call call = add.prepare(); !stop.stop_requested(); ++runs) {
        call.run();
        if (call.output<float>(0)[3] != 0) ++torn;
      }
    });
  }
  for (int change = 1; change < 500 || runs < 1000; ++change)
    bind_opposites(static_cast<float>(change));
  runners.clear();
  EXPECT_EQ(torn, 0);
}

TEST_P(Calls, RunTextAsEditorsSaveIt) {
  const std::string plain = text_program(
      "2xf32", "2xf32", "// func.func @main(\n%y = stablehlo.negate %x : tensor<2xf32>");
  std::string windows = "\xef\xbb\xbf";
  for (const char c : plain) windows += c == '\n' ? "\r\n" : std::string(1, c);
  for (const std::string& text : {plain, windows, "module @m {\n" + plain + "}"}) {
    EXPECT_TRUE(load_text(text)(Floats{1, -2})[0] == Array({2}, {-1.F, 2.F}));
  }
}

TEST_P(Calls, ReturnATransposeInRowMajorOrder) {
  const Function transpose = load_text(text_program(
      "2x3xi32", "3x2xi32",
      "%y = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x3xi32>) -> tensor<3x2xi32>"));
  EXPECT_TRUE(transpose(std::vector{0, 1, 2, 3, 4, 5})[0] == Array({3, 2}, {0, 3, 1, 4, 2, 5}));
}

TEST_P(Calls, ReportABadProgramWithItsLine) {
  EXPECT_THAT(
      error_from([] { load_text(text_program("f32", "f32", "%y = stablehlo.nonsense %x")); }),
      AllOf(HasSubstr("line 2"), HasSubstr("nonsense")));
}

PJRUN_ON_EACH_ENGINE(Calls);

}  // namespace
}  // namespace pjrun::test
