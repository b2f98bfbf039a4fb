#include <cmath>

#include "array/element_traits.h"
#include "compiler/expand/narrow_types.h"
#include "compiler/expand/polynomials.h"

namespace pjrun::bytecode {
namespace {

Tensor shifted_left(const Tensor& x, int count) { return binary("shift_left_v1", x, count); }
Tensor shifted_right(const Tensor& x, int count) {
  return binary("shift_right_logical_v1", x, count);
}

bool is_small_float(const ElementTraits& type) {
  return type.kind == ElementKind::real && type.bits < 32;
}

/// The same bytes as another type of that size. A bitcast would pack those of under 8 bits.
Tensor retyped(const Tensor& x, ElementType element) {
  return x.graph().value("optimization_barrier_v1", {x}, {x.shape(), element});
}

ElementType storage_of(const ElementTraits& type) {
  return type.bits == 16 ? ElementType::uint16 : ElementType::uint8;
}

/// The codes of a small float's format, without the sign unless it is said.
struct Codes {
  explicit Codes(const ElementTraits& type) : format(type.format) {
    const int all_ones = (1 << (format.exponent_bits + format.mantissa_bits)) - 1;
    const int infinity = all_ones + 1 - (1 << format.mantissa_bits);
    sign = type.type == ElementType::float8_e8m0fnu ? 0 : all_ones + 1;
    switch (format.specials) {
      case SpecialValues::ieee:
        largest = infinity - 1, overflow = infinity,
        nan = infinity + (1 << (format.mantissa_bits - 1));
        break;
      case SpecialValues::nan_all_ones: largest = all_ones - 1, overflow = nan = all_ones; break;
      case SpecialValues::nan_negative_zero: largest = all_ones, overflow = nan = sign; break;
      case SpecialValues::none: largest = overflow = all_ones, nan = sign; break;
    }
  }

  /// The value of the least code, in a format that has denormals.
  double least() const { return std::ldexp(1.0, 1 - format.bias - format.mantissa_bits); }

