#pragma once

#include <cmath>
#include <cstddef>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/matrix_batch.h"
#include "support/memory.h"

namespace pjrun::kernels {

/// Opens the system's LAPACK on first use. Throws, saying what to install, if there is none.
void open_lapack();

/// Runs a handler that calls LAPACK, with all of LAPACK's work on the calling thread.
void call_lapack(void (*handler)(const CustomCall&), const CustomCall& call);

/// Such as ('s', "potrf").
void* lapack_symbol(char prefix, const char* routine);

/// A LAPACK or BLAS routine in T's precision.
template <class T>
class Fortran {
 public:
  /// Some routines have another name for complex matrices.
  explicit Fortran(const char* name, const char* complex_name = nullptr)
      : function_(lapack_symbol(precision_prefix<T>,
                                is_complex<T> && complex_name != nullptr ? complex_name : name)) {}

  /// Fortran takes everything by address, and then the length of each letter.
  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    constexpr std::size_t one = 1;
    using Function = void(decltype(by_address(arguments))..., std::size_t, std::size_t, std::size_t,
                          std::size_t);
    reinterpret_cast<Function*>(function_)(by_address(arguments)..., one, one, one, one);
  }

 private:
  template <class Argument>
  static auto by_address(Argument& argument) {
    if constexpr (std::is_pointer_v<Argument>) {
      return argument;
    } else {
      return &argument;
    }
  }

  void* function_;
};

/// Memory for a routine that takes (work, lwork).
template <class T>
class Workspace {
 public:
  /// `call(work, size)` is made once with a size of -1, which asks for the best one.
  template <class Call>
  explicit Workspace(const Call& call, std::size_t least = 1) {
    T best = {};
    call(&best, -1);
    // A float may have rounded the size down.
    const double size =
        std::max(std::ceil(std::real(best) * (1 + 1e-6)), static_cast<double>(least));
    if (size > INT_MAX) reject("a matrix is too large for LAPACK's 32-bit sizes");
    size_ = static_cast<int>(size);
    memory_ = allocate_aligned(size_ * sizeof(T));
  }

  T* data() const { return reinterpret_cast<T*>(memory_.get()); }
  int size() const { return size_; }

 private:
  AlignedBytes memory_;
  int size_;
};

}  // namespace pjrun::kernels
