"""Compares pjrun with JAX on one call."""

import dataclasses
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from ._arrays import is_key, to_numpy
from ._export import Traced
from ._function import load

NUDGES = 4
TURNS = 5
SECONDS_IN_A_TURN = 0.04
# Inputs are rounded once, and a long program rounds many times.
ROUNDINGS_ALLOWED = 10
MOST_ROWS = 20


@dataclasses.dataclass(frozen=True)
class ResultReport:
    """Both figures are the largest difference, as a share of the largest of JAX's values."""

    name: str
    # Between pjrun and JAX.
    error: float
    # How far JAX's own result moves, when each input changes by one rounding step.
    sensitivity: float
    verdict: Literal["agrees", "ill-conditioned", "differs"]


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
    results: list[ResultReport]
    # For one call, with the inputs already in place.
    seconds: float
    jax_seconds: float

    @property
    def ok(self) -> bool:
        """Whether rounding explains every difference."""
        return all(result.verdict != "differs" for result in self.results)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        worst = sorted(self.results, key=lambda x: (x.verdict != "differs", -x.error))
        rows = [f"{x.error:8.1e}  {x.sensitivity:9.1e}  {x.verdict:15}  {x.name}" for x in worst]
        if len(rows) > MOST_ROWS:
            rows[MOST_ROWS:] = [f"and {len(rows) - MOST_ROWS} more"]
        explains = "explains" if self.ok else "does not explain"
        return "\n".join([
            f"{'ERROR':>8}  JAX MOVES  {'VERDICT':15}  RESULT",
            *rows,
            f"Rounding {explains} every difference.",
            f"pjrun takes {self.seconds * 1e6:.3g} us, and JAX {self.jax_seconds * 1e6:.4g} us, "
            f"which is {self.jax_seconds / self.seconds:.3g} times as long.",
        ])  # fmt: skip


def difference(found: NDArray[Any], wanted: NDArray[Any]) -> float:
    """NaN and the infinities must match."""
    a, b = found.astype(np.clongdouble), wanted.astype(np.clongdouble)
    is_finite = np.isfinite(a) & np.isfinite(b)
    if not np.array_equal(a[~is_finite], b[~is_finite], equal_nan=True):
        return np.inf
    largest = np.abs(a[is_finite] - b[is_finite]).max(initial=0)
    return float(largest / (np.abs(b[is_finite]).max(initial=0) or 1))


def nudged(array: Any, random: np.random.Generator) -> Any:
    """Zeros stay, since they are usually exact."""
    if is_key(array) or not jnp.issubdtype(array.dtype, jnp.inexact):
        return array
    if jnp.iscomplexobj(array):
        return jax.lax.complex(nudged(array.real, random), nudged(array.imag, random))
    toward = random.choice([-np.inf, np.inf], array.shape).astype(array.dtype)
    values = np.asarray(array)
    change = np.where(np.isfinite(values) & (values != 0), np.nextafter(values, toward), values)
    return (
        jnp.asarray(change.item()) if array.weak_type and not array.shape else jnp.asarray(change)
    )


def verdict_for(error: float, sensitivity: float, dtype: Any) -> Any:
    step = float(jnp.finfo(dtype).eps) if jnp.issubdtype(dtype, jnp.inexact) else 0
    if error <= step * (100 if dtype.itemsize >= 4 else 2):
        return "agrees"
    return "ill-conditioned" if error <= ROUNDINGS_ALLOWED * sensitivity else "differs"


def median_seconds(calls: Sequence[Callable[[], Any]]) -> list[float]:
    """They take turns, so that the machine's changes of speed fall on all."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(TURNS):
        for call, own in zip(calls, times, strict=True):
            count, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < SECONDS_IN_A_TURN or count == 0:
                for _ in range(count // 8 + 1):
                    call()
                count += count // 8 + 1
            own.append(elapsed / count)
    return [statistics.median(own) for own in times]


def check(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Report:
    """Runs `function(*args, **kwargs)` with pjrun and with JAX, on the CPU. Print the report."""
    with jax.default_device(jax.devices("cpu")[0]):
        traced = Traced(function, args, kwargs, takes_returned_error=True)
        loaded = load(traced.exported.serialize(), device="cpu")
        call = loaded.prepare(*traced.converter()(traced.arrays))
        call.run()

        arrays, treedef = jax.tree.flatten(
            jax.device_put((traced.args, traced.kwargs), jax.devices("cpu")[0])
        )

        def run_jax(arrays: list[Any]) -> Callable[[], Any]:
            args, kwargs = jax.tree.unflatten(treedef, arrays)
            return lambda: jax.block_until_ready(traced.jitted(*args, **kwargs))

        random = np.random.default_rng(0)
        all_inputs = [arrays, *([nudged(x, random) for x in arrays] for _ in range(NUDGES))]
        outcomes = [map(to_numpy, jax.tree.leaves(run_jax(inputs)())) for inputs in all_inputs]
        results = []
        for i, (leaf, wanted, *moved) in enumerate(zip(loaded.outputs, *outcomes, strict=False)):
            error = difference(call.output(i), wanted)
            sensitivity = max(difference(other, wanted) for other in moved)
            verdict = verdict_for(error, sensitivity, wanted.dtype)
            results.append(ResultReport(leaf.name, error, sensitivity, verdict))
        return Report(results, *median_seconds([call.run, run_jax(arrays)]))
