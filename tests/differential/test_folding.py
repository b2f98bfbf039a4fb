"""Weights that are built into the code."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export, flat_arrays, require_quiet_success, samples
from jax import lax
from plain_c import check_emitted_c
from test_rewrites import PROGRAMS as REWRITTEN


def solve_with_a_fixed_matrix(x, a, b):
    factor = jnp.linalg.cholesky(a + b.T @ b)
    return lax.fori_loop(0, 3, lambda _, x: jax.scipy.linalg.cho_solve((factor, True), x), x)


def narrow_product(x, w):
    return jnp.matmul(x.astype(w.dtype), w, preferred_element_type=np.float32)


def sorted_with_others(x, w):
    keys, order = lax.sort((w, jnp.arange(len(w))), num_keys=1)
    return keys, x[order]


# All but the first argument are weights.
PROGRAMS = {
    "panels": (lambda x, a, b: jnp.tanh(x @ a.T / 9) @ b, (2, 7, 100), (250, 100), (250, 128)),
    "panels_on_threads": (jnp.matmul, (150, 300), (300, 192)),
    "a_users_own_panels": (lambda x, w: jnp.einsum("mk,pkw->mpw", x, w), (9, 70), (3, 70, 64)),
    "vector": (lambda x, w: w @ (x @ w), (300,), (300, 200)),
    "narrow": (narrow_product, (5, 100), "bfloat16 100 128"),
    "quantized": (lambda x, w, scale: x @ (w * scale), (3, 90), "int8 90 128", (128,)),
    "inside_a_call": (jax.jit(lambda x, w: jax.jit(jnp.matmul)(x, jnp.exp(w))), (4, 30), (30, 40)),
    "factorization": (solve_with_a_fixed_matrix, (20,), "spd 20", (30, 20)),
    "read_by_a_branch": (
        lambda x, w: lax.cond(x[0] > 0, lambda: x * w.sum(), lambda: x + w.max()),
        (3,),
        (900,),
    ),
    "masks": (lambda x, a, b: (jnp.where(a > 0, x, 0), b < 0), (5,), (5,), (2000,)),
    "returned_unused_and_empty": (
        lambda x, a, _, b: (a, -a, x + b.sum()),
        (2,),
        (400,),
        (3,),
        (0,),
    ),
    "several_results": (sorted_with_others, (500,), (500,)),
    "lookup": (lambda i, table: table[i] @ table.T, "int 6", (128, 80)),
    "random_key": (lambda x, key: x + jax.random.normal(key, x.shape), (700,), "key"),
    **{name: REWRITTEN[name] for name in ["channels_first", "convolution_3d", "scattered_terms"]},
}


def check_folded(pjrun, exported, args, expected, *options):
    weights = {f"arr_{i}": x for i, x in enumerate(flat_arrays(args)) if i != 0}
    np.savez(pjrun.folder / "weights.npz", **weights)
    pjrun.check(exported, args[:1], expected, "--weights", "weights.npz", "--fold", *options)


@pytest.mark.parametrize("name", PROGRAMS)
def test_matches_jax(pjrun, name):
    function, *specs = PROGRAMS[name]
    args = samples(specs)
    for engine in ["direct", "pjrt"]:
        check_folded(
            pjrun, export(function, *args), args, jax.jit(function)(*args), "--engine", engine
        )


def test_matches_jax_in_float64_with_symbolic_shapes_and_two_platforms(pjrun):
    function, *specs = PROGRAMS["panels"]
    with jax.enable_x64():
        args = [x.astype(np.float64) for x in samples(specs)]
        rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 7, 100"), np.float64)
        exported = export(function, rows, *args[1:], platforms=["cuda", "cpu"])
        check_folded(pjrun, exported, args, jax.jit(function)(*args))


def test_takes_a_large_models_own_constants_too(pjrun):
    own, *args = samples([(4500, 1000), (2, 1000), (4500,)])

    def function(x, scale):
        return x @ (own.T * scale)

    check_folded(pjrun, export(function, *args), args, function(*args))


def test_other_values_need_no_compile(pjrun):
    function, *specs = PROGRAMS["panels"]
    args = samples(specs)
    entries = []
    for scaled in [args, [2 * x for x in args]]:
        check_folded(pjrun, export(function, *args), scaled, function(*scaled))
        entries.append(json.loads(pjrun.command("cache", "--json").stdout))
    assert len(entries[0]["entries"]) == len(entries[1]["entries"])


def test_work_on_weights_alone_leaves_the_code(pjrun):
    def function(x, a):
        return x * jnp.linalg.eigvalsh(a)

    # Plain C has no handler for the LAPACK call, so it must be gone.
    check_emitted_c(pjrun, function, (5,), "spd 5", weight_count=1)


@pytest.mark.parametrize("name", ["panels", "masks"])
def test_plain_c_holds_them(pjrun, name):
    function, *specs = PROGRAMS[name]
    check_emitted_c(pjrun, function, *specs, weight_count=len(specs) - 1)


def test_a_bundle_has_them_bound(pjrun):
    args = samples([(3, 90), (90, 128)])
    (pjrun.folder / "source").write_bytes(export(jnp.matmul, *args).serialize())
    require_quiet_success(pjrun.command("compile", "source", "-o", "bundle"))
    check_folded(pjrun, (pjrun.folder / "bundle").read_bytes(), args, args[0] @ args[1])
