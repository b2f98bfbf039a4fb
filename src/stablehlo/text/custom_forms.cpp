#include <algorithm>
#include <ranges>

#include "stablehlo/bytecode/op_table.h"
#include "stablehlo/text/parser.h"
#include "support/code_table.h"
#include "support/text.h"

// Most custom forms are a list of clauses and then a type, as in
//   stablehlo.pad %x, %zero, low = [1], high = [0], interior = [0] : (...) -> tensor<3xf32>
// A clause is an operand, `keyword = value`, a dictionary, or a value that has its place in one op.

namespace pjrun::text {
namespace {

/// The attributes that a keyword can stand for. An op has at most one of them.
constexpr auto keyword_meanings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"algorithm", "rng_algorithm"},
    {"config", "einsum_config"},
    {"dim", "dimension iota_dimension"},
    {"dims", "broadcast_dimensions dimensions permutation"},
    {"distribution", "rng_distribution"},
    {"high", "edge_padding_high"},
    {"interior", "interior_padding"},
    {"length", "fft_length"},
    {"lhs_dilate", "lhs_dilation"},
    {"low", "edge_padding_low"},
    {"pad", "padding"},
    {"precision", "precision_config"},
    {"reverse", "window_reversal"},
    {"rhs_dilate", "rhs_dilation"},
    {"sizes", "broadcast_sizes slice_sizes"},
    {"stride", "window_strides"},
    {"type", "fft_type"},
});

/// The attribute of the op that a keyword sets. Another dialect's keywords are its attributes'
/// names.
std::string_view meaning_of(std::string_view keyword, std::string_view op) {
  constexpr std::string_view dialect = "stablehlo.";
  if (!op.starts_with(dialect)) return keyword;
  const std::string_view meanings = second_for(keyword_meanings, keyword).value_or(keyword);
  for (const bytecode::OpDefinition& version : bytecode::versions_of(op.substr(dialect.size()))) {
    for (const std::string_view name : version.attributes) {
      if (is_listed(meanings, name)) return name;
    }
  }
  // The algorithm of a product is a struct, whose fields are the op's attributes.
  return keyword == "algorithm" ? keyword : std::string_view();
}

}  // namespace

Attribute Parser::string_attribute(std::string_view name, std::string_view value) {
  std::string quoted = "\"";
  for (const char c : value) quoted += std::format("\\{:02X}", static_cast<unsigned char>(c));
  return {.kind = Attribute::Kind::string,
          .text = value,
          .name = name,
          .source = module_.keep(quoted + '"')};
}

Attribute Parser::read_abbreviated(std::string_view name, std::string_view start,
                                   std::string_view end) {
  return {.kind = Attribute::Kind::opaque,
          .name = name,
          .source = module_.keep(std::format("{}{}{}", start, scanner_.next_nested_group(), end))};
}

void Parser::read_optional_attributes(Statement& op, bool after_keyword) {
  if (after_keyword ? scanner_.accept("attributes") : scanner_.peek() == "{")
    attributes_.read_dictionary(op.attributes);
}

void Parser::read_module(Statement& op) {
  if (scanner_.peek().starts_with('@'))
    op.attributes.push_back(string_attribute("sym_name", attributes_.read_name()));
  read_optional_attributes(op, /*after_keyword=*/true);
  op.regions.push_back(read_region());
}

