#include <thread>

#include "helpers/helpers.h"

namespace pjrun::test {
namespace {

using Debugging = Sandbox;

// It runs for ever on an infinity, and makes a NaN of a negative number.
constexpr std::string_view shrinking = R"(func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %small = stablehlo.while(%y = %x) : tensor<f32>
  cond {
    %is_large = stablehlo.compare GT, %y, %one : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %is_large : tensor<i1>
  } do {
    %next = stablehlo.log %y : tensor<f32>
    stablehlo.return %next : tensor<f32>
  }
  %root = stablehlo.sqrt %small : tensor<f32>
  return %root : tensor<f32>
})";

Call prepared(const LoadOptions& options, float x) {
  Call call = Runtime().load_from_memory(shrinking, options).prepare();
  call.set_input(0, x);
  return call;
}

TEST_F(Debugging, ANanIsFoundByItsLine) {
  EXPECT_FALSE(prepared({.check_nan = true}, 9).try_run());
  EXPECT_STREQ(prepared({.check_nan = true}, -1).try_run().value().what(),
               "sqrt at the model's text:11 made a NaN");
}

TEST_F(Debugging, ACancelledRunFeedsNothingBackAndTheNextOneWorks) {
  Call call = prepared({.cancellable = true}, INFINITY);
  call.feed_back({0, 0});
  const std::jthread watchdog([&] { call.cancel(); });
  EXPECT_EQ(call.try_run().value().code(), ErrorCode::cancelled);
  EXPECT_EQ(std::exchange(call.input<float>(0)[0], 0.25F), INFINITY);
  call.run();
  EXPECT_EQ(call.output<float>(0)[0], 0.5F);
}

TEST_F(Debugging, TheProfileFindsTheLoopsBody) {
  Call call = prepared({.profile_lines = true}, 1e30F);
  const LineProfile profile = profile_lines(call, std::chrono::milliseconds(200));
  EXPECT_THAT(profile.lines, testing::Contains(testing::Field(&LineShare::line, 8)));
  profile.save_trace(folder / "trace.json");
  EXPECT_THAT(read_file(folder / "trace.json"), HasSubstr("the model's text:8"));
}

TEST_F(Debugging, OptionsThatCannotBeMetAreRefused) {
  using testing::ThrowsMessage;
  EXPECT_THAT([] { prepared({.real_time = true}, 1); },
              ThrowsMessage<Error>(HasSubstr("while at the model's text:3")));
  EXPECT_THAT([] { prepared({.engine = Engine::pjrt, .check_nan = true}, 1); },
              ThrowsMessage<Error>(HasSubstr("only the direct engine")));
  EXPECT_THAT([] { prepared({}, 1).cancel(); }, ThrowsMessage<Error>(HasSubstr("cancellable")));
}

}  // namespace
}  // namespace pjrun::test
