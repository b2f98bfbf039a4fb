#include <algorithm>
#include <map>

#include "stablehlo/bytecode/encoding.h"
#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {
namespace {

constexpr char alignment_padding = '\xcb';

/// Numbers distinct keys in the order that they are first seen.
template <class Key>
struct Numbering {
  std::map<Key, std::size_t> numbers;
  std::vector<Key> keys;

  std::size_t operator()(const Key& key) {
    const auto [entry, added] = numbers.emplace(key, keys.size());
    if (added) keys.push_back(key);
    return entry->second;
  }
};

class ModuleWriter {
 public:
  explicit ModuleWriter(const Module& module)
      : module_(module), strings_(module.strings), value_numbers_(module.values.size()) {
    for (const Dialect& dialect : module.dialects) {
      dialects_(dialect.name);
      if (dialect.version) dialect_versions_.emplace(dialect.name, *dialect.version);
    }
    for (std::size_t i = 0; i < strings_.size(); ++i) string_numbers_.emplace(strings_[i], i);
  }

  std::string write() && {
    Encoder ir;
    ir.flagged_varint(1, false);
    write_op(ir, module_.top, 0);
    // The order matters: each of these can add to the tables of those after it.
    const Encoder entry_sizes = encode_entry_sizes();
    const Encoder dialects = encode_dialects();
    const Encoder strings = encode_strings();

    Encoder file;
    file.raw(magic)
        .varint(format_version)
        .raw(producer_prefix)
        .raw(to_string(module_.version))
        .byte(0);
    file.section(dialect_section, dialects.bytes())
        .section(entry_size_section, entry_sizes.bytes());
    file.section(ir_section, ir.bytes()).section(string_section, strings.bytes());
    file.section(property_section, encode_properties().bytes());
    for (const OpaqueSection& section : module_.resources) write_opaque(file, section);
    write_entries(file);
    return std::move(file.bytes());
  }

 private:
  std::size_t string_number(std::string_view text) {
    const auto [entry, added] = string_numbers_.emplace(text, strings_.size());
    if (added) strings_.push_back(text);
    return entry->second;
  }

  void write_region(Encoder& out, const Region& region, std::size_t visible) {
    out.varint(region.has_block ? 1 : 0);
    if (!region.has_block) return;
    const std::size_t first = visible;
    for (const ValueId argument : region.arguments) value_numbers_[argument] = visible++;
    for (const Op& op : region.ops) {
      for (const ValueId result : op.results) value_numbers_[result] = visible++;
    }
    out.varint(visible - first).flagged_varint(region.ops.size(), !region.arguments.empty());
    if (!region.arguments.empty()) {
      out.varint(region.arguments.size());
      for (const ValueId argument : region.arguments) {
        const Value& value = module_.values[argument];
        out.flagged_varint(value.type, value.location.has_value());
        if (value.location) out.varint(*value.location);
      }
      out.byte(0);  // No use lists.
    }
    for (const Op& op : region.ops) write_op(out, op, visible);
  }

  void write_op(Encoder& out, const Op& op, std::size_t visible) {
    out.varint(op_names_({dialects_(op.dialect), op.name}));
    out.byte((op.attributes ? has_attributes : 0) | (op.properties ? has_properties : 0) |
             (op.results.empty() ? 0 : has_results) | (op.operands.empty() ? 0 : has_operands) |
             (op.regions.empty() ? 0 : has_regions));
    out.varint(op.location);
    if (op.attributes) out.varint(*op.attributes);
    if (op.properties) out.varint(properties_(*op.properties));
    if (!op.results.empty()) out.varint(op.results.size());
    for (const ValueId result : op.results) out.varint(module_.values[result].type);
    if (!op.operands.empty()) out.varint(op.operands.size());
    for (const ValueId operand : op.operands) out.varint(value_numbers_[operand]);
    if (op.regions.empty()) return;
    out.flagged_varint(op.regions.size(), op.isolated);
    Encoder own_section;
    for (const Region& region : op.regions) {
      write_region(op.isolated ? own_section : out, region, op.isolated ? 0 : visible);
    }
    if (op.isolated) out.section(ir_section, own_section.bytes());
  }

  Encoder encode_entry_sizes() {
    Encoder out;
    out.varint(module_.attributes.size()).varint(module_.types.size());
    for (const std::vector<Entry>* table : {&module_.attributes, &module_.types}) {
      for (auto entry = table->begin(); entry != table->end();) {
        const auto group_end = std::find_if(
            entry, table->end(), [&](const Entry& next) { return next.dialect != entry->dialect; });
        out.varint(dialects_(entry->dialect)).varint(group_end - entry);
        for (; entry != group_end; ++entry)
          out.flagged_varint(entry->bytes.size(), entry->is_binary);
      }
    }
    return out;
  }

  /// Constants can be most of the file, so they are copied once, straight into it.
  void write_entries(Encoder& file) const {
    std::size_t size = 0;
    for (const std::vector<Entry>* table : {&module_.attributes, &module_.types}) {
      for (const Entry& entry : *table) size += entry.bytes.size();
    }
    file.byte(entry_section).varint(size);
    file.bytes().reserve(file.bytes().size() + size);
    for (const std::vector<Entry>* table : {&module_.attributes, &module_.types}) {
      for (const Entry& entry : *table) file.raw(entry.bytes);
    }
  }

  Encoder encode_dialects() {
    Encoder out;
    out.varint(dialects_.keys.size());
    for (const std::string_view name : dialects_.keys) {
      const auto version = dialect_versions_.find(name);
      const bool has_version = version != dialect_versions_.end();
      out.flagged_varint(string_number(name), has_version);
      if (has_version) out.section(dialect_version_section, version->second);
    }
    out.varint(op_names_.keys.size());
    for (const auto& [dialect, name] : op_names_.keys) {
      out.varint(dialect).varint(1).flagged_varint(string_number(name), /*registered*/ true);
    }
    return out;
  }

  Encoder encode_strings() const {
    Encoder out;
    out.varint(strings_.size());
    for (auto text = strings_.rbegin(); text != strings_.rend(); ++text)
      out.varint(text->size() + 1);
    for (const std::string_view text : strings_) out.raw(text).byte(0);
    return out;
  }

  Encoder encode_properties() const {
    Encoder out;
    out.varint(properties_.keys.size());
    for (const std::string_view properties : properties_.keys) out.blob(properties);
    return out;
  }

  static void write_opaque(Encoder& file, const OpaqueSection& section) {
    const bool aligned = section.alignment > 1;
    file.byte(section.id | (aligned ? section_is_aligned : 0)).varint(section.bytes.size());
    if (aligned) file.varint(section.alignment);
    file.bytes().resize(round_up(file.bytes().size(), section.alignment), alignment_padding);
    file.raw(section.bytes);
  }

  const Module& module_;
  std::vector<std::string_view> strings_;
  std::unordered_map<std::string_view, std::size_t> string_numbers_;
  std::vector<std::size_t> value_numbers_;
  std::map<std::string_view, std::string_view> dialect_versions_;
  Numbering<std::string_view> dialects_;
  Numbering<std::pair<std::size_t, std::string_view>> op_names_;
  Numbering<std::string_view> properties_;
};

}  // namespace

std::string write_module(const Module& module) { return ModuleWriter(module).write(); }

}  // namespace pjrun::bytecode
