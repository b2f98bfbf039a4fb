#include "runtime/arguments.h"

#include "array/element_traits.h"
#include "base/fail.h"
#include "base/text.h"

namespace pjrun {

void require_fit(const Leaves& leaves, std::size_t index, const ArrayView& values) {
  const ArrayType& type = leaves[index].type;
  if (values.fits(type)) return;
  reject("{} must be {}, and was given {}", leaves.describe(index), to_string(type),
         to_string(values));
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

Array with_type_resolved(NamedArray named, ElementType wanted) {
  const ElementTraits& target = traits(wanted);
  const bool saved_as_void = target.is_packed() || (target.bits == 8 && target.is_inexact());
  if (!named.untyped) return std::move(named.array);
  if (!saved_as_void)
    reject("the array is one-byte void, as NumPy saves float8 and int4, where {} is wanted",
           target.name);
  const ArrayType type(wanted, named.array.shape());
  return {type, ArrayView(wanted, type.shape(), named.array.bytes())};
}

}  // namespace pjrun
