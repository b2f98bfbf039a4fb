"""Writes jax.export files from any pytrees."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
from jax.experimental import checkify

from . import _core
from ._arrays import as_input, reject
from ._checkify import with_checks
from ._function import Path
from ._trees import Structure, flatten, plain


class Traced:
    """A function, wrapped to take and give plain pytrees, and exported for some arguments."""

    # Tracing sets it.
    result_structure: Structure

    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
        platforms: Sequence[str] | None = ("cpu",),
        takes_returned_error: bool = False,
    ) -> None:
        self.arrays, structure = flatten((args, dict(kwargs)))
        self.args, self.kwargs = plain((args, dict(kwargs)))

        def call(arrays: list[Any]) -> tuple[Any, checkify.Error | None]:
            args, kwargs = structure.unflatten(arrays)
            result, error = function(*args, **kwargs), None
            is_pair = type(result) is tuple and len(result) == 2
            if takes_returned_error and is_pair and isinstance(result[0], checkify.Error):
                error, result = result
            _, self.result_structure = flatten(result)
            return plain(result), error

        def export_with(call: Callable[..., Any]) -> Any:
            # JAX takes the arguments' names from the function that this wraps.
            @functools.wraps(function, updated=())
            def wrapper(*args: Any, **kwargs: Any) -> Any:
                result, error = call(jax.tree.leaves((args, kwargs)))
                return result if error is None else with_checks(result, error)

            # It records the names only of those that it keeps.
            self.jitted = jax.jit(wrapper, keep_unused=True)
            # `export` refuses the custom calls that pjrun lacks, in place of JAX.
            unchecked = [jax.export.DisabledSafetyCheck.custom_call("ALL")]
            return jax.export.export(self.jitted, platforms=platforms, disabled_checks=unchecked)(
                *self.args, **self.kwargs
            )

        def call_with_checks(arrays: list[Any]) -> tuple[Any, checkify.Error]:
            error, (result, _) = checkify.checkify(call)(arrays)
            return result, error

        try:
            self.exported = export_with(call)
        except ValueError as error:
            # It calls checkify.check, and the caller has not applied checkify.
            if "functionalized" not in str(error):
                raise
            self.exported = export_with(call_with_checks)

    def converter(self) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
        """From flat arguments to NumPy arrays of the exported types."""
        names = [str(aval.dtype) for aval in self.exported.in_avals]
        dtypes = ["uint32" if name.startswith("key<") else name for name in names]
        return lambda arrays: tuple(
            as_input(array, dtype, "an argument")
            for array, dtype in zip(arrays, dtypes, strict=True)
        )


def export(
    function: Callable[..., Any],
    /,
    *args: Any,
    path: Path | None = None,
    inputs_path: Path | None = None,
    kwargs: Mapping[str, Any] | None = None,
    platforms: Sequence[str] | None = None,
    vjp_order: int = 0,
    custom_calls: Sequence[str] = (),
) -> bytes:
    """Gives `function(*args, **kwargs)` as a jax.export file, and writes it if there is a `path`.

    `inputs_path` is an .npz or .safetensors file for these arguments' values. `platforms` defaults
    to JAX's own. `custom_calls` names the targets that you will register handlers for.
    """
    traced = Traced(function, args, kwargs or {}, platforms, takes_returned_error=True)
    has_checks = traced.exported.out_tree.num_leaves != traced.result_structure.array_count
    if vjp_order and has_checks:
        reject("a function with checks cannot be exported with its VJP")
    model = bytes(traced.exported.serialize(vjp_order))
    is_for_cpu_alone = traced.exported.platforms == ("cpu",)
    missing = set(_core.missing_handlers(model, "cpu")) - set(custom_calls)
    if is_for_cpu_alone and missing:
        reject(
            f"pjrun has no handler for the custom call {', '.join(sorted(missing))}; "
            "if you will register one, name it in custom_calls"
        )
    if inputs_path is not None:
        arrays = traced.converter()(traced.arrays)
        _core.write_arrays(inputs_path, {f"arr_{i}": array for i, array in enumerate(arrays)})
    if path is not None:
        _core.write_file(path, model)
    return model
