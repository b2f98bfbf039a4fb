#include "compiler/ir/scalar.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "array/small_float.h"
#include "support/text.h"

namespace pjrun::ir {
namespace {

using enum ScalarOp;

constexpr std::string_view scalar_op_names =
    "add subtract multiply divide remainder maximum minimum and or xor shift_left "
    "shift_right_arithmetic shift_right_logical equal not_equal less less_equal select fma negate "
    "abs sqrt floor ceil round_even popcount count_leading_zeros convert bitcast from_bfloat16 "
    "from_float16 to_float16 sin_if cos_if sin cos tan atan2 pow";

Scalar scalar_of(float value) {
  return {ElementType::float32, std::bit_cast<std::uint32_t>(value)};
}
Scalar scalar_of(double value) {
  return {ElementType::float64, std::bit_cast<std::uint64_t>(value)};
}
Scalar scalar_of(bool value) { return {ElementType::boolean, value ? 1U : 0U}; }

template <class T>
Scalar compare_as(ScalarOp op, T a, T b) {
  return scalar_of(op == equal ? a == b : op == not_equal ? a != b : op == less ? a < b : a <= b);
}

template <class T>
Scalar evaluate_float(ScalarOp op, std::span<const Scalar> x) {
  const auto at = [x](std::size_t i) { return static_cast<T>(x[i].as_double()); };
  const T a = at(0);
  const T b = at(x.size() > 1 ? 1 : 0);
  switch (op) {
    case add: return scalar_of(a + b);
    case subtract: return scalar_of(a - b);
    case multiply: return scalar_of(a * b);
    case divide: return scalar_of(a / b);
    case remainder: return scalar_of(std::fmod(a, b));
    case maximum: return std::isnan(a) || a > b || (a == b && std::signbit(b)) ? x[0] : x[1];
    case minimum: return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? x[0] : x[1];
    case fma: return scalar_of(std::fma(a, b, at(2)));
    case negate: return scalar_of(-a);
    case abs: return scalar_of(std::abs(a));
    case sqrt: return scalar_of(std::sqrt(a));
    case floor: return scalar_of(std::floor(a));
    case ceil: return scalar_of(std::ceil(a));
    case round_even: return scalar_of(std::nearbyint(a));
    case sin: return scalar_of(std::sin(a));
    case cos: return scalar_of(std::cos(a));
    case tan: return scalar_of(std::tan(a));
    case atan2: return scalar_of(std::atan2(a, b));
    case pow: return scalar_of(std::pow(a, b));
    default: return compare_as(op, a, b);
  }
}

std::uint64_t quotient_or_remainder(ScalarOp op, Scalar a, Scalar b) {
  if (b.bits == 0) return 0;
  if (!is_signed(a.type)) return op == divide ? a.bits / b.bits : a.bits % b.bits;
  if (b.as_integer() == -1) return op == divide ? 0 - a.bits : 0;
  return op == divide ? a.as_integer() / b.as_integer() : a.as_integer() % b.as_integer();
}

Scalar evaluate_integer(ScalarOp op, Scalar a, Scalar b) {
  const auto result = [&](std::uint64_t bits) {
    return Scalar::integer(a.type, static_cast<std::int64_t>(bits));
  };
  const auto compare = [&](ScalarOp how) {
    return is_signed(a.type) ? compare_as(how, a.as_integer(), b.as_integer())
                             : compare_as(how, a.bits, b.bits);
  };
  const int unused = 64 - bit_width(a.type);
  const std::uint64_t count = b.bits % 64;
  switch (op) {
    case add: return result(a.bits + b.bits);
    case subtract: return result(a.bits - b.bits);
    case multiply: return result(a.bits * b.bits);
    case divide:
    case remainder: return result(quotient_or_remainder(op, a, b));
    case maximum: return compare(less).bits != 0 ? b : a;
    case minimum: return compare(less).bits != 0 ? a : b;
    case bit_and: return result(a.bits & b.bits);
    case bit_or: return result(a.bits | b.bits);
    case bit_xor: return result(a.bits ^ b.bits);
    case shift_left: return result(a.bits << count);
    case shift_right_arithmetic:
      return result(static_cast<std::int64_t>(a.bits << unused) >> unused >> count);
    case shift_right_logical: return result(a.bits >> count);
    case negate: return result(0 - a.bits);
    case abs: return is_signed(a.type) && a.as_integer() < 0 ? result(0 - a.bits) : a;
    case popcount: return result(std::popcount(a.bits));
    case count_leading_zeros: return result(std::countl_zero(a.bits) - unused);
    default: return compare(op);
  }
}

Scalar converted(Scalar x, ElementType type) {
  if (is_float(x.type)) return Scalar::number(type, x.as_double());
  if (!is_float(type)) return Scalar::integer(type, x.as_integer());
  if (type == ElementType::float64) return scalar_of(x.as_double());
  // By way of float64, it would be rounded twice.
  return scalar_of(is_signed(x.type) ? static_cast<float>(x.as_integer())
                                     : static_cast<float>(x.bits));
}

Scalar evaluate_float16(ScalarOp op, Scalar x) {
  const FloatFormat& format = traits(ElementType::float16).format;
  if (op == from_float16)
    return Scalar::number(ElementType::float32, decode_small_float(format, x.bits));
  const std::uint16_t infinity = std::signbit(x.as_double()) ? 0xfc00 : 0x7c00;
  return {ElementType::uint16, encode_small_float(format, x.as_double()).value_or(infinity)};
}

/// For an op of two operands, of which the one at `side` is the constant.
Shortcut shortcut_by_constant(ScalarOp op, Scalar constant, std::size_t side) {
  const std::size_t other = 1 - side;
  const bool is_zero = constant.as_double() == 0;
  if (identity_of(op, constant.type) == constant || (op == add && is_zero)) return other;
  if (side == 1 && op == divide && constant.as_double() == 1) return other;
  if (side == 1 && constant.bits == 0 &&
      (op == subtract || (op >= shift_left && op <= shift_right_logical)))
    return other;
  if (is_float(constant.type)) return {};
  if (op == not_equal && constant == scalar_of(false)) return other;
  if ((op == multiply || op == bit_and) && is_zero) return constant;
  if (op == bit_or && constant == Scalar::integer(constant.type, -1)) return constant;
  return {};
}

}  // namespace

std::string_view name_of(ScalarOp op) {
  static const std::vector<std::string_view> names = split(scalar_op_names, " ");
  return names.at(std::to_underlying(op));
}

std::size_t operand_count(ScalarOp op) {
  if (op == select || op == fma) return 3;
  return op < select || op >= atan2 || starts_with_flag(op) ? 2 : 1;
}

bool is_comparison(ScalarOp op) { return op >= equal && op <= less_equal; }
bool is_conversion(ScalarOp op) { return op >= convert && op <= to_float16; }

std::optional<ElementType> widened_type(ScalarOp op, ElementType from, ElementType to) {
  if (op == from_bfloat16) return ElementType::bfloat16;
  if (op == from_float16) return ElementType::float16;
  return op == convert && bit_width(from) == 8 && to == ElementType::int32 ? std::optional(from)
                                                                           : std::nullopt;
}

bool calls_library(ScalarOp op, ElementType element) {
  return op >= sin || (op == remainder && is_float(element));
}

int cost_of(ScalarOp op, ElementType element) {
  if (calls_library(op, element)) return 40;
  if (op == bitcast) return 0;
  return op == divide || op == remainder || op == sqrt ? 6 : 1;
}

int bit_width(ElementType type) { return type == ElementType::boolean ? 1 : traits(type).bits; }

Scalar Scalar::integer(ElementType type, std::int64_t value) {
  if (type == ElementType::boolean) return scalar_of(value != 0);
  return {type, static_cast<std::uint64_t>(value) & ~std::uint64_t{0} >> (64 - bit_width(type))};
}

Scalar Scalar::number(ElementType type, double value) {
  if (type == ElementType::float32) return scalar_of(static_cast<float>(value));
  if (type == ElementType::float64) return scalar_of(value);
  if (type == ElementType::boolean) return scalar_of(value != 0);
  if (value >= 0x1p63 && value < 0x1p64) return {type, static_cast<std::uint64_t>(value)};
  return integer(type, value >= -0x1p63 && value < 0x1p63 ? static_cast<std::int64_t>(value) : 0);
}

std::int64_t Scalar::as_integer() const {
  const int unused = is_signed(type) ? 64 - bit_width(type) : 0;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

double Scalar::as_double() const {
  if (type == ElementType::float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type == ElementType::float64) return std::bit_cast<double>(bits);
  return is_signed(type) ? static_cast<double>(as_integer()) : static_cast<double>(bits);
}

std::optional<Scalar> identity_of(ScalarOp op, ElementType type) {
  const std::uint64_t lowest = is_signed(type) ? std::uint64_t{1} << (bit_width(type) - 1) : 0;
  switch (op) {
    case add: return Scalar::number(type, -0.0);
    case multiply: return Scalar::number(type, 1);
    case bit_and: return Scalar::integer(type, -1);
    case bit_or:
    case bit_xor: return Scalar{type, 0};
    case maximum: return is_float(type) ? Scalar::number(type, -HUGE_VAL) : Scalar{type, lowest};
    case minimum:
      return is_float(type) ? Scalar::number(type, HUGE_VAL)
                            : Scalar::integer(type, static_cast<std::int64_t>(~lowest));
    default: return std::nullopt;
  }
}

Scalar evaluate(ScalarOp op, ElementType result, std::span<const Scalar> operands) {
  const Scalar first = operands[0];
  if (op == select) return operands[first.bits != 0 ? 1 : 2];
  if (starts_with_flag(op)) return evaluate(op == sin_if ? sin : cos, result, operands.last(1));
  if (op == convert) return converted(first, result);
  if (op == bitcast) return {result, first.bits};
  if (op == from_bfloat16) return {result, first.bits << 16};
  if (is_conversion(op)) return evaluate_float16(op, first);
  if (first.type == ElementType::float32) return evaluate_float<float>(op, operands);
  if (first.type == ElementType::float64) return evaluate_float<double>(op, operands);
  return evaluate_integer(op, first, operands.back());
}

Shortcut find_shortcut(ScalarOp op, ElementType result, std::span<const KnownOperand> operands) {
  if (std::ranges::all_of(operands, [](const KnownOperand& x) { return x.constant.has_value(); })) {
    std::array<Scalar, 3> values = {};
    for (std::size_t i = 0; i < operands.size(); ++i) values[i] = *operands[i].constant;
    return evaluate(op, result, std::span(values).first(operands.size()));
  }
  if (op == select) {
    if (operands[0].constant) return std::size_t{operands[0].constant->bits != 0 ? 1U : 2U};
    return operands[1].id == operands[2].id ? Shortcut(std::size_t{1}) : Shortcut();
  }
  if ((op == convert || op == bitcast) && operands[0].type == result) return std::size_t{0};
  if (operands.size() != 2) return {};
  if (operands[0].id == operands[1].id) {
    if (op >= maximum && op <= bit_or) return std::size_t{0};
    if (is_comparison(op) && !is_float(operands[0].type))
      return scalar_of(op == equal || op == less_equal);
  }
  for (const std::size_t side : {0U, 1U}) {
    if (operands[side].constant) return shortcut_by_constant(op, *operands[side].constant, side);
  }
  return {};
}

}  // namespace pjrun::ir
