"""Runs JAX's programs, fast. Loading and calling need only NumPy."""

import importlib
from typing import TYPE_CHECKING, Any

from ._core import Error
from ._core import version as __version__
from ._function import Call, Function, Hazards, LineShare, Profile, load
from ._layout import Leaf, Record

if TYPE_CHECKING:
    from ._check import Report, ResultReport, check
    from ._export import export
    from ._jit import jit

__all__ = [
    "Call", "Error", "Function", "Hazards", "Leaf", "LineShare", "Profile", "Record", "Report",
    "ResultReport", "__version__", "check", "export", "jit", "load",
]  # fmt: skip

# These import JAX, so each is loaded when it is first used.
_HOMES = {
    "check": "_check",
    "Report": "_check",
    "ResultReport": "_check",
    "export": "_export",
    "jit": "_jit",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pjrun' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
