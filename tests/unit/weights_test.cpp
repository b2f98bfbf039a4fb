#include <numeric>

#include "helpers/helpers.h"

namespace pjrun::test {
namespace {

using FoldedWeights = OnEachEngine;

TEST_P(FoldedWeights, GiveWhatBoundOnesDoAndCannotChange) {
  std::vector<NamedArray> weights = read_arrays(fixture("dense.weights.safetensors"));
  weights.push_back({"arr_3", Array({2}, {0.F, 0.F})});
  weights.push_back({"scale", Array({}, {2.F})});
  Function bound = load("dense");
  bound.bind(weights);
  Function folded = Runtime().load_folded(model("dense"), weights, {.engine = GetParam()});
  const Array x({1, 3}, {1.F, -2.F, 0.5F});
  const float expected = bound(x)[1].values<float>()[0];
  EXPECT_NEAR(folded(x)[1].values<float>()[0], expected, 1e-5);
  EXPECT_NEAR(folded.launch({folded.upload("x", x)})[1].to_host().values<float>()[0], expected,
              1e-5);

  EXPECT_THAT(error_from([&] { folded.bind(weights); }, ErrorCode::failed_precondition),
              HasSubstr("folded"));
  EXPECT_THAT(error_from([&] { folded.prepare().input<float>("w"); }), HasSubstr("weight"));
  folded.bind("x", x);
  EXPECT_NEAR(folded()[1].values<float>()[0], expected, 1e-5);
}

TEST_P(FoldedWeights, ServeEveryShapeThatTheyFit) {
  const Function product = Runtime().load_folded(model("symbolic"), {{"w", Array({2}, {3.F, 4.F})}},
                                                 {.engine = GetParam()});
  EXPECT_TRUE(product(Array({1, 2}, {1.F, 2.F}))[0] == Array({1}, {11.F}));
  EXPECT_TRUE(product(Array({2, 2}, {1.F, 0.F, 0.F, 1.F}))[0] == Array({2}, {3.F, 4.F}));
  EXPECT_THAT(error_from([&] { product.specialize({{"batch", 1}, {"width", 3}}); }),
              HasSubstr("bound to float32[2]"));
}

TEST_P(FoldedWeights, AndBoundOnesSkipExtraArraysWithOneWarning) {
  std::vector<std::string> warnings;
  const Runtime runtime(
      {.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }});
  const std::vector<NamedArray> weights = {
      {"steps", Array({}, {7})}, {"w", Array({2}, {3.F, 4.F})}, {"ids", Array({}, {1})}};
  Function bound = runtime.load(model("symbolic"), {.engine = GetParam()});
  bound.bind(weights);
  const Function folded = runtime.load_folded(model("symbolic"), weights, {.engine = GetParam()});
  for (const Function& product : {bound, folded})
    EXPECT_TRUE(product(Array({1, 2}, {1.F, 2.F}))[0] == Array({1}, {11.F}));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("steps, ids"), HasSubstr("steps, ids")));
  EXPECT_THAT(error_from([&] { bound.bind({weights[0], weights[2]}); }),
              HasSubstr("no argument is named"));
}

TEST_P(FoldedWeights, FoldIntoTextToo) {
  const fs::path text = write_file(
      folder / "negate.mlir", text_program("f32", "f32", "%y = stablehlo.negate %x : tensor<f32>"));
  Function negate =
      Runtime().load_folded(text, {{"arr_0", Array({}, {2.F})}}, {.engine = GetParam()});
  EXPECT_TRUE(negate()[0] == Array({}, {-2.F}));
  EXPECT_THAT(error_from([&] { negate.bind(0, 1.F); }), HasSubstr("folded"));
}

TEST_P(FoldedWeights, AreCheckedFirst) {
  const auto refusal = [](const std::vector<NamedArray>& weights) {
    return error_from(
        [&] { Runtime().load_folded(model("add"), weights, {.engine = GetParam()}); });
  };
  EXPECT_THAT(refusal({{"b", Array({1}, {1.F})}}), HasSubstr("float32[4]"));
  EXPECT_THAT(refusal({{"c", Array({1}, {1.F})}}), HasSubstr("a, b"));
}

PJRUN_ON_EACH_ENGINE(FoldedWeights);

class MappedArrays : public CommandTest {
 protected:
  MappedArrays() { std::iota(large.values<float>().begin(), large.values<float>().end(), 0.F); }

  bool is_mapped() const { return read_file("/proc/self/maps").contains(file.native()); }

  Array large{ArrayType(ElementType::float32, {300, 400})};
  const fs::path file = fs::canonical(folder) / "weights.safetensors";
};

TEST_F(MappedArrays, StayInTheFileUntilDroppedAndNeverChangeIt) {
  write_arrays(file, std::vector<NamedArray>{{"large", large}, {"odd", Array({1}, {1.0})}});
  const std::string saved = read_file(file);
  std::vector<NamedArray> arrays = map_arrays(file);
  ASSERT_EQ(arrays[0].name, "large");
  EXPECT_TRUE(arrays[0].array == large);
  EXPECT_TRUE(is_mapped());

  arrays[0].array.values<float>()[0] = 5;
  EXPECT_TRUE(read_file(file) == saved);
  write_arrays(file, std::span(arrays).subspan(1));
  EXPECT_EQ(arrays[0].array.values<float>().back(), large.values<float>().back());
  arrays.clear();
  EXPECT_FALSE(is_mapped());
}

TEST_F(MappedArrays, AreCopiedWhereMisalignedUntilConverted) {
  write_arrays(file, std::vector<NamedArray>{{"odd", Array({1}, {1.0})}, {"large", large}});
  for (const bool is_converted : {false, true}) {
    const std::vector<NamedArray> arrays = map_arrays(file);
    EXPECT_TRUE(arrays.at(is_converted ? 0 : 1).array == large);
    EXPECT_EQ(is_mapped(), is_converted);
    succeeds({"convert", file, "-o", file});
  }
}

}  // namespace
}  // namespace pjrun::test
