#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "pjrun/array.h"
#include "stablehlo/bytecode/builtin.h"
#include "stablehlo/bytecode/encoding.h"
#include "stablehlo/bytecode/module.h"

// Reading and making the attributes, types and ops of VHLO, StableHLO's versioned form.

namespace pjrun::bytecode {

enum class AttributeCode : std::uint64_t {
  array = 1,
  boolean = 2,
  comparison_direction = 3,
  comparison_type = 4,
  api_version = 5,
  dictionary = 6,
  fft_type = 7,
  real = 8,
  integer = 9,
  operand_alias = 10,
  precision = 11,
  rng_algorithm = 12,
  rng_distribution = 13,
  string = 14,
  tensor = 15,
  transpose = 16,
  type = 17,
  result_accuracy_mode = 19,
  result_accuracy = 20,
  sub_axis = 21,
  axis_reference = 22,
  mesh_axes_groups = 23,
  mesh_axis = 24,
  mesh = 25,
};

enum class TypeCode : std::uint64_t {
  complex = 1,
  function = 8,
  index = 9,
  tensor = 20,
  token = 22,
  tuple = 23,
  none = 33,
  tensor_float32 = 34,
  float6_e2m3fn = 38,
  float6_e3m2fn = 39,
  future = 42,
};

/// An entry's first number says what it is. Empty for another dialect's entry.
std::optional<std::uint64_t> code_of(const Entry& entry, std::string_view dialect = "vhlo");
/// What follows that number, if the entry has this dialect and code.
std::optional<Decoder> fields_of(const Entry& entry, std::string_view dialect, std::uint64_t code);

/// The attribute's fields, or nothing if it is of another kind.
std::optional<Decoder> try_open(const Module& module, AttributeId id, AttributeCode code);
std::optional<Decoder> try_open(const Module& module, TypeId id, TypeCode code);
/// The same, but another kind is an error.
Decoder open(const Module& module, AttributeId id, AttributeCode code);

/// The next field of an entry, which refers to an attribute.
inline AttributeId next_attribute(const Module& module, Decoder& fields) {
  return fields.index(module.attributes.size());
}

std::vector<AttributeId> properties_of(const Module& module, const Op& op);
AttributeId property(const Module& module, const Op& op, std::size_t place);
void set_properties(Module& module, Op& op, std::span<const AttributeId> properties);

/// Takes VHLO's strings, and the builtin dialect's strings and symbol references.
std::string_view string_value(const Module& module, AttributeId id);
std::vector<AttributeId> array_value(const Module& module, AttributeId id);

struct TensorType {
  Shape shape;  ///< A dynamic dimension is negative.
  ElementType element;
};
/// Empty for anything but a ranked tensor of an element type that pjrun has.
std::optional<TensorType> tensor_type(const Module& module, TypeId id);

std::optional<ElementType> element_type(const Module& module, TypeId id);

// These also take the builtin dialect's tensors, which Shardy's ops have.
std::optional<Shape> shape_of(const Module& module, ValueId value);
TypeId with_shape(Module& module, TypeId type, const Shape& shape);
void set_shape(Module& module, ValueId value, const Shape& shape);

inline bool is_fixed(const Shape& shape) {
  return std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; });
}

template <class T>
std::vector<T> without_axes(const std::vector<T>& items, const Shape& axes) {
  std::vector<T> kept;
  for (std::int64_t axis = 0; axis < std::ssize(items); ++axis) {
    if (!std::ranges::contains(axes, axis)) kept.push_back(items[axis]);
  }
  return kept;
}

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Shape picked(const Shape& shape, const Shape& axes) {
  Shape sizes;
  for (const std::int64_t axis : axes) sizes.push_back(shape.at(axis));
  return sizes;
}

/// The size of an axis with `factor - 1` places between its elements.
inline std::int64_t dilated(std::int64_t size, std::int64_t factor) {
  return size == 0 ? 0 : (size - 1) * factor + 1;
}

using Dictionary = std::vector<std::pair<std::string_view, AttributeId>>;

/// Takes VHLO's dictionaries and the builtin dialect's.
Dictionary dictionary_value(const Module& module, AttributeId id);
/// A boolean, an integer or a float.
Array scalar_value(const Module& module, AttributeId id);
Array tensor_value(const Module& module, AttributeId id);
/// Also takes an enumerator.
std::int64_t integer_value(const Module& module, AttributeId id);
Shape integers_value(const Module& module, AttributeId id);

/// The axes of a custom call's operand or result, from the fastest to the slowest.
Shape layout_value(const Module& module, AttributeId id);

/// Begins an entry's bytes.
template <class Code>
Encoder start(Code code) {
  Encoder out;
  out.varint(static_cast<std::uint64_t>(code));
  return out;
}
AttributeId add_vhlo(Module& module, const Encoder& encoded);

TypeId make_element_type(Module& module, ElementType element);
TypeId make_tensor_type(Module& module, const TensorType& type);
TypeId make_function_type(Module& module, const std::vector<TypeId>& parameters,
                          const std::vector<TypeId>& results);
AttributeId make_string(Module& module, std::string_view text);
AttributeId make_int32(Module& module, std::int32_t value);
AttributeId make_int64(Module& module, std::int64_t value);
/// A list, unless a shape is given.
AttributeId make_integers(Module& module, const Shape& values,
                          const std::optional<Shape>& shape = {});
AttributeId make_enum(Module& module, AttributeCode code, std::uint64_t value);
AttributeId make_layout(Module& module, const Shape& minor_to_major);
AttributeId make_array(Module& module, const std::vector<AttributeId>& items);
/// The entries must be sorted by name.
AttributeId make_dictionary(Module& module, const Dictionary& entries);
/// The builtin dialect's dictionary, for `Op::attributes`.
AttributeId make_op_attributes(Module& module, const Dictionary& entries);
AttributeId make_type_attribute(Module& module, TypeId type);
/// `data` holds every element, or one for all of them. Not for booleans, which VHLO packs.
AttributeId make_tensor(Module& module, TypeId type, std::string_view data);
/// `flags` has a byte for every element, or one for all of them.
AttributeId make_booleans(Module& module, std::string_view flags, const Shape& shape);
/// The two tolerances are given as the bits of a float64.
AttributeId make_result_accuracy(Module& module, std::uint64_t absolute_bits,
                                 std::uint64_t relative_bits, std::uint64_t ulps, AttributeId mode);

/// Appends VHLO ops to a list.
class Builder {
 public:
  Builder(Module& module, std::vector<Op>& ops, AttributeId location)
      : module_(module), ops_(ops), location_(location) {}

  /// The reference lasts until the next op is added.
  Op& add(std::string_view name, std::vector<ValueId> operands, const std::vector<TypeId>& results,
          const std::vector<AttributeId>& properties = {});

  /// For an op with one result.
  ValueId value(std::string_view name, std::vector<ValueId> operands, TypeId result,
                const std::vector<AttributeId>& properties = {}) {
    return add(name, std::move(operands), {result}, properties).results[0];
  }

  /// A tensor with every element equal to `value`.
  ValueId splat(TypeId type, double value);

 private:
  Module& module_;
  std::vector<Op>& ops_;
  AttributeId location_;
};

}  // namespace pjrun::bytecode
