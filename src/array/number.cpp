#include "array/number.h"

#include <cmath>
#include <cstdint>
#include <format>
#include <limits>

#include "array/element_traits.h"
#include "array/small_float.h"
#include "support/memory.h"
#include "support/text.h"

namespace pjrun {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

int part_bits(const ElementTraits& element) {
  return element.kind == ElementKind::complex ? element.bits / 2 : element.bits;
}

long double load_real(const ElementTraits& element, const std::byte* from) {
  switch (part_bits(element)) {
    case 64: return load_unaligned<double>(from);
    case 32: return load_unaligned<float>(from);
    case 16: return decode_small_float(element.format, load_unaligned<std::uint16_t>(from));
    default: return decode_small_float(element.format, load_unaligned<std::uint8_t>(from));
  }
}

template <class T>
bool store_rounded(std::byte* to, long double value) {
  const auto rounded = static_cast<T>(value);
  store_unaligned(to, rounded);
  return std::isfinite(rounded) || !std::isfinite(value);
}

bool store_real(const ElementTraits& element, std::byte* to, long double value) {
  if (part_bits(element) == 64) return store_rounded<double>(to, value);
  if (part_bits(element) == 32) return store_rounded<float>(to, value);
  const auto code = encode_small_float(element.format, static_cast<double>(value));
  if (code) copy_bytes(to, &*code, byte_size(element.type));
  return code.has_value();
}

long double load_integer(const ElementTraits& element, const std::byte* from) {
  std::uint64_t bits = 0;
  copy_bytes(&bits, from, byte_size(element.type));
  const int unused = 64 - element.bits;
  if (element.kind == ElementKind::signed_integer) {
    return static_cast<std::int64_t>(bits << unused) >> unused;
  }
  return element.kind == ElementKind::boolean ? bits != 0 : (bits << unused) >> unused;
}

bool store_integer(const ElementTraits& element, std::byte* to, long double value) {
  const bool is_signed = element.kind == ElementKind::signed_integer;
  const int width = element.kind == ElementKind::boolean ? 1 : element.bits;
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - width);
  const auto highest = static_cast<long double>(is_signed ? mask >> 1 : mask);
  const bool in_range = value >= (is_signed ? -highest - 1 : 0) && value <= highest;
  if (!in_range || value != std::trunc(value)) return false;
  const std::uint64_t bits =
      mask & (is_signed ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                        : static_cast<std::uint64_t>(value));
  copy_bytes(to, &bits, byte_size(element.type));
  return true;
}

std::string format_real(const ElementTraits& element, long double wide) {
  const auto value = static_cast<double>(wide);
  if (std::isnan(value)) return "nan";
  if (part_bits(element) == 32) return std::format("{}", static_cast<float>(value));
  if (part_bits(element) < 32) {
    const auto code = encode_small_float(element.format, value);
    for (int digits = 1; digits < 6; ++digits) {
      const double rounded = parse_number<double>(std::format("{:.{}g}", value, digits)).value();
      if (encode_small_float(element.format, rounded) == code) return std::format("{}", rounded);
    }
  }
  return std::format("{}", value);
}

}  // namespace

Number load_number(const Array& array, std::size_t index) {
  const ElementTraits& element = traits(array.type().element());
  const std::size_t size = byte_size(element.type);
  const std::byte* from = array.bytes().data() + index * size;
  switch (element.kind) {
    case ElementKind::complex:
      return {load_real(element, from), load_real(element, from + size / 2)};
    case ElementKind::real: return load_real(element, from);
    default: return load_integer(element, from);
  }
}

bool store_number(Array& array, std::size_t index, Number value) {
  const ElementTraits& element = traits(array.type().element());
  const std::size_t size = byte_size(element.type);
  std::byte* to = array.bytes().data() + index * size;
  if (element.kind == ElementKind::complex) {
    return store_real(element, to, value.real()) &&
           store_real(element, to + size / 2, value.imag());
  }
  if (value.imag() != 0) return false;
  return element.kind == ElementKind::real ? store_real(element, to, value.real())
                                           : store_integer(element, to, value.real());
}

std::string format_number(ElementType type, Number value) {
  const ElementTraits& element = traits(type);
  switch (element.kind) {
    case ElementKind::boolean: return value.real() == 0 ? "false" : "true";
    case ElementKind::signed_integer:
      return std::to_string(static_cast<std::int64_t>(value.real()));
    case ElementKind::unsigned_integer:
      return std::to_string(static_cast<std::uint64_t>(value.real()));
    case ElementKind::real: return format_real(element, value.real());
    default:
      const std::string imaginary = format_real(element, value.imag());
      return std::format("{}{}{}j", format_real(element, value.real()),
                         imaginary.starts_with('-') ? "" : "+", imaginary);
  }
}

}  // namespace pjrun
