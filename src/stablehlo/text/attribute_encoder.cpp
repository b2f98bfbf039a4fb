#include "stablehlo/text/attribute_encoder.h"

#include <algorithm>
#include <ranges>

#include "array/element_traits.h"
#include "stablehlo/bytecode/vhlo.h"
#include "stablehlo/text/literals.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun::text {
namespace {

using bytecode::AttributeCode;

struct Enumeration {
  std::string_view tag;
  /// The attribute of an op that has this type.
  std::string_view property;
  AttributeCode code;
  /// From 0 up. A dash is a number that is not used.
  std::string_view enumerators;
};

constexpr auto enumerations = std::to_array<Enumeration>({
    {"comparison_direction", "comparison_direction", AttributeCode::comparison_direction,
     "EQ NE GE GT LE LT"},
    {"comparison_type", "compare_type", AttributeCode::comparison_type,
     "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED"},
    {"fft_type", "fft_type", AttributeCode::fft_type, "FFT IFFT RFFT IRFFT"},
    {"precision", "precision_config", AttributeCode::precision, "DEFAULT HIGH HIGHEST"},
    {"result_accuracy_mode", "mode", AttributeCode::result_accuracy_mode,
     "DEFAULT HIGHEST TOLERANCE"},
    {"rng_algorithm", "rng_algorithm", AttributeCode::rng_algorithm, "DEFAULT THREE_FRY PHILOX"},
    {"rng_distribution", "rng_distribution", AttributeCode::rng_distribution, "- UNIFORM NORMAL"},
    {"transpose", "transpose_a", AttributeCode::transpose, "- NO_TRANSPOSE TRANSPOSE ADJOINT"},
});

/// The other lists that an op has are of numbers.
constexpr std::string_view lists_of_attributes =
    "arg_attrs called_computations layout operand_layouts output_operand_aliases res_attrs "
    "result_layouts result_tilings";

std::int64_t integer_in(const Attribute& value) {
  return static_cast<std::int64_t>(bits_of(value.source, ElementType::int64));
}

const Attribute& field(const Attribute& value, std::string_view name) {
  const Attribute* found = find_named(value.items, name);
  if (found == nullptr) reject("#stablehlo.{} lacks {}", printable(value.tag, 40), name);
  return *found;
}

Shape integers_in(const Attribute* list) {
  if (list == nullptr) return {};
  return list->items | std::views::transform(integer_in) | std::ranges::to<Shape>();
}

}  // namespace

AttributeId AttributeEncoder::encode_number(const Attribute& value, std::string_view default_type) {
  const TypeId type = value.type ? *value.type : types_.named(default_type);
  const auto element =
      types_.spelling(type) == "index" ? ElementType::int64 : element_type(module_, type);
  if (!element) reject("a number cannot have the type {}", printable(types_.spelling(type), 60));
  const std::uint64_t bits = bits_of(value.text, *element);
  if (element == ElementType::boolean) return make_enum(module_, AttributeCode::boolean, bits);
  bytecode::Encoder out =
      start(traits(*element).is_inexact() ? AttributeCode::real : AttributeCode::integer);
  out.varint(type);
  byte_size(*element) == 1 ? out.byte(bits) : out.signed_varint(static_cast<std::int64_t>(bits));
  return add_vhlo(module_, out);
}

std::string AttributeEncoder::resource_bytes(std::string_view name) {
  if (resources_.empty()) {
    Scanner scanner(text_.substr(std::min(text_.rfind("{-#"), text_.size())));
    for (std::string_view key; !scanner.done(); key = scanner.next()) {
      if (scanner.accept(":") && scanner.peek().starts_with("\"0x"))
        resources_.emplace(key, scanner.peek());
    }
  }
  const auto found = resources_.find(name);
  if (found == resources_.end()) {
    reject("the file lacks the values of the constant '{}'; print it without eliding large ones",
           printable(name, 60));
  }
  // They come after their alignment.
  return bytes_from_hex(found->second).erase(0, sizeof(std::uint32_t));
}

AttributeId AttributeEncoder::encode_dense(const Attribute& value) {
  std::optional<bytecode::Decoder> fields =
      try_open(module_, *value.type, bytecode::TypeCode::tensor);
  const Shape shape = fields ? fields->signed_varints() : Shape{-1};
  if (!bytecode::is_fixed(shape)) reject("a constant must be a tensor with a fixed shape");
  const TypeId scalar = fields->index(module_.types.size());
  const std::string_view spelling = types_.spelling(scalar);
  const auto element = spelling == "index" ? ElementType::int64 : element_type(module_, scalar);
  if (!element)
    fail(ErrorCode::unimplemented, "pjrun has no constants of {}", printable(spelling, 60));
  const ArrayType type(*element, shape);
  const std::string bytes = value.kind == Attribute::Kind::dense
                                ? dense_elements(value.text, type)
                                : checked_elements(resource_bytes(value.text), type);
  return element == ElementType::boolean ? make_booleans(module_, bytes, shape)
                                         : make_tensor(module_, *value.type, bytes);
}

