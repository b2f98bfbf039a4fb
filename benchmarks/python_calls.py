"""Times calls from Python with NumPy arrays, beside jax.jit and beside the same Call from C++."""

import json
import pathlib
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from typing import Any

import catalogue
import jax
import pjrun
import report

BUILD = pathlib.Path(__file__).parents[1] / "build"
TURNS = 9
SECONDS = 0.05


def timer_for(call: Callable[[], Any]) -> Callable[[], float]:
    """It gives the mean of a turn, in microseconds."""
    call()
    count = int(SECONDS / timeit.timeit(call, number=3) * 3) + 1
    return lambda: timeit.timeit(call, number=count) / count * 1e6


def row_for(name: str, folder: pathlib.Path) -> list[str]:
    function, inputs = catalogue.build(name)
    model, saved = folder / "model", folder / "inputs.npz"
    pjrun.export(function, *inputs, path=model, inputs_path=saved)
    ours, theirs, loaded = pjrun.jit(function), jax.jit(function), pjrun.load(model)

    def from_cpp() -> float:
        command = [BUILD / "pjrun", "bench", model, saved, "--seconds", str(SECONDS), "--json"]
        return float(json.loads(subprocess.check_output(list(map(str, command))))["mean_us"])

    timers = [
        from_cpp,
        timer_for(loaded.prepare(*inputs).run),
        timer_for(lambda: loaded(*inputs)),
        timer_for(lambda: ours(*inputs)),
        timer_for(lambda: jax.block_until_ready(theirs(*inputs))),
    ]
    turns = [[timer() for timer in timers] for _ in range(TURNS)]
    times = [statistics.median(column) for column in zip(*turns, strict=True)]
    return [name, *map(report.number, times), f"{report.number(times[-1] / times[-2])}x"]


if __name__ == "__main__":
    # Handing a short call to JAX's own thread only slows it.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    header = ["Program", "C++", "Call.run", "Function", "pjrun.jit", "jax.jit", "vs JAX"]
    with tempfile.TemporaryDirectory() as temporary:
        names = ["step", "ekf", "policy", "decode", "cnn"]
        print(report.table(header, [row_for(name, pathlib.Path(temporary)) for name in names]))
