"""Flattens any pytree for JAX, and makes from it one that an export can hold."""

import collections
import dataclasses
import functools
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from ._layout import key_name

ARRAYS = (np.ndarray, np.generic, jax.Array, jax.ShapeDtypeStruct)
NUMBERS = (bool, int, float, complex)


@jax.tree_util.register_pytree_with_keys_class
class Fields:
    """Stands for a dataclass that JAX does not know. It is unflattened as that class."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def tree_flatten_with_keys(self) -> tuple[Any, Any]:
        names = tuple(field.name for field in dataclasses.fields(self.value))
        children = [(jax.tree_util.GetAttrKey(n), opened(getattr(self.value, n))) for n in names]
        return children, (type(self.value), names)

    @classmethod
    def tree_unflatten(cls, data: Any, children: Sequence[Any]) -> Any:
        kind, names = data
        value = object.__new__(kind)
        for name, child in zip(names, children, strict=True):
            object.__setattr__(value, name, child)
        return value


def is_closed(leaf: Any) -> bool:
    """Whether it is a dataclass that JAX takes for a leaf."""
    return not isinstance(leaf, (*ARRAYS, type)) and dataclasses.is_dataclass(leaf)


def opened(tree: Any) -> Any:
    if not any(map(is_closed, jax.tree.leaves(tree))):
        return tree
    return jax.tree.map(lambda leaf: Fields(leaf) if is_closed(leaf) else leaf, tree)


def in_modules(treedef: Any, is_inside: bool = False) -> Iterator[bool]:
    """For each leaf, whether it is in an Equinox module."""
    if treedef.node_data() is None:
        yield is_inside
        return
    module = getattr(sys.modules.get("equinox"), "Module", ())
    for child in treedef.children():
        yield from in_modules(child, is_inside or issubclass(treedef.node_data()[0], module))


@functools.lru_cache(256)
def traced_types(treedef: Any) -> list[tuple[type, ...]]:
    """A Python number is an array, as for `jax.jit`. Equinox keeps its own as they are."""
    return [ARRAYS if is_inside else ARRAYS + NUMBERS for is_inside in in_modules(treedef)]


class Structure(NamedTuple):
    """All of a pytree but its arrays."""

    treedef: Any
    # The other leaves, such as functions and strings: each one's place, type and value.
    constants: tuple[tuple[int, type, Any], ...]

    @property
    def array_count(self) -> int:
        return int(self.treedef.num_leaves) - len(self.constants)

    def unflatten(self, arrays: Sequence[Any]) -> Any:
        leaves = list(arrays)
        for place, _, value in self.constants:
            leaves.insert(place, value)
        return self.treedef.unflatten(leaves)


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    leaves, treedef = jax.tree.flatten(tree)
    if all(isinstance(leaf, ARRAYS) for leaf in leaves):
        return leaves, Structure(treedef, ())
    leaves, treedef = jax.tree.flatten(opened(tree))
    arrays, constants = [], []
    for place, (leaf, types) in enumerate(zip(leaves, traced_types(treedef), strict=True)):
        if isinstance(leaf, types):
            arrays.append(leaf)
        else:
            constants.append((place, type(leaf), leaf))
    return arrays, Structure(treedef, tuple(constants))


def plain(tree: Any) -> Any:
    """The same arrays in the same order, in containers that need no registering."""
    entries, treedef = jax.tree.flatten_with_path(opened(tree))
    constants = {place for place, _, _ in flatten(tree)[1].constants}

    def convert(node: Any, first: int, depth: int) -> Any:
        if node.node_data() is None:
            return None if first in constants else entries[first][1]
        kind, data = node.node_data()
        children = []
        for child in node.children():
            key = key_name(entries[first][0][depth]) if child.num_leaves else None
            children.append((key, convert(child, first, depth + 1)))
            first += child.num_leaves
        values = [value for _, value in children]
        if kind in (tuple, list):
            return kind(values)
        if kind is dict and all(isinstance(key, str) for key in data):
            return dict(zip(data, values, strict=True))
        kept = [(key, value) for key, value in children if key is not None]
        if len(dict(kept)) != len(kept):
            kept = [(str(i), value) for i, value in enumerate(values)]
        return collections.OrderedDict(kept) if kept else None

    return convert(treedef, 0, 0)
