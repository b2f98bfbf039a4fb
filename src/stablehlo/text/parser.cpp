#include "stablehlo/text/parser.h"

#include <ranges>

#include "stablehlo/bytecode/op_table.h"
#include "stablehlo/shapes/verify.h"
#include "stablehlo/text/parse.h"
#include "support/text.h"

namespace pjrun::text {

Parser::Parser(std::string_view text, Module& module)
    : module_(module),
      scanner_(text),
      types_(scanner_, module),
      attributes_(scanner_, types_, module),
      writer_(module, types_, text) {}

void Parser::read_file() {
  bytecode::Region outside;
  scopes_.emplace_back();
  // A last section, "{-# ... #-}", holds large constants.
  while (!scanner_.done() && !(scanner_.peek() == "{" && scanner_.peek_second() == "-")) {
    if (scanner_.peek().find_first_of("#!") != 0) {
      read_op(outside.ops);
      continue;
    }
    const std::string_view alias = scanner_.next();
    scanner_.expect("=");
    alias.starts_with('#') ? attributes_.define_alias(alias) : types_.define_alias(alias);
  }
  if (top_ && !outside.ops.empty()) reject("it has ops outside its module");
  if (!top_) top_.emplace().regions.push_back(std::move(outside));
  writer_.finish(std::move(*top_));
}

std::string_view Parser::read_value_name() {
  if (!scanner_.peek().starts_with('%')) scanner_.fail_expecting("a value, such as %0");
  return scanner_.next();
}

void Parser::define(std::string_view name, const TextPosition& position,
                    std::vector<ValueId> values) {
  if (!scopes_.back().emplace(name, std::move(values)).second)
    reject("{}: {} is defined twice", to_string(position), printable(name, 40));
}

ValueId Parser::read_operand() {
  const TextPosition position = scanner_.position();
  const std::string_view name = read_value_name();
  const std::string_view suffix = scanner_.peek().starts_with('#') ? scanner_.next() : "#0";
  for (const auto& scope : std::views::reverse(scopes_)) {
    const auto found = scope.find(name);
    if (found == scope.end()) continue;
    const std::size_t index = parse_number<std::size_t>(suffix.substr(1)).value_or(SIZE_MAX);
    if (index < found->second.size()) return found->second[index];
    reject("{}: {} has no result {}", to_string(position), printable(name, 40),
           printable(suffix, 40));
  }
  reject("{}: {} is not defined before it is used", to_string(position), printable(name, 40));
}

void Parser::read_operands(Statement& op, std::string_view end) {
  scanner_.for_each_until(end, [&] { op.operands.push_back(read_operand()); });
}

void Parser::require_operand_types(const Statement& op, const std::vector<TypeId>& types) const {
  if (types.size() != op.operands.size()) {
    reject("{}: {} has {} and {}", to_string(op.position), printable(op.name, 60),
           count_of(op.operands.size(), "operand"), count_of(types.size(), "operand type"));
  }
  for (const auto& [i, declared] : std::views::enumerate(types)) {
    const TypeId actual = module_.values[op.operands[i]].type;
    if (actual == declared) continue;
    reject("{}: operand {} of {} is {}, and is declared as {}", to_string(op.position), i,
           printable(op.name, 60), printable(types_.spelling(actual)),
           printable(types_.spelling(declared)));
  }
}

void Parser::read_function_type(Statement& op) {
  scanner_.expect(":");
  FunctionType type = types_.read_function();
  require_operand_types(op, type.parameters);
  op.results = std::move(type.results);
}

Parser::Argument Parser::read_argument(std::vector<Attribute>* attributes) {
  Argument argument = {.position = scanner_.position()};
  if (attributes == nullptr || scanner_.peek().starts_with('%')) {
    argument.name = read_value_name();
    scanner_.expect(":");
  }
  argument.type = types_.read();
  if (attributes != nullptr && scanner_.peek() == "{") attributes_.read_dictionary(*attributes);
  argument.label = attributes_.read_location();
  return argument;
}

std::vector<Parser::Argument> Parser::read_argument_list() {
  std::vector<Argument> arguments;
  scanner_.expect("(");
  scanner_.for_each_until(")", [&] { arguments.push_back(read_argument()); });
  return arguments;
}

bytecode::Region Parser::read_region(std::vector<Argument> arguments) {
  const Scanner::Nesting nesting(scanner_);
  scanner_.expect("{");
  if (arguments.empty() && scanner_.accept("^")) {
    scanner_.next();
    if (scanner_.peek() == "(") arguments = read_argument_list();
    scanner_.expect(":");
  }
  bytecode::Region region;
  scopes_.emplace_back();
  for (const Argument& argument : arguments) {
    const ValueId value = region.arguments.emplace_back(module_.add_value(argument.type));
    if (argument.label) module_.values[value].location = writer_.name_location(*argument.label);
    define(argument.name, argument.position, {value});
  }
  while (!scanner_.accept("}")) read_op(region.ops);
  scopes_.pop_back();
  return region;
}

void Parser::read_region_list(Statement& op) {
  scanner_.for_each_until(")", [&] { op.regions.push_back(read_region()); });
}

void Parser::read_generic_form(Statement& op) {
  scanner_.expect("(");
  read_operands(op, ")");
  if (scanner_.accept("<")) {
    attributes_.read_dictionary(op.attributes);
    scanner_.expect(">");
  }
  if (scanner_.accept("(")) read_region_list(op);
  read_optional_attributes(op);
  read_function_type(op);
}

void Parser::read_op(Ops& ops) {
  Statement op = {.position = scanner_.position()};
  // Each name, and how many results it stands for.
  std::vector<std::pair<std::string_view, std::size_t>> names;
  std::size_t named_count = 0;
  if (scanner_.peek().starts_with('%')) {
    scanner_.for_each_until("=", [&] {
      auto& [name, count] = names.emplace_back(read_value_name(), 1);
      if (scanner_.accept(":")) count = parse_number<std::uint32_t>(scanner_.next()).value_or(0);
      named_count += count;
    });
  }
  const bool is_generic = scanner_.peek().starts_with('"');
  if (!is_generic && !is_word(scanner_.peek())) scanner_.fail_expecting("an op");
  op.name = attributes_.read_name();
  // Its name says more than a syntax error further on would.
  constexpr std::string_view dialect = "stablehlo.";
  if (op.name.starts_with(dialect) &&
      bytecode::versions_of(op.name.substr(dialect.size())).empty()) {
    fail(ErrorCode::unimplemented, "{}: pjrun does not know the op {}", to_string(op.position),
         printable(op.name, 60));
  }
  is_generic ? read_generic_form(op) : read_custom_form(op);
  attributes_.read_location();

  const TextPosition position = op.position;
  const std::string_view name = op.name;
  if (name == "builtin.module") {
    if (top_ || scopes_.size() > 1 || op.regions.size() != 1 || !op.regions[0].arguments.empty())
      reject("{}: a file must have one module, with one plain region", to_string(position));
    top_ = std::move(op);
    return;
  }
  // A value from outside a function could not be written as bytecode.
  if (name == "func.func" && !std::ranges::all_of(scopes_, std::ranges::empty))
    reject("{}: a function must be directly inside the module", to_string(position));
  if (!names.empty() && named_count != op.results.size()) {
    reject("{}: {} has {}, and {} are named", to_string(position), printable(name, 60),
           count_of(op.results.size(), "result"), named_count);
  }
  std::vector<ValueId> results;
  try {
    results = writer_.write(std::move(op), ops);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}: {}", to_string(position), printable(name, 60), error.what());
  }
  for (std::span<const ValueId> rest = results; const auto& [result_name, count] : names) {
    define(result_name, position, {std::from_range, rest.first(count)});
    rest = rest.subspan(count);
  }
}

bool looks_like_stablehlo(std::string_view text) {
  const std::size_t keyword = text.find("func.func");
  return keyword != std::string_view::npos && text.find('\0') > keyword;
}

Module parse_module(std::string_view text) {
  Module module;
  Parser(text, module).read_file();
  verify(module);
  return module;
}

}  // namespace pjrun::text
