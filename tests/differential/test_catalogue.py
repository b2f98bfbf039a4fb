import jax
import numpy as np
import pytest
from harness import export, export_as_the_next_jax, samples, serialize_at
from jax_programs import PROGRAMS

# Results that are held to less than the default, with the reason.
TOLERANCES = {}


def test_the_catalogue_is_large_enough():
    assert len(PROGRAMS) >= 200


@pytest.mark.parametrize("name", PROGRAMS)
def test_matches_jax(pjrun, name):
    function, *specs = PROGRAMS[name]
    tolerance = ["--tolerance", TOLERANCES[name]] if name in TOLERANCES else []
    with jax.enable_x64(name.startswith("x64")):
        args = samples(specs)
        expected = jax.jit(function)(*args)
        exported = export(function, *args)
        pjrun.check(exported, args, expected, "--engine", "pjrt", *tolerance)
        pjrun.check(exported, args, expected, "--engine", "direct", *tolerance)
        pjrun.check(export_as_the_next_jax(function, *args), args, expected, *tolerance)


@pytest.mark.parametrize("name", ["lax.erf", "top_k", "numpy.linalg.qr", "einsum"])
def test_the_downgrade_agrees_with_jaxlibs(pjrun, name):
    function, *specs = PROGRAMS[name]
    args = samples(specs)
    exported = export_as_the_next_jax(function, *args)
    theirs = serialize_at(exported.mlir_module(), "1.13.3")
    pjrun.check(exported, args, pjrun.results(theirs, args), "--tolerance", 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_downgraded_fma_rounds_once(pjrun, dtype):
    rng = np.random.default_rng(0)
    a, b, c = (rng.standard_normal(30_000).astype(dtype) for _ in range(3))
    c[::3] = -(a * b)[::3]
    # Products that fall on a tie, which only the tiny addend breaks.
    epsilon = np.finfo(dtype).eps
    a[1::3], b[1::3] = 1 + rng.integers(1, 99, 10_000) * epsilon, 1.5
    c[1::3] *= np.finfo(dtype).smallest_normal * 2**10
    specials = np.meshgrid(*[[0.0, -0.0, 1, -np.inf, np.inf, np.nan]] * 3)
    args = [np.append(x, s).astype(dtype) for x, s in zip([a, b, c], specials, strict=True)]
    with jax.enable_x64():
        for engine in ["direct", "pjrt"]:
            options = ["--engine", engine, "--tolerance", 0]
            pjrun.check(export(jax.lax.fma, *args), args, jax.lax.fma(*args), *options)
