"""Identities of real numbers that floats break, and that XLA must therefore leave alone."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export

VALUES = np.float32([1000, -1000, -2, 0, 1e-30, 1e30, 3, np.inf, -np.inf, np.nan, 0.5, 60])
EXPRESSIONS = [
    lambda x, y: (x + 1e8) - 1e8,
    lambda x, y: (1e8 - x) - 1e8,
    lambda x, y: x * 1e20 * 1e-20,
    lambda x, y: x / 1e20 / 1e20,
    lambda x, y: x * 1e20 * 0,
    lambda x, y: (x * 1e20) * (y * 1e-20),
    lambda x, y: (x * 1e20) * y[4 * len(VALUES)],
    lambda x, y: x / y / y,
    lambda x, y: x / (x / y),
    lambda x, y: x / jnp.exp(y + 30),
    lambda x, y: jnp.exp(x) * jnp.exp(y),
    lambda x, y: jnp.exp(x) / jnp.exp(y),
    lambda x, y: jnp.exp(x) ** y,
    lambda x, y: jnp.log(jnp.exp(x)),
    lambda x, y: jnp.log(x**y),
    lambda x, y: jnp.sqrt(x * x),
]


@pytest.mark.parametrize("engine", ["direct", "pjrt"])
@pytest.mark.parametrize("as_text", [False, True])
def test_each_element_is_jaxs(pjrun, engine, as_text):
    function = jax.jit(lambda x, y: [expression(x, y) for expression in EXPRESSIONS])
    args = [grid.ravel() for grid in np.meshgrid(VALUES, VALUES)]
    model = export(function, *args)
    results = pjrun.results(
        model.mlir_module().encode() if as_text else model, args, "--engine", engine
    )
    for place, (found, expected) in enumerate(zip(results, function(*args), strict=True)):
        np.testing.assert_allclose(found, expected, rtol=1e-4, err_msg=f"expression {place}")
