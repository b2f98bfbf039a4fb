"""Loading a model, and calling it."""

import os
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from . import _core
from ._arrays import as_input, reject, to_numpy
from ._layout import Layout, Leaf

Path = str | os.PathLike[str]
# An .npz or .safetensors file, or arrays by their paths.
Arrays = Path | Mapping[str, Any]


class Hazards(NamedTuple):
    """What could keep a run from meeting a deadline. Each is the first cause found, or None."""

    allocates: str | None
    locks: str | None
    runs_unbounded: str | None


class LineShare(NamedTuple):
    file: str
    line: int
    function: str
    share: float


class Profile(NamedTuple):
    """The mean time of a call, and each source line's share of it, with the largest first."""

    seconds: float
    lines: list[LineShare]

    def __str__(self) -> str:
        rows = (f"{x.share:6.1%}  {x.file}:{x.line}  {x.function}" for x in self.lines[:20])
        return "\n".join([f"A call takes {self.seconds * 1e6:.3f} us.", *rows])


def by_name(arrays: Arrays, prefix: str = "") -> Any:
    """Nested dictionaries become paths."""
    if not isinstance(arrays, Mapping):
        return arrays
    flat: dict[str, NDArray[Any]] = {}
    for key, value in arrays.items():
        name = f"{prefix}{key}"
        flat |= (
            by_name(value, f"{name}.") if isinstance(value, Mapping) else {name: to_numpy(value)}
        )
    return flat


class Function:
    """A compiled model. Any number of threads may call it at once."""

    def __init__(self, core: _core.Function) -> None:
        self._core = core
        self._layout = Layout(core)
        self._build = self._layout.build

    @property
    def inputs(self) -> list[Leaf]:
        return list(self._layout.inputs)

    @property
    def outputs(self) -> list[Leaf]:
        return list(self._layout.outputs)

    @property
    def engine(self) -> str:
        return self._core.engine()

    @property
    def hazards(self) -> Hazards:
        return Hazards(*(cause or None for cause in self._core.hazards()))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Takes the arguments as the exported function did, or else all their arrays in a row."""
        results = None if kwargs else self._core.try_call(args, None, True)
        if results is None:
            results = call_flat(self._core, tuple(self._flatten(args, kwargs).values()))
        return self._build(results)

    def bind(self, weights: Arrays) -> None:
        """Makes those inputs weights, which calls then leave out. Binding again changes them."""
        self._core.bind(by_name(weights))

    def specialize(self, **dimensions: int) -> "Function":
        """The function with its symbolic shapes fixed. It shares the weights."""
        return Function(self._core.specialize(dimensions))

    def prepare(self, *args: Any, **kwargs: Any) -> "Call":
        """A call with memory of its own. Any arguments are its inputs' first values."""
        call = Call(self)
        if args or kwargs:
            call.set_inputs(*args, **kwargs)
        return call

    def _flatten(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, NDArray[Any]]:
        free, inputs = self._core.free_inputs(), self._layout.inputs
        return {
            f"arr_{i}": as_input(value, inputs[i].dtype, inputs[i].name)
            for i, value in zip(free, self._layout.flatten(args, kwargs, free), strict=True)
        }


def call_flat(
    function: _core.Function, arrays: tuple[NDArray[Any], ...]
) -> tuple[NDArray[Any], ...]:
    results = function.try_call(arrays, None, False)
    return function.call(arrays) if results is None else results


class Call(_core.Call):
    """A function with memory of its own for its inputs and outputs, for one thread at a time."""

    def __init__(self, function: Function) -> None:
        super().__init__(function._core)
        self._function = function

    def set_inputs(self, *args: Any, **kwargs: Any) -> None:
        """Takes what a call of the function does. If anything does not fit, nothing is set."""
        self._set_inputs(self._function._flatten(args, kwargs))

    def results(self) -> Any:
        """A copy of the outputs, nested as the function's are."""
        count = len(self._function.outputs)
        return self._function._build(tuple(self.output(i).copy() for i in range(count)))

    def profile(self, seconds: float = 1, trace: Path | None = None) -> Profile:
        """Runs it for that long. The load must have had `profile_lines=True`."""
        call_seconds, lines = self._profile(seconds, trace)
        return Profile(call_seconds, [LineShare(*line) for line in lines])


def load(
    model: Path | bytes | bytearray,
    *,
    weights: Arrays | None = None,
    fold: bool = False,
    device: str = "",
    engine: Literal["auto", "direct", "pjrt"] = "auto",
    threads: int | None = None,
    vjp_order: int = 0,
    real_time: bool = False,
    cancellable: bool = False,
    check_nan: bool = False,
    profile_lines: bool = False,
) -> Function:
    """Compiles a jax.export file, StableHLO or a bundle, given its path or its bytes.

    `weights` are bound, or with `fold` are built into the code. The rest are as in C++.
    """
    if fold and weights is None:
        reject("there are no weights to fold")
    function = Function(
        _core.load(
            bytes(model) if isinstance(model, bytearray) else model,
            by_name(weights) if fold and weights is not None else None,
            device, engine, threads, vjp_order, real_time, cancellable, check_nan, profile_lines,
        )
    )  # fmt: skip
    if weights is not None and not fold:
        function.bind(weights)
    return function
