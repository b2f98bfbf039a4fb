"""Takes arguments apart and puts results together, by the pytrees that a file records."""

import operator
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from . import _core
from ._arrays import reject


class Leaf(NamedTuple):
    """One array among a function's arguments or results. A symbolic dimension is its text."""

    name: str
    dtype: str
    shape: tuple[int | str, ...]


class Record(dict[str, Any]):
    """Stands for a result that was a class, whose fields are both keys and attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Node(NamedTuple):
    kind: str
    keys: list[str]
    children: list["Node"]
    leaves: range


def leaves_from(listed: list[tuple[str, str, tuple[int, ...], list[str]]]) -> list[Leaf]:
    return [
        Leaf(name, dtype, tuple(int(d) if d.isdigit() else d for d in dimensions) or shape)
        for name, dtype, shape, dimensions in listed
    ]


def numbered(node: Any, first: int = 0) -> Node:
    kind, keys, listed = node
    children: list[Node] = []
    end = first + (kind == "leaf")
    for child in listed:
        children.append(numbered(child, end))
        end = children[-1].leaves.stop
    return Node(kind, keys, children, range(first, end))


def keys_of(node: Node, names: Sequence[str], depth: int) -> list[str]:
    """A class that JAX serialised has no keys of its own, but its leaves' names may have them."""
    if node.keys:
        return node.keys
    places = [str(i) for i in range(len(node.children))]
    paths = (names[child.leaves[0]].split(".") if child.leaves else [] for child in node.children)
    keys = [path[depth] if depth < len(path) else i for i, path in zip(places, paths, strict=True)]
    return keys if len(set(keys)) == len(keys) else places


def builder_for(node: Node, names: Sequence[str], depth: int = 1) -> Callable[[Sequence[Any]], Any]:
    """It is given the flat results."""
    if node.kind == "leaf":
        return operator.itemgetter(node.leaves[0])
    if node.kind == "none":
        return lambda _: None
    if node.kind == "tuple" and all(child.kind == "leaf" for child in node.children):
        return operator.itemgetter(slice(node.leaves.start, node.leaves.stop))
    parts = [builder_for(child, names, depth + 1) for child in node.children]
    if node.kind in ("tuple", "list"):
        sequence = tuple if node.kind == "tuple" else list
        return lambda flat: sequence([part(flat) for part in parts])
    mapping = dict if node.kind == "dict" else Record
    keyed = list(zip(keys_of(node, names, depth), parts, strict=True))
    return lambda flat: mapping({key: part(flat) for key, part in keyed})


def key_name(key: Any) -> str:
    """Of any of JAX's kinds of key."""
    return str(
        next((getattr(key, field) for field in ("name", "key", "idx") if hasattr(key, field)), key)
    )


def children_of(value: Any, keys: list[str]) -> dict[str, Any] | None:
    """None if it is no container."""
    if isinstance(value, Mapping):
        return {str(key): child for key, child in value.items()}
    if keys and all(hasattr(value, key) for key in keys) and not hasattr(value, "__array__"):
        return {key: getattr(value, key) for key in keys}
    if isinstance(value, tuple | list):
        return {str(i): child for i, child in enumerate(value)}
    # Only a program that has imported JAX can have another kind of pytree.
    if "jax" not in sys.modules:
        return None
    parts, _ = sys.modules["jax"].tree.flatten_with_path(value, lambda part: part is not value)
    return {key_name(path[0]): child for path, child in parts if path} or None


class Layout:
    """A function's pytrees. A model that is not an export has flat ones."""

    def __init__(self, function: _core.Function) -> None:
        self.inputs = leaves_from(function.inputs())
        self.outputs = leaves_from(function.outputs())
        leaf: Any = ("leaf", [], [])
        flat_inputs: Any = (
            "tuple",
            [],
            [("tuple", [], [leaf] * len(self.inputs)), ("dict", [], [])],
        )
        flat_outputs: Any = (
            leaf if len(self.outputs) == 1 else ("tuple", [], [leaf] * len(self.outputs))
        )
        inputs, outputs = function.trees() or (flat_inputs, flat_outputs)
        self.positional, self.keyword = numbered(inputs).children
        self.build = builder_for(numbered(outputs), [leaf.name for leaf in self.outputs])

    def flatten(self, args: Sequence[Any], kwargs: dict[str, Any], free: list[int]) -> list[Any]:
        """Gives the value of each free input. An argument that is all bound is left out."""
        is_flat = all(hasattr(x, "shape") or isinstance(x, int | float) for x in args)
        if not kwargs and is_flat and len(args) == len(free):
            return list(args)
        wanted = set(free)
        positional = [
            (self.inputs[node.leaves[0]].name.split(".")[0] if node.leaves else str(i), node)
            for i, node in enumerate(self.positional.children)
        ]
        parameters = [
            (name, node)
            for name, node in [
                *positional,
                *zip(self.keyword.keys, self.keyword.children, strict=True),
            ]
            if not node.leaves or not wanted.isdisjoint(node.leaves)
        ]
        names = [name for name, _ in parameters]
        rest = [
            (name, node) for name, node in parameters[len(args) :] if node.leaves or name in kwargs
        ]
        if len(args) > len(names) or {name for name, _ in rest} != kwargs.keys():
            given = " and ".join([f"{len(args)} by position", *kwargs])
            reject(f"the function takes ({', '.join(names)}), and was given {given}")
        values = [*args, *(kwargs[name] for name, _ in rest)]
        return [
            leaf
            for (name, node), value in zip(parameters[: len(args)] + rest, values, strict=True)
            for leaf in self._leaves_of(node, value, name, wanted)
        ]

    def _leaves_of(self, node: Node, value: Any, path: str, wanted: set[int]) -> Iterator[Any]:
        if wanted.isdisjoint(node.leaves):
            return
        if node.kind == "leaf":
            yield value
            return
        keys = node.keys or [str(i) for i in range(len(node.children))]
        children = children_of(value, node.keys)
        if children is None:
            reject(f"{path} must have the parts {', '.join(keys)}, and is a {type(value).__name__}")
        if node.kind == "custom" and not node.keys and len(children) == len(keys):
            keys = list(children)
        extra = [
            key
            for key in children
            if key not in keys and (node.kind != "custom" or isinstance(value, Mapping))
        ]
        if extra:
            reject(f"{path} has {', '.join(extra)}, which the function does not take")
        for key, child in zip(keys, node.children, strict=True):
            if key not in children and not wanted.isdisjoint(child.leaves):
                reject(f"{path} lacks {key}")
            yield from self._leaves_of(child, children.get(key), f"{path}.{key}", wanted)
