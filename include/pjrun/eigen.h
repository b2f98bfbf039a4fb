#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "pjrun/array.h"
#include "pjrun/call.h"
#include "pjrun/error.h"

// Eigen's matrices, in either storage order. An array with one axis is a column, and a scalar is
// 1x1.

namespace pjrun::eigen {

/// `T` may be const.
template <class T>
using Map = Eigen::Map<std::conditional_t<
    std::is_const_v<T>,
    const Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>,
    Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>>;

namespace detail {

template <class T>
Map<T> map(T* data, const ArrayType& type) {
  const Shape& shape = type.shape();
  if (shape.size() > 2)
    throw Error(ErrorCode::invalid_argument, to_string(type) + " has too many axes for a matrix");
  return {data, shape.empty() ? 1 : shape[0], shape.size() < 2 ? 1 : shape[1]};
}

inline const ArrayType& type_of(const Leaves& leaves, const Selector& which) {
  return leaves[leaves.index_of(which)].type;
}

}  // namespace detail

// These use the memory in place.

template <NativeElement T>
Map<const T> view(const Array& array) {
  return detail::map(array.values<T>().data(), array.type());
}
template <NativeElement T>
void view(const Array&& array) = delete;

template <NativeElement T>
Map<T> input(Call& call, const Selector& which) {
  return detail::map(call.input<T>(which).data(), detail::type_of(call.signature().inputs, which));
}

template <NativeElement T>
Map<const T> output(const Call& call, const Selector& which) {
  return detail::map(call.output<T>(which).data(),
                     detail::type_of(call.signature().outputs, which));
}

/// Copies a matrix or an expression, whose size is checked. A row will do for a column.
template <class Derived>
void set_input(Call& call, const Selector& which, const Eigen::DenseBase<Derived>& values) {
  using T = typename Derived::Scalar;
  const Leaves& inputs = call.signature().inputs;
  const ArrayType& type = detail::type_of(inputs, which);
  const Map<T> wanted = detail::map<T>(nullptr, type);
  const bool is_row = type.shape().size() == 1 && values.rows() == 1;
  if (is_row ? values.cols() != wanted.rows()
             : values.rows() != wanted.rows() || values.cols() != wanted.cols()) {
    throw Error(ErrorCode::invalid_argument, inputs.describe(inputs.index_of(which)) + " is " +
                                                 to_string(type) + ", and was given a " +
                                                 std::to_string(values.rows()) + "x" +
                                                 std::to_string(values.cols()) + " matrix");
  }
  Map<T>(call.input<T>(which).data(), values.rows(), values.cols()) = values.derived().matrix();
}

/// A copy. A type that is always a vector gives one axis, and any other gives two.
template <class Derived>
Array to_array(const Eigen::DenseBase<Derived>& values) {
  using T = typename Derived::Scalar;
  Array array({element_type_of<T>(), Derived::IsVectorAtCompileTime
                                         ? Shape{values.size()}
                                         : Shape{values.rows(), values.cols()}});
  Map<T>(array.values<T>().data(), values.rows(), values.cols()) = values.derived().matrix();
  return array;
}

}  // namespace pjrun::eigen
