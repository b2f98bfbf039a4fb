#include "stablehlo/rewrite/replica_groups.h"

#include <algorithm>
#include <numeric>

#include "stablehlo/bytecode/vhlo.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

constexpr std::int64_t max_mesh_devices = std::int64_t{1} << 20;

struct Mesh {
  std::vector<std::string_view> axis_names;
  Shape axis_sizes;
  std::vector<std::int64_t> device_ids;  ///< Empty for 0, 1, 2...
  std::int64_t device_count = 1;

  void add_axis(std::string_view name, std::int64_t size) {
    if (size < 1 || size > max_mesh_devices / device_count) {
      reject("a mesh must have from 1 to {} devices", max_mesh_devices);
    }
    axis_names.push_back(name);
    axis_sizes.push_back(size);
    device_count *= size;
  }
};

/// One digit of a device's position in the mesh: a whole axis, or a part of one.
struct Digit {
  std::int64_t size;
  std::int64_t stride;
};

/// Shardy's attributes, after their code.
Decoder open_shardy(const Module& module, AttributeId id) {
  if (!code_of(module.attributes[id], "sdy"))
    reject("the bytecode is damaged: a mesh is unreadable");
  Decoder fields(module.attributes[id].bytes);
  fields.varint();
  return fields;
}

Mesh named_mesh(const Module& module, std::string_view name) {
  for (const Op& op : module.body()) {
    if (op.dialect != "sdy" || op.name != "mesh") continue;
    if (string_value(module, property(module, op, 1)) != name) continue;
    Mesh mesh;
    Decoder fields = open_shardy(module, property(module, op, 0));
    for (const AttributeId id : fields.indices(module.attributes.size())) {
      Decoder axis = open_shardy(module, id);
      const std::string_view axis_name = module.strings[axis.index(module.strings.size())];
      mesh.add_axis(axis_name, axis.signed_varint());
    }
    mesh.device_ids = fields.signed_varints();
    return mesh;
  }
  reject("a collective uses the mesh '{}', which the program lacks", printable(name));
}

Mesh read_mesh(const Module& module, AttributeId id) {
  std::optional<Decoder> fields = try_open(module, id, AttributeCode::mesh);
  if (!fields) return named_mesh(module, string_value(module, id));
  Mesh mesh;
  for (const AttributeId axis_id : array_value(module, next_attribute(module, *fields))) {
    Decoder axis = open(module, axis_id, AttributeCode::mesh_axis);
    const std::string_view name = string_value(module, next_attribute(module, axis));
    mesh.add_axis(name, axis.signed_varint());
  }
  if (const auto [ids, present] = fields->flagged_varint(); present) {
    Decoder tensor =
        open(module, Decoder::checked_index(ids, module.attributes.size()), AttributeCode::tensor);
    tensor.varint();
    for (ByteReader data(tensor.blob()); !data.done();) {
      mesh.device_ids.push_back(data.read<std::int64_t>());
    }
  }
  return mesh;
}

Digit read_digit(const Module& module, const Mesh& mesh, AttributeId id) {
  Decoder reference = open(module, id, AttributeCode::axis_reference);
  const std::string_view name = string_value(module, next_attribute(module, reference));
  const auto axis = std::ranges::find(mesh.axis_names, name) - mesh.axis_names.begin();
  if (axis == std::ssize(mesh.axis_names)) reject("a mesh has no axis '{}'", printable(name));
  const Digit whole = {mesh.axis_sizes[axis],
                       std::accumulate(mesh.axis_sizes.begin() + axis + 1, mesh.axis_sizes.end(),
                                       std::int64_t{1}, std::multiplies())};
  if (reference.varint() == 0) return whole;
  Decoder part = open(module, next_attribute(module, reference), AttributeCode::sub_axis);
  const std::int64_t before = part.signed_varint();
  const std::int64_t size = part.signed_varint();
  if (before < 1 || size < 1 || whole.size % before != 0 || whole.size / before % size != 0) {
    reject("a part of the mesh axis '{}' does not divide it", printable(name));
  }
  return {size, whole.stride * (whole.size / before / size)};
}

AttributeId expand(Module& module, Decoder fields) {
  const Mesh mesh = read_mesh(module, next_attribute(module, fields));
  // A group's members differ only in these digits, the first being the most significant.
  std::vector<Digit> digits;
  std::vector<std::int64_t> member_offsets = {0};
  for (const AttributeId id : array_value(module, next_attribute(module, fields))) {
    const Digit digit = digits.emplace_back(read_digit(module, mesh, id));
    if (std::ssize(member_offsets) * digit.size > mesh.device_count) reject("mesh axes overlap");
    std::vector<std::int64_t> offsets;
    for (const std::int64_t offset : member_offsets) {
      for (std::int64_t i = 0; i < digit.size; ++i) offsets.push_back(offset + i * digit.stride);
    }
    member_offsets = std::move(offsets);
  }

  std::vector<std::int64_t> table;
  for (std::int64_t first = 0; first < mesh.device_count; ++first) {
    const auto is_zero = [first](Digit digit) { return first / digit.stride % digit.size == 0; };
    if (!std::ranges::all_of(digits, is_zero)) continue;
    if (std::ssize(table) >= mesh.device_count) reject("mesh axes overlap");
    for (const std::int64_t offset : member_offsets) table.push_back(first + offset);
  }
  if (!mesh.device_ids.empty()) {
    for (std::int64_t& id : table)
      id = mesh.device_ids[Decoder::checked_index(id, mesh.device_ids.size())];
  }
  const Shape shape = {std::ssize(table) / std::ssize(member_offsets), std::ssize(member_offsets)};
  return make_tensor(module, make_tensor_type(module, {shape, ElementType::int64}),
                     as_text(std::as_bytes(std::span(table))));
}

}  // namespace

void expand_mesh_replica_groups(Module& module) {
  const std::size_t count = module.attributes.size();
  for (AttributeId id = 0; id < count; ++id) {
    if (const auto fields = try_open(module, id, AttributeCode::mesh_axes_groups)) {
      const AttributeId table = expand(module, *fields);
      module.attributes[id] = module.attributes[table];
    }
  }
}

}  // namespace pjrun::bytecode
