#include "helpers/allocation_count.h"
#include "helpers/helpers.h"

namespace pjrun::test {
namespace {

using CustomCalls = OnEachEngine;

/// Registrations are permanent, so one handler passes on to whatever the current test wants.
CustomCallHandler& scale_handler() {
  static CustomCallHandler handler;
  [[maybe_unused]] static const bool registered =
      (register_custom_call("scale", [](const CustomCall& call) { handler(call); }), true);
  return handler;
}

void scale(const CustomCall& call) {
  const std::span<const std::int32_t> offsets = call.array_attribute<std::int32_t>("offsets");
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    call.result<float>(0)[i] = static_cast<float>(
        call.attribute<double>("factor") * call.argument<float>(0)[i] + offsets[i]);
  }
  if (call.text_attribute("options.label") != "hi" || call.has_attribute("options.other"))
    throw std::logic_error("wrong attributes");
}

TEST_P(CustomCalls, RunALambdaWithItsAttributes) {
  scale_handler() = scale;
  Call call = load("custom_call").prepare();
  call.set_input(0, std::vector<float>{1, 2, 3});
  const std::size_t allocations = allocation_count();
  call.run();
  EXPECT_EQ(allocation_count() == allocations, GetParam() == Engine::direct);
  EXPECT_THAT(to_vector(call.output<float>(0)), ElementsAre(6, 9, 12));
  EXPECT_THAT(error_from([] { register_custom_call("scale", scale); }), HasSubstr("already"));
}

TEST_P(CustomCalls, TurnWhatAHandlerThrowsIntoAnError) {
  scale_handler() = scale;
  Call call = load("custom_call").prepare();
  call.input<float>(0);
  const auto failure_of = [&](CustomCallHandler handler, std::optional<ErrorCode> code = {}) {
    scale_handler() = std::move(handler);
    return error_from([&] { call.run(); }, code);
  };
  EXPECT_THAT(
      failure_of([](const CustomCall&) { throw Error(ErrorCode::unavailable, "no sensor"); },
                 ErrorCode::unavailable),
      HasSubstr("'scale' failed: no sensor"));
  EXPECT_THAT(failure_of([](const CustomCall&) { throw 42; }), HasSubstr("not a std::exception"));
  EXPECT_THAT(failure_of([](const CustomCall& c) { c.argument<double>(0); }), HasSubstr("float32"));
  EXPECT_THAT(failure_of([](const CustomCall& c) { c.result<float>(1); }), HasSubstr("1 result"));
  EXPECT_THAT(failure_of([](const CustomCall& c) { c.attribute<float>("factor"); }),
              HasSubstr("float64"));
  EXPECT_THAT(failure_of([](const CustomCall& c) { c.text_attribute("absent"); }),
              HasSubstr("absent"));
  scale_handler() = scale;
  call.run();
  EXPECT_THAT(to_vector(call.output<float>(0)), ElementsAre(4, 5, 6));
}

TEST_P(CustomCalls, ThatAreMissingAreListedBeforeAnyCompile) {
  const std::string text =
      text_program("f32", "f32",
                   "%t = stablehlo.custom_call @one(%x) : (tensor<f32>) -> tensor<f32>\n%y = "
                   "stablehlo.custom_call @two(%t) : (tensor<f32>) -> tensor<f32>");
  EXPECT_THAT(error_from([&] { Runtime().load_from_memory(text, {.engine = GetParam()}); },
                         ErrorCode::not_found),
              HasSubstr("one, two"));
}

TEST_P(CustomCalls, ServeLinearAlgebra) {
  for (const char* name : {"kalman", "spectrum"}) expect_jax_results(load(name), name);
}

TEST_P(CustomCalls, RunExportsOfOtherProducers) {
  for (const char* name :
       {"jax-0.6.2", "jax-0.7.2", "jax-0.8.2", "jax-0.9.2", "jax-0.10.2", "jax-0.11.2"}) {
    const std::string fixture_name = std::string("producers/") + name;
    expect_jax_results(load(fixture_name), fixture_name);
  }
  Function network = load("producers/torchax");
  network.bind(read_arrays(fixture("producers/torchax.weights.safetensors")));
  expect_jax_results(network, "producers/torchax");
}

PJRUN_ON_EACH_ENGINE(CustomCalls);

}  // namespace
}  // namespace pjrun::test
