"""Plain C for other processors, on qemu."""

import re
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import programs
import pytest
from harness import export
from plain_c import check_emitted_c


def a_bit_of_everything(x, indices, half):
    def round_of(x, row):
        return jnp.linalg.solve(x @ x.T + 4 * jnp.eye(4), x + row), jnp.sort(row)[indices]

    last, rows = jax.lax.scan(round_of, x[:4, :4], x[:, 4:8])
    noise = jax.random.normal(jax.random.key(indices[0]), (5,))
    rounded = jnp.round(x[0] * 3) + x[1] % 2 + (half * half).astype(np.float32).sum()
    return last, rows, noise, rounded, jnp.arctan2(x[2, 0], x[2, 1]), jnp.sin(x).max(0), x.T, x


PROGRAMS = {
    "ekf": programs.ekf,
    "policy": programs.policy,
    "everything": lambda: (a_bit_of_everything, [(30, 17), np.int32([3, 0]), "float16 6"]),
}
ALLOWED = r"mem(cpy|set)|__\w+|(atan2|cos|fmod|pow|sin|sincos|tan)f?"


@pytest.mark.parametrize("target", ["cortex-m7", "riscv64", "aarch64"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_gives_jaxs_results_within_the_stated_sizes(pjrun, name, target):
    function, specs = PROGRAMS[name]()
    check_emitted_c(pjrun, function, *specs, target=target)

    def listing(*words):
        return subprocess.check_output([*words, pjrun.folder / "my-model.o"], text=True).split()

    assert all(re.fullmatch(ALLOWED, symbol) for symbol in listing("llvm-nm-22", "-uj"))
    stated = int(re.search(r"CODE_BYTES (\d+)", (pjrun.folder / "my-model.h").read_text())[1])
    text, data, zeros = map(int, listing("llvm-size-22")[6:9])
    # The rest is Arm's table of functions.
    assert 0.95 * text <= stated <= text and data == zeros == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--emit", "c", "--target", "cortex-m4"], "cortex-m7 and riscv64"),
        (["--target", "sparc"], "x86_64 and aarch64"),
        (["--target", "cpu", "--target", "riscv64"], "use --emit c"),
        (["--target", "aarch64", "--engine", "pjrt"], "only for this machine"),
        (["--structs"], "--emit c"),
    ],
)
def test_a_wrong_target_gives_one_line_and_no_file(pjrun, options, message):
    (pjrun.folder / "model").write_bytes(export(jnp.sin, np.float32(1)).serialize())
    done = pjrun.command("compile", "model", "-o", "out", *options)
    assert done.returncode == 1 and message in done.stderr and done.stderr.count("\n") == 1
    assert not list(pjrun.folder.glob("*out*"))
