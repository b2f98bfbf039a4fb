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
    engine = pjrun.check(export(function, *args), args, jax.jit(function)(*args))
    is_small = catalogue.BY_NAME[name] in catalogue.GROUPS["control"] + catalogue.GROUPS["other"]
    assert engine == "direct" or not is_small or name == "md", (
        "with many cores, md is shared among them"
    )
