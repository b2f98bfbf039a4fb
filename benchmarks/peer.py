"""Serves one peer's timings to compare.py. Usage: peer.py PEER FOLDER RESULTS.npz

A peer compiles, saves its results, and prints {"compile_s": ...}. Then for each number of seconds
on stdin it calls the program for that long, with its inputs resident, and prints
{"p50_us": ..., "p99_us": ...}.
"""

import contextlib
import json
import pathlib
import sys
import time
from collections.abc import Callable
from typing import Any

import catalogue
import jax
import native_peers
import numpy as np

# One call, how to turn what it returns into arrays, and the seconds spent compiling. A peer that
# has only some of the results gives those by their positions.
Prepared = tuple[Callable[[], Any], Callable[[Any], list[Any] | dict[int, Any]], float]

PUBLISHED_ONNX = {"minilm_f32": "onnx/model.onnx", "minilm_int8": "onnx/model_quantized.onnx"}


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def prepare_jax(folder: pathlib.Path, variant: str) -> Prepared:
    jax.config.update("jax_cpu_enable_async_dispatch", variant == "async")
    function, inputs = catalogue.build(folder.name)
    resident = jax.device_put(inputs)
    jitted = jax.jit(function)
    _, seconds = timed(jitted.lower(*resident).compile)
    # Waiting for one result waits for all, and costs less than walking them.
    if isinstance(jitted(*resident), tuple):

        def call() -> Any:
            results = jitted(*resident)
            results[0].block_until_ready()
            return results

        return call, jax.tree.leaves, seconds
    return lambda: jitted(*resident).block_until_ready(), jax.tree.leaves, seconds


def prepare_iree(folder: pathlib.Path, variant: str) -> Prepared:
    from iree import compiler, runtime

    exported = jax.export.deserialize(bytearray((folder / "model.jaxexport").read_bytes()))
    flags = [
        "--iree-opt-level=O3",
        "--iree-llvmcpu-target-cpu=host",
        "--iree-input-demote-f64-to-f32=false",
    ]
    code, seconds = timed(
        lambda: compiler.compile_str(
            exported.mlir_module(),
            target_backends=["llvm-cpu"],
            input_type="stablehlo",
            extra_args=flags,
        )
    )
    (folder / "model.vmfb").write_bytes(code)
    config = runtime.Config(f"local-{variant}")
    module = runtime.VmModule.copy_buffer(config.vm_instance, code)
    context = runtime.VmContext(config.vm_instance, [*config.default_vm_modules, module])
    main = module.lookup_function("main")
    inputs = list(np.load(folder / "inputs.npz").values())
    resident = [
        runtime.asdevicearray(config.device, inputs[i]) for i in exported.module_kept_var_idx
    ]
    arguments = runtime.VmVariantList(len(resident))
    for array in resident:
        arguments.push_ref(array._buffer_view)

    def call() -> Any:
        results = runtime.VmVariantList(len(exported.out_avals))
        context.invoke(main, arguments, results)
        return results

    def to_arrays(results: Any) -> list[Any]:
        views = (results.get_as_object(i, runtime.HalBufferView) for i in range(len(results)))
        return [
            runtime.DeviceArray(config.device, view, implicit_host_transfer=True) for view in views
        ]

    return call, to_arrays, seconds


def converted_to_onnx(name: str) -> tuple[bytes, list[Any]]:
    # jax2onnx needs flax.nnx, which imports a private name that JAX 0.12.2 lacks.
    vars(jax._src.tree_util).setdefault("_registry", {})
    import jax2onnx

    function, inputs = catalogue.build(name)
    specs = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in inputs]
    return jax2onnx.to_onnx(function, specs).SerializeToString(), inputs


def published_onnx(folder: pathlib.Path) -> tuple[bytes, list[Any]]:
    """With its weights inside. It gives a vector for each token."""
    from huggingface_hub import hf_hub_download

    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", PUBLISHED_ONNX[folder.name])
    ids = np.load(folder / "inputs.npz")["arr_0"][None].astype(np.int64)
    return pathlib.Path(path).read_bytes(), [ids, np.ones_like(ids), np.zeros_like(ids)]


def prepare_onnx(folder: pathlib.Path, variant: str) -> Prepared:
    import onnxruntime

    is_published = folder.name in PUBLISHED_ONNX
    model, inputs = published_onnx(folder) if is_published else converted_to_onnx(folder.name)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1 if variant == "single" else 0
    # Otherwise its idle threads would take a core from whichever peer is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session, seconds = timed(lambda: onnxruntime.InferenceSession(model, options))
    binding = session.io_binding()
    for given, array in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_ortvalue_input(given.name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
    for output in session.get_outputs():
        binding.bind_output(output.name)
    return (
        lambda: session.run_with_iobinding(binding),
        lambda _: [x[0].mean(0) if is_published else x for x in binding.copy_outputs_to_cpu()],
        seconds,
    )


def prepare_native(folder: pathlib.Path, variant: str) -> Prepared:
    make = {"casadi": native_peers.casadi_call, "mujoco": native_peers.mujoco_call}[variant]
    (call, results), seconds = timed(lambda: make(folder))
    return call, lambda _: results, seconds


def time_calls(call: Callable[[], Any], seconds: float) -> list[int]:
    clock = time.perf_counter_ns
    marks = [clock()]
    end = marks[0] + seconds * 1e9
    while marks[-1] < end:
        call()
        marks.append(clock())
    return marks


def percentiles(call: Callable[[], Any], seconds: float) -> dict[str, float]:
    marks = (
        call.time(seconds)
        if isinstance(call, native_peers.NativeCall)
        else time_calls(call, seconds)
    )
    p50, p99 = np.percentile(np.diff(marks), [50, 99]) / 1e3
    return {"p50_us": p50, "p99_us": p99}


def main(peer: str, folder: str, results: str) -> None:
    family, variant = peer.split("-")
    prepare = {
        "jax": prepare_jax,
        "iree": prepare_iree,
        "onnx": prepare_onnx,
        "native": prepare_native,
    }[family]
    with contextlib.redirect_stdout(sys.stderr):
        call, to_arrays, compile_seconds = prepare(pathlib.Path(folder), variant)
    arrays = to_arrays(call())
    by_position = arrays if isinstance(arrays, dict) else dict(enumerate(arrays))
    named: dict[str, Any] = {f"arr_{i}": np.asarray(x) for i, x in by_position.items()}
    np.savez(results, **named)
    print(json.dumps({"compile_s": compile_seconds}), flush=True)
    for line in sys.stdin:
        print(json.dumps(percentiles(call, float(line))), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
