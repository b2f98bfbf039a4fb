"""Turns what users pass into NumPy arrays."""

import sys
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ._core import Error

# JAX narrows these unless it is in 64-bit mode.
NARROWED = {"float64": "float32", "int64": "int32", "uint64": "uint32", "complex128": "complex64"}


def reject(message: str) -> NoReturn:
    error = Error(message)
    error.code = "invalid_argument"
    raise error from None


def is_key(value: Any) -> bool:
    dtype = getattr(value, "dtype", None)
    return dtype is not None and not isinstance(dtype, np.dtype) and str(dtype).startswith("key<")


def to_numpy(value: Any) -> NDArray[Any]:
    """Row-major and in this machine's byte order. It is copied only if it must be."""
    if is_key(value):
        value = sys.modules["jax"].random.key_data(value)
    elif hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        value = np.from_dlpack(value)
    array = np.asarray(value)
    is_ready = array.dtype.isnative and array.flags.c_contiguous and array.flags.aligned
    return array if is_ready else np.array(array, array.dtype.newbyteorder("="), order="C")


def as_input(value: Any, dtype: str, name: str) -> NDArray[Any]:
    """Converts Python's numbers, and 64-bit arrays, as JAX would. Other types stay as they are."""
    try:
        array = to_numpy(value)
    except (BufferError, TypeError, ValueError) as error:
        reject(f"{name} is not an array in this machine's memory: {error}")
    if array.dtype.kind in "OSUMm":
        reject(f"{name} must be an array of {dtype}, and was given a {type(value).__name__}")
    if array.dtype == dtype:
        return array
    is_literal = isinstance(value, bool | int | float | complex | list | tuple) and not isinstance(
        value, np.generic
    )
    wants_whole = "int" in dtype or dtype == "bool"
    fits = array.dtype.kind in ("biu" if wants_whole else "biufc" if "complex" in dtype else "biuf")
    if not (is_literal and fits) and NARROWED.get(array.dtype.name) != dtype:
        return array
    converted = array.astype(dtype)
    if wants_whole and not np.array_equal(converted, array):
        reject(f"{name} has a value that {dtype} cannot hold")
    return converted
