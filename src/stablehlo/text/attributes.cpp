#include "stablehlo/text/attributes.h"

#include <algorithm>
#include <map>

#include "stablehlo/text/literals.h"
#include "support/text.h"

namespace pjrun::text {
namespace {

using Kind = Attribute::Kind;

/// Aliases of aliases could otherwise double a file's size on each line.
constexpr std::size_t max_alias_expansion_bytes = std::size_t{4} << 20;

bool starts_number(std::string_view token) { return token.find_first_of("-0123456789") == 0; }

/// One array's part in a convolution's axes. Its two lettered axes have these attributes.
struct ConvolutionArray {
  std::string_view before;
  std::string_view letters;
  std::array<std::string_view, 2> lettered;
  std::string_view spatial;
};

constexpr auto convolution_arrays = std::to_array<ConvolutionArray>({
    {"", "bf", {"input_batch_dimension", "input_feature_dimension"}, "input_spatial_dimensions"},
    {"x",
     "io",
     {"kernel_input_feature_dimension", "kernel_output_feature_dimension"},
     "kernel_spatial_dimensions"},
    {"->",
     "bf",
     {"output_batch_dimension", "output_feature_dimension"},
     "output_spatial_dimensions"},
});

}  // namespace

const Attribute* find_named(const std::vector<Attribute>& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

Attribute AttributeReader::number(std::int64_t value) {
  const std::string_view text = module_.keep(std::to_string(value));
  return {.kind = Kind::number, .text = text, .source = text};
}

std::string_view AttributeReader::read_name() {
  const TextPosition position = scanner_.position();
  std::string_view token = scanner_.peek();
  token.remove_prefix(token.starts_with('@') ? 1 : 0);
  if (!token.starts_with('"') && !is_word(token)) scanner_.fail_expecting("a name");
  scanner_.next();
  return is_word(token) ? token : module_.keep(at(position, [&] { return unquote(token); }));
}

std::optional<std::string_view> AttributeReader::read_location() {
  if (!scanner_.accept("loc")) return std::nullopt;
  if (scanner_.peek() != "(") scanner_.fail_expecting("'('");
  Scanner inside = scanner_;
  inside.next();
  const std::string_view name = inside.next();
  const TextPosition position = scanner_.position();
  scanner_.next_group();
  if (!name.starts_with('"') || inside.peek() != ")") return std::nullopt;
  return module_.keep(at(position, [&] { return unquote(name); }));
}

void AttributeReader::define_alias(std::string_view name) {
  if (scanner_.peek() == "loc") {
    read_location();
    return;
  }
  const Scanner definition = scanner_;
  read();
  aliases_.insert_or_assign(name, definition);
}

Attribute AttributeReader::read_alias(std::string_view name) {
  const Scanner after = scanner_;
  scanner_.move_to(aliases_.at(name));
  Attribute value = read();
  scanner_.move_to(after);
  bytes_read_through_aliases_ += value.source.size();
  if (bytes_read_through_aliases_ > max_alias_expansion_bytes + 2 * scanner_.size()) {
    fail(ErrorCode::resource_exhausted,
         "{}: its aliases expand to over {} more than twice its size",
         to_string(scanner_.position()), format_bytes(max_alias_expansion_bytes));
  }
  return value;
}

void AttributeReader::read_dictionary(std::vector<Attribute>& entries) {
  scanner_.expect("{");
  scanner_.for_each_until("}", [&] {
    const std::string_view name = read_name();
    entries.push_back((scanner_.accept("=") ? read() : Attribute{.source = "unit"}).named(name));
  });
}

Attribute AttributeReader::read_convolution_axes() {
  Attribute axes = {.kind = Kind::dictionary, .tag = "conv"};
  for (const ConvolutionArray& array : convolution_arrays) {
    if (!array.before.empty()) scanner_.expect(array.before);
    const TextPosition position = scanner_.position();
    std::map<std::string_view, std::int64_t> labels;
    std::int64_t rank = 0;
    scanner_.expect("[");
    scanner_.for_each_until("]", [&] { labels[scanner_.next()] = rank++; });
    const auto axis_of = [&](std::string_view label) {
      if (!labels.contains(label))
        reject("{}: the convolution's axes lack '{}'", to_string(position), label);
      return number(labels[label]);
    };
    for (std::size_t i = 0; i < 2; ++i)
      axes.items.push_back(axis_of(array.letters.substr(i, 1)).named(array.lettered.at(i)));
    Attribute spatial = {.kind = Kind::list, .name = array.spatial};
    for (std::int64_t i = 0; i + 2 < rank; ++i) spatial.items.push_back(axis_of(std::to_string(i)));
    axes.items.push_back(std::move(spatial));
  }
  return axes;
}

/// What follows the '<' of "<a = 1, b = 2>", or of an enumerator.
Attribute AttributeReader::read_struct(std::string_view tag) {
  Attribute value = {.kind = Kind::dictionary, .tag = tag};
  if (tag == "conv" && !scanner_.accept("raw")) {
    value = read_convolution_axes();
    scanner_.expect(">");
    return value;
  }
  scanner_.for_each_until(">", [&] {
    if (scanner_.peek() == ">") return;  // A comma may end the list.
    const std::string_view name = read_name();
    if (value.items.empty() && scanner_.peek() == ">") {
      value = {.kind = Kind::word, .text = name, .tag = tag};
      return;
    }
    scanner_.expect("=");
    value.items.push_back(read().named(name));
  });
  return value;
}

/// A dialect's attribute, such as #stablehlo.dot<...> or #stablehlo<precision HIGH>.
Attribute AttributeReader::read_hashed() {
  constexpr std::string_view own_prefix = "#stablehlo.";
  const TextPosition position = scanner_.position();
  const std::string_view head = scanner_.next();
  if (head == "#stablehlo" || head.starts_with(own_prefix)) {
    scanner_.expect("<");
    return read_struct(head == "#stablehlo" ? read_name() : head.substr(own_prefix.size()));
  }
  if (scanner_.peek() == "<") {
    scanner_.next_nested_group();
  } else if (!head.contains('.')) {
    reject("{}: {} is not defined before it is used", to_string(position), printable(head, 40));
  }
  return {.kind = Kind::opaque};
}

Attribute AttributeReader::read_keyword() {
  if (!is_word(scanner_.peek())) scanner_.fail_expecting("an attribute");
  const std::string_view word = scanner_.next();
  if (word == "unit") return {};
  if (word == "array") {
    scanner_.expect("<");
    Attribute array = {.kind = Kind::array, .type = types_.read()};
    scanner_.accept(":");
    scanner_.for_each_until(">", [&] { array.items.push_back(read_untyped()); });
    return array;
  }
  if (word == "dense" || word == "dense_resource") {
    if (scanner_.peek() != "<") scanner_.fail_expecting("'<'");
    const std::string_view group = scanner_.next_group();
    scanner_.expect(":");
    return {.kind = word == "dense" ? Kind::dense : Kind::resource,
            .text = trim(group.substr(1, group.size() - 2)),
            .type = types_.read()};
  }
  if (scanner_.peek() != "<" && word != "loc") return {.kind = Kind::word, .text = word};
  scanner_.next_nested_group();
  return {.kind = Kind::opaque};
}

Attribute AttributeReader::read_value() {
  const std::string_view token = scanner_.peek();
  if (starts_number(token)) return {.kind = Kind::number, .text = scanner_.next_number()};
  if (token.starts_with('"')) return {.kind = Kind::string, .text = read_name()};
  if (token.starts_with('@')) return {.kind = Kind::symbol, .text = read_name()};
  if (token.starts_with('#')) return read_hashed();
  if (scanner_.accept("<")) return read_struct("");
  Attribute value = {.kind = token == "{" ? Kind::dictionary : Kind::list};
  if (token == "{") {
    read_dictionary(value.items);
  } else if (scanner_.accept("[")) {
    scanner_.for_each_until("]", [&] { value.items.push_back(read()); });
  } else if (token == "(" && starts_number(scanner_.peek_second())) {
    // A part of a mesh's axis: "(size before it)size".
    scanner_.next();
    value.items.push_back(read_untyped());
    scanner_.expect(")");
    value.items.push_back(read_untyped());
  } else {
    return TypeReader::starts_type(token) ? Attribute{.kind = Kind::type, .type = types_.read()}
                                          : read_keyword();
  }
  return value;
}

Attribute AttributeReader::read_untyped() {
  const Scanner::Nesting nesting(scanner_);
  if (aliases_.contains(scanner_.peek())) return read_alias(scanner_.next());
  const char* begin = scanner_.peek().data();
  Attribute value = read_value();
  value.source = scanner_.since(begin);
  return value;
}

Attribute AttributeReader::read() {
  const char* begin = scanner_.peek().data();
  Attribute value = read_untyped();
  if (value.kind == Kind::number && scanner_.accept(":")) {
    value.type = types_.read();
    value.source = scanner_.since(begin);
  }
  return value;
}

}  // namespace pjrun::text
