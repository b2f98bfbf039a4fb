#include "bindings/python/numpy_arrays.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>

#include "array/element_traits.h"
#include "support/fail.h"
#include "support/memory.h"
#include "support/text.h"

namespace pjrun::python {
namespace {

static_assert(std::same_as<npy_intp, std::int64_t>);

PyArrayObject* as_array(nb::handle value) { return reinterpret_cast<PyArrayObject*>(value.ptr()); }
PyArray_Descr* as_dtype(nb::handle value) { return reinterpret_cast<PyArray_Descr*>(value.ptr()); }

std::span<const std::int64_t> shape_of(nb::handle array) {
  return {PyArray_DIMS(as_array(array)), static_cast<std::size_t>(PyArray_NDIM(as_array(array)))};
}

nb::object dtype_of(ElementType element) {
  const std::string name(to_string(element));
  const nb::module_ numpy = nb::module_::import_("numpy");
  const nb::module_ home =
      nb::hasattr(numpy, name.c_str()) ? numpy : nb::module_::import_("ml_dtypes");
  return numpy.attr("dtype")(home.attr(name.c_str()));
}

/// With no memory, it allocates its own.
nb::object new_array(nb::handle dtype, const Shape& shape, const std::byte* memory, int flags) {
  PyObject* array =
      PyArray_NewFromDescr(&PyArray_Type, as_dtype(dtype.inc_ref()), static_cast<int>(shape.size()),
                           shape.data(), nullptr, const_cast<std::byte*>(memory), flags, nullptr);
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

void require_of_numpy(int status) {
  if (status < 0) throw nb::python_error();
}

}  // namespace

void import_numpy() { require_of_numpy(PyArray_ImportNumPyAPI()); }

NumpyType::NumpyType(const ArrayType& type) : type_(&type), dtype_(dtype_of(type.element())) {}

nb::object NumpyType::view(const std::byte* memory, nb::handle owner, bool is_writable) const {
  nb::object array =
      new_array(dtype_, type_->shape(), memory, is_writable ? NPY_ARRAY_WRITEABLE : 0);
  require_of_numpy(PyArray_SetBaseObject(as_array(array), owner.inc_ref().ptr()));
  return array;
}

nb::object NumpyType::copy_of(std::span<const std::byte> bytes) const {
  nb::object array = new_array(dtype_, type_->shape(), nullptr, 0);
  copy_bytes(PyArray_DATA(as_array(array)), bytes.data(), bytes.size());
  return array;
}

bool NumpyType::matches(nb::handle value, bool narrows) const {
  if (!PyArray_CheckExact(value.ptr()) || !std::ranges::equal(shape_of(value), type_->shape()))
    return false;
  return PyArray_EquivTypes(PyArray_DESCR(as_array(value)), as_dtype(dtype_)) != 0 ||
         (narrows && type_->element() == ElementType::float32 &&
          PyArray_TYPE(as_array(value)) == NPY_FLOAT64);
}

const std::byte* NumpyType::memory_of(nb::handle value) const {
  return matches(value, /*narrows=*/false) && PyArray_ISCARRAY_RO(as_array(value))
             ? static_cast<const std::byte*>(PyArray_DATA(as_array(value)))
             : nullptr;
}

void NumpyType::store(nb::handle value, std::span<std::byte> memory) const {
  if (memory.empty()) return;
  if (const std::byte* same = memory_of(value))
    return copy_bytes(memory.data(), same, memory.size());
  if (!PyArray_Check(value.ptr()))
    return require_of_numpy(PyArray_Pack(as_dtype(dtype_), memory.data(), value.ptr()));
  const nb::object target = new_array(dtype_, type_->shape(), memory.data(), NPY_ARRAY_WRITEABLE);
  require_of_numpy(PyArray_CopyInto(as_array(target), as_array(value)));
}

ArrayView view_of(nb::handle array) {
  if (!PyArray_Check(array.ptr()) || !PyArray_ISCARRAY_RO(as_array(array)))
    reject("an array must be NumPy's, in row-major order");
  const nb::str name(array.attr("dtype").attr("name"));
  const std::optional<ElementType> element = parse_element_type(name.c_str());
  if (!element) reject("pjrun has no arrays of {}", printable(name.c_str()));
  return {*element,
          shape_of(array),
          {static_cast<const std::byte*>(PyArray_DATA(as_array(array))),
           static_cast<std::size_t>(PyArray_NBYTES(as_array(array)))}};
}

nb::object to_numpy(Array array) {
  auto* kept = new Array(std::move(array));
  const nb::capsule owner(kept,
                          [](void* pointer) noexcept { delete static_cast<Array*>(pointer); });
  return NumpyType(kept->type()).view(kept->bytes().data(), owner, /*is_writable=*/true);
}

}  // namespace pjrun::python
