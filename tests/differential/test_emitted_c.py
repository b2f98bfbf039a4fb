import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export, require_quiet_success, samples
from plain_c import check_emitted_c, emit
from test_rewrites import PROGRAMS as REWRITTEN

PROGRAMS = {
    "unused_and_repeated": (lambda x, _: (x, x.T, jnp.sin(x)), (3, 4), (2,)),
    "solve": (jnp.linalg.solve, "spd 4", (4,)),
    "sort_and_fft": (lambda x: (jnp.sort(x), jnp.fft.rfft(x)), (16,)),
    "branches": (lambda i, x: jax.lax.switch(i, [jnp.exp, jnp.cos, jnp.tanh] * 2, x), "int", (5,)),
    **{name: REWRITTEN[name] for name in ["product", "product_in_a_loop", "convolution"]},
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_gives_jaxs_results(pjrun, name):
    check_emitted_c(pjrun, *PROGRAMS[name])


@pytest.mark.parametrize("name", ["model.h", "model.o"])
def test_never_replaces_the_model(pjrun, name):
    model = export(jnp.sin, np.float32(1)).serialize()
    (pjrun.folder / name).write_bytes(model)
    assert "replace the model" in pjrun.command("compile", name, "--emit", "c", "-o", name).stderr
    assert (pjrun.folder / name).read_bytes() == model


def test_users_names_stay_text(pjrun):
    tree = {"*/ #error": np.ones(2, np.float32), "int": np.ones(1, np.float32)}
    require_quiet_success(emit(pjrun, export(lambda x: x, tree)))
    subprocess.run(["cc", "-fsyntax-only", "my-model.h"], cwd=pjrun.folder, check=True)


def test_refuses_what_needs_pjrun_and_writes_nothing(pjrun):
    assert (
        "lapack_ssyevd_ffi" in emit(pjrun, export(jnp.linalg.eigvalsh, *samples(["spd 5"]))).stderr
    )
    assert not list(pjrun.folder.glob("my-model*"))
