"""JAX's way to one result. Usage: jax_once.py CACHE MODEL INPUT.npy... An empty CACHE is none."""

import pathlib
import sys

import jax
import numpy as np

jax.config.update("jax_compilation_cache_dir", sys.argv[1] or None)
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
exported = jax.export.deserialize(bytearray(pathlib.Path(sys.argv[2]).read_bytes()))
print(jax.jit(exported.call)(*map(np.load, sys.argv[3:])))
