#include <cmath>

#include "array/number.h"
#include "pjrun/array.h"
#include "support/fail.h"

namespace pjrun {
namespace {

/// NumPy's default type to JAX's: by far the most common cast, so it has its own loop.
/// Returns false on an overflow.
bool narrow(std::span<const double> from, std::span<float> to) {
  bool overflowed = false;
  for (std::size_t i = 0; i < from.size(); ++i) {
    to[i] = static_cast<float>(from[i]);
    overflowed |= std::isinf(to[i]) && !std::isinf(from[i]);
  }
  return !overflowed;
}

}  // namespace

Array cast(const Array& array, ElementType element) {
  const ElementType source = array.type().element();
  if (source == element) return array;
  Array result = Array::uninitialized({element, array.shape()});
  if (source == ElementType::float64 && element == ElementType::float32 &&
      narrow(array.values<double>(), result.values<float>())) {
    return result;
  }
  for (std::size_t i = 0; i < array.type().element_count(); ++i) {
    const Number value = load_number(array, i);
    if (!store_number(result, i, value)) {
      reject("element {} is {}, which {} cannot hold", i, format_number(source, value),
             to_string(element));
    }
  }
  return result;
}

}  // namespace pjrun
