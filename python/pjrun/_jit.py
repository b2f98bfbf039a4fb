"""`jax.jit`, on pjrun's compiler."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec, overload

import jax
import numpy as np

from . import _core
from ._arrays import reject
from ._export import Traced
from ._function import call_flat
from ._trees import NUMBERS, flatten

P = ParamSpec("P")


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Static:
    """An argument that is part of the program. Its type tells 1 from 1.0 and True."""

    value: Any
    kind: type

    def __post_init__(self) -> None:
        # One that could change would no longer match the code that was compiled for it.
        try:
            hash(self.value)
        except TypeError as error:
            reject(f"a static argument must be hashable: {error}")


class Compiled:
    """The function, for one structure and one set of types."""

    def __init__(self, traced: Traced, check_nan: bool) -> None:
        self.function = _core.load(
            bytes(traced.exported.serialize()), device="cpu", check_nan=check_nan
        )
        self.convert = traced.converter()
        structure = traced.result_structure
        avals = traced.exported.out_avals[: structure.array_count]
        kinds_of_key = {
            i: aval.dtype
            for i, aval in enumerate(avals)
            if jax.dtypes.issubdtype(aval.dtype, jax.dtypes.prng_key)
        }

        def build(arrays: Sequence[Any]) -> Any:
            leaves = list(arrays)
            for i, dtype in kinds_of_key.items():
                leaves[i] = jax.random.wrap_key_data(leaves[i], dtype=dtype)
            return structure.unflatten(leaves)

        self.build = build if kinds_of_key or structure.constants else structure.treedef.unflatten


def type_of(array: Any) -> Any:
    """What JAX traces by."""
    if isinstance(array, np.ndarray | np.generic):
        return array.shape, array.dtype
    return type(array) if isinstance(array, NUMBERS) else jax.typeof(array)


def static_places(
    function: Callable[..., Any], numbers: int | Iterable[int], names: str | Iterable[str]
) -> set[int | str]:
    """As in JAX, a static argument may come by position or by name."""
    given: set[int | str] = {numbers} if isinstance(numbers, int) else {*numbers}
    given |= {names} if isinstance(names, str) else {*names}
    for pair in enumerate(inspect.signature(function).parameters if given else []):
        if not given.isdisjoint(pair):
            given.update(pair)
    return given


@overload
def jit(
    function: Callable[P, Any],
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    check_nan: bool = False,
) -> Callable[P, Any]: ...
@overload
def jit(
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    check_nan: bool = False,
) -> Callable[[Callable[P, Any]], Callable[P, Any]]: ...
def jit(
    function: Any = None,
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    check_nan: bool = False,
) -> Any:
    """Compiles the function for the CPU when it first sees each set of shapes.

    Its results are NumPy arrays. Inside a JAX transformation, it is the function itself.
    """
    if function is None:
        return functools.partial(
            jit, static_argnums=static_argnums, static_argnames=static_argnames, check_nan=check_nan
        )
    statics = static_places(function, static_argnums, static_argnames)
    known: dict[Any, Compiled] = {}
    config: Any = jax.config
    # How to repeat the last call that took only NumPy's arrays and numbers.
    shortcut: Any = None

    @functools.wraps(function, updated=())
    def with_statics(*args: Any, **kwargs: Any) -> Any:
        def bare(x: Any) -> Any:
            return x.value if isinstance(x, Static) else x

        return function(*map(bare, args), **{name: bare(x) for name, x in kwargs.items()})

    def find_and_call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        nonlocal shortcut
        if statics:
            args = tuple(
                Static(x, type(x)) if {i, i - len(args)} & statics else x
                for i, x in enumerate(args)
            )
            kwargs = {
                name: Static(x, type(x)) if name in statics else x for name, x in kwargs.items()
            }
        arrays, structure = flatten((args, kwargs))
        if any(isinstance(array, jax.core.Tracer) for array in arrays):
            return with_statics(*args, **kwargs)
        is_x64 = config.jax_enable_x64
        key = structure, is_x64, *map(type_of, arrays)
        try:
            compiled = known.get(key)
        except (TypeError, ValueError) as error:
            reject(f"an argument that is not an array must be hashable: {error}")
        if compiled is None:
            compiled = known[key] = Compiled(Traced(with_statics, args, kwargs), check_nan)
        if not kwargs and all(
            type(x) is np.ndarray or type(x) in NUMBERS or isinstance(x, np.generic) for x in args
        ):
            number_types = tuple(None if type(x) is np.ndarray else type(x) for x in args)
            shortcut = compiled.function.try_call, number_types, compiled.build, is_x64
        results = compiled.function.try_call(tuple(arrays), None, not is_x64)
        if results is None:
            results = call_flat(compiled.function, compiled.convert(arrays))
        return compiled.build(results)

    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        if shortcut is not None and not kwargs:
            try_call, number_types, build, is_x64 = shortcut
            if is_x64 == config.jax_enable_x64:
                results = try_call(args, number_types, not is_x64)
                if results is not None:
                    return build(results)
        return find_and_call(args, kwargs)

    return call
