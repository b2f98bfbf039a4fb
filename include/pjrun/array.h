#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "pjrun/api.h"
#include "pjrun/element_type.h"

namespace pjrun {

using Shape = std::vector<std::int64_t>;

/// An element type and a shape, checked on construction: no negative or overflowing size.
class PJRUN_API ArrayType {
 public:
  static constexpr std::size_t max_rank = 64;

  ArrayType(ElementType element, Shape shape);

  ElementType element() const noexcept { return element_; }
  const Shape& shape() const noexcept { return shape_; }
  std::size_t element_count() const noexcept { return element_count_; }
  std::size_t byte_size() const { return element_count_ * pjrun::byte_size(element_); }

  bool operator==(const ArrayType&) const = default;

 private:
  ElementType element_;
  Shape shape_;
  std::size_t element_count_ = 1;
};

/// Such as "float32[2,3]".
PJRUN_API std::string to_string(const ArrayType& type);

namespace detail {

struct PJRUN_API FreeAligned {
  void operator()(std::byte* memory) const noexcept;
};
using AlignedBytes = std::unique_ptr<std::byte, FreeAligned>;

template <class Range>
using ElementOf = std::remove_cvref_t<decltype(*std::data(std::declval<const Range&>()))>;

template <class T, class Byte>
std::span<T> span_as(std::span<Byte> bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace detail

/// A std::vector, std::array, std::span, C array or the like, holding native elements. A matrix is
/// not one, since it may be column-major: pjrun/eigen.h takes those.
template <class Range>
concept NativeRange = NativeElement<detail::ElementOf<Range>> && requires(const Range& range) {
  { std::begin(range) } -> std::contiguous_iterator;
  std::size(range);
};

class ArrayView;

/// A row-major array in host memory that it owns, aligned to 64 bytes. Copies are deep.
class PJRUN_API Array {
 public:
  /// Filled with zeros.
  explicit Array(ArrayType type);

  /// Copies `values`, which must have the type's element type and count.
  Array(ArrayType type, const ArrayView& values);

  template <NativeRange Range>
  Array(Shape shape, const Range& values)
      : Array(ArrayType(element_type_of<detail::ElementOf<Range>>(), std::move(shape)), values) {}

  template <NativeElement T>
  Array(Shape shape, std::initializer_list<T> values)
      : Array(std::move(shape), std::span(values)) {}

  /// For a caller that is about to write every byte.
  static Array uninitialized(ArrayType type);

  /// For pjrun's own use.
  Array(ArrayType type, detail::AlignedBytes memory);

  Array(const Array& other);
  Array& operator=(const Array& other);
  Array(Array&&) noexcept = default;
  Array& operator=(Array&&) noexcept = default;
  ~Array() = default;

  const ArrayType& type() const noexcept { return type_; }
  const Shape& shape() const noexcept { return type_.shape(); }
  std::span<std::byte> bytes() { return {memory_.get(), memory_ ? type_.byte_size() : 0}; }
  std::span<const std::byte> bytes() const { return const_cast<Array*>(this)->bytes(); }

  /// The elements. Throws unless `T` is the element type.
  template <NativeElement T>
  std::span<T> values() {
    require(element_type_of<T>());
    return detail::span_as<T>(bytes());
  }
  template <NativeElement T>
  std::span<const T> values() const {
    return const_cast<Array*>(this)->values<T>();
  }

  /// Same type and same bits.
  bool operator==(const Array& other) const;

 private:
  void require(ElementType element) const;

  ArrayType type_;
  detail::AlignedBytes memory_;
};

/// Row-major values that someone else owns. A view of a plain range or a scalar has no shape, and
/// fits any argument with as many elements.
class ArrayView {
 public:
  ArrayView(ElementType element, std::span<const std::int64_t> shape,
            std::span<const std::byte> bytes)
      : element_(element), shape_(shape), bytes_(bytes) {}

  ArrayView(const Array& array) : ArrayView(array.type().element(), array.shape(), array.bytes()) {}

  template <NativeRange Range>
  ArrayView(const Range& values)
      : element_(element_type_of<detail::ElementOf<Range>>()),
        bytes_(std::as_bytes(std::span(std::data(values), std::size(values)))) {}

  template <NativeElement T>
  ArrayView(const T& scalar) : ArrayView(std::span(&scalar, 1)) {}

  ElementType element() const noexcept { return element_; }
  const std::optional<std::span<const std::int64_t>>& shape() const noexcept { return shape_; }
  std::span<const std::byte> bytes() const noexcept { return bytes_; }

  PJRUN_API bool fits(const ArrayType& type) const;

 private:
  ElementType element_;
  std::optional<std::span<const std::int64_t>> shape_;
  std::span<const std::byte> bytes_;
};

/// Such as "float32[2,3]" or, with no shape, "6 float32 values".
PJRUN_API std::string to_string(const ArrayView& view);

/// Converts by value. Floats are rounded to nearest; a value that would overflow, or lose a
/// fraction or an imaginary part, is an error.
PJRUN_API Array cast(const Array& array, ElementType element);

}  // namespace pjrun
