#include <array>
#include <bit>

#include "stablehlo/bytecode/encoding.h"
#include "stablehlo/bytecode/module.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

constexpr int max_region_depth = 200;
constexpr std::uint64_t max_section_alignment = 4096;

class ModuleReader {
 public:
  explicit ModuleReader(const SharedBytes& bytes) { module_.source = bytes; }

  Module read() && {
    Decoder file(module_.source.view());
    read_header(file);
    while (!file.done()) {
      const OpaqueSection next = read_section(file);
      if (next.id >= section_count || sections_[next.id])
        damaged("a section is repeated or unknown");
      sections_[next.id] = next.bytes;
      if (next.id == resource_section || next.id == resource_size_section) {
        module_.resources.push_back(next);
      }
    }
    read_strings(section(string_section));
    read_dialects(section(dialect_section));
    read_entries(section(entry_size_section), section(entry_section));
    if (sections_[property_section]) read_properties(section(property_section));
    read_top(section(ir_section));
    return std::move(module_);
  }

 private:
  /// The values that a region defines. It declares their number before it defines them.
  struct Definitions {
    ValueId next;
    ValueId end;
  };

  [[noreturn]] static void damaged(std::string_view how) {
    reject("the bytecode is truncated or damaged: {}", how);
  }

  Decoder section(Section id) const {
    if (!sections_[id]) damaged("a section is missing");
    return Decoder(*sections_[id]);
  }

  void read_header(Decoder& file) {
    if (file.take(magic.size()) != magic) reject("its module is not MLIR bytecode");
    const std::uint64_t version = file.varint();
    const std::string_view producer = file.take(std::min(file.rest().find('\0'), file.remaining()));
    file.take(1);
    const auto stablehlo = producer.starts_with(producer_prefix)
                               ? parse_version(producer.substr(producer_prefix.size()))
                               : std::nullopt;
    if (!stablehlo) {
      reject(
          "it is MLIR bytecode from '{}', not a StableHLO portable artifact; save it as text, or "
          "with stablehlo.serialize_portable_artifact",
          printable(producer, 40));
    }
    if (version != format_version) {
      fail(ErrorCode::unimplemented, "it is MLIR bytecode version {}; pjrun reads version {}",
           version, format_version);
    }
    module_.version = *stablehlo;
  }

  OpaqueSection read_section(Decoder& in) const {
    const auto id = in.read<std::uint8_t>();
    const std::uint64_t size = in.varint();
    const std::uint64_t alignment = (id & section_is_aligned) != 0 ? in.varint() : 1;
    if (!std::has_single_bit(alignment) || alignment > max_section_alignment) {
      damaged("a section's alignment is impossible");
    }
    const auto offset = static_cast<std::size_t>(in.rest().data() - module_.source.view().data());
    in.take(round_up(offset, alignment) - offset);
    return {static_cast<std::uint8_t>(id & ~section_is_aligned), alignment, in.take(size)};
  }

