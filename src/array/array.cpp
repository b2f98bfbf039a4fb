#include "pjrun/array.h"

#include <algorithm>
#include <format>

#include "support/fail.h"
#include "support/memory.h"
#include "support/text.h"

namespace pjrun {
namespace {

// Far above any real array, and low enough that adding up an archive's sizes cannot overflow.
constexpr std::size_t max_array_bytes = std::size_t{1} << 44;

std::string type_text(ElementType element, std::span<const std::int64_t> shape) {
  return std::format("{}[{}]", to_string(element), join(shape, ","));
}

}  // namespace

ArrayType::ArrayType(ElementType element, Shape shape)
    : element_(element), shape_(std::move(shape)) {
  if (shape_.size() > max_rank) {
    reject("an array has {} dimensions, and the limit is {}", shape_.size(), max_rank);
  }
  // A zero does not excuse the other dimensions: strides are computed from them.
  std::size_t extent = pjrun::byte_size(element);
  for (const std::int64_t dimension : shape_) {
    if (dimension < 0) reject("{} has a negative dimension", type_text(element, shape_));
    const auto size = static_cast<std::size_t>(dimension);
    if (size > max_array_bytes / extent) {
      fail(ErrorCode::resource_exhausted, "{} is over the limit of {} for one array",
           type_text(element, shape_), format_bytes(max_array_bytes));
    }
    extent *= std::max<std::size_t>(size, 1);
    element_count_ *= size;
  }
}

std::string to_string(const ArrayType& type) { return type_text(type.element(), type.shape()); }

Array::Array(ArrayType type, detail::AlignedBytes memory)
    : type_(std::move(type)), memory_(std::move(memory)) {}

Array::Array(ArrayType type)
    : type_(std::move(type)), memory_(allocate_zeroed(type_.byte_size())) {}

Array::Array(ArrayType type, const ArrayView& values) : type_(std::move(type)) {
  if (!values.fits(type_)) {
    reject("cannot make a {} array from {}", to_string(type_), to_string(values));
  }
  memory_ = allocate_aligned(type_.byte_size());
  copy_bytes(memory_.get(), values.bytes().data(), type_.byte_size());
}

Array Array::uninitialized(ArrayType type) {
  AlignedBytes memory = allocate_aligned(type.byte_size());
  return {std::move(type), std::move(memory)};
}

Array::Array(const Array& other) : Array(other.type_, ArrayView(other)) {}

Array& Array::operator=(const Array& other) { return *this = Array(other); }

bool Array::operator==(const Array& other) const {
  return type_ == other.type_ && as_text(bytes()) == as_text(other.bytes());
}

void Array::require(ElementType element) const {
  if (element == type_.element()) return;
  reject("cannot read a {} array as {}", to_string(type_), to_string(element));
}

bool ArrayView::fits(const ArrayType& type) const {
  return element_ == type.element() && bytes_.size() == type.byte_size() &&
         (!shape_ || std::ranges::equal(*shape_, type.shape()));
}

std::string to_string(const ArrayView& view) {
  const std::size_t count = view.bytes().size() / byte_size(view.element());
  std::string values = count_of(count, std::format("{} value", to_string(view.element())));
  if (!view.shape()) return values;
  const ArrayType type(view.element(), Shape(view.shape()->begin(), view.shape()->end()));
  return view.fits(type) ? to_string(type) : std::format("{} given as {}", values, to_string(type));
}

}  // namespace pjrun
