"""The Arm build, under qemu-user. The aarch64 preset makes it."""

import os
import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import BUILD, Pjrun, export, require_quiet_success, samples
from plain_c import check_emitted_c

CROSS = BUILD.with_name("build-aarch64")
QEMU = ["qemu-aarch64", "-cpu", "cortex-a76", "-L", str(CROSS / "sysroot")]
pytestmark = pytest.mark.skipif(not (CROSS / "pjrun").exists(), reason="there is no Arm build")


def filter_step(p, a, z):
    def update(p, z):
        p = a @ p @ a.T / 20 + jnp.eye(20)
        return p, jnp.linalg.solve(p[:4, :4], jnp.sin(z)) + jnp.sort(z) + jnp.exp(z).sum()

    return jax.lax.scan(update, p, z)


PROGRAMS = {
    "filter": (filter_step, "spd 20", (20, 20), (3, 4)),
    "branches": (
        lambda i, x: jax.lax.switch(i, [jnp.arctan, jnp.cos, jnp.tanh] * 2, x),
        "int",
        (9,),
    ),
    "batch": (
        jax.vmap(lambda x, u: jax.lax.scan(lambda x, u: (x[::-1] * u, x @ x), x, u)),
        (67, 3),
        (67, 20, 3),
    ),
    "int8": (
        lambda a, b: jnp.dot(a, b.T, preferred_element_type=np.int32),
        "int8 40 132",
        "int8 35 132",
    ),
    "lapack": (jnp.linalg.eigvalsh, "spd 5"),
    "narrow": (lambda x, y: (x * x, y * y), "bfloat16 5", "float16 5"),
    "nan_and_denormals": (lambda x: jnp.maximum(x * x, 0), np.float32([np.nan, 1e-20, 2])),
}


@pytest.fixture
def arm(tmp_path, monkeypatch):
    """The build's layout, with scripts that start its programs under qemu."""
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")  # JAX sets it, and under qemu the plugin complains.
    (tmp_path / "lib/pjrun").mkdir(parents=True)
    (tmp_path / "lib/pjrun/xla_cpu_pjrt.so").symlink_to(CROSS / "lib/pjrun/xla_cpu_pjrt.so")
    for program in [
        "pjrun",
        "pjrun_conformance",
        "lib/pjrun/pjrun-worker",
        "lib/pjrun/pjrun-cross-worker",
    ]:
        shutil.copy(CROSS / program, tmp_path / f"{program}.arm")
        (tmp_path / program).write_text(f'#!/bin/sh\nexec {" ".join(QEMU)} "$0.arm" "$@"\n')
        (tmp_path / program).chmod(0o755)
    return Pjrun(tmp_path, tmp_path / "pjrun")


@pytest.mark.parametrize(
    ("name", "engine"), [*((name, "direct") for name in PROGRAMS), ("filter", "pjrt")]
)
def test_matches_jax(arm, name, engine):
    function, *specs = PROGRAMS[name]
    args = samples(specs)
    arm.check(export(function, *args), args, jax.jit(function)(*args), "--engine", engine)


@pytest.mark.parametrize("target", ["aarch64", "x86_64"])
def test_emits_c(arm, target):
    check_emitted_c(arm, *PROGRAMS["branches"], target=target)


def test_each_processor_runs_the_bundle_that_the_other_makes(arm):
    function, *specs = PROGRAMS["filter"]
    args = samples(specs)
    native = Pjrun(arm.folder)
    (arm.folder / "source").write_bytes(export(function, *args).serialize())
    for maker, target, runner in [(native, "aarch64", arm), (arm, "x86_64", native)]:
        require_quiet_success(
            maker.command("compile", "source", "--target", target, "-o", "bundle")
        )
        # Compiling its source would have given a warning.
        runner.check((arm.folder / "bundle").read_bytes(), args, jax.jit(function)(*args))


@pytest.mark.skipif(not (BUILD / "cases").exists(), reason="the conformance step has not run")
def test_conformance_without_the_plugin(arm):
    (arm.folder / "lib/pjrun/xla_cpu_pjrt.so").unlink()
    shutil.copy(BUILD / "pjrun_arm_worker", arm.folder / "lib/pjrun/pjrun-worker")
    (arm.folder / "cases").mkdir()
    stride = int(os.environ.get("PJRUN_ARM_CASE_STRIDE", 10))
    for case in sorted((BUILD / "cases").iterdir())[::stride]:
        (arm.folder / "cases" / case.name).symlink_to(case)
    # On one core it uses one thread. With more, qemu may fork while another holds one of its locks.
    core = min(os.sched_getaffinity(0))
    done = Pjrun(arm.folder, "taskset").command("-c", core, "./pjrun_conformance", "cases")
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)
