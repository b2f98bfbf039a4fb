#include "stablehlo/text/types.h"

#include <limits>

#include "array/element_traits.h"
#include "stablehlo/bytecode/vhlo.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun::text {
namespace {

using bytecode::start;
using bytecode::TypeCode;

/// How bytecode writes a `?`.
constexpr std::int64_t dynamic_size = std::numeric_limits<std::int64_t>::min();

/// Those that no array of JAX's has.
constexpr auto other_scalar_types = std::to_array<std::pair<std::string_view, TypeCode>>({
    {"!stablehlo.token", TypeCode::token},
    {"f6E2M3FN", TypeCode::float6_e2m3fn},
    {"f6E3M2FN", TypeCode::float6_e3m2fn},
    {"index", TypeCode::index},
    {"none", TypeCode::none},
    {"tf32", TypeCode::tensor_float32},
});

}  // namespace

bool TypeReader::starts_type(std::string_view token) {
  return token == "(" || token.starts_with('!') || is_listed("complex tensor tuple", token) ||
         second_for(other_scalar_types, token) || parse_element_type(token);
}

TypeId TypeReader::spelled(TypeId type, std::string_view source) {
  spellings_.emplace(type, source);
  return type;
}

TypeId TypeReader::as_text(std::string_view source) {
  return spelled(module_.add_text_type(source), source);
}

TypeId TypeReader::named(std::string_view name) {
  if (const auto alias = aliases_.find(name); alias != aliases_.end()) return alias->second;
  if (const auto code = second_for(other_scalar_types, name))
    return spelled(module_.add_type(start(*code).bytes()), name);
  if (const auto element = parse_element_type(join(split(name, " \t\r\n"), "")))
    return spelled(make_element_type(module_, *element), name);
  // Another dialect's, such as a quantized type.
  if (name.starts_with('!') && name.contains('.')) return as_text(name);
  reject("'{}' is not a type that pjrun has", printable(name, 40));
}

TypeId TypeReader::tensor_of(const Shape& shape, TypeId element, std::string_view source) {
  return spelled(
      module_.add_type(start(TypeCode::tensor).signed_varints(shape).varint(element).bytes()),
      source);
}

TypeId TypeReader::tensor(std::string_view source) {
  std::string_view rest = source.substr(source.find('<') + 1);
  rest = trim(rest.substr(0, rest.size() - 1));
  // It has no rank, or it has bounds.
  if (rest.starts_with('*') || rest.contains('#')) return as_text(source);
  Shape shape;
  while (rest.find_first_of("0123456789?") == 0) {
    const std::size_t cross = rest.find('x');
    const std::string_view size = trim(rest.substr(0, cross));
    const auto number = size == "?" ? dynamic_size : parse_number<std::int64_t>(size);
    if (!number || cross == std::string_view::npos)
      reject("'{}' is not a tensor's type, such as tensor<2x3xf32>", printable(source, 60));
    shape.push_back(*number);
    rest = trim(rest.substr(cross + 1));
  }
  return tensor_of(shape, named(rest), source);
}

TypeId TypeReader::read() {
  const Scanner::Nesting nesting(scanner_);
  const TextPosition position = scanner_.position();
  const char* begin = scanner_.peek().data();
  if (!starts_type(scanner_.peek())) scanner_.fail_expecting("a type");
  if (scanner_.peek() == "(") {
    const FunctionType type = read_function();
    return spelled(make_function_type(module_, type.parameters, type.results),
                   scanner_.since(begin));
  }
  const std::string_view head = scanner_.next();
  if (head == "tuple") {
    scanner_.expect("<");
    const std::vector<TypeId> parts = read_list(">");
    return spelled(module_.add_type(start(TypeCode::tuple).indices(parts).bytes()),
                   scanner_.since(begin));
  }
  if (head == "tensor" && scanner_.peek() != "<") scanner_.fail_expecting("'<'");
  if (scanner_.peek() == "<") scanner_.next_nested_group();
  const std::string_view source = scanner_.since(begin);
  if (const auto known = tensors_.find(source); known != tensors_.end()) return known->second;
  return at(position, [&] {
    return head == "tensor" ? tensors_.emplace(source, tensor(source)).first->second
                            : named(source);
  });
}

std::vector<TypeId> TypeReader::read_list(std::string_view end) {
  std::vector<TypeId> types;
  scanner_.for_each_until(end, [&] { types.push_back(read()); });
  return types;
}

std::vector<TypeId> TypeReader::read_results() {
  return scanner_.accept("(") ? read_list(")") : std::vector{read()};
}

FunctionType TypeReader::read_function() {
  scanner_.expect("(");
  FunctionType type = {.parameters = read_list(")")};
  scanner_.expect("->");
  type.results = read_results();
  return type;
}

TypeId TypeReader::builtin_form(TypeId type) {
  std::optional<bytecode::Decoder> fields = try_open(module_, type, TypeCode::tensor);
  if (!fields) return as_text(spelling(type));
  // It is encoded, so that symbolic shapes can be refined.
  const Shape shape = fields->signed_varints();
  return make_builtin_tensor_type(module_, shape,
                                  as_text(spelling(fields->index(module_.types.size()))));
}

TypeId TypeReader::scalar_tensor_of(TypeId tensor) {
  std::optional<bytecode::Decoder> fields = try_open(module_, tensor, TypeCode::tensor);
  if (!fields) reject("{} is not a tensor's type", printable(spelling(tensor), 60));
  fields->signed_varints();
  const TypeId element = fields->index(module_.types.size());
  return tensor_of({}, element, module_.keep(std::format("tensor<{}>", spelling(element))));
}

}  // namespace pjrun::text
