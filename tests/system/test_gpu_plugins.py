"""The real GPU plugins, on a machine that need not have a GPU."""

import json
import os
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gpu.gpu_programs import mosaic_kernel
from harness import BUILD, export, samples
from jax import lax
from jax.sharding import AbstractMesh, NamedSharding
from jax.sharding import PartitionSpec as P

WHEELS = BUILD / "wheels"
CUDA_VERSIONS = ["0.11.2", "0.12.2"]


def cuda_plugin(version):
    return WHEELS / f"cuda-{version}/jax_plugins/xla_cuda13/xla_cuda_plugin.so"


def spec(*shape, dtype=jnp.float32, sharding=None):
    return jax.ShapeDtypeStruct(shape, dtype, sharding=sharding)


EIGHT = AbstractMesh((8,), ("gpus",))
HEADS = spec(2, 128, 4, 64, dtype=jnp.bfloat16)
PROGRAMS = {
    "elementwise": (lambda x: jnp.tanh(x) * 2, spec(1024)),
    "matmul": (jnp.matmul, *[spec(512, 512, dtype=jnp.bfloat16)] * 2),
    "attention": (jax.nn.dot_product_attention, HEADS, HEADS, HEADS),
    "convolution": (
        lambda x, k: lax.conv(x, k, (1, 1), "SAME"),
        spec(2, 8, 32, 32),
        spec(8, 8, 3, 3),
    ),
    "cholesky": (jnp.linalg.cholesky, spec(64, 64)),
    "all_reduce": (
        jax.shard_map(lambda x: lax.psum(x, "gpus"), mesh=EIGHT, in_specs=P("gpus"), out_specs=P()),
        spec(8, 256, sharding=NamedSharding(EIGHT, P("gpus"))),
    ),
}


def compile_for(pjrun, model, *targets, options=()):
    (pjrun.folder / "model").write_bytes(model if isinstance(model, bytes) else model.serialize())
    options = [*options, *(f"--target={target}" for target in targets)]
    done = pjrun.command("compile", "model", *options, "-o", "bundle", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["code"]


@pytest.fixture
def with_cuda(monkeypatch, tmp_path):
    """Makes a version of the plugin the one in the active environment."""

    def activate(version):
        packages = tmp_path / "venv/lib/python3.12/site-packages"
        packages.mkdir(parents=True)
        for package in (WHEELS / f"cuda-{version}").iterdir():
            (packages / package.name).symlink_to(package)
        (packages / "nvidia").symlink_to(WHEELS / "ptxas/nvidia")
        monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))

    return activate


