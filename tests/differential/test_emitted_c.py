"""pjrun compile --emit c, linked into a C program with only libc and libm."""

import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export, flat_arrays, require_quiet_success, samples
from test_rewrites import PROGRAMS as REWRITTEN

PROGRAMS = {
    "unused_and_repeated": (lambda x, _: (x, x.T, jnp.sin(x)), (3, 4), (2,)),
    "solve": (jnp.linalg.solve, "spd 4", (4,)),
    "sort_and_fft": (lambda x: (jnp.sort(x), jnp.fft.rfft(x)), (16,)),
    "branches": (lambda i, x: jax.lax.switch(i, [jnp.exp, jnp.cos, jnp.tanh] * 2, x), "int", (5,)),
    **{name: REWRITTEN[name] for name in ["product", "product_in_a_loop", "convolution"]},
}


def emit(pjrun, exported):
    (pjrun.folder / "model").write_bytes(exported.serialize())
    return pjrun.command("compile", "model", "--emit", "c", "-o", "my-model")


@pytest.mark.parametrize("name", PROGRAMS)
def test_gives_jaxs_results(pjrun, name):
    function, *specs = PROGRAMS[name]
    args = samples(specs)
    expected = flat_arrays(jax.jit(function)(*args))
    require_quiet_success(emit(pjrun, export(function, *args)))

    # The arrays lie end to end, so most are not aligned.
    starts = np.cumsum([0] + [x.nbytes for x in args + expected])
    pointers = ", ".join(f"(void*)(data + {start})" for start in starts[:-1])
    (pjrun.folder / "main.c").write_text(f"""
        #include <stdio.h>
        #include "my-model.h"
        static my_model_workspace workspace;
        static _Alignas(8) char data[{starts[-1]}];
        int main(void) {{
          if (fread(data, 1, sizeof data, stdin) != {starts[len(args)]}) return 1;
          my_model_run(&workspace, {pointers});
          return fwrite(data, sizeof data, 1, stdout) != 1;
        }}""")
    strict = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-Wl,--fatal-warnings"]
    build = ["cc", *strict, "main.c", "my-model.o", "-nodefaultlibs", "-lm", "-lc"]
    subprocess.run(build, cwd=pjrun.folder, check=True)
    data = subprocess.check_output(
        pjrun.folder / "a.out", input=b"".join(x.tobytes() for x in args)
    )
    for wanted, start in zip(expected, starts[len(args) : -1], strict=True):
        found = np.frombuffer(data, wanted.dtype, wanted.size, start).reshape(wanted.shape)
        np.testing.assert_allclose(found, wanted, 0, 1e-5 * np.abs(wanted).max())


def test_users_names_stay_text(pjrun):
    tree = {"*/ #error": np.ones(2, np.float32), "int": np.ones(1, np.float32)}
    require_quiet_success(emit(pjrun, export(lambda x: x, tree)))
    subprocess.run(["cc", "-fsyntax-only", "my-model.h"], cwd=pjrun.folder, check=True)


def test_refuses_what_needs_pjrun_and_writes_nothing(pjrun):
    assert (
        "lapack_ssyevd_ffi" in emit(pjrun, export(jnp.linalg.eigvalsh, *samples(["spd 5"]))).stderr
    )
    assert not list(pjrun.folder.glob("my-model*"))
