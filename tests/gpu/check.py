"""Checks and times pjrun on a GPU beside JAX. Usage: check.py KIT [cpu] [-k PATTERN]

KIT is what `make gpu-kit` made. It needs JAX and its CUDA plugin, and uses PyTorch if it is there.
With `cpu`, it rehearses on the CPU.
"""

import importlib.util
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import time
import unittest

KIT = pathlib.Path(sys.argv[1]).resolve()
PLATFORM = "cpu" if sys.argv[2:3] == ["cpu"] else "cuda"
os.environ |= {"JAX_PLATFORMS": PLATFORM, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

import jax
import jax.numpy as jnp
import numpy as np
from gpu_programs import GPU_PROGRAMS, PROGRAMS, hundred_leaves, normal

HERE = pathlib.Path(__file__).resolve().parent
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = pathlib.Path(SCRATCH.name)
ENVIRONMENT = os.environ | {
    "LD_LIBRARY_PATH": ":".join(filter(None, [f"{KIT}/lib", os.environ.get("LD_LIBRARY_PATH")])),
    "PJRUN_CACHE_DIR": str(FOLDER / "cache"),
    "PJRUN_DEVICE": PLATFORM,
    "VIRTUAL_ENV": sys.prefix,
}
on_gpu = unittest.skipIf(PLATFORM == "cpu", "it needs a GPU")
SECONDS = 0.01 if PLATFORM == "cpu" else 0.4


def pjrun(*words, status=0):
    command = [KIT / "pjrun", *map(str, words), "--json"]
    done = subprocess.run(
        command, env=ENVIRONMENT, cwd=FOLDER, capture_output=True, text=True, check=False
    )
    assert done.returncode == status and bool(done.stderr) == bool(status), done.stderr
    return done.stderr if status else json.loads(done.stdout)


def save(function, *args):
    jitted = jax.jit(function)
    any_custom_call = [jax.export.DisabledSafetyCheck.custom_call("ALL")]
    exported = jax.export.export(jitted, disabled_checks=any_custom_call)(*args)
    (FOLDER / "model").write_bytes(exported.serialize())
    np.savez(FOLDER / "inputs.npz", *args)
    np.savez(FOLDER / "expected.npz", *jax.tree.leaves(jitted(*args)))
    return jitted


def run(model="model", *options, tolerance=1e-5):
    return pjrun(
        "run", model, "inputs.npz", "--expect", "expected.npz", "--tolerance", tolerance, *options
    )


def bench(*options):
    return pjrun("bench", "model", "inputs.npz", "--seconds", SECONDS, "-o", "out.npz", *options)


def require_expected_results(tolerance):
    with np.load(FOLDER / "out.npz") as ours, np.load(FOLDER / "expected.npz") as theirs:
        for name, expected in theirs.items():
            limit = tolerance * np.abs(expected).max()
            np.testing.assert_allclose(ours[name], expected, rtol=0, atol=limit, err_msg=name)


def median_us(work):
    work()
    marks = [time.perf_counter()]
    while marks[-1] - marks[0] < SECONDS or len(marks) < 4:
        work()
        marks.append(time.perf_counter())
    return 1e6 * np.median(np.diff(marks))


def report(name, mode, ours, theirs):
    time_us = ours["p50_us"]
    figures = f"pjrun {time_us:9.1f} us  JAX {theirs:9.1f} us {theirs / time_us:7.2f}x"
    print(f"{name:16} {mode:13} {figures}", flush=True)


def compare(name, tolerance, function, *args):
    jitted = save(function, *args)
    ours = bench()
    assert ours["device"] == f"{PLATFORM}:0"
    require_expected_results(tolerance)
    report(name, "host to host", ours, median_us(lambda: jax.device_get(jitted(*args))))
    ours = bench("--resident")
    require_expected_results(tolerance)
    placed = jax.device_put(args)
    report(name, "resident", ours, median_us(lambda: jax.block_until_ready(jitted(*placed))))


class OnTheDevice(unittest.TestCase):
    def compare_all(self, programs):
        print()
        for name, program in programs.items():
            with self.subTest(name):
                compare(name, *program)

    def test_small_programs_match_jax(self):
        self.compare_all(PROGRAMS)

    @on_gpu
    def test_programs_with_vendors_kernels_match_jax(self):
        self.compare_all(GPU_PROGRAMS)

    def test_a_fed_back_loop_matches_jax(self):
        state = list(normal(100, 6))
        save(hundred_leaves, *state)
        step = jax.jit(hundred_leaves, donate_argnums=range(100))

        def advance():
            state[:] = jax.block_until_ready(step(*state))

        for _ in range(7):
            advance()
        np.savez(FOLDER / "expected.npz", *state)
        pairs = "--feed-back", ",".join(f"arr_{leaf}=arr_{leaf}" for leaf in range(100))
        run("model", *pairs, "--steps", 7)
        print()
        report("fed-back loop", "resident", bench(*pairs, "--resident"), median_us(advance))

    def test_dlpack_goes_both_ways(self):
        if PLATFORM == "cuda" and not importlib.util.find_spec("torch"):
            self.skipTest("it needs PyTorch")
        script = HERE / "exchange.py"
        command = [sys.executable, script, KIT / "lib/dlpack_bridge.so", PLATFORM]
        subprocess.run(command, env=ENVIRONMENT, check=True)

    @on_gpu
    def test_arrays_stay_in_pinned_host_memory(self):
        host = jax.sharding.SingleDeviceSharding(jax.devices()[0], memory_kind="pinned_host")

        def offloaded(x):
            return jax.device_put(2 * jax.device_put(x, jax.memory.Space.Device), host)

        save(offloaded, jax.device_put(normal(64), host))
        run()

    def test_the_cpp_api(self):
        command = [KIT / "pjrun_device_tests", "--gtest_brief"]
        subprocess.run(command, env=ENVIRONMENT, cwd=HERE.parent / "fixtures", check=True)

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
    unittest.main(argv=[word for word in sys.argv if word not in (sys.argv[1], "cpu")], verbosity=2)
