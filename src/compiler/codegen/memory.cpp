#include "compiler/codegen/memory.h"

#include <algorithm>

#include "support/memory.h"

namespace pjrun::codegen {
namespace {

std::int64_t padded_size(std::int64_t bytes) { return static_cast<std::int64_t>(round_up(bytes)); }

}  // namespace

Memory::Memory(const ir::Function& function, lir::Builder& builder, Constants& constants)
    : builder_(builder),
      argument_count_(std::ssize(function.body.arguments)),
      constants_(constants) {
  const auto cover = [&](const ir::Values& values) {
    for (const ir::Value value : values) {
      if (value->in_memory() && value->buffer.area == ir::Buffer::Area::workspace)
        planned_bytes_ =
            std::max(planned_bytes_, value->buffer.place + padded_size(value->stored_bytes()));
    }
  };
  walk(function.body, [&](const ir::Op& op) {
    cover(op.results);
    for (const ir::Region& region : op.regions) cover(region.arguments);
  });
}

Address Memory::padded(EntryParameter area, std::int64_t start, std::int64_t bytes) {
  return {builder_.parameter(area),
          start,
          {start, start + padded_size(bytes), area == constants_parameter}};
}

Address Memory::address_of(ir::Value value) {
  const std::int64_t bytes = value->stored_bytes();
  if (value->is(ir::Opcode::constant)) {
    const std::string_view literal = value->definition->literal.view();
    const auto [table, is_new] = constants_.tables.try_emplace(literal);
    if (is_new) table->second = add_constant(literal).bytes;
    return padded(constants_parameter, table->second, bytes);
  }
  const auto [area, place] = value->buffer;
  if (area == ir::Buffer::Area::workspace) return padded(workspace_parameter, place, bytes);
  const bool is_argument = area == ir::Buffer::Area::argument;
  const std::int64_t entry = is_argument ? place : argument_count_ + place;
  const lir::Id pointer =
      builder_.load(lir::pointer_type, builder_.parameter(arrays_parameter),
                    entry * lir::pointer_type.element_bytes(), {.is_read_only = true});
  return {pointer, 0, {0, bytes, is_argument}};
}

Address Memory::scratch(std::int64_t bytes) {
  scratch_bytes_ = std::max(scratch_bytes_, padded_size(bytes));
  return padded(workspace_parameter, planned_bytes_, bytes);
}

Address Memory::add_constant(std::string_view bytes) {
  const std::int64_t start = std::ssize(constants_.bytes);
  constants_.bytes.append(bytes).resize(round_up(constants_.bytes.size()));
  return padded(constants_parameter, start, std::ssize(bytes));
}

}  // namespace pjrun::codegen
