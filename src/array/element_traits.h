#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "pjrun/element_type.h"

namespace pjrun {

enum class ElementKind { boolean, signed_integer, unsigned_integer, real, complex };

/// What a floating-point format does with its spare codes.
enum class SpecialValues {
  ieee,
  nan_all_ones,       ///< "fn": no infinity.
  nan_negative_zero,  ///< "fnuz": no infinity and no negative zero.
  none,
};

struct FloatFormat {
  int exponent_bits = 0;
  int mantissa_bits = 0;
  int bias = 0;
  SpecialValues specials = SpecialValues::ieee;
};

struct ElementTraits {
  ElementType type;
  std::string_view name;
  std::string_view short_name;
  ElementKind kind;
  int bits;
  FloatFormat format;  ///< For a complex type, that of each part.

  bool is_inexact() const { return kind == ElementKind::real || kind == ElementKind::complex; }
  /// Devices pack these, while the host gives each element a byte.
  bool is_packed() const { return bits < 8; }
};

/// Each complex type, and the type of its parts.
inline constexpr auto complex_parts = std::to_array<std::pair<ElementType, ElementType>>(
    {{ElementType::complex64, ElementType::float32},
     {ElementType::complex128, ElementType::float64}});

std::span<const ElementTraits> all_element_traits();
const ElementTraits& traits(ElementType type);

/// Takes NumPy's names ("int32"), MLIR's ("i32", "ui8") and XLA's ("s32", "u8", "pred").
std::optional<ElementType> parse_element_type(std::string_view name);

}  // namespace pjrun
