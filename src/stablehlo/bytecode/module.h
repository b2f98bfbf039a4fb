#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "support/file.h"
#include "support/version.h"

namespace pjrun::bytecode {

// Indices into a Module's tables.
using AttributeId = std::uint32_t;
using TypeId = std::uint32_t;
using ValueId = std::uint32_t;

/// An attribute or a type. It stays encoded, so that unknown ones pass through untouched.
struct Entry {
  std::string_view dialect;
  bool is_binary;  ///< Otherwise it is MLIR text.
  std::string_view bytes;
};

struct Value {
  TypeId type = 0;
  std::optional<AttributeId> location;  ///< Only for a block's argument.
};

struct Op;

/// StableHLO's regions have one block, or none.
struct Region {
  bool has_block = true;
  std::vector<ValueId> arguments;
  std::vector<Op> ops;
};

struct Op {
  std::string_view dialect;
  std::string_view name;
  AttributeId location = 0;
  std::optional<AttributeId> attributes;
  /// Encoded. For a VHLO op, these are its attributes' indices, sorted by the attributes' names.
  std::optional<std::string_view> properties;
  std::vector<ValueId> results;
  std::vector<ValueId> operands;
  std::vector<Region> regions;
  bool isolated = false;  ///< Its regions use no value from outside.

  bool is(std::string_view vhlo_name) const { return name == vhlo_name && dialect == "vhlo"; }
};

inline Op without_regions(const Op& op) {
  return {op.dialect, op.name,     op.location, op.attributes, op.properties,
          op.results, op.operands, {},          op.isolated};
}

struct Dialect {
  std::string_view name;
  std::optional<std::string_view> version;
};

/// A section that is carried over as it is.
struct OpaqueSection {
  std::uint8_t id;
  std::uint64_t alignment;
  std::string_view bytes;
};

/// A StableHLO portable artifact as a tree. Its views are into the source, or into `keep`.
/// The reader has checked every index in the tree; those inside entries are checked on use.
struct Module {
  Module() = default;
  Module(Module&&) = default;  // NOLINT(performance-noexcept-move-constructor): a deque's may throw
  Module& operator=(Module&&) = default;

  Version version = {};
  std::vector<std::string_view> strings;
  std::vector<Dialect> dialects;
  std::vector<Entry> attributes;
  std::vector<Entry> types;
  std::vector<Value> values;
  std::vector<OpaqueSection> resources;
  Op top;
  SharedBytes source;

  /// The top-level ops: functions and meshes.
  std::vector<Op>& body() { return top.regions[0].ops; }
  const std::vector<Op>& body() const { return top.regions[0].ops; }

  /// Stores bytes for the module's life.
  std::string_view keep(std::string bytes) { return kept_.emplace_back(std::move(bytes)); }

  std::uint32_t add_string(std::string_view text);
  AttributeId add_attribute(std::string_view dialect, std::string bytes);
  /// An equal type is reused.
  TypeId add_type(std::string_view bytes, std::string_view dialect = "vhlo");
  /// These take MLIR text, which only a plugin reads.
  AttributeId add_text_attribute(std::string_view text);
  TypeId add_text_type(std::string_view text);
  ValueId add_value(TypeId type);

 private:
  TypeId find_or_add_type(Entry type);

  std::deque<std::string> kept_;
  std::map<std::pair<std::string_view, std::string_view>, TypeId> type_ids_;
};

bool looks_like_bytecode(std::string_view bytes);
Module read_module(const SharedBytes& bytes);
std::string write_module(const Module& module);

/// Visits `op`, then everything inside it.
template <class AnyOp, class Visit>
void walk(AnyOp& op, const Visit& visit) {
  visit(op);
  for (auto& region : op.regions) {
    for (auto& child : region.ops) walk(child, visit);
  }
}

}  // namespace pjrun::bytecode
