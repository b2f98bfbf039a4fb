#include <random>

#include "helpers/helpers.h"
#include "stablehlo/program.h"

namespace pjrun::test {
namespace {

using Texts = OnEachEngine;

Program program_from_text(std::string_view text) { return Program(SharedBytes(std::string(text))); }

/// The error for a body that starts on line 2, and may use %x and %zero.
std::string mistake_in(std::string_view body) {
  return error_from([&] {
    program_from_text(std::format(
        "func.func @main(%x: tensor<2x3xf32>, %zero: tensor<f32>) {{\n{}\nreturn }}", body));
  });
}

TEST_P(Texts, MayUseEveryKindOfSyntax) {
  const Function tour = load_text(read_file(fixture("tour.mlir")));
  EXPECT_EQ(inspect(fixture("tour.mlir")).name, "tour");
  EXPECT_EQ(tour.inputs().index_of("samples"), 0);
  EXPECT_EQ(tour.inputs().index_of("round-count"), 1);
  const std::vector<Array> results = tour(std::array{1.F, 4.F, 3.F, 2.F}, Array({}, {2}));
  EXPECT_TRUE(results[0] == Array({}, {16.F - 256.F / 2 + 144.F * 2 + 10}));
  EXPECT_TRUE(results[1] == Array({2}, {4.F, 2.F}));
  EXPECT_TRUE(results[2] == Array({}, {120}));
  EXPECT_TRUE(results[3] == Array({1, 1, 2}, {1.F, 2.F}));
}

TEST_P(Texts, MayHaveSymbolicShapes) {
  const Function add = load_text(R"(
    func.func @main(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
      %sum = stablehlo.add %a, %b : tensor<?xf32>
      return %sum : tensor<?xf32>
    })");
  EXPECT_TRUE(add(std::array{1.F, 2.F}, std::array{3.F, 4.F})[0] == Array({2}, {4.F, 6.F}));
  EXPECT_THAT(error_from([&] { add(std::array{1.F, 2.F}, std::array{3.F}); }),
              HasSubstr("line 3, column 7: stablehlo.add"));
}

PJRUN_ON_EACH_ENGINE(Texts);

TEST(TextErrors, GiveTheLineAndColumn) {
  constexpr auto cases = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"%y = stablehlo.abs %z : tensor<f32>", "line 2, column 20: %z is not defined"},
      {"%x = stablehlo.abs %zero : tensor<f32>", "line 2, column 1: %x is defined twice"},
      {"%y = stablehlo.abs %x#1 : tensor<f32>", "%x has no result #1"},
      {"%y = stablehlo.abs %x : tensor<2x3xf23>", "line 2, column 25: 'f23' is not a type"},
      {"%y = stablehlo.abs %x : tensor<3x2xf32>",
       "is tensor<2x3xf32>, and is declared as tensor<3"},
      {"%y = stablehlo.absolute %zero : tensor<f32>", "does not know the op stablehlo.absolute"},
      {"%y:2 = stablehlo.abs %zero : tensor<f32>", "has 1 result, and 2 are named"},
      {"%y = stablehlo.add %zero : tensor<f32>", "it takes 2 operands, and has 1"},
      {"%y = stablehlo.iota : tensor<2xi32>", "lacks the attribute iota_dimension"},
      {"%y = stablehlo.iota axis = 0 : tensor<2xi32>", "column 21: stablehlo.iota has no 'axis'"},
      {"%y = stablehlo.compare LESS, %zero, %zero : (tensor<f32>, tensor<f32>) -> tensor<i1>",
       "those are EQ, NE"},
      {"%y = stablehlo.constant dense<[1, 2]> : tensor<3xi32>",
       "do not have the shape of int32[3]"},
      {"%y = stablehlo.constant dense<256> : tensor<ui8>", "'256' is not a value of uint8"},
      {"%y = stablehlo.constant dense<-129> : tensor<i8>", "'-129' is not a value of int8"},
      {"%y = stablehlo.constant dense<\"0x0102\"> : tensor<3xf32>", "has 2 bytes"},
      {"%y = stablehlo.constant dense_resource<__elided__> : tensor<3xf32>", "without eliding"},
      {"%y = stablehlo.constant dense<[1 : tensor<3xf32>", "a bracket is not closed"},
  });
  for (const auto& [body, message] : cases) EXPECT_THAT(mistake_in(body), HasSubstr(message));
}