@pytest.mark.parametrize("version", CUDA_VERSIONS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_compiles_for_an_h100(pjrun, with_cuda, name, version):
    with_cuda(version)
    (code,) = compile_for(pjrun, export(*PROGRAMS[name], platforms=["cuda"]), "h100:1x1x8")
    assert code["fits"] and code["memory_needed"] > 0
    assert b"sm_90" in (pjrun.folder / "bundle").read_bytes() or name == "all_reduce"


def optimized_hlo(pjrun, exported, target="h100"):
    compile_for(pjrun, exported, target, options=["--flag", f"xla_dump_to={pjrun.folder}/dump"])
    (path,) = pjrun.folder.glob("dump/*gpu_after_optimizations.txt")
    return path.read_text()


def test_small_solves_need_no_library(pjrun, with_cuda):
    with_cuda("0.12.2")
    exported = export(jnp.linalg.solve, spec(512, 6, 6), spec(512, 6, 1), platforms=["cuda"])
    assert "cusolver" in exported.mlir_module()
    assert "custom_call_target" not in optimized_hlo(pjrun, exported)


@pytest.mark.parametrize("order", [6, 64])
def test_a_sharded_batch_is_factored_where_it_lies(pjrun, with_cuda, order):
    with_cuda("0.12.2")
    by_batch = NamedSharding(EIGHT, P("gpus"))
    factor = jax.jit(jnp.linalg.cholesky, out_shardings=by_batch)
    exported = export(factor, spec(64, order, order, sharding=by_batch), platforms=["cuda"])
    code = optimized_hlo(pjrun, exported, "h100:1x1x8")
    assert "all-gather" not in code and ("cusolver_potrf" in code) == (order == 64)


def test_pinned_host_memory_stays_so(pjrun, with_cuda):
    with_cuda("0.12.2")
    host = NamedSharding(AbstractMesh((1,), ("gpus",)), P(), memory_kind="pinned_host")
    doubled = jax.jit(lambda x: 2 * jax.device_put(x, jax.memory.Space.Device), out_shardings=host)
    code = optimized_hlo(pjrun, export(doubled, spec(64, sharding=host), platforms=["cuda"]))
    assert "(f32[64]{0:S(5)})->f32[64]{0:S(5)}" in code


def test_a_mosaic_kernel_compiles(pjrun, with_cuda):
    with_cuda("0.12.2")
    exported = export(mosaic_kernel, spec(128, 128), spec(128, 128), platforms=["cuda"])
    assert "mosaic_gpu_v2" in optimized_hlo(pjrun, exported)


def test_compile_names_a_target_that_has_no_handler(pjrun, with_cuda):
    with_cuda("0.12.2")
    exported = export(jax.ffi.ffi_call("cusolver_new_ffi", spec(4)), spec(4), platforms=["cuda"])
    (pjrun.folder / "model").write_bytes(exported.serialize())
    done = pjrun.command("compile", "model", "--target", "h100", "-o", "bundle")
    assert done.returncode == 0 and "no handler on cuda for cusolver_new_ffi" in done.stderr


def test_our_own_kernels_assemble(request, tmp_path):
    source = request.config.rootpath / "src/kernels/cuda/cuda_kernels.ptx"
    ptxas = WHEELS / "ptxas/nvidia/cu13/bin/ptxas"
    subprocess.run([ptxas, "-Werror", "-arch=sm_90", source, "-o", tmp_path / "out"], check=True)


def test_reports_what_does_not_fit(pjrun, with_cuda):
    with_cuda("0.12.2")
    exported = export(jnp.negative, spec(12_000, 1_000_000), platforms=["cuda"])
    report = compile_for(pjrun, exported, "a100", "h200", "b200")
    assert [code["fits"] for code in report] == [False, True, True]
    assert report[0]["memory_needed"] >= 96e9


def test_a_bundle_for_a_gpu_and_the_cpu_runs_on_the_cpu(pjrun, with_cuda):
    with_cuda("0.12.2")
    args = samples(["spd 4"])
    compile_for(pjrun, export(jnp.linalg.inv, *args, platforms=["cuda", "cpu"]), "h100", "cpu")
    pjrun.check((pjrun.folder / "bundle").read_bytes(), args, jnp.linalg.inv(*args))


@pytest.mark.parametrize("version", CUDA_VERSIONS)
def test_topologies_agree_with_the_plugins(version):
    environment = os.environ | {"PJRUN_TEST_CUDA_PLUGIN": str(cuda_plugin(version))}
    command = [BUILD / "pjrun_tests", "--gtest_filter=RealCudaPlugin.*"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "SKIPPED" not in done.stdout, done.stdout


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="this machine has a GPU")
def test_plugins_without_their_hardware_stay_out_of_the_way(pjrun, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(pjrun.folder))
    installed = pjrun.folder / "pjrun/plugins"
    installed.mkdir(parents=True)
    for name, wheel in [("cuda13", "cuda-0.12.2"), ("rocm", "rocm"), ("oneapi", "oneapi")]:
        (installed / name).symlink_to(WHEELS / wheel)
    args = samples([(3,)])
    exported = export(jnp.sin, *args, platforms=["cuda", "rocm", "cpu"])
    pjrun.check(exported, args, np.sin(*args))

    report = {
        b["name"]: b for b in json.loads(pjrun.command("doctor", "--json").stdout)["backends"]
    }
    for name, device in [("cuda13", "nvidia"), ("rocm", "amd"), ("oneapi", "intel")]:
        (candidate,) = report[name]["candidates"]
        assert report[name]["hardware_absent"] and candidate["next_step"] and not candidate["taken"]
        assert "cpu:0" in pjrun.refusal(exported, args, "--device", device)


@pytest.mark.parametrize("version", CUDA_VERSIONS)
def test_text_compiles_for_an_h100(pjrun, with_cuda, version):
    with_cuda(version)
    function = jax.jit(lambda x: (lax.cumsum(lax.erf(x)), lax.top_k(x, 2)))
    text = function.trace(spec(4, 64)).lower(lowering_platforms=("cuda",)).as_text()
    assert "chlo.scan" in text
    compile_for(pjrun, text.encode(), "h100:1x1x1")
