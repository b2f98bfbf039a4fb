#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "stablehlo/bytecode/functions.h"
#include "stablehlo/bytecode/vhlo.h"
#include "stablehlo/text/scanner.h"

namespace pjrun::text {

using bytecode::AttributeId;
using bytecode::FunctionType;
using bytecode::Module;
using bytecode::TypeId;
using bytecode::ValueId;

/// Reads types into a module. One that VHLO lacks is kept as text, for the plugin.
class TypeReader {
 public:
  TypeReader(Scanner& scanner, Module& module) : scanner_(scanner), module_(module) {}

  /// Whether a type starts with this token.
  static bool starts_type(std::string_view token);

  TypeId read();
  /// "(a, b) -> c", or with a list of results.
  FunctionType read_function();
  /// One type, or any number in parentheses.
  std::vector<TypeId> read_results();
  void define_alias(std::string_view name) { aliases_[name] = read(); }

  /// As the text first wrote it.
  std::string_view spelling(TypeId type) const { return spellings_.at(type); }
  /// The same type as MLIR itself has it, which ops outside StableHLO take.
  TypeId builtin_form(TypeId type);
  TypeId scalar_tensor_of(TypeId tensor);
  /// For a word such as "f32".
  TypeId named(std::string_view name);

 private:
  std::vector<TypeId> read_list(std::string_view end);
  TypeId tensor(std::string_view source);
  TypeId tensor_of(const Shape& shape, TypeId element, std::string_view source);
  TypeId as_text(std::string_view source);
  TypeId spelled(TypeId type, std::string_view source);

  Scanner& scanner_;
  Module& module_;
  std::unordered_map<std::string_view, TypeId> aliases_;
  std::unordered_map<std::string_view, TypeId> tensors_;
  std::unordered_map<TypeId, std::string_view> spellings_;
};

}  // namespace pjrun::text
