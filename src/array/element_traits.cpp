#include "array/element_traits.h"

#include <array>
#include <string>

#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

using enum ElementType;
using enum SpecialValues;
constexpr auto real = ElementKind::real;
constexpr auto signed_integer = ElementKind::signed_integer;
constexpr auto unsigned_integer = ElementKind::unsigned_integer;

constexpr auto table = std::to_array<ElementTraits>({
    {boolean, "bool", "pred", ElementKind::boolean, 8},
    {int2, "int2", "i2", signed_integer, 2},
    {int4, "int4", "i4", signed_integer, 4},
    {int8, "int8", "i8", signed_integer, 8},
    {int16, "int16", "i16", signed_integer, 16},
    {int32, "int32", "i32", signed_integer, 32},
    {int64, "int64", "i64", signed_integer, 64},
    {uint2, "uint2", "u2", unsigned_integer, 2},
    {uint4, "uint4", "u4", unsigned_integer, 4},
    {uint8, "uint8", "u8", unsigned_integer, 8},
    {uint16, "uint16", "u16", unsigned_integer, 16},
    {uint32, "uint32", "u32", unsigned_integer, 32},
    {uint64, "uint64", "u64", unsigned_integer, 64},
    {float4_e2m1fn, "float4_e2m1fn", "f4e2m1fn", real, 4, {2, 1, 1, none}},
    {float8_e3m4, "float8_e3m4", "f8e3m4", real, 8, {3, 4, 3}},
    {float8_e4m3, "float8_e4m3", "f8e4m3", real, 8, {4, 3, 7}},
    {float8_e4m3b11fnuz,
     "float8_e4m3b11fnuz",
     "f8e4m3b11fnuz",
     real,
     8,
     {4, 3, 11, nan_negative_zero}},
    {float8_e4m3fn, "float8_e4m3fn", "f8e4m3fn", real, 8, {4, 3, 7, nan_all_ones}},
    {float8_e4m3fnuz, "float8_e4m3fnuz", "f8e4m3fnuz", real, 8, {4, 3, 8, nan_negative_zero}},
    {float8_e5m2, "float8_e5m2", "f8e5m2", real, 8, {5, 2, 15}},
    {float8_e5m2fnuz, "float8_e5m2fnuz", "f8e5m2fnuz", real, 8, {5, 2, 16, nan_negative_zero}},
    {float8_e8m0fnu, "float8_e8m0fnu", "f8e8m0fnu", real, 8, {8, 0, 127, nan_all_ones}},
    {bfloat16, "bfloat16", "bf16", real, 16, {8, 7, 127}},
    {float16, "float16", "f16", real, 16, {5, 10, 15}},
    {float32, "float32", "f32", real, 32, {8, 23, 127}},
    {float64, "float64", "f64", real, 64, {11, 52, 1023}},
    {complex64, "complex64", "c64", ElementKind::complex, 64, {8, 23, 127}},
    {complex128, "complex128", "c128", ElementKind::complex, 128, {11, 52, 1023}},
});

constexpr bool is_in_enum_order() {
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (static_cast<std::size_t>(table[i].type) != i) return false;
  }
  return true;
}
static_assert(is_in_enum_order());

}  // namespace

std::span<const ElementTraits> all_element_traits() { return table; }

const ElementTraits& traits(ElementType type) {
  const auto index = static_cast<std::size_t>(type);
  if (index >= table.size()) reject("{} is not an element type", index);
  return table[index];
}

std::string_view to_string(ElementType type) { return traits(type).name; }

std::size_t byte_size(ElementType type) {
  return static_cast<std::size_t>(traits(type).bits + 7) / 8;
}

std::optional<ElementType> parse_element_type(std::string_view name) {
  std::string spelling = lowercase(name);
  if (spelling == "i1") return boolean;
  if (spelling == "complex<f32>") return complex64;
  if (spelling == "complex<f64>") return complex128;
  if (spelling.starts_with("si")) spelling.erase(0, 1);
  if (spelling.starts_with('s')) spelling[0] = 'i';
  if (spelling.starts_with("ui") && !spelling.starts_with("uint")) spelling.erase(1, 1);
  for (const ElementTraits& entry : table) {
    if (spelling == entry.name || spelling == entry.short_name) return entry.type;
  }
  return std::nullopt;
}

}  // namespace pjrun
