"""The benchmark's programs, under default settings."""

import pathlib
import sys

import jax
import pytest
from harness import export

sys.path.append(str(pathlib.Path(__file__).parents[2] / "benchmarks"))
import catalogue  # noqa: E402


@pytest.fixture(autouse=True)
def restore_precision():
    yield
    jax.config.update("jax_enable_x64", False)


@pytest.mark.parametrize("name", catalogue.BY_NAME)
def test_matches_jax(pjrun, name):
    function, args = catalogue.build(name)
    assert pjrun.check(export(function, *args), args, jax.jit(function)(*args)) == "direct"
