"""A program as a model file, with its arguments and JAX's results."""

import contextlib
import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from harness import (
    MESH_AXIS,
    export,
    export_as_the_next_jax,
    generic_text,
    on_each_of_two_devices,
    serialize_at,
    two_devices,
)
from jax.sharding import NamedSharding, PartitionSpec

from .step import Draw


def halved(x):
    """Sharded along its first axis of even size, if it has one."""
    axes = [axis for axis, size in enumerate(x.shape) if size % 2 == 0 and x.size != 0][:1]
    spec = [MESH_AXIS if axis in axes else None for axis in range(x.ndim)]
    return NamedSharding(two_devices(), PartitionSpec(*spec))


def over_many_entries(program, args):
    """A batch for vector lanes. It is along any axis, and some arguments are shared."""
    draw = Draw(abs(program.indices).tolist())
    size = draw.choice(16, 37, 67, 130)
    axes = [draw.choice(None, 0, 0, 0, x.ndim) for x in args]
    axes[1] = axes[1] or 0
    args = [
        x if axis is None else np.stack([np.roll(x, i) for i in range(size)], axis)
        for x, axis in zip(args, axes, strict=True)
    ]
    # A scalar has nothing to roll.
    args = [
        draw.numbers(x.shape, x.dtype) if x.shape == (size,) and i else x
        for i, x in enumerate(args)
    ]
    return jax.jit(jax.vmap(lambda *args: program(*args), tuple(axes), draw.choice(0, 0, -1))), args


def as_function(program):
    """Forms with a batch, or with two devices, give each entry inputs of its own."""
    args = [program.indices, *program.inputs]
    if program.form == "constant":
        return jax.jit(lambda: program(*map(jnp.asarray, args))), []
    if program.form == "lanes":
        return over_many_entries(program, args)
    if program.form == "sharded inputs":
        return jax.jit(lambda *args: program(*args), in_shardings=tuple(map(halved, args))), args
    if program.form not in ("symbolic", "shard_map", "sharded batch"):
        return jax.jit(lambda *args: program(*args)), args
    args = [np.stack([x, np.flip(x)]) for x in args]
    if program.form == "shard_map":
        return jax.jit(on_each_of_two_devices(program)), args
    batched = jax.vmap(lambda *args: program(*args))
    if program.form == "sharded batch":
        return jax.jit(
            batched, in_shardings=NamedSharding(two_devices(), PartitionSpec(MESH_AXIS))
        ), args
    return jax.jit(batched), args


def exported(program):
    function, args = as_function(program)
    with jax.enable_x64(program.form == "x64"):
        if program.form == "next JAX":
            return export_as_the_next_jax(function, *args)
        if program.form == "symbolic":
            # JAX cannot export a convolution whose number of groups is symbolic.
            with contextlib.suppress(NotImplementedError):
                return export(function, *jax.export.symbolic_args_specs(args, "batch, ..."))
        return export(function, *args)


# These make StableHLO with no container from an export's text.
BARE_FORMS = {
    "text": str.encode,
    "generic text": generic_text,
    # jaxlib cannot write an fma in an older version than the one that added it.
    "old bytecode": lambda text: serialize_at(text, "1.24.0" if ".fma" in text else "1.0.0"),
}


@dataclasses.dataclass
class Case:
    model: bytes
    args: list
    expected: list


def case_for(program):
    function, args = as_function(program)
    model = exported(program)
    if program.form == "sharded inputs":
        # JAX's own partitioner aborts on a few of these.
        function, _ = as_function(dataclasses.replace(program, form="export"))
    with jax.enable_x64(program.form == "x64"):
        expected = [np.asarray(result) for result in function(*args)]
    if program.form not in BARE_FORMS:
        return Case(bytes(model.serialize()), args, expected)
    used = [args[i] for i in model.module_kept_var_idx]
    return Case(BARE_FORMS[program.form](model.mlir_module()), used, expected)
