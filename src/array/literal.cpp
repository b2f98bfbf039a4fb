#include "array/literal.h"

#include <algorithm>

#include "array/element_traits.h"
#include "array/number.h"
#include "support/fail.h"
#include "support/memory.h"
#include "support/text.h"

namespace pjrun {
namespace {

constexpr std::size_t edge_items = 3;

std::optional<ElementType> leading_type(std::string_view text) {
  return parse_element_type(trim(text.substr(0, text.find_first_of("[="))));
}

std::optional<long double> parse_real(std::string_view text, const ElementTraits& element) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  // Floats are rounded to double first, as Python rounds them. Integers need all 64 bits.
  if (element.is_inexact()) return parse_number<double>(text);
  return parse_number<long double>(text);
}

std::optional<Number> parse_value(std::string_view piece, const ElementTraits& element) {
  const std::string text = lowercase(piece);
  if (element.kind == ElementKind::boolean && (text == "true" || text == "false")) {
    return Number(text == "true" ? 1 : 0);
  }
  if (!text.ends_with('j')) return parse_real(text, element);
  std::size_t sign = text.find_last_of("+-");
  while (sign != std::string::npos && sign > 0 && text[sign - 1] == 'e') {
    sign = text.find_last_of("+-", sign - 1);
  }
  if (sign == std::string::npos) sign = 0;
  const auto real = sign == 0 ? 0 : parse_real(text.substr(0, sign), element);
  const auto imaginary = parse_real(text.substr(sign, text.size() - sign - 1), element);
  if (!real || !imaginary) return std::nullopt;
  return Number(*real, *imaginary);
}

Shape parse_shape(std::string_view head) {
  const std::size_t open = head.find('[');
  if (open == std::string_view::npos) return {};
  if (!head.ends_with(']')) reject("its shape has no closing ']'");
  Shape shape;
  for (const std::string_view piece : split(head.substr(open + 1, head.size() - open - 2), ", ")) {
    const auto dimension = parse_number<std::int64_t>(piece);
    if (!dimension) reject("'{}' is not a dimension", printable(piece));
    shape.push_back(*dimension);
  }
  return shape;
}

Array parse_unlabelled(std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::optional<ElementType> element = leading_type(text);
  if (!element || equals == std::string_view::npos) {
    reject("a literal is a type, a shape and values, such as f32[2,2]=1,2,3,4");
  }
  const ArrayType type(*element, parse_shape(trim(text.substr(0, equals))));
  const std::vector<std::string_view> pieces = split(text.substr(equals + 1), ", \t\r\n[]()");
  if (pieces.size() != type.element_count() && pieces.size() != 1) {
    reject("{} takes {}, or one to fill it, and {} were given", to_string(type),
           count_of(type.element_count(), "value"), pieces.size());
  }
  Array array = Array::uninitialized(type);
  const std::size_t size = byte_size(*element);
  for (std::size_t i = 0; i < type.element_count(); ++i) {
    if (i >= pieces.size()) {
      copy_bytes(array.bytes().data() + i * size, array.bytes().data(), size);
      continue;
    }
    const std::optional<Number> value = parse_value(pieces[i], traits(*element));
    if (!value || !store_number(array, i, *value)) {
      reject("'{}' is not a value that {} can hold", printable(pieces[i]), to_string(*element));
    }
  }
  return array;
}

void append_values(const Array& array, bool abridged, std::size_t depth, std::size_t first,
                   std::string& text) {
  const Shape& shape = array.shape();
  if (depth == shape.size()) {
    text += format_number(array.type().element(), load_number(array, first));
    return;
  }
  const std::string separator =
      depth + 1 == shape.size() ? ", " : ",\n" + std::string(depth + 1, ' ');
  const auto count = static_cast<std::size_t>(shape[depth]);
  text += '[';
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0) text += separator;
    if (abridged && i == edge_items && count > 2 * edge_items) {
      text += "..." + separator;
      i = count - edge_items;
    }
    append_values(array, abridged, depth + 1, first * count + i, text);
  }
  text += ']';
}

}  // namespace

bool looks_like_literal(std::string_view text) {
  return text.find_first_of("[=") != std::string_view::npos && leading_type(text).has_value();
}

Array parse_literal(std::string_view text) {
  return while_doing(std::format("cannot read the literal '{}'", printable(text, 60)),
                     [&] { return parse_unlabelled(text); });
}

std::string format_values(const Array& array, std::size_t max_elements) {
  if (array.type().element_count() == 0) return "[]";
  std::string text;
  append_values(array, array.type().element_count() > max_elements, 0, 0, text);
  return text;
}

}  // namespace pjrun