void Parser::read_function(Statement& op) {
  using enum Attribute::Kind;
  if (is_listed("nested private public", scanner_.peek()))
    op.attributes.push_back(string_attribute("sym_visibility", scanner_.next()));
  if (!scanner_.peek().starts_with('@')) scanner_.fail_expecting("a name, such as @main");
  op.attributes.push_back(string_attribute("sym_name", attributes_.read_name()));

  FunctionType signature;
  std::vector<Argument> arguments;
  Attribute of_arguments = {.kind = list, .name = "arg_attrs"};
  Attribute of_results = {.kind = list, .name = "res_attrs"};
  const auto next_dictionary = [](Attribute& all) {
    return &all.items.emplace_back(Attribute{.kind = dictionary}).items;
  };
  scanner_.expect("(");
  scanner_.for_each_until(")", [&] {
    Argument& argument = arguments.emplace_back(read_argument(next_dictionary(of_arguments)));
    if (!argument.label && !argument.name.empty()) argument.label = argument.name.substr(1);
    signature.parameters.push_back(argument.type);
  });
  if (scanner_.accept("->")) {
    if (scanner_.accept("(")) {
      scanner_.for_each_until(")", [&] {
        signature.results.push_back(read_argument(next_dictionary(of_results)).type);
      });
    } else {
      signature.results.push_back(types_.read());
    }
  }
  op.attributes.push_back(std::move(of_arguments));
  op.attributes.push_back(std::move(of_results));
  op.attributes.push_back(
      {.kind = type,
       .name = "function_type",
       .type = make_function_type(module_, signature.parameters, signature.results)});
  read_optional_attributes(op, /*after_keyword=*/true);
  op.regions.push_back(scanner_.peek() == "{" ? read_region(std::move(arguments))
                                              : bytecode::Region{.has_block = false});
}

/// (%state = %initial, ...) : types cond {...} do {...}
void Parser::read_while(Statement& op) {
  std::vector<Argument> arguments;
  scanner_.expect("(");
  scanner_.for_each_until(")", [&] {
    const TextPosition position = scanner_.position();
    const std::string_view name = read_value_name();
    scanner_.expect("=");
    op.operands.push_back(read_operand());
    arguments.push_back({name, position, module_.values[op.operands.back()].type});
  });
  for (std::string_view before = ":"; scanner_.accept(before); before = ",")
    op.results.push_back(types_.read());
  require_operand_types(op, op.results);
  read_optional_attributes(op, /*after_keyword=*/true);
  for (const std::string_view keyword : {"cond", "do"}) {
    scanner_.expect(keyword);
    op.regions.push_back(read_region(arguments));
  }
}

/// (%array init: %initial), ... [applies op] across dimensions = [...] : type [reducer ...]
void Parser::read_reduce(Statement& op) {
  std::vector<ValueId> initial_values;
  do {
    scanner_.expect("(");
    op.operands.push_back(read_operand());
    scanner_.expect("init");
    scanner_.expect(":");
    initial_values.push_back(read_operand());
    scanner_.expect(")");
  } while (scanner_.accept(","));
  op.operands.append_range(initial_values);
  const std::string_view combiner = scanner_.accept("applies") ? attributes_.read_name() : "";
  scanner_.expect("across");
  read_clauses(op);
  read_function_type(op);

  if (!combiner.empty()) {
    at(op.position, [&] {
      const TypeId scalar = types_.scalar_tensor_of(module_.values[op.operands[0]].type);
      bytecode::Region& body = op.regions.emplace_back();
      body.arguments = {module_.add_value(scalar), module_.add_value(scalar)};
      const std::vector<ValueId> combined = writer_.write({.name = combiner,
                                                           .position = op.position,
                                                           .operands = body.arguments,
                                                           .results = {scalar}},
                                                          body.ops);
      writer_.write({"stablehlo.return", op.position, combined}, body.ops);
    });
    return;
  }
  // The arguments are written in pairs, and the region takes the first of each pair first.
  scanner_.expect("reducer");
  std::vector<Argument> firsts;
  std::vector<Argument> seconds;
  while (scanner_.accept("(")) {
    firsts.push_back(read_argument());
    scanner_.expect(",");
    seconds.push_back(read_argument());
    scanner_.expect(")");
  }
  op.regions.push_back(read_region(bytecode::joined(std::move(firsts), seconds)));
}

/// @name = <["x"=2]>
void Parser::read_mesh(Statement& op) {
  op.attributes.push_back(string_attribute("sym_name", attributes_.read_name()));
  scanner_.expect("=");
  op.attributes.push_back(read_abbreviated("mesh", "#sdy.mesh", ""));
  read_optional_attributes(op);
}