/// A list of numbers, or of pairs of them.
AttributeId AttributeEncoder::encode_list_as_tensor(const Attribute& list, ElementType element) {
  const bool has_pairs = list.name == "padding";
  std::string bytes;
  for (const Attribute& item : list.items) {
    if (has_pairs && item.items.size() != 2) reject("padding must be a list of pairs");
    for (const Attribute& number : has_pairs ? std::span(item.items) : std::span(&item, 1)) {
      const std::uint64_t bits = bits_of(number.type ? number.text : number.source, element);
      bytes += bytes_of(bits).substr(0, byte_size(element));
    }
  }
  Shape shape = {std::ssize(list.items)};
  if (has_pairs) shape.push_back(2);
  return element == ElementType::boolean
             ? make_booleans(module_, bytes, shape)
             : make_tensor(module_, make_tensor_type(module_, {shape, element}), bytes);
}

AttributeId AttributeEncoder::encode_enumerator(std::string_view tag, const Attribute& value) {
  const auto type = std::ranges::find(enumerations, tag, &Enumeration::tag);
  if (type == enumerations.end()) reject("'{}' is not an attribute", printable(value.source, 60));
  const std::vector<std::string_view> names = split(type->enumerators, " ");
  const auto found = std::ranges::find(names, value.text);
  if (found == names.end() || value.kind != Attribute::Kind::word) {
    reject("'{}' is not a {}; those are {}", printable(value.source, 60), tag,
           join(split(type->enumerators, "- "), ", "));
  }
  return make_enum(module_, type->code, found - names.begin());
}

AttributeId AttributeEncoder::encode_mesh_axis(std::string_view name, std::int64_t size) {
  return add_vhlo(
      module_,
      start(AttributeCode::mesh_axis).varint(make_string(module_, name)).signed_varint(size));
}

AttributeId AttributeEncoder::encode_mesh(AttributeId axes, std::optional<AttributeId> device_ids) {
  return add_vhlo(module_, start(AttributeCode::mesh)
                               .varint(axes)
                               .flagged_varint(device_ids.value_or(0), device_ids.has_value()));
}

void AttributeEncoder::define_mesh(std::string_view name, std::string_view layout) {
  // It reads <["x"=2, "y"=2], device_ids=[3, 2, 1, 0]>.
  std::vector<AttributeId> axes;
  Shape device_ids;
  for (Scanner scanner(layout); !scanner.done();) {
    const std::string_view token = scanner.next();
    if (token.starts_with('"') && scanner.accept("=")) {
      axes.push_back(encode_mesh_axis(unquote(token), integer_in({.source = scanner.next()})));
    } else if (const auto id = parse_number<std::int64_t>(token)) {
      device_ids.push_back(*id);
    }
  }
  meshes_[name] = encode_mesh(
      make_array(module_, axes),
      device_ids.empty() ? std::nullopt : std::optional(make_integers(module_, device_ids)));
}

AttributeId AttributeEncoder::encode_struct(const Attribute& value) {
  const auto optional = [&](std::string_view name) { return find_named(value.items, name); };
  const auto encoded = [&](std::string_view name) { return encode(field(value, name)); };
  if (value.tag == "output_operand_alias") {
    return add_vhlo(module_, start(AttributeCode::operand_alias)
                                 .signed_varints(integers_in(optional("output_tuple_indices")))
                                 .signed_varint(integer_in(field(value, "operand_index")))
                                 .signed_varints(integers_in(optional("operand_tuple_indices"))));
  }
  if (value.tag == "result_accuracy") {
    const auto bits = [&](std::string_view name, ElementType element) {
      return optional(name) == nullptr ? 0 : bits_of(optional(name)->text, element);
    };
    return make_result_accuracy(
        module_, bits("atol", ElementType::float64), bits("rtol", ElementType::float64),
        bits("ulps", ElementType::int64), encode_property(field(value, "mode")));
  }
  if (value.tag == "replica_group_mesh_axes") {
    const Attribute& mesh = field(value, "mesh");
    const bool is_named = mesh.kind == Attribute::Kind::symbol;
    if (is_named && !meshes_.contains(mesh.text))
      reject("the mesh '{}' is not defined before it is used", printable(mesh.text, 40));
    const AttributeId layout = is_named ? meshes_[mesh.text] : encode(mesh);
    return add_vhlo(module_,
                    start(AttributeCode::mesh_axes_groups).varint(layout).varint(encoded("axes")));
  }
  if (value.tag == "axis_ref") {
    bytecode::Encoder out = start(AttributeCode::axis_reference);
    out.varint(encoded("name"));
    const Shape part = integers_in(optional("sub_axis_info"));
    if (part.size() != 2) return add_vhlo(module_, out.varint(0));
    const AttributeId info = add_vhlo(
        module_, start(AttributeCode::sub_axis).signed_varint(part[0]).signed_varint(part[1]));
    return add_vhlo(module_, out.varint(1).varint(info));
  }
  if (value.tag == "mesh") {
    std::vector<AttributeId> axes;
    for (const Attribute& axis : field(value, "axes").items)
      axes.push_back(encode_mesh_axis(field(axis, "name").text, integer_in(field(axis, "size"))));
    const Attribute* ids = optional("device_ids");
    return encode_mesh(make_array(module_, axes),
                       ids == nullptr ? std::nullopt : std::optional(encode(*ids)));
  }
  return make_dictionary(
      module_, sorted_entries(value.items, [&](const Attribute& item) { return encode(item); }));
}

