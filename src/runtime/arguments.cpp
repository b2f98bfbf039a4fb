#include "runtime/arguments.h"

#include <algorithm>

#include "array/element_traits.h"
#include "stablehlo/shapes/solve.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {

namespace {

[[noreturn]] void reject_misfit(const Leaves& leaves, std::size_t index, const ArrayView& values) {
  reject("{} must be {}, and was given {}", leaves.describe(index), describe_type(leaves[index]),
         to_string(values));
}

}  // namespace

void require_fit(const Leaves& leaves, std::size_t index, const ArrayView& values) {
  if (!values.fits(leaves[index].type)) reject_misfit(leaves, index, values);
}

void require_type(const Leaves& inputs, std::size_t input, const ArrayType& type) {
  if (could_fit(inputs[input], type)) return;
  reject("{} must be {}, and was given {}", inputs.describe(input), describe_type(inputs[input]),
         to_string(type));
}

void require_count(const Leaves& inputs, const std::vector<std::size_t>& free_inputs,
                   std::size_t given) {
  if (given == free_inputs.size()) return;
  std::vector<std::string> names;
  for (const std::size_t input : free_inputs) names.push_back(inputs[input].name);
  reject("the function takes {} ({}), and was given {}", count_of(names.size(), "argument"),
         list_of(names), given);
}

ArrayType type_as_argument(const Leaves& leaves, std::size_t index, const ArrayView& values) {
  const Leaf& leaf = leaves[index];
  Shape shape = leaf.type.shape();
  if (values.shape()) {
    shape.assign(values.shape()->begin(), values.shape()->end());
  } else if (!leaf.dimensions.empty() && std::ranges::count(shape, 0) == 1) {
    // Plain values tell the size of one symbolic axis.
    const auto axis = std::ranges::find(shape, 0);
    *axis = 1;
    *axis = static_cast<std::int64_t>(values.bytes().size() /
                                      ArrayType(values.element(), shape).byte_size());
  }
  ArrayType type(values.element(), std::move(shape));
  if (!could_fit(leaf, type) || !values.fits(type)) reject_misfit(leaves, index, values);
  return type;
}

std::optional<std::size_t> flat_position(std::string_view name) {
  constexpr std::string_view prefix = "arr_";
  return name.starts_with(prefix) ? parse_number<std::size_t>(name.substr(prefix.size()))
                                  : std::nullopt;
}

std::size_t index_of_named(const Leaves& leaves, std::string_view name) {
  const std::optional<std::size_t> position = flat_position(name);
  return position ? leaves.index_of(*position) : leaves.index_of(name);
}

ArrayType resolved_type(const ArrayHeader& header, ElementType wanted) {
  const ElementTraits& target = traits(wanted);
  const bool saved_as_void = target.is_packed() || (target.bits == 8 && target.is_inexact());
  if (!header.untyped) return header.type;
  if (!saved_as_void)
    reject("the array is one-byte void, as NumPy saves float8 and int4, where {} is wanted",
           target.name);
  return {wanted, header.type.shape()};
}

Array with_type_resolved(NamedArray named, ElementType wanted) {
  if (!named.untyped) return std::move(named.array);
  const ArrayType type = resolved_type({named.array.type(), named.untyped}, wanted);
  return {type, ArrayView(wanted, type.shape(), named.array.bytes())};
}

}  // namespace pjrun