TEST(TextErrors, AreFoundInShapes) {
  constexpr auto cases = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"dot_general %x, %x, contracting_dims = [0] x [1] : (!x, !x) -> tensor<3x2xf32>",
       "contracting sizes differ: [2] and [3]"},
      {"dot_general %x, %x, contracting_dims = [0] x [0] : (!x, !x) -> tensor<9x9xf32>",
       "has the shape [3, 3], and is declared as [9, 9]"},
      {"dot %x, %x : (!x, !x) -> !x", "cannot multiply [2, 3] by [2, 3]"},
      {"transpose %x, dims = [1, 1] : (!x) -> tensor<3x3xf32>", "are not distinct axes"},
      {"slice %x [0:2, 1:4] : (!x) -> !x", "[2, 4] does not fit within [2, 3]"},
      {"broadcast_in_dim %x, dims = [0, 1] : (!x) -> tensor<4x3xf32>", "stretch a size of 2 to 4"},
      {"concatenate %x, %x, dim = 0 : (!x, !x) -> !x", "has the shape [4, 3]"},
      {"dynamic_slice %x, %zero, sizes = [1, 1] : (!x, tensor<f32>) -> !x", "index for each axis"},
      {"and %x, %x : !x", "it takes integers"},
      {"reshape %x : (!x) -> tensor<7xf32>", "keep the number of elements"},
      {"pad %x, %zero, low = [0, 0], high = [0, 0], interior = [-1, 0] : (!x, tensor<f32>) -> !x",
       "interior_padding cannot have -1"},
      {"reduce(%x init: %zero) applies stablehlo.add across dimensions = [2] : (!x, tensor<f32>) "
       "-> !x",
       "[2] are not distinct axes"},
      {"fft %x, type = RFFT, length = [4] : (!x) -> tensor<2x3xcomplex<f32>>", "its lengths must"},
      {"convolution(%x, %x) dim_numbers = [b, f]x[i, o]->[b, f], window = {} "
       "{batch_group_count = 1, feature_group_count = 1} : (!x, !x) -> !x",
       "input features of one group"},
  });
  for (const auto& [op, message] : cases) {
    const std::string text = std::format(
        "!x = tensor<2x3xf32> func.func @main(%x: !x, %zero: tensor<f32>) {{\n  %y = stablehlo.{} "
        "return }}",
        op);
    EXPECT_THAT(error_from([&] { program_from_text(text); }),
                AllOf(HasSubstr("line 2, column 3"), HasSubstr(message)));
  }
}

TEST(TextErrors, AreFoundInCallsAndRegions) {
  constexpr auto cases = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"call @other() : () -> ()", "func.call: there is no function 'other'"},
      {"call @main(%x, %x) : (tensor<2x3xf32>, tensor<2x3xf32>) -> ()",
       "passes float32[2, 3] in place of float32[]"},
      {"stablehlo.while() cond { stablehlo.return %zero : tensor<f32> } do { stablehlo.return }",
       "must return a tensor<i1>"},
      {R"("stablehlo.case"(%zero) ({ stablehlo.return }) : (tensor<f32>) -> ())",
       "scalar of int32"},
  });
  for (const auto& [body, message] : cases)
    EXPECT_THAT(mistake_in(body), AllOf(HasSubstr("line 2, column 1"), HasSubstr(message)));
  EXPECT_THAT(error_from([] { program_from_text("func.func @main() -> tensor<f32> { return }"); }),
              HasSubstr("returns 0 values, in place of 1"));
}

TEST(TextErrors, NameTheFunctionsWhereNoneIsPlainlyTheOneToRun) {
  EXPECT_THAT(
      error_from([] { program_from_text("func.func @a() { return } func.func @b() { return }"); }),
      AllOf(HasSubstr("no function named main"), HasSubstr("a, b")));
}

TEST(TextErrors, ComeInPlaceOfACrashWhenTheTextIsDamaged) {
  const std::string whole = read_file(fixture("tour.mlir"));
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < (is_sanitized ? 100 : 2000); ++trial) {
    std::string damaged = whole;
    const std::string piece = whole.substr(random() % whole.size(), random() % 8);
    damaged.replace(random() % whole.size(), random() % 8, piece);
    try {
      program_from_text(damaged);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

}  // namespace
}  // namespace pjrun::test