  FloatFormat format;
  int sign = 0;
  int largest = 0;
  int overflow = 0;
  int nan = 0;
};

Tensor decode_float(const Tensor& x, bool keeps_float16) {
  const ElementTraits& type = traits(x.element());
  if (type.type == ElementType::bfloat16 || (type.type == ElementType::float16 && keeps_float16))
    return convert(x, ElementType::float32);
  const Tensor code = convert(retyped(x, storage_of(type)), ElementType::int32);
  const Codes codes(type);
  const FloatFormat& format = type.format;
  const Tensor size_code = codes.sign == 0 ? code : code & (codes.sign - 1);
  Tensor size = bitcast(
      shifted_left(size_code, 23 - format.mantissa_bits) + std::ldexp(127 - format.bias, 23),
      ElementType::float32);
  if (codes.sign != 0)
    size = where(size_code < (1 << format.mantissa_bits),
                 convert(size_code, ElementType::float32) * codes.least(), size);
  if (codes.sign == 0) size = where(equal(code, 0), std::ldexp(1.0, -format.bias), size);
  size = where(size_code > codes.largest, std::nan(""), size);
  if (format.specials == SpecialValues::ieee)
    size = where(equal(size_code, codes.overflow), HUGE_VAL, size);
  if (format.specials == SpecialValues::nan_negative_zero)
    size = where(equal(code, codes.nan), std::nan(""), size);
  return where(equal(code & codes.sign, 0), size, -size);
}

/// From float32 or float64. It rounds to the nearest, and ties to even.
Tensor encode_float(const Tensor& x, const ElementTraits& type, bool keeps_float16) {
  if (type.type == ElementType::float16 && keeps_float16 && !is_float64(x))
    return convert(x, type.type);
  const Codes codes(type);
  const FloatFormat& wide = traits(x.element()).format;
  const int dropped = wide.mantissa_bits - type.format.mantissa_bits;
  const Tensor all_bits = bitcast(x, is_float64(x) ? ElementType::int64 : ElementType::int32);
  const auto rounded = [&](const Tensor& bits) {
    // A format with no mantissa rounds its ties up.
    const Term is_odd =
        type.format.mantissa_bits == 0 ? Term(1) : Term(shifted_right(bits, dropped) & 1);
    return shifted_right(bits + (std::ldexp(1.0, dropped - 1) - 1) + is_odd, dropped);
  };
  const auto stored = [&](const Tensor& code) {
    return retyped(convert(code, storage_of(type)), type.type);
  };
  if (type.type == ElementType::bfloat16 && !is_float64(x))
    return stored(
        where(is_nan(x), shifted_right(all_bits, dropped) | codes.nan, rounded(all_bits)));

  const Tensor size = abs(x);
  Tensor code = rounded(bitcast(size, all_bits.element())) -
                std::ldexp(wide.bias - type.format.bias, type.format.mantissa_bits);
  if (codes.sign == 0)
    return stored(
        where((all_bits > 0) & (code <= codes.largest), where(code < 0, 0, code), codes.nan));
  // Adding this leaves the count of least steps in the low bits.
  const Tensor shifter = number_like(x, std::ldexp(codes.least(), wide.mantissa_bits));
  const Tensor denormal =
      bitcast(size + shifter, all_bits.element()) - bitcast(shifter, all_bits.element());
  code = where(size < std::ldexp(1.0, 1 - type.format.bias), denormal, code);
  code = where(is_nan(x), codes.nan, where(code > codes.largest, codes.overflow, code));
  const Tensor is_negative = type.format.specials == SpecialValues::nan_negative_zero
                                 ? (all_bits < 0) & (code > 0)
                                 : all_bits < 0;
  return stored(where(is_negative, code | codes.sign, code));
}

Tensor decode_integer(const Tensor& x) {
  const ElementTraits& type = traits(x.element());
  const bool is_signed = type.kind == ElementKind::signed_integer;
  const Tensor raised = shifted_left(
      convert(retyped(x, ElementType::uint8), is_signed ? ElementType::int8 : ElementType::uint8),
      8 - type.bits);
  return binary(is_signed ? "shift_right_arithmetic_v1" : "shift_right_logical_v1", raised,
                8 - type.bits);
}

/// A float stops at the type's ends, and an integer wraps around.
Tensor encode_integer(const Tensor& x, const ElementTraits& type) {
  const int count = 1 << type.bits;
  const int least = type.kind == ElementKind::signed_integer ? -count / 2 : 0;
  const Tensor whole = traits(x.element()).is_inexact()
                           ? convert(limited(x, least, least + count - 1), ElementType::int32)
                           : x;
  return retyped(convert(whole, ElementType::uint8) & (count - 1), type.type);
}

}  // namespace

std::optional<Tensors> expand_narrow_conversion(Graph& graph, Op& op, bool keeps_float16) {
  if (!op.is("convert_v1")) return std::nullopt;
  Tensor x(graph, op.operands.at(0));
  const ElementTraits& from = traits(x.element());
  const ElementTraits& to = traits(Tensor(graph, op.results.at(0)).element());
  const auto is_narrow = [](const ElementTraits& type) {
    return is_small_float(type) || type.is_packed();
  };
  if (from.type == to.type || (!is_narrow(from) && !is_narrow(to))) return std::nullopt;
  if (is_narrow(from))
    x = is_small_float(from) ? decode_float(x, keeps_float16) : decode_integer(x);
  if (!is_narrow(to)) return Tensors{convert(x, to.type)};
  if (!is_small_float(to)) return Tensors{encode_integer(x, to)};
  // As in XLA, an integer is rounded to float32 first.
  return Tensors{
      encode_float(is_float64(x) ? x : convert(x, ElementType::float32), to, keeps_float16)};
}

}  // namespace pjrun::bytecode
