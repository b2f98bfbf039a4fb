#include "stablehlo/text/literals.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "array/element_traits.h"
#include "array/small_float.h"
#include "stablehlo/text/scanner.h"
#include "support/byte_reader.h"
#include "support/code_table.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun::text {
namespace {

std::optional<std::uint64_t> parse_hex(std::string_view digits) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, 16);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

/// As in MLIR, it is first rounded to float64, and is infinite if it is too large.
std::optional<std::uint64_t> float_bits(std::string_view number, const ElementTraits& element) {
  const std::optional<double> value = parse_number<double>(number);
  if (!value) return std::nullopt;
  if (element.bits == 64) return std::bit_cast<std::uint64_t>(*value);
  if (element.bits == 32) return std::bit_cast<std::uint32_t>(static_cast<float>(*value));
  // This one has no zero, and MLIR takes its least value.
  if (element.type == ElementType::float8_e8m0fnu && *value == 0) return 0;
  return encode_small_float(element.format, *value).or_else([&] {
    return encode_small_float(element.format, *value * INFINITY);
  });
}

/// As in MLIR, 255 is another way to write the int8 -1.
std::optional<std::uint64_t> integer_bits(std::string_view number, const ElementTraits& element,
                                          std::uint64_t mask) {
  const bool is_negative = number.starts_with('-');
  number.remove_prefix(is_negative ? 1 : 0);
  const auto magnitude =
      number.starts_with("0x") ? parse_hex(number.substr(2)) : parse_number<std::uint64_t>(number);
  if (!magnitude || !is_negative) return magnitude;
  const std::uint64_t most = element.kind == ElementKind::signed_integer ? mask / 2 + 1 : 0;
  return *magnitude <= most ? std::optional((0 - *magnitude) & mask) : std::nullopt;
}

void append_element(Scanner& scanner, ElementType element, std::string& bytes) {
  const std::optional<ElementType> part = second_for(complex_parts, element);
  if (!part) {
    const std::uint64_t bits = bits_of(scanner.next_number(), element);
    bytes += bytes_of(bits).substr(0, byte_size(element));
    return;
  }
  for (const std::string_view before : {"(", ","}) {
    if (!scanner.accept(before)) reject("a complex number is written as (real, imaginary)");
    append_element(scanner, *part, bytes);
  }
  if (!scanner.accept(")")) reject("a complex number is written as (real, imaginary)");
}

/// Reads the list for one axis, and those inside it.
void append_list(Scanner& scanner, const ArrayType& type, std::size_t axis, std::string& bytes) {
  const auto require = [&](bool holds) {
    if (!holds) reject("the constant's lists do not have the shape of {}", to_string(type));
  };
  if (axis == type.shape().size()) {
    require(scanner.peek() != "[" && scanner.peek() != "]");
    return append_element(scanner, type.element(), bytes);
  }
  require(scanner.accept("["));
  for (std::int64_t i = 0; i < type.shape()[axis]; ++i) {
    require(i == 0 || scanner.accept(","));
    append_list(scanner, type, axis + 1, bytes);
  }
  require(scanner.accept("]"));
}

}  // namespace

std::string unquote(std::string_view token) {
  if (token.size() < 2 || !token.ends_with('"')) reject("a string is not closed");
  std::string text;
  for (std::string_view rest = token.substr(1, token.size() - 2); !rest.empty();) {
    const std::size_t plain = std::min(rest.find('\\'), rest.size());
    text += rest.substr(0, plain);
    if (plain == rest.size()) break;
    const std::string_view escape = rest.substr(plain + 1, 2);
    const std::size_t letter = std::string_view("\"\\nt").find(escape.substr(0, 1));
    const auto code = escape.size() == 2 ? parse_hex(escape) : std::nullopt;
    if (escape.empty() || (!code && letter == std::string_view::npos))
      reject("a string has the unknown escape \\{}", printable(escape));
    text += code ? static_cast<char>(*code) : "\"\\\n\t"[letter];
    rest.remove_prefix(plain + (code ? 3 : 2));
  }
  return text;
}

std::uint64_t bits_of(std::string_view number, ElementType element) {
  const ElementTraits& type = traits(element);
  const bool is_boolean = element == ElementType::boolean;
  if (is_boolean && (number == "true" || number == "false")) return number == "true" ? 1 : 0;
  const std::uint64_t mask = is_boolean ? 1 : ~std::uint64_t{0} >> std::max(64 - type.bits, 0);
  // A float in hexadecimal gives its bits.
  const auto bits = type.kind == ElementKind::real && !number.starts_with("0x")
                        ? float_bits(number, type)
                        : integer_bits(number, type, mask);
  if (!bits || *bits > mask || type.kind == ElementKind::complex)
    reject("'{}' is not a value of {}", printable(number, 40), type.name);
  return *bits;
}

std::string bytes_from_hex(std::string_view token) {
  if (!token.starts_with("\"0x") || !token.ends_with('"') || token.size() % 2 != 0)
    reject("a constant's string must be whole bytes in hexadecimal, after 0x");
  std::string bytes(token.size() / 2 - 2, 0);
  // Weights can run to hundreds of megabytes, and std::from_chars is slow on so many.
  static constexpr auto digit_values = [] {
    std::array<std::uint8_t, 256> values = {};
    values.fill(0xff);
    for (std::uint8_t digit = 0; digit < 16; ++digit)
      values["0123456789abcdef"[digit]] = values["0123456789ABCDEF"[digit]] = digit;
    return values;
  }();
  const auto* digit = reinterpret_cast<const unsigned char*>(token.data()) + 3;
  for (char& byte : bytes) {
    const unsigned high = digit_values[*digit++];
    const unsigned low = digit_values[*digit++];
    if ((high | low) > 15)
      reject("a constant's string has something other than hexadecimal digits");
    byte = static_cast<char>(high << 4 | low);
  }
  return bytes;
}

std::string checked_elements(std::string bytes, const ArrayType& type) {
  const std::size_t count = type.element_count();
  // Older versions of MLIR pack booleans into bits.
  if (type.element() == ElementType::boolean && bytes.size() == (count + 7) / 8) {
    std::string unpacked(count, 0);
    for (std::size_t i = 0; i < count; ++i)
      unpacked[i] = static_cast<char>(bytes[i / 8] >> i % 8 & 1);
    return unpacked;
  }
  if (bytes.size() != type.byte_size() && bytes.size() != byte_size(type.element())) {
    reject("the constant has {}, and {} takes {}", count_of(bytes.size(), "byte"), to_string(type),
           type.byte_size());
  }
  return bytes;
}

std::string dense_elements(std::string_view literal, const ArrayType& type) {
  Scanner scanner(literal);
  std::string bytes;
  if (scanner.peek().starts_with('"')) {
    bytes = checked_elements(bytes_from_hex(scanner.next()), type);
  } else if (scanner.peek() == "[") {
    append_list(scanner, type, 0, bytes);
  } else if (!scanner.done() || type.element_count() != 0) {
    append_element(scanner, type.element(), bytes);
  }
  if (!scanner.done()) reject("the constant has '{}' after its end", printable(scanner.peek(), 40));
  return type.element_count() == 0 ? std::string() : std::move(bytes);
}

}  // namespace pjrun::text
