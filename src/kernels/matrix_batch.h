#pragma once

#include <algorithm>
#include <climits>
#include <complex>
#include <cstddef>

#include "pjrun/custom_call.h"
#include "support/fail.h"

// What the linear algebra handlers share, on the CPU and the GPU.

namespace pjrun::kernels {

template <class T>
using Real = decltype(std::real(T()));

template <class T>
inline constexpr bool is_complex = !std::is_same_v<T, Real<T>>;

/// The shape of a call's first argument: any leading axes, and then column-major matrices.
struct MatrixBatch {
  std::size_t count = 1;
  int rows;
  int columns;

  explicit MatrixBatch(const CallBuffer& buffer) {
    const auto& shape = buffer.shape;
    if (shape.size() < 2)
      reject("it takes matrices, and was given an array of rank {}", shape.size());
    if (std::max(shape.end()[-2], shape.end()[-1]) > INT_MAX)
      reject("a matrix is too large for LAPACK's 32-bit sizes");
    rows = static_cast<int>(shape.end()[-2]);
    columns = static_cast<int>(shape.end()[-1]);
    for (const std::int64_t size : shape.first(shape.size() - 2)) count *= size;
  }

  std::size_t size() const { return static_cast<std::size_t>(rows) * columns; }
  int rank() const { return std::min(rows, columns); }
  /// LAPACK's leading dimension.
  int stride() const { return std::max(rows, 1); }

  int order() const {
    if (rows != columns) reject("it takes square matrices, and was given {} by {}", rows, columns);
    return rows;
  }
};

/// A buffer as one piece for each matrix of a batch. Its size is checked, since LAPACK cannot.
template <class T>
class Pieces {
 public:
  Pieces(std::span<T> all, std::size_t count, std::size_t least_size)
      : start_(all.data()), size_(count == 0 ? 0 : all.size() / count) {
    if (count != 0 && size_ < least_size)
      reject("a buffer has {} elements for each matrix, and needs {}", size_, least_size);
  }

  T* operator[](std::size_t index) const { return start_ + index * size_; }
  std::size_t size() const { return size_; }

 private:
  T* start_;
  std::size_t size_;
};

/// Picks the precision that LAPACK's prefix or an element type names. `Family<T>::find` gives the
/// function for a routine's name.
template <template <class> class Family>
auto in_precision(char prefix, std::string_view routine) {
  switch (prefix) {
    case 's': return Family<float>::find(routine);
    case 'd': return Family<double>::find(routine);
    case 'c': return Family<std::complex<float>>::find(routine);
    case 'z': return Family<std::complex<double>>::find(routine);
    default: return decltype(Family<float>::find(routine))();
  }
}

template <class T>
inline constexpr char precision_prefix =
    is_complex<T> ? (sizeof(Real<T>) == 4 ? 'c' : 'z') : (sizeof(T) == 4 ? 's' : 'd');

}  // namespace pjrun::kernels
