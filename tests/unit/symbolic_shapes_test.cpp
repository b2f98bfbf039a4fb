#include "helpers/helpers.h"
#include "stablehlo/shapes/expression.h"

namespace pjrun::test {
namespace {

using SymbolicShapes = OnEachEngine;

Array ones(const Shape& shape) {
  return {shape, std::vector<float>(ArrayType(ElementType::float32, shape).element_count(), 1)};
}

TEST_P(SymbolicShapes, AreSolvedFromArgumentsAndWeights) {
  Function product = load("symbolic");
  EXPECT_THAT(product.program().variables, ElementsAre("batch", "width"));
  EXPECT_EQ(describe_type(product.outputs()[0]), "float32[batch]");
  EXPECT_TRUE(product(ones({2, 3}), std::vector<float>{1, 2, 3})[0] == Array({2}, {6.F, 6.F}));
  product.bind("w", ones({4}));
  EXPECT_TRUE(product(ones({1, 4}))[0] == Array({1}, {4.F}));
  EXPECT_THAT(error_from([&] { product(ones({2, 5})); }),
              AllOf(HasSubstr("width is 5"), HasSubstr("(x)"), HasSubstr("(w)")));
  EXPECT_THAT(error_from([&] { product(ones({4})); }), HasSubstr("float32[batch,width]"));
}

TEST_P(SymbolicShapes, AreFixedForACallThatSharesTheWeights) {
  Function product = load("symbolic");
  EXPECT_THAT(error_from([&] { product.prepare(); }), HasSubstr("batch, width"));
  EXPECT_THAT(error_from([&] { product.specialize({{"batch", 2}}); }),
              HasSubstr("each of its variables"));
  EXPECT_THAT(error_from([&] { product.specialize({{"depth", 2}}); }), HasSubstr("batch, width"));
  Call call = product.specialize({{"batch", 1}, {"width", 2}}).prepare();
  call.set_input("x", ones({1, 2}));
  product.bind("w", std::vector<float>{3, 4});
  call.run();
  EXPECT_EQ(call.output<float>(0)[0], 7);
  product.bind("w", ones({1}));
  EXPECT_THAT(error_from([&] { call.run(); }), HasSubstr("bound to float32[1]"));
}

TEST_P(SymbolicShapes, CanBeLimitedToThoseCompiledInAdvance) {
  const Function product =
      Runtime().load(model("symbolic"), {.engine = GetParam(),
                                         .shapes = {{{"batch", 1}, {"width", 2}}},
                                         .compile_new_shapes = false});
  EXPECT_TRUE(product(ones({1, 2}), ones({2}))[0] == Array({1}, {2.F}));
  EXPECT_THAT(error_from([&] { product(ones({3, 2}), ones({2})); }, ErrorCode::failed_precondition),
              AllOf(HasSubstr("batch=3"), HasSubstr("batch=1")));
}

TEST_P(SymbolicShapes, KeepOnlyTheLatestLoaded) {
  const fs::path worker = folder / "worker";
  fs::create_symlink(fs::path(REAL_PLUGIN).replace_filename("pjrun-worker"), worker);
  const Function product =
      Runtime({.cache = {.enabled = false}, .worker = worker})
          .load(model("symbolic"), {.engine = GetParam(), .max_cached_shapes = 2});
  const auto run = [&](std::int64_t batch) { product(ones({batch, 2}), ones({2})); };
  for (const int batch : {1, 2, 1, 3}) run(batch);
  fs::remove(worker);
  run(1);
  run(3);
  EXPECT_THAT(error_from([&] { run(2); }), HasSubstr("batch=2"));
}

PJRUN_ON_EACH_ENGINE(SymbolicShapes);

TEST(DimensionExpressions, FollowPythonsArithmetic) {
  const Dimensions values = {{"a", 3}, {"b", 7}};
  for (const auto& [text, value] : {std::pair{"2*b + 1", 15},
                                    {"- b + 3", -4},
                                    {"a*b^2 - 2*a", 141},
                                    {"mod(a - b, 3)", 2},
                                    {"floordiv(a - b, 3)", -2},
                                    {"max(a, min(b, 5))", 5}}) {
    EXPECT_EQ(evaluate_dimension(text, values), value) << text;
  }
  EXPECT_EQ(evaluate_dimension("a + c", values), std::nullopt);
  for (const char* wrong : {"a +", "mod(a, 0)", "b^60", "sin(a)"})
    EXPECT_THROW(evaluate_dimension(wrong, values), Error);
}

}  // namespace
}  // namespace pjrun::test
