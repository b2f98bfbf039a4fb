#include "engine/direct/hlo.h"

#include <algorithm>
#include <array>

#include "array/strided_copy.h"
#include "base/byte_reader.h"
#include "base/code_table.h"

namespace pjrun::direct {
namespace {

namespace shape_field {
enum { element_type = 2, dimensions = 3, tuple_shapes = 4, layout = 5 };
}
namespace layout_field {
enum { minor_to_major = 1, element_size_in_bits = 7 };
}
namespace module_field {
enum { computations = 3, entry_computation_id = 6, input_output_alias = 8 };
}
namespace computation_field {
enum { instructions = 2, id = 5, root_id = 6 };
}
namespace instruction_field {
enum { opcode = 2, shape = 3, literal = 8, id = 35, operand_ids = 36, called_computation_ids = 38 };
}

constexpr std::int64_t tuple_type = 13;
constexpr std::uint32_t literal_shape_field = 1;

// Bytes an element, by XLA's PrimitiveType. The later types take one or less.
constexpr std::array<int, 19> primitive_sizes = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8,
                                                 2, 4, 8, 0, 0, 8, 2, 0, 16};

// The fields of a literal that hold varints, and their elements' sizes. The rest hold raw bytes.
constexpr auto varint_literals =
    std::to_array<std::pair<std::uint32_t, std::size_t>>({{2, 1}, {4, 4}, {5, 8}, {6, 4}, {7, 8}});

}  // namespace

HloShape::HloShape(const Proto& shape)
    : primitive_type(shape.integer(shape_field::element_type)),
      dimensions(shape.integers(shape_field::dimensions)),
      is_tuple(primitive_type == tuple_type) {
  const Proto order = shape.message(shape_field::layout);
  layout = order.integers(layout_field::minor_to_major);
  is_packed = order.integer(layout_field::element_size_in_bits) % 8 != 0;
  for (const Proto& member : shape.messages(shape_field::tuple_shapes)) tuple.emplace_back(member);
}

double HloShape::element_count() const {
  double count = is_tuple ? 0 : 1;
  for (const std::int64_t dimension : dimensions) count *= static_cast<double>(dimension);
  for (const HloShape& member : tuple) count += member.element_count();
  return count;
}

double HloShape::byte_size() const {
  const auto index = static_cast<std::size_t>(primitive_type);
  double size = element_count() * (index < primitive_sizes.size() ? primitive_sizes[index] : 1);
  for (const HloShape& member : tuple) size += member.byte_size();
  return size;
}

bool HloShape::is_row_major() const {
  return layout == row_major_layout(dimensions.size()) &&
         std::ranges::all_of(tuple, &HloShape::is_row_major);
}

HloModule::HloModule(const Proto& module)
    : entry(module.integer(module_field::entry_computation_id)),
      aliased_results(module.message(module_field::input_output_alias).messages(1).size()) {
  for (const Proto& computation : module.messages(module_field::computations)) {
    std::vector<std::int64_t>& members = computations[computation.integer(computation_field::id)];
    const std::int64_t root = computation.integer(computation_field::root_id);
    for (Proto& proto : computation.messages(computation_field::instructions)) {
      const std::int64_t id = proto.integer(instruction_field::id);
      if (id != root) members.push_back(id);
      HloInstruction instruction = {
          .opcode = proto.bytes(instruction_field::opcode),
          .shape = HloShape(proto.message(instruction_field::shape)),
          .operands = proto.integers(instruction_field::operand_ids),
          .called = proto.integers(instruction_field::called_computation_ids),
          .proto = std::move(proto),
      };
      if (!instructions.emplace(id, std::move(instruction)).second) {
        fail(ErrorCode::unimplemented, "two of XLA's instructions share an id");
      }
    }
    members.push_back(root);
  }
}

std::string constant_bytes(const HloInstruction& constant) {
  if (constant.shape.is_tuple || constant.shape.is_packed) {
    fail(ErrorCode::unimplemented,
         "it has a constant that is a tuple, or has elements of under 8 bits");
  }
  const Proto literal = constant.proto.message(instruction_field::literal);
  std::string bytes;
  for (const auto& [field, size] : varint_literals) {
    for (const std::int64_t value : literal.integers(field))
      bytes += bytes_of(value).substr(0, size);
  }
  for (const Proto::Field& field : literal.fields()) {
    if (field.number != literal_shape_field && !second_for(varint_literals, field.number)) {
      bytes += field.bytes;
    }
  }
  return bytes;
}

}  // namespace pjrun::direct
