#include <optional>

#include "array/element_traits.h"
#include "base/fail.h"
#include "base/text.h"
#include "program/text/scanner.h"
#include "program/text/text_module.h"

namespace pjrun::text {
namespace {

/// The name in `@name`, `@"name"` or `"name"`.
std::string_view bare_name(std::string_view token) {
  if (token.starts_with('@')) token.remove_prefix(1);
  if (token.size() >= 2 && token.starts_with('"')) token = token.substr(1, token.size() - 2);
  return token;
}

/// `text` is what stands between "tensor<" and its ">".
ArrayType parse_tensor_type(std::string_view text) {
  std::string compact;
  for (const std::string_view piece : split(text, " \t\r\n")) compact += piece;
  std::string_view rest = compact;
  Shape shape;
  while (!rest.empty() &&
         ((rest[0] >= '0' && rest[0] <= '9') || rest[0] == '?' || rest[0] == '*')) {
    const std::size_t x = rest.find('x');
    const auto dimension = parse_number<std::int64_t>(rest.substr(0, x));
    if (!dimension || x == std::string_view::npos) {
      fail(ErrorCode::unimplemented,
           "main has tensor<{}>, whose shape is not fixed; only bytecode and jax.export files may "
           "have symbolic shapes",
           printable(text));
    }
    shape.push_back(*dimension);
    rest.remove_prefix(x + 1);
  }
  const std::optional<ElementType> element = parse_element_type(rest);
  if (!element) {
    fail(ErrorCode::unimplemented, "main has the element type '{}', which pjrun lacks",
         printable(rest));
  }
  return {*element, std::move(shape)};
}

void read_memory_kind(std::string_view dictionary, EntryValue& value) {
  for (Scanner scanner(dictionary); !scanner.done();) {
    if (bare_name(scanner.next()) == memory_kind_attribute && scanner.accept("="))
      value.set_memory_kind(bare_name(scanner.next()));
  }
}

/// The generic form has a list of dictionaries, with one for each value.
void read_memory_kinds(std::optional<Scanner> list, std::vector<EntryValue>& values) {
  if (!list || !list->accept("[")) return;
  for (EntryValue& value : values) {
    if (list->peek() != "{") return;
    read_memory_kind(list->next_group(), value);
    list->accept(",");
  }
}

class SignatureParser {
 public:
  SignatureParser(Scanner& scanner, Main& main) : scanner_(scanner), main_(main) {}

  /// Reads "(parameters) -> results", with or without names and attributes.
  void parse() {
    parse_list(main_.entry.parameters);
    if (!scanner_.accept("->")) return;
    if (scanner_.peek() == "(") return parse_list(main_.entry.results);
    main_.entry.results.push_back({parse_type()});
  }

 private:
  std::optional<ArrayType> parse_type() {
    const std::string_view head = scanner_.next_group();
    if (head == "!stablehlo.token") {
      main_.types.push_back(head);
      return std::nullopt;
    }
    if (head != "tensor" || scanner_.peek() != "<") {
      fail(ErrorCode::unimplemented, "line {}: main must take and return tensors, and has '{}'",
           scanner_.line(), printable(head, 40));
    }
    const std::string_view body = scanner_.next_group();
    main_.types.emplace_back(head.data(), body.data() + body.size());
    return parse_tensor_type(body.substr(1, body.size() - 2));
  }

  void parse_list(std::vector<EntryValue>& values) {
    scanner_.expect("(");
    while (!scanner_.accept(")")) {
      if (!values.empty()) scanner_.expect(",");
      EntryValue& value = values.emplace_back();
      if (scanner_.peek().starts_with('%')) {
        value.name = scanner_.next().substr(1);
        while (scanner_.peek() != ":" && scanner_.peek() != ")")
          value.name += scanner_.next_group();
        scanner_.expect(":");
      }
      value.type = parse_type();
      if (scanner_.peek() == "{") read_memory_kind(scanner_.next_group(), value);
      if (!scanner_.accept("loc")) continue;
      // JAX records the Python name as loc("name").
      const std::string_view location = scanner_.next_group();
      if (location.starts_with("(\"") && location.find('"', 2) == location.size() - 2) {
        value.name = location.substr(2, location.size() - 4);
      }
    }
  }

  Scanner& scanner_;
  Main& main_;
};

struct Declaration {
  std::string_view name_token;
  std::optional<Scanner> signature;
  std::optional<Scanner> parameter_attributes;
  std::optional<Scanner> result_attributes;
};

Declaration custom_declaration(Scanner& scanner) {
  if (!scanner.peek().starts_with('@')) scanner.next();  // Its visibility.
  const std::string_view name = scanner.next();
  return {name, scanner};
}

Declaration generic_declaration(Scanner& scanner) {
  Declaration declaration;
  scanner.next_group();  // Its empty operand list.
  scanner.expect("<");
  scanner.expect("{");
  while (!scanner.accept("}")) {
    const std::string_view key = scanner.next_group();
    if (!scanner.accept("=")) continue;
    if (key == "sym_name") declaration.name_token = scanner.peek();
    if (key == "function_type") declaration.signature = scanner;
    if (key == "arg_attrs") declaration.parameter_attributes = scanner;
    if (key == "res_attrs") declaration.result_attributes = scanner;
  }
  return declaration;
}

}  // namespace

bool looks_like_stablehlo(std::string_view text) {
  const std::size_t keyword = text.find("func.func");
  return keyword != std::string_view::npos && text.find('\0') > keyword;
}

Main find_main(std::string_view text) {
  Main main;
  std::vector<std::string> others;
  for (Scanner scanner(text); !scanner.done();) {
    const std::string_view token = scanner.next();
    if (token == "stablehlo.custom_call" || (token == "call_target_name" && scanner.accept("="))) {
      main.entry.custom_calls.emplace_back(bare_name(scanner.next()));
    }
    if ((token == "mhlo.num_partitions" || token == "mhlo.num_replicas") && scanner.accept("=")) {
      (token.ends_with("replicas") ? main.entry.replica_count : main.entry.device_count) =
          parse_number<std::int64_t>(scanner.next()).value_or(0);
    }
    if (token != "func.func" && token != "\"func.func\"") continue;
    Declaration found =
        token[0] == '"' ? generic_declaration(scanner) : custom_declaration(scanner);
    if (bare_name(found.name_token) != "main" || !found.signature) {
      others.emplace_back(bare_name(found.name_token));
      continue;
    }
    if (main.start != nullptr) reject("line {}: main is defined twice", scanner.line());
    main.start = token.data();
    main.name_token = found.name_token;
    SignatureParser(*found.signature, main).parse();
    read_memory_kinds(found.parameter_attributes, main.entry.parameters);
    read_memory_kinds(found.result_attributes, main.entry.results);
  }
  if (main.start == nullptr) reject("it has no function named main; it has {}", list_of(others));
  return main;
}

}  // namespace pjrun::text
