#include "stablehlo/bytecode/vhlo.h"
#include "support/text.h"

// The numbers inside attributes.

namespace pjrun::bytecode {
namespace {

constexpr std::size_t max_expanded_bytes = std::size_t{16} << 20;

[[noreturn]] void unreadable() {
  fail(ErrorCode::unimplemented, "it has an attribute of a kind that pjrun cannot read");
}

}  // namespace

Array scalar_value(const Module& module, AttributeId id) {
  if (auto fields = try_open(module, id, AttributeCode::boolean))
    return {{}, {fields->varint() != 0}};
  std::optional<Decoder> fields = try_open(module, id, AttributeCode::integer);
  if (!fields) fields = try_open(module, id, AttributeCode::real);
  const std::optional<ElementType> element =
      fields ? element_type(module, fields->index(module.types.size())) : std::nullopt;
  if (!element || byte_size(*element) > sizeof(std::int64_t)) unreadable();
  const std::int64_t bits =
      byte_size(*element) == 1 ? fields->read<std::uint8_t>() : fields->signed_varint();
  Array value({*element, {}});
  copy_bytes(value.bytes().data(), &bits, value.bytes().size());
  return value;
}

Array tensor_value(const Module& module, AttributeId id) {
  Decoder fields = open(module, id, AttributeCode::tensor);
  const std::optional<TensorType> tensor = tensor_type(module, fields.index(module.types.size()));
  if (!tensor) unreadable();
  const ArrayType type(tensor->element, tensor->shape);
  const std::string_view data = fields.blob();
  if (type.byte_size() > std::max(data.size(), max_expanded_bytes)) unreadable();

  Array values(type);
  const std::size_t size = byte_size(type.element());
  const bool is_splat = data.size() == size;
  const bool is_bits =
      type.element() == ElementType::boolean && data.size() != type.element_count();
  if (!is_splat && data.size() != (is_bits ? (type.element_count() + 7) / 8 : type.byte_size()))
    reject("the bytecode is damaged: a constant has the wrong size");
  for (std::size_t i = 0; i < type.element_count(); ++i) {
    if (type.element() == ElementType::boolean) {
      // A splat of packed booleans has every bit of its byte set.
      values.values<bool>()[i] =
          is_bits ? (data[is_splat ? 0 : i / 8] >> i % 8 & 1) != 0 : data[i] != 0;
    } else {
      copy_bytes(&values.bytes()[i * size], &data[is_splat ? 0 : i * size], size);
    }
  }
  return values;
}

std::int64_t integer_value(const Module& module, AttributeId id) {
  if (auto fields = try_open(module, id, BuiltinCode::integer)) {
    fields->varint();  // Its type.
    return fields->signed_varint();
  }
  for (const AttributeCode code :
       {AttributeCode::comparison_direction, AttributeCode::fft_type, AttributeCode::transpose}) {
    if (auto fields = try_open(module, id, code))
      return static_cast<std::int64_t>(fields->varint());
  }
  return cast(scalar_value(module, id), ElementType::int64).values<std::int64_t>()[0];
}

Shape integers_value(const Module& module, AttributeId id) {
  const Array values = cast(tensor_value(module, id), ElementType::int64);
  return {values.values<std::int64_t>().begin(), values.values<std::int64_t>().end()};
}

Shape layout_value(const Module& module, AttributeId id) {
  Decoder fields = open(module, id, AttributeCode::tensor);
  fields.varint();  // Its type.
  Shape axes;
  for (Decoder values(fields.blob()); !values.done();) axes.push_back(values.read<std::int64_t>());
  return axes;
}

AttributeId make_booleans(Module& module, std::string_view flags, const Shape& shape) {
  std::string bits((flags.size() + 7) / 8, 0);
  for (std::size_t i = 0; i < flags.size(); ++i)
    bits[i / 8] = static_cast<char>(bits[i / 8] | (flags[i] != 0 ? 1 : 0) << i % 8);
  // One that stands for all has every bit set.
  if (flags.size() == 1 && flags[0] != 0) bits = "\xff";
  return make_tensor(module, make_tensor_type(module, {shape, ElementType::boolean}), bits);
}

AttributeId make_integers(Module& module, const Shape& values, const std::optional<Shape>& shape) {
  const TypeId type =
      make_tensor_type(module, {shape.value_or(Shape{std::ssize(values)}), ElementType::int64});
  return make_tensor(module, type, as_text(std::as_bytes(std::span(values))));
}

}  // namespace pjrun::bytecode
