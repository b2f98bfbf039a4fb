#include <rapidcheck.h>

#include <cmath>

#include "array/compare.h"
#include "array/literal.h"
#include "array/npy.h"
#include "array/number.h"
#include "array/small_float.h"
#include "array/strided_copy.h"
#include "helpers/helpers.h"
#include "support/text.h"

namespace pjrun::test {
namespace {

using enum ElementType;
using ArrayFiles = Sandbox;

Array arbitrary_array() {
  const ElementType element =
      *rc::gen::element(int8, int16, uint32, int64, bfloat16, float16, float32, float64, complex64);
  Array array({element, *rc::gen::container<Shape>(*rc::gen::inRange(0, 4),
                                                   rc::gen::inRange<std::int64_t>(0, 4))});
  for (std::byte& byte : array.bytes()) byte = std::byte{*rc::gen::arbitrary<std::uint8_t>()};
  return array;
}

TEST_F(ArrayFiles, ReadEverySpellingThatNumpySaves) {
  const Array matrix({2, 3}, {0.F, 1.F, 2.F, 3.F, 4.F, 5.F});
  const std::vector<NamedArray> arrays = read_arrays(fixture("spellings.npz"));
  ASSERT_EQ(arrays.size(), 7);
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(arrays[i].array == matrix) << arrays[i].name;
  EXPECT_TRUE(arrays[3].array == cast(matrix, bfloat16));
  EXPECT_TRUE(arrays[4].array == cast(matrix, complex128));
  EXPECT_TRUE(arrays[5].array == Array({}, {std::int64_t{-5}}));
  EXPECT_EQ(to_string(arrays[6].array.type()), "bool[0,3]");
}

TEST_F(ArrayFiles, RoundTripInEveryFormat) {
  EXPECT_TRUE(rc::check([&] {
    const std::vector<NamedArray> arrays = {{"läyer/w \"1\"", arbitrary_array()}};
    for (const char* file : {"a.npy", "a.npz", "a.safetensors"}) {
      write_arrays(folder / file, arrays);
      const std::vector<NamedArray> again = read_arrays(folder / file);
      const bool same = again.size() == 1 && again[0].array == arrays[0].array;
      RC_ASSERT(same);
      RC_ASSERT(again[0].name == (file == std::string("a.npy") ? "" : arrays[0].name));
    }
  }));
}

TEST_F(ArrayFiles, AnArchiveMayBeEmpty) {
  for (const char* file : {"a.npz", "a.safetensors"}) {
    write_arrays(folder / file, {});
    EXPECT_TRUE(read_arrays(folder / file).empty());
  }
}

TEST_F(ArrayFiles, EveryTruncationIsRefused) {
  const std::vector<NamedArray> arrays = {{"a", Array({2}, {1.0, 2.0})}};
  for (const char* file : {"a.npy", "a.npz", "a.safetensors"}) {
    write_arrays(folder / file, arrays);
    const std::string whole = read_file(folder / file);
    for (std::size_t size = 0; size + 2 < whole.size(); ++size) {
      EXPECT_THAT(
          error_from([&] { read_arrays(write_file(folder / "cut", whole.substr(0, size))); }),
          HasSubstr("cannot read"));
    }
  }
}

TEST_F(ArrayFiles, AFlippedBitInAnArchiveIsNoticed) {
  write_arrays(folder / "a.npz", std::vector<NamedArray>{{"a", Array({4}, {'p', 'j', 'r', 'n'})}});
  std::string bytes = read_file(folder / "a.npz");
  bytes[bytes.find("pjrn")] ^= 1;
  EXPECT_THAT(error_from([&] { read_arrays(write_file(folder / "a.npz", bytes)); }),
              HasSubstr("damaged"));
}

TEST_F(ArrayFiles, PicklesAndAbsurdHeadersAreRefused) {
  EXPECT_THAT(error_from([] { read_arrays(fixture("pickled.npy")); }), HasSubstr("pickle"));
  const fs::path terabyte = write_file(folder / "big.npy", npy_header({uint8, {1 << 20, 1 << 20}}));
  EXPECT_THAT(error_from([&] { read_arrays(terabyte); }, ErrorCode::invalid_argument),
              HasSubstr("big.npy"));
}

TEST_F(ArrayFiles, AFailedWriteKeepsTheOldFileAndLeavesNoOther) {
  const fs::path old = write_file(folder / "out/a.safetensors", "old");
  error_from([&] { write_arrays(old, std::vector<NamedArray>{{"a", Array({complex128, {1}})}}); });
  EXPECT_EQ(read_file(old), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "out"), {}), 1);
}

