#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "pjrun/element_type.h"

// Arithmetic on single numbers, which the array IR and the low-level IR share. Their only element
// types are bool, the integers of 8 to 64 bits, float32 and float64.

namespace pjrun::ir {

/// Integer division by zero, a shift past the width and a float that its integer type cannot hold
/// have no defined result here. The importer guards them.
enum class ScalarOp : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  remainder,
  maximum,
  minimum,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right_arithmetic,
  shift_right_logical,
  equal,
  not_equal,
  less,
  less_equal,
  select,
  fma,
  negate,
  abs,
  sqrt,
  floor,
  ceil,
  round_even,
  popcount,
  count_leading_zeros,
  convert,
  bitcast,
  /// These two are from a uint16 that holds the bits, to float32.
  from_bfloat16,
  from_float16,
  to_float16,
  /// (flag, x). These call the C library only if the flag is set, and otherwise give any number.
  sin_if,
  cos_if,
  // The rest call the C library.
  sin,
  cos,
  tan,
  atan2,
  pow,
};

std::string_view name_of(ScalarOp op);
std::size_t operand_count(ScalarOp op);
bool is_comparison(ScalarOp op);
inline bool starts_with_flag(ScalarOp op) {
  return op == ScalarOp::select || op == ScalarOp::sin_if || op == ScalarOp::cos_if;
}
/// Whether the result's type is chosen freely, and does not follow from the operands'.
bool is_conversion(ScalarOp op);
/// The type that the op widens exactly, to float32 or int32: bfloat16, float16, int8 or uint8.
std::optional<ElementType> widened_type(ScalarOp op, ElementType from, ElementType to);
bool calls_library(ScalarOp op, ElementType element);
/// Roughly, in simple instructions.
int cost_of(ScalarOp op, ElementType element);

inline bool is_float(ElementType type) {
  return type == ElementType::float32 || type == ElementType::float64;
}
inline bool is_signed(ElementType type) {
  return type >= ElementType::int8 && type <= ElementType::int64;
}
int bit_width(ElementType type);

struct Scalar {
  ElementType type;
  /// Zero above the type's width.
  std::uint64_t bits;

  static Scalar integer(ElementType type, std::int64_t value);
  /// A value of any type that can hold it.
  static Scalar number(ElementType type, double value);

  std::int64_t as_integer() const;
  double as_double() const;
  auto operator<=>(const Scalar&) const = default;
};

/// The value that leaves the other operand as it is. Empty unless the op is one whose operands can
/// be combined in any order, apart from rounding.
std::optional<Scalar> identity_of(ScalarOp op, ElementType type);

Scalar evaluate(ScalarOp op, ElementType result, std::span<const Scalar> operands);

/// What is known of an operand. Two with one id are the same value.
struct KnownOperand {
  std::uint32_t id;
  ElementType type;
  std::optional<Scalar> constant;
};

/// The result of an op that need not run: the index of one of its operands, or a constant.
using Shortcut = std::variant<std::monostate, std::size_t, Scalar>;

/// As in XLA, x + 0 is x even for a negative zero. A float times 0 stays, since it may be NaN.
Shortcut find_shortcut(ScalarOp op, ElementType result, std::span<const KnownOperand> operands);

}  // namespace pjrun::ir