/// (operands) in_shardings=[...] out_shardings=[...] manual_axes={...} (arguments) {...} : type
void Parser::read_manual_computation(Statement& op) {
  scanner_.expect("(");
  read_operands(op, ")");
  for (const std::string_view name : {"in_shardings", "out_shardings", "manual_axes"}) {
    scanner_.expect(name);
    scanner_.expect("=");
    op.attributes.push_back(read_abbreviated(
        name, name == "manual_axes" ? "#sdy<manual_axes" : "#sdy.sharding_per_value<", ">"));
  }
  op.regions.push_back(read_region(read_argument_list()));
  read_optional_attributes(op);
  read_function_type(op);
}

/// (inputs) inits (initial values) dimension=0 {...} : type
void Parser::read_scan(Statement& op) {
  scanner_.expect("(");
  read_operands(op, ")");
  const std::int64_t inputs = std::ssize(op.operands);
  scanner_.expect("inits");
  scanner_.expect("(");
  read_operands(op, ")");
  read_named_clause(op);
  read_optional_attributes(op, /*after_keyword=*/true);
  op.regions.push_back(read_region());
  read_function_type(op);
  const std::int64_t carried = std::ssize(op.operands) - inputs;
  for (const auto& [name, others] :
       {std::pair("operandSegmentSizes", inputs),
        std::pair("resultSegmentSizes", std::ssize(op.results) - carried)}) {
    op.attributes.push_back(
        {.kind = Attribute::Kind::opaque,
         .name = name,
         .source = module_.keep(std::format("array<i32: {}, {}>", others, carried))});
  }
}

/// [start:limit:stride, ...]
void Parser::read_slice_ranges(Statement& op) {
  Attribute starts = {.kind = Attribute::Kind::list, .name = "start_indices"};
  Attribute limits = {.kind = Attribute::Kind::list, .name = "limit_indices"};
  Attribute strides = {.kind = Attribute::Kind::list, .name = "strides"};
  scanner_.for_each_until("]", [&] {
    starts.items.push_back(attributes_.read_untyped());
    scanner_.expect(":");
    limits.items.push_back(attributes_.read_untyped());
    strides.items.push_back(scanner_.accept(":") ? attributes_.read_untyped()
                                                 : attributes_.number(1));
  });
  op.attributes.append_range(std::array{starts, limits, strides});
}

void Parser::read_named_clause(Statement& op) {
  const TextPosition position = scanner_.position();
  const std::string_view keyword = scanner_.next();
  scanner_.expect("=");
  const auto add = [&](std::string_view name) {
    op.attributes.push_back(attributes_.read_untyped().named(name));
  };
  if (keyword == "batching_dims" || keyword == "contracting_dims") {
    const bool batches = keyword == "batching_dims";
    add(batches ? "lhs_batching_dimensions" : "lhs_contracting_dimensions");
    scanner_.expect("x");
    add(batches ? "rhs_batching_dimensions" : "rhs_contracting_dimensions");
  } else if (keyword == "dim_numbers") {
    op.attributes.push_back(attributes_.read_convolution_axes().named("dimension_numbers"));
  } else if (keyword == "window") {
    const Scanner::Nesting nesting(scanner_);
    scanner_.expect("{");
    scanner_.for_each_until("}", [&] { read_named_clause(op); });
  } else if (keyword == "format") {
    const std::vector<std::string_view> bits = split(scanner_.peek(), "em");
    if (bits.size() != 2) scanner_.fail_expecting("a format, such as e5m10");
    scanner_.next();
    op.attributes.push_back(
        {.kind = Attribute::Kind::number, .text = bits[0], .name = "exponent_bits"});
    op.attributes.push_back(
        {.kind = Attribute::Kind::number, .text = bits[1], .name = "mantissa_bits"});
  } else if (const std::string_view name = meaning_of(keyword, op.name); !name.empty()) {
    add(name);
  } else {
    reject("{}: {} has no '{}'", to_string(position), printable(op.name, 60),
           printable(keyword, 40));
  }
}