TEST(ArrayTypes, RefuseImpossibleShapes) {
  for (const Shape& shape : {Shape{-1}, Shape{INT64_MAX, 2}, Shape(65, 1)}) {
    EXPECT_THROW(ArrayType(float32, shape), Error);
  }
}

TEST(Literals, AreReadAsTyped) {
  EXPECT_TRUE(parse_literal("f32[2,2]=1,2,3,4") == Array({2, 2}, {1.F, 2.F, 3.F, 4.F}));
  EXPECT_TRUE(parse_literal("int32[2, 1] = [[+1], [-2]]") == Array({2, 1}, {1, -2}));
  EXPECT_TRUE(parse_literal("f64[3]=1e-3") == Array({3}, {1e-3, 1e-3, 1e-3}));
  EXPECT_TRUE(parse_literal("u64=18446744073709551615") == Array({}, {UINT64_MAX}));
  EXPECT_TRUE(parse_literal("bool[2]=True,false") == Array({2}, {true, false}));
  EXPECT_TRUE(parse_literal("c64=1e-1-2j") == Array({}, {std::complex(0.1F, -2.F)}));
  for (const char* wrong : {"f32[3]=1,2", "i8=128", "i32=1.5", "f32=1e60", "f32[2=1", "f32=one"}) {
    EXPECT_THAT(error_from([&] { parse_literal(wrong); }), HasSubstr(wrong));
  }
}

TEST(Casts, RefuseToLoseAValue) {
  EXPECT_TRUE(cast(Array({2}, {0.1, -3.0}), float32) == Array({2}, {0.1F, -3.F}));
  EXPECT_THAT(error_from([] { cast(Array({2}, {1.0, 1e300}), float32); }), HasSubstr("element 1"));
  EXPECT_THROW(cast(Array({}, {0.5}), int32), Error);
  EXPECT_THROW(cast(Array({}, {-1}), uint8), Error);
}

TEST(SmallFloats, EveryCodeSurvivesDecodingAndEncoding) {
  for (const ElementTraits& element : all_element_traits()) {
    if (element.kind != ElementKind::real || element.bits > 16) continue;
    for (int code = 0; code < 1 << element.bits; ++code) {
      const double value = decode_small_float(element.format, code);
      if (std::isnan(value)) continue;
      ASSERT_EQ(encode_small_float(element.format, value), code) << element.name;
    }
  }
  EXPECT_EQ(decode_small_float(traits(float8_e4m3fn).format, 0x7e), 448);
  EXPECT_EQ(encode_small_float(traits(bfloat16).format, 1 + 3 / 256.0), 0x3f82);
}

TEST(Comparisons, ScaleWithTheLargestMagnitudeAndPinNan) {
  EXPECT_EQ(find_difference(Array({2}, {100.F, 0.0009F}), Array({2}, {100.F, 0.F})), std::nullopt);
  EXPECT_THAT(*find_difference(Array({2}, {100.F, 0.002F}), Array({2}, {100.F, 0.F})),
              HasSubstr("element [1]"));
  EXPECT_EQ(find_difference(Array({}, {NAN}), Array({}, {-NAN})), std::nullopt);
  EXPECT_TRUE(find_difference(Array({}, {NAN}), Array({}, {1.F})));
  EXPECT_TRUE(find_difference(Array({}, {1000001}), Array({}, {1000000})));
}

TEST(StridedCopies, TransposeBetweenLayouts) {
  const std::vector<int> from = {0, 1, 2, 3, 4, 5};
  std::vector<int> to(6);
  StridedCopy(Shape{2, 3}, sizeof(int), row_major_layout(2), column_major_layout(2))(
      reinterpret_cast<std::byte*>(to.data()), reinterpret_cast<const std::byte*>(from.data()));
  EXPECT_THAT(to, ElementsAre(0, 3, 1, 4, 2, 5));
}

}  // namespace
}  // namespace pjrun::test