  void read_strings(Decoder in) {
    // The sizes come last string first, and count a closing NUL.
    std::vector<std::uint64_t> sizes(in.count());
    for (std::uint64_t& size : sizes) size = in.varint();
    for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) {
      module_.strings.push_back(in.take(*size).substr(0, *size - 1));
    }
  }

  std::string_view string_at(std::uint64_t index) const {
    return module_.strings[Decoder::checked_index(index, module_.strings.size())];
  }

  std::string_view read_dialect(Decoder& in) const {
    return module_.dialects[in.index(module_.dialects.size())].name;
  }

  void read_dialects(Decoder in) {
    module_.dialects.resize(in.count());
    for (Dialect& dialect : module_.dialects) {
      const auto [name, has_version] = in.flagged_varint();
      dialect.name = string_at(name);
      if (has_version) dialect.version = read_section(in).bytes;
    }
    in.varint();  // The number of op names, which the groups repeat.
    while (!in.done()) {
      const std::string_view dialect = read_dialect(in);
      for (std::size_t left = in.count(); left > 0; --left) {
        op_names_.emplace_back(dialect, string_at(in.flagged_varint().first));
      }
    }
  }

  void read_entries(Decoder sizes, Decoder data) {
    const std::size_t attribute_count = sizes.count();
    const std::size_t type_count = sizes.count();
    while (!sizes.done()) {
      const std::string_view dialect = read_dialect(sizes);
      for (std::size_t left = sizes.count(); left > 0; --left) {
        const auto [size, is_binary] = sizes.flagged_varint();
        auto& table =
            module_.attributes.size() < attribute_count ? module_.attributes : module_.types;
        table.push_back({dialect, is_binary, data.take(size)});
      }
    }
    if (module_.attributes.size() != attribute_count || module_.types.size() != type_count) {
      damaged("its attributes and types do not add up");
    }
  }

  void read_properties(Decoder in) {
    properties_.resize(in.count());
    for (std::string_view& properties : properties_) properties = in.blob();
  }

  void read_top(Decoder in) {
    Definitions none = {0, 0};
    Region block = read_block(in, none, 0);
    if (block.ops.size() != 1 || block.ops[0].name != "module" ||
        block.ops[0].regions.size() != 1) {
      damaged("its top is not one module");
    }
    module_.top = std::move(block.ops[0]);
  }

  ValueId define(Definitions& definitions, std::uint64_t type) {
    if (definitions.next == definitions.end) damaged("a region has more values than it declares");
    module_.values[definitions.next].type = Decoder::checked_index(type, module_.types.size());
    return definitions.next++;
  }

  /// They only fix the order of a value's uses in memory.
  static void skip_use_lists(Decoder& in, std::size_t value_count) {
    for (std::size_t lists = value_count > 1 ? in.count() : 1; lists > 0; --lists) {
      if (value_count > 1) in.varint();
      for (std::size_t left = in.checked_count(in.flagged_varint().first); left > 0; --left) {
        in.varint();
      }
    }
  }

  Region read_block(Decoder& in, Definitions& definitions, int depth) {
    Region block;
    const auto [op_count, has_arguments] = in.flagged_varint();
    if (has_arguments) {
      block.arguments.resize(in.count());
      for (ValueId& argument : block.arguments) {
        const auto [type, has_location] = in.flagged_varint();
        argument = define(definitions, type);
        if (has_location) module_.values[argument].location = in.index(module_.attributes.size());
      }
      if (in.read<std::uint8_t>() != 0) skip_use_lists(in, block.arguments.size());
    }
    for (std::size_t left = in.checked_count(op_count); left > 0; --left) {
      block.ops.push_back(read_op(in, definitions, depth));
    }
    return block;
  }

  Region read_region(Decoder& in, int depth) {
    if (depth > max_region_depth) {
      fail(ErrorCode::resource_exhausted, "its regions nest over {} deep", max_region_depth);
    }
    const std::uint64_t block_count = in.varint();
    if (block_count == 0) return {.has_block = false};
    if (block_count > 1) damaged("a region has several blocks, which StableHLO never does");
    const auto first = static_cast<ValueId>(module_.values.size());
    const std::size_t count = in.count();
    if (first + count > module_.source.view().size()) damaged("it declares too many values");
    module_.values.resize(first + count);
    Definitions definitions = {first, static_cast<ValueId>(first + count)};
    for (ValueId value = first; value < definitions.end; ++value) scope_.push_back(value);
    Region region = read_block(in, definitions, depth);
    if (definitions.next != definitions.end) damaged("a region has fewer values than it declares");
    scope_.resize(scope_.size() - count);
    return region;
  }

  void read_regions(Decoder& in, Op& op, int depth) {
    const auto [count, isolated] = in.flagged_varint();
    op.isolated = isolated;
    Decoder own_section(isolated ? read_section(in).bytes : std::string_view());
    Decoder& source = isolated ? own_section : in;
    std::vector<ValueId> outer_scope;
    if (isolated) scope_.swap(outer_scope);
    for (std::size_t left = source.checked_count(count); left > 0; --left) {
      op.regions.push_back(read_region(source, depth + 1));
    }
    if (isolated) scope_.swap(outer_scope);
  }

  Op read_op(Decoder& in, Definitions& definitions, int depth) {
    const auto& [dialect, name] = op_names_[in.index(op_names_.size())];
    const auto parts = in.read<std::uint8_t>();
    Op op = {.dialect = dialect, .name = name, .location = in.index(module_.attributes.size())};
    if ((parts & has_attributes) != 0) op.attributes = in.index(module_.attributes.size());
    if ((parts & has_properties) != 0) op.properties = properties_[in.index(properties_.size())];
    if ((parts & has_results) != 0) {
      op.results.resize(in.count());
      for (ValueId& result : op.results) result = define(definitions, in.varint());
    }
    if ((parts & has_operands) != 0) {
      op.operands = in.indices(scope_.size());
      for (ValueId& operand : op.operands) operand = scope_[operand];
    }
    if ((parts & has_successors) != 0) damaged("an operation branches, which StableHLO never does");
    if ((parts & has_use_lists) != 0) skip_use_lists(in, op.results.size());
    if ((parts & has_regions) != 0) read_regions(in, op, depth);
    return op;
  }

  Module module_;
  std::array<std::optional<std::string_view>, section_count> sections_;
  std::vector<std::pair<std::string_view, std::string_view>> op_names_;
  std::vector<std::string_view> properties_;
  std::vector<ValueId> scope_;  ///< The visible values, by the number that operands use.
};

}  // namespace

bool looks_like_bytecode(std::string_view bytes) { return bytes.starts_with(magic); }

Module read_module(const SharedBytes& bytes) { return ModuleReader(bytes).read(); }

}  // namespace pjrun::bytecode
