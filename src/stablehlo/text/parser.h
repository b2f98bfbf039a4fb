#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "stablehlo/text/op_writer.h"

namespace pjrun::text {

/// Reads ops, regions and the names of values. parser.cpp has the generic form, and
/// custom_forms.cpp the shorter one that most ops are printed in.
class Parser {
 public:
  Parser(std::string_view text, Module& module);

  void read_file();

 private:
  using Ops = std::vector<bytecode::Op>;

  struct Argument {
    /// Such as "%x". Empty in a function that has no body.
    std::string_view name;
    TextPosition position;
    TypeId type = 0;
    /// What its location calls it.
    std::optional<std::string_view> label;
  };

  void read_op(Ops& ops);
  void read_generic_form(Statement& op);
  void read_region_list(Statement& op);
  /// `arguments` are for a region whose op has already listed them.
  bytecode::Region read_region(std::vector<Argument> arguments = {});
  /// Its attributes are appended to `attributes`, if that is given.
  Argument read_argument(std::vector<Attribute>* attributes = nullptr);
  std::vector<Argument> read_argument_list();
  std::string_view read_value_name();
  ValueId read_operand();
  /// What follows an opening bracket.
  void read_operands(Statement& op, std::string_view end);
  void read_function_type(Statement& op);
  void require_operand_types(const Statement& op, const std::vector<TypeId>& types) const;
  void define(std::string_view name, const TextPosition& position, std::vector<ValueId> values);

  void read_custom_form(Statement& op);
  void read_module(Statement& op);
  void read_function(Statement& op);
  void read_while(Statement& op);
  void read_reduce(Statement& op);
  void read_mesh(Statement& op);
  void read_manual_computation(Statement& op);
  void read_scan(Statement& op);
  void read_clauses(Statement& op);
  void read_positional_clause(Statement& op);
  void read_named_clause(Statement& op);
  void read_slice_ranges(Statement& op);
  void read_short_type(Statement& op);
  void read_optional_attributes(Statement& op, bool after_keyword = false);
  /// An attribute of another dialect, whose custom form leaves out its start and its end.
  Attribute read_abbreviated(std::string_view name, std::string_view start, std::string_view end);
  Attribute string_attribute(std::string_view name, std::string_view value);

  Module& module_;
  Scanner scanner_;
  TypeReader types_;
  AttributeReader attributes_;
  OpWriter writer_;
  /// The names of each region that is open, from the outermost. A name may be of several results.
  std::vector<std::unordered_map<std::string_view, std::vector<ValueId>>> scopes_;
  std::optional<Statement> top_;
};

}  // namespace pjrun::text
