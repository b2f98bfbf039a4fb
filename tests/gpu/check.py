"""Checks and times pjrun on a GPU beside JAX. Usage: check.py KIT [cpu]

KIT is what `make gpu-kit` made. It needs JAX and its CUDA plugin, and nothing else. With `cpu`, it
rehearses on the CPU.
"""

import json
import os
import pathlib
import subprocess
import sys
import tempfile
import time
import unittest

KIT = pathlib.Path(sys.argv[1]).resolve()
PLATFORM = sys.argv[2] if len(sys.argv) > 2 else "cuda"
os.environ |= {"JAX_PLATFORMS": PLATFORM, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

import jax
import jax.numpy as jnp
import numpy as np

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = pathlib.Path(SCRATCH.name)
ENVIRONMENT = os.environ | {
    "LD_LIBRARY_PATH": ":".join(filter(None, [f"{KIT}/lib", os.environ.get("LD_LIBRARY_PATH")])),
    "PJRUN_CACHE_DIR": str(FOLDER / "cache"),
    "PJRUN_DEVICE": PLATFORM,
    "VIRTUAL_ENV": sys.prefix,
}
on_gpu = unittest.skipIf(PLATFORM == "cpu", "it needs a GPU")
rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape, np.float32)


def pjrun(*words, status=0):
    command = [KIT / "pjrun", *map(str, words), "--json"]
    done = subprocess.run(
        command, env=ENVIRONMENT, cwd=FOLDER, capture_output=True, text=True, check=False
    )
    assert done.returncode == status and bool(done.stderr) == bool(status), done.stderr
    return done.stderr if status else json.loads(done.stdout)


def save(function, *args):
    jitted = jax.jit(function)
    (FOLDER / "model").write_bytes(jax.export.export(jitted)(*args).serialize())
    np.savez(FOLDER / "inputs.npz", *args)
    np.savez(FOLDER / "expected.npz", *jax.tree.leaves(jitted(*args)))
    return jitted


def run(model="model", *options, tolerance=1e-5):
    return pjrun(
        "run", model, "inputs.npz", "--expect", "expected.npz", "--tolerance", tolerance, *options
    )


def factorizations(a, b):
    with jax.default_matmul_precision("highest"):
        values, vectors = jnp.linalg.eigh(a)
        u, s, vt = jnp.linalg.svd(b, full_matrices=False)
        rebuilt = [(vectors * values) @ vectors.T, (u * s) @ vt]
    return jnp.linalg.cholesky(a), jnp.linalg.solve(a, b), *jnp.linalg.qr(b), *rebuilt


def policy(x, w1, w2):
    return jnp.tanh(x @ w1) @ w2


def in_bfloat16(function):
    return lambda *args: function(*(x.astype(jnp.bfloat16) for x in args)).astype(jnp.float32)


ROOT = normal(48, 48)
# With the tolerance. Products are in TensorFloat-32 or bfloat16, by kernels that tuning picks.
PROGRAMS = {
    "elementwise": (1e-5, lambda x: jnp.tanh(x) * 2, normal(64)),
    "policy": (2e-3, policy, normal(1, 48), normal(48, 128) / 8, normal(128, 12)),
    "factorizations": (
        1e-4,
        factorizations,
        ROOT @ ROOT.T + 48 * np.eye(48, dtype="f"),
        normal(48, 20),
    ),
    "matmul": (2e-2, in_bfloat16(jnp.matmul), normal(2048, 2048), normal(2048, 2048)),
    "attention": (2e-2, in_bfloat16(jax.nn.dot_product_attention), *normal(3, 2, 512, 8, 64)),
    "convolution": (
        2e-3,
        lambda x, k: jax.lax.conv(x, k, (1, 1), "SAME"),
        normal(4, 32, 64, 64),
        normal(32, 32, 3, 3),
    ),
}


def host_to_host_us(jitted, args):
    marks = [time.perf_counter()]
    while marks[-1] - marks[0] < 0.5 or len(marks) < 4:
        for result in jax.tree.leaves(jitted(*args)):
            np.asarray(result)
        marks.append(time.perf_counter())
    return 1e6 * np.median(np.diff(marks))


class OnTheDevice(unittest.TestCase):
    def test_programs_match_jax(self):
        print("\nHost to host, in microseconds. The targets: 2x when small, 1x when large.")
        for name, (tolerance, function, *args) in PROGRAMS.items():
            with self.subTest(name):
                jitted = save(function, *args)
                self.assertEqual(run(tolerance=tolerance)["device"], f"{PLATFORM}:0")
                ours = pjrun("bench", "model", "inputs.npz", "--seconds", 0.5)["p50_us"]
                theirs = host_to_host_us(jitted, args)
                print(f"{name:16} pjrun {ours:10.1f}  JAX {theirs:10.1f}  {theirs / ours:6.2f}x")

    def test_the_cpp_api(self):
        subprocess.run([KIT / "pjrun_device_tests", "--gtest_brief"], env=ENVIRONMENT, check=True)

    @on_gpu
    def test_a_bundle_for_the_live_target_loads_quietly(self):
        save(jnp.sin, normal(64))
        pjrun("topology", "live:1x1x1", "-o", "here.pb")
        self.assertTrue(
            pjrun("compile", "model", "--target", "here.pb", "-o", "bundle")["code"][0]["fits"]
        )
        run("bundle")

    @on_gpu
    def test_a_profile_is_captured(self):
        save(jnp.sin, normal(64))
        run("model", "--profile", "run.xplane.pb")
        self.assertIn(b"GPU", (FOLDER / "run.xplane.pb").read_bytes())

    @on_gpu
    def test_running_out_of_memory_gives_the_sizes(self):
        huge = jax.jit(lambda x: jnp.broadcast_to(x, (1 << 10, 1 << 20)))
        (FOLDER / "model").write_bytes(jax.export.export(huge)(1.0).serialize())
        error = pjrun("run", "model", "f32[]=1", "--memory-fraction", 0.01, status=1)
        self.assertIn("4.0 GiB", error)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
