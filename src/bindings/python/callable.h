#pragma once

#include <memory>
#include <vector>

#include "bindings/python/numpy_arrays.h"
#include "pjrun/function.h"

namespace pjrun::python {

/// A function, as Python calls it. The GIL guards its members, and is released while it runs.
class Callable {
 public:
  explicit Callable(Function function);
  Callable(const Callable&) = delete;
  Callable(Callable&&) = default;

  Function& function() noexcept { return function_; }
  /// The inputs that are not bound.
  std::vector<std::size_t> free_inputs() const;

  /// The quick way, for fixed shapes. Gives a tuple of the flat results, or None if the arguments
  /// are not arrays that fit as they are. `number_types` is None, or has for each argument the
  /// class of number that it may be instead.
  nb::object try_call(const nb::tuple& arguments, nb::handle number_types, bool narrows);
  /// Takes row-major arrays, and throws if they do not fit.
  nb::tuple call(const nb::tuple& arguments) const;

 private:
  Function function_;
  std::vector<NumpyType> input_types_;
  std::vector<NumpyType> output_types_;
  std::vector<Call> spare_calls_;
};

}  // namespace pjrun::python
