"""The benchmark's programs, under default settings."""

import catalogue
import jax
import pytest
from harness import export


@pytest.fixture(autouse=True)
def restore_precision():
    yield
    jax.config.update("jax_enable_x64", False)


# These take JAX long to compile, so only the benchmark checks them.
SLOW = ["mjx_arm_x256"] + [
    make.__name__ for make in catalogue.GROUPS["robots"] + catalogue.GROUPS["networks"]
]


@pytest.mark.parametrize("name", [name for name in catalogue.BY_NAME if name not in SLOW])
def test_matches_jax(pjrun, name):
    function, args = catalogue.build(name)
    assert pjrun.check(export(function, *args), args, jax.jit(function)(*args)) == "direct"