void Parser::read_positional_clause(Statement& op) {
  const std::string_view token = scanner_.peek();
  const auto add = [&](std::string_view name) {
    op.attributes.push_back(attributes_.read_untyped().named(name));
  };
  if (op.name == "stablehlo.compare" && is_word(token))
    return add(op.operands.empty() ? "comparison_direction" : "compare_type");
  if (op.name == "stablehlo.composite" && token.starts_with('"')) return add("name");
  if (token.starts_with('@')) return add(op.name == "func.call" ? "callee" : "call_target_name");
  if (op.name == "stablehlo.slice" && scanner_.accept("[")) return read_slice_ranges(op);
  if (op.name == "stablehlo.dot_general" && scanner_.accept("[")) return read_operands(op, "]");
  if (op.name == "stablehlo.get_tuple_element" && scanner_.accept("[")) {
    add("index");
    return scanner_.expect("]");
  }
  if (op.name.starts_with("sdy.") && token == "<")
    return op.attributes.push_back(read_abbreviated("sharding", "#sdy.sharding", ""));
  if (!scanner_.accept("(")) scanner_.fail_expecting("an operand, an attribute or ':'");
  if (scanner_.peek() == "{") return read_region_list(op);
  const Scanner::Nesting nesting(scanner_);
  read_clauses(op);
  scanner_.expect(")");
}

void Parser::read_clauses(Statement& op) {
  while (!scanner_.done() && !is_listed(": ) } loc", scanner_.peek())) {
    if (scanner_.peek().starts_with('%')) {
      op.operands.push_back(read_operand());
    } else if (scanner_.peek() == "{") {
      attributes_.read_dictionary(op.attributes);
    } else if (scanner_.peek_second() == "=") {
      read_named_clause(op);
    } else {
      read_positional_clause(op);
    }
    scanner_.accept(",");
  }
}

/// A type that leaves out what can be inferred, such as one for the operands and the result.
void Parser::read_short_type(Statement& op) {
  std::vector<TypeId> types;
  for (std::string_view before = ":"; scanner_.accept(before); before = ",")
    types.push_back(types_.read());
  if (op.name.ends_with(".return")) return require_operand_types(op, types);
  if (op.name == "stablehlo.optimization_barrier") {
    op.results = types;
  } else if (types.empty()) {
    scanner_.fail_expecting("':' and the op's type");
  } else if (scanner_.accept("->")) {
    op.results = types_.read_results();
  } else {
    op.results = {types.back()};
    // The operands of these two have a part of their result's type.
    if (is_listed("stablehlo.complex stablehlo.tuple", op.name)) return;
    types.resize(op.operands.size(), op.results[0]);
  }
  require_operand_types(op, types);
}

void Parser::read_custom_form(Statement& op) {
  if (op.name == "module") op.name = "builtin.module";
  if (op.name == "call") op.name = "func.call";
  if (op.name == "return") op.name = "func.return";
  static constexpr auto forms_of_their_own =
      std::to_array<std::pair<std::string_view, void (Parser::*)(Statement&)>>({
          {"builtin.module", &Parser::read_module},
          {"chlo.scan", &Parser::read_scan},
          {"func.func", &Parser::read_function},
          {"sdy.manual_computation", &Parser::read_manual_computation},
          {"sdy.mesh", &Parser::read_mesh},
          {"stablehlo.reduce", &Parser::read_reduce},
          {"stablehlo.while", &Parser::read_while},
      });
  if (const auto read = second_for(forms_of_their_own, op.name)) return (this->**read)(op);
  if (op.name.ends_with(".constant")) {
    read_optional_attributes(op);
    if (!scanner_.peek().starts_with("dense")) scanner_.fail_expecting("dense<...>");
    op.attributes.push_back(attributes_.read().named("value"));
    if (!op.attributes.back().type) scanner_.fail_expecting("the constant's type");
    op.results = {*op.attributes.back().type};
    return;
  }
  read_clauses(op);
  scanner_.peek() == ":" && scanner_.peek_second() == "(" ? read_function_type(op)
                                                          : read_short_type(op);
  if (op.name == "sdy.sharding_group") op.results.clear();
}

}  // namespace pjrun::text
