"""Trades arrays with PyTorch on a GPU, or with NumPy. Usage: exchange.py BRIDGE cuda|cpu

It is a process of its own, because JAX would share the plugin with pjrun.
"""

import ctypes
import sys

import numpy as np

SIZE = 1 << 20
NAME, USED_NAME = b"dltensor_versioned", b"used_dltensor_versioned"


def c_function(library, name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, library))


api, address, text = ctypes.pythonapi, ctypes.c_void_p, ctypes.c_char_p
twice = c_function(ctypes.CDLL(sys.argv[1]), "twice", address, address, address)
open_capsule = c_function(api, "PyCapsule_GetPointer", address, ctypes.py_object, text)
rename_capsule = c_function(api, "PyCapsule_SetName", ctypes.c_int, ctypes.py_object, text)
new_capsule = c_function(api, "PyCapsule_New", ctypes.py_object, address, text, address)


class Doubled:
    def __init__(self, array, stream=None):
        capsule = array.__dlpack__(max_version=(1, 1), stream=stream)
        tensor = open_capsule(capsule, NAME)
        rename_capsule(capsule, USED_NAME)
        self.capsule = new_capsule(twice(tensor, stream), NAME, None)
        self.device = array.__dlpack_device__()

    def __dlpack__(self, **_):
        return self.capsule

    def __dlpack_device__(self):
        return self.device


def with_numpy():
    values = np.arange(SIZE, dtype=np.float32)
    result = np.from_dlpack(Doubled(values))
    assert np.array_equal(result, 2 * values) and not result.flags.writeable


def with_pytorch():
    import torch

    with torch.cuda.stream(stream := torch.cuda.Stream()):
        busy = torch.ones(4096, 4096, device="cuda")
        for step in range(1, 5):
            values = torch.zeros(SIZE, device="cuda")
            # This keeps the stream busy, so a run that did not wait for it would read zeros.
            for _ in range(20):
                torch.mm(busy, busy)
            values += step
            result = torch.from_dlpack(Doubled(values, stream.cuda_stream))
            assert result.is_cuda and bool((result == 2 * step).all()), step


with_numpy() if sys.argv[2] == "cpu" else with_pytorch()
