"""Equal terms make rounding errors add up. JAX's own are not always small, so the measure is the
same sum in more precision."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import generic_text
from jax import lax
from plain_c import check_emitted_c

LONG = 300_007


def tenths(*shape, dtype=np.float32):
    return np.full(shape, 0.1 + 0.1j if dtype == np.complex64 else 0.1, dtype)


def valid_convolution(x, w):
    return lax.conv(x, w, (1,) * (x.ndim - 2), "VALID")


PRODUCTS = {
    "vectors": (jnp.dot, tenths(1_000_000), tenths(1_000_000)),
    "float64": (jnp.dot, *[tenths(1_000_000, dtype=np.float64)] * 2),
    "float16": (jnp.dot, *[tenths(LONG, dtype=np.float16)] * 2),
    "vdot": (jnp.vdot, *[tenths(LONG, dtype=np.complex64)] * 2),
    "vmap": (jax.vmap(jnp.dot), tenths(3, LONG), tenths(3, LONG)),
    "vmap_over_columns": (jax.vmap(jnp.dot, 1), tenths(LONG, 3), tenths(LONG, 3)),
    "two_axes": (lambda a, b: jnp.einsum("ij,ji", a, b), tenths(900, 1100), tenths(1100, 900)),
    "vector_matrix": (jnp.dot, tenths(8000), tenths(8000, 100)),
    "matrix_vector": (jnp.dot, tenths(3, LONG), tenths(LONG)),
    "tiny_result": (jnp.dot, tenths(2, LONG), tenths(LONG, 3)),
    "matrices": (jnp.dot, tenths(8, LONG), tenths(LONG, 8)),
    "complex_matrices": (jnp.dot, tenths(2, LONG, dtype=np.complex64), tenths(LONG, 2)),
}
CONVOLUTIONS = {
    "correlate": (jnp.correlate, tenths(LONG + 3), tenths(LONG)),
    "short_correlate": (jnp.correlate, tenths(32_003), tenths(32_000)),
    "channels": (valid_convolution, tenths(1, 60_000, 4), tenths(1, 60_000, 1)),
    "volume": (valid_convolution, tenths(1, 1, 801, 5, 6), tenths(2, 1, 800, 4, 5)),
    "weight_gradient": (
        lambda x, w: lax.conv_general_dilated(x, w, (1, 1), [(1, 0), (0, 0)]),
        tenths(2, 4, 250, 250),
        tenths(2, 4, 249, 249),
    ),
}


def exactly(function, args):
    dtype = jax.eval_shape(function, *args).dtype
    if dtype == np.float64:
        return np.float64(np.dot(*(x.astype(np.longdouble) for x in args)))
    wide = [x.astype(np.promote_types(x.dtype, np.float64)) for x in args]
    return np.asarray(jax.jit(function)(*wide)).astype(dtype)


@pytest.mark.parametrize("name", [*PRODUCTS, *CONVOLUTIONS])
def test_stays_accurate(pjrun, name):
    function, *args = (PRODUCTS | CONVOLUTIONS)[name]
    with jax.enable_x64():
        pjrun.check_everywhere(function, args, exactly(function, args))


def test_text_in_the_generic_form(pjrun):
    function, *args = PRODUCTS["vmap"]
    text = generic_text(jax.jit(function).lower(*args).as_text())
    with jax.enable_x64():
        pjrun.check(text, args, exactly(function, args))


@pytest.mark.parametrize(
    "shapes", [[(700,), (700, 5)], [(5, 3, 600), (5, 600)], [(2, 70_001), (70_001, 3)]]
)
def test_each_term_counts_once(pjrun, shapes):
    rng = np.random.default_rng(0)
    args = [rng.integers(-3, 4, shape).astype(np.float32) for shape in shapes]
    function = jax.vmap(jnp.dot) if len(shapes[0]) == 3 else jnp.dot
    pjrun.check_everywhere(function, args, None, "--tolerance", 0)


def test_plain_c(pjrun):
    check_emitted_c(pjrun, jnp.dot, tenths(8, 50_000), tenths(50_000, 8))
    check_emitted_c(pjrun, valid_convolution, tenths(1, 1, 60_003), tenths(2, 1, 60_000))
