"""Turns checkify's error into results that pjrun reads after each run."""

import collections
from typing import Any

import jax.numpy as jnp
from jax.experimental import checkify

# In a message, the index of a value stands between two of these.
MARK = "\x1f"


class Placeholder:
    """Formats as the index of its value, which it adds to a list."""

    def __init__(self, value: Any, values: list[Any]) -> None:
        self.value, self.values = value, values

    def __getitem__(self, index: Any) -> "Placeholder":
        return Placeholder(self.value[index], self.values)

    def __format__(self, _: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        self.values.append(self.value)
        return f"{MARK}{len(self.values) - 1}{MARK}"


def with_checks(result: Any, error: checkify.Error) -> Any:
    """The layout that src/stablehlo/checks.h describes."""
    (has_failed, codes, payloads), exceptions = error.tree_flatten()
    messages: dict[str, int] = {}
    values: list[Any] = []
    outcomes = []
    for effect, flags in has_failed.items():
        # Under vmap, the first entry that fails is reported.
        first = jnp.unravel_index(jnp.argmax(flags), jnp.shape(flags))
        code = jnp.broadcast_to(codes[effect], jnp.shape(flags))[first]
        payload = [jnp.asarray(value)[first] for value in payloads[effect]]
        for number, treedef in exceptions.items():
            if treedef.num_leaves == len(payload) and treedef.node_data()[0] is effect.error_type:
                text = str(treedef.unflatten([Placeholder(value, values) for value in payload]))
                index = messages.setdefault(text.strip(), len(messages) + 1)
                outcomes.append((number, index, jnp.any(flags) & (code == number)))
    if not messages:
        return result
    # The check that comes first in the program wins.
    failed: Any = jnp.int32(0)
    for _, index, applies in sorted(outcomes, key=lambda outcome: -outcome[0]):
        failed = jnp.where(applies, jnp.int32(index), failed)
    checks = (collections.OrderedDict.fromkeys(messages), failed, *values)
    return collections.OrderedDict([("result", result), ("pjrun.checks", checks)])
