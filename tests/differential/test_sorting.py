"""Sorts that are long enough for pjrun's own kernel."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export, samples
from jax import lax

SPECIAL = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0]


def check_exactly(pjrun, function, *args, engine="direct"):
    expected = jax.jit(function)(*args)
    for name in {engine, "pjrt"}:
        pjrun.check(export(function, *args), args, expected, "--engine", name, "--tolerance", 0)


@pytest.mark.parametrize(
    "dtype",
    [
        "bool",
        "int8",
        "uint16",
        "int32",
        "uint32",
        "int64",
        "uint64",
        "bfloat16",
        "float16",
        "float32",
        "float64",
    ],
)
def test_every_type_with_ties_and_extremes(pjrun, dtype):
    rng = np.random.default_rng(0)
    kind = jnp.dtype(dtype)
    if jnp.issubdtype(kind, jnp.floating):
        pool = np.concatenate([SPECIAL, 100 * rng.standard_normal(300)]).astype(kind)
    else:
        pool = np.frombuffer(rng.bytes(800), kind) if dtype != "bool" else np.array([False, True])
    with jax.enable_x64(kind.itemsize == 8):
        check_exactly(
            pjrun,
            lambda x: (jnp.sort(x), jnp.argsort(x), jnp.argsort(x, descending=True)),
            rng.choice(pool, 1501),
        )


@pytest.mark.parametrize("axis", range(3))
def test_along_any_axis_with_other_operands(pjrun, axis):
    shape = np.roll([1100, 2, 3], axis)
    keys, values = samples([f"int {' '.join(map(str, shape))}", tuple(shape)])
    check_exactly(pjrun, lambda *x: lax.sort(x, axis, num_keys=1), keys, values)


@pytest.mark.parametrize("count", [2, 100, 1000])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "uint8"])
def test_top_k_with_ties_and_extremes(pjrun, count, dtype):
    values = np.round(10 * samples([(2, 3000)])[0])
    values[1] = np.sort(values[1])
    if dtype != "uint8":
        values[0, 7:13] = SPECIAL
    check_exactly(
        pjrun,
        lambda x: lax.top_k(x, count),
        (values if dtype != "uint8" else abs(values)).astype(jnp.dtype(dtype)),
    )


@pytest.mark.parametrize(("length", "engine"), [(300, "direct"), (1100, "auto")])
def test_several_keys_still_compare_them_all(pjrun, length, engine):
    keys = samples([f"int {length}", (length,)])
    check_exactly(pjrun, lambda *x: lax.sort(x, num_keys=2), *keys, engine=engine)
