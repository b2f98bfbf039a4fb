#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <vector>

#include "pjrun/array_file.h"
#include "pjrun/signature.h"

// By NumPy's own C API, which takes a tenth of the time that an exchange through DLPack does.

namespace pjrun::python {

namespace nb = nanobind;

void import_numpy();

/// A leaf's type, as NumPy has it.
class NumpyType {
 public:
  /// It refers to `type`.
  explicit NumpyType(const ArrayType& type);

  /// A view of memory that `owner` keeps alive.
  nb::object view(const std::byte* memory, nb::handle owner, bool is_writable) const;
  nb::object copy_of(std::span<const std::byte> bytes) const;

  /// Whether it is an array of this type, or of float64 where `narrows` lets that stand for
  /// float32.
  bool matches(nb::handle value, bool narrows) const;
  /// Null unless it is an array whose memory is laid out as this type's is.
  const std::byte* memory_of(nb::handle value) const;
  /// From a value that matches, or a number.
  void store(nb::handle value, std::span<std::byte> memory) const;

 private:
  const ArrayType* type_;
  nb::object dtype_;
};

/// The array must be row-major.
ArrayView view_of(nb::handle array);
nb::object to_numpy(Array array);

}  // namespace pjrun::python
