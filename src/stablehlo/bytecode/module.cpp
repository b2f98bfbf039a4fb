#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {
namespace {

template <class T>
std::uint32_t append(std::vector<T>& table, T item) {
  table.push_back(std::move(item));
  return static_cast<std::uint32_t>(table.size() - 1);
}

}  // namespace

std::uint32_t Module::add_string(std::string_view text) {
  return append(strings, keep(std::string(text)));
}

AttributeId Module::add_attribute(std::string_view dialect, std::string bytes) {
  return append(attributes, {dialect, true, keep(std::move(bytes))});
}

AttributeId Module::add_text_attribute(std::string_view text) {
  return append(attributes, {"builtin", false, keep(std::string(text) + '\0')});
}

TypeId Module::add_type(std::string_view bytes, std::string_view dialect) {
  return find_or_add_type({dialect, true, bytes});
}

TypeId Module::add_text_type(std::string_view text) {
  return find_or_add_type({"builtin", false, std::string(text) + '\0'});
}

TypeId Module::find_or_add_type(Entry type) {
  if (type_ids_.empty()) {
    for (TypeId id = 0; id < types.size(); ++id)
      type_ids_.emplace(std::pair(types[id].dialect, types[id].bytes), id);
  }
  if (const auto known = type_ids_.find({type.dialect, type.bytes}); known != type_ids_.end())
    return known->second;
  type.bytes = keep(std::string(type.bytes));
  const TypeId id = append(types, type);
  type_ids_.emplace(std::pair(type.dialect, type.bytes), id);
  return id;
}

ValueId Module::add_value(TypeId type) { return append(values, {type}); }

}  // namespace pjrun::bytecode