template <class Encode>
bytecode::Dictionary AttributeEncoder::sorted_entries(const std::vector<Attribute>& entries,
                                                      const Encode& encode) {
  bytecode::Dictionary sorted;
  for (const Attribute& entry : entries) sorted.emplace_back(entry.name, encode(entry));
  std::ranges::sort(sorted);
  const auto twice =
      std::ranges::adjacent_find(sorted, {}, &bytecode::Dictionary::value_type::first);
  if (twice != sorted.end()) reject("it has '{}' twice", printable(twice->first, 60));
  return sorted;
}

AttributeId AttributeEncoder::encode(const Attribute& value) {
  using enum Attribute::Kind;
  switch (value.kind) {
    case word:
      return is_listed("true false", value.text) ? encode_number(value, "i1")
                                                 : encode_enumerator(value.tag, value);
    case number: return encode_number(value, value.text.contains('.') ? "f64" : "i64");
    case string:
    case symbol: return make_string(module_, value.text);
    case type: return make_type_attribute(module_, *value.type);
    case dense:
    case resource: return encode_dense(value);
    case array:
      // VHLO has a form for these two alone.
      if (!is_listed("i1 i64", types_.spelling(*value.type))) break;
      return encode_list_as_tensor(value, element_type(module_, *value.type).value());
    case list: {
      std::vector<AttributeId> items;
      for (const Attribute& item : value.items) items.push_back(encode(item));
      return make_array(module_, items);
    }
    case dictionary: return encode_struct(value);
    default: break;
  }
  return module_.add_text_attribute(value.source);
}

AttributeId AttributeEncoder::encode_property(const Attribute& value) {
  using enum Attribute::Kind;
  const auto enumeration = std::ranges::find(enumerations, value.name, &Enumeration::property);
  if (enumeration != enumerations.end()) {
    if (value.kind != list) return encode_enumerator(enumeration->tag, value);
    std::vector<AttributeId> items;
    for (const Attribute& item : value.items)
      items.push_back(encode_enumerator(enumeration->tag, item));
    return make_array(module_, items);
  }
  if (value.kind == unit) return make_enum(module_, AttributeCode::boolean, 1);
  if (value.name == "api_version")
    return make_enum(module_, AttributeCode::api_version, bits_of(value.text, ElementType::uint8));
  if (value.kind == number && is_listed("exponent_bits index mantissa_bits", value.name))
    return encode_number(value, "i32");
  if (value.kind == list && !is_listed(lists_of_attributes, value.name)) {
    return encode_list_as_tensor(
        value, value.name == "window_reversal" ? ElementType::boolean : ElementType::int64);
  }
  return encode(value);
}

AttributeId AttributeEncoder::encode_extras(const std::vector<Attribute>& entries) {
  return make_op_attributes(
      module_, sorted_entries(entries, [&](const Attribute& entry) { return encode(entry); }));
}

AttributeId AttributeEncoder::encode_foreign(const std::vector<Attribute>& entries) {
  const auto encode_one = [&](const Attribute& entry) {
    // pjrun reads a module's counts of devices, so those cannot stay text.
    if (entry.kind != Attribute::Kind::number || !entry.name.starts_with("mhlo.num_"))
      return module_.add_text_attribute(entry.source);
    return make_builtin_integer(module_, types_.builtin_form(types_.named("i32")),
                                bits_of(entry.text, ElementType::int32));
  };
  return make_op_attributes(module_, sorted_entries(entries, encode_one));
}

}  // namespace pjrun::text
