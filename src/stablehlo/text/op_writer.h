#pragma once

#include <string_view>
#include <vector>

#include "stablehlo/text/attribute_encoder.h"

namespace pjrun::text {

/// An op as its generic form has it, whichever form it was written in.
struct Statement {
  /// With its dialect, as in "stablehlo.add".
  std::string_view name;
  TextPosition position;
  std::vector<ValueId> operands;
  std::vector<Attribute> attributes;
  std::vector<bytecode::Region> regions;
  std::vector<TypeId> results;
};

/// Turns statements into a module's ops. StableHLO's become VHLO's. Those of Shardy and most of
/// CHLO's stay as they are for the plugin, between casts to MLIR's own types and back.
class OpWriter {
 public:
  OpWriter(Module& module, TypeReader& types, std::string_view text);

  /// Appends to `ops`, and gives the statement's results.
  std::vector<ValueId> write(Statement statement, std::vector<bytecode::Op>& ops);
  /// The location of an argument that has a name.
  AttributeId name_location(std::string_view name);
  /// Gives the module its top op.
  void finish(Statement module);

 private:
  using Ops = std::vector<bytecode::Op>;

  std::vector<ValueId> write_vhlo(std::string_view name, Statement statement, AttributeId location,
                                  Ops& ops);
  std::vector<ValueId> write_foreign(Statement statement, AttributeId location, Ops& ops);
  std::vector<ValueId> write_composite(Statement statement, AttributeId location, Ops& ops);
  ValueId cast(ValueId value, TypeId type, AttributeId location, Ops& ops);
  void give_builtin_types(bytecode::Region& region, AttributeId location);

  Module& module_;
  TypeReader& types_;
  AttributeEncoder encoder_;
  AttributeId file_name_;
  /// The names and bodies of the functions that `write_composite` refers to.
  std::vector<std::pair<std::string, bytecode::Region>> decompositions_;
};

}  // namespace pjrun::text
