"""A program as data: making one at random, and turning it into a JAX function."""

import dataclasses
import functools

import jax
import numpy as np

from .control_flow import DIFFERENTIATES
from .step import (
    HUGE_SHAPES,
    KINDS,
    MAX_ELEMENTS,
    MAX_HUGE_ELEMENTS,
    MAX_RANK,
    SMALL,
    TYPES,
    Draw,
    fit,
    tame,
    with_rank,
)

# Whole numbers are exact in float32 up to 2**24. This leaves room for a rough bound.
MAX_MAGNITUDE = 2**21
# How a program reaches pjrun.
FORMS = [
    *["export"] * 5, "old bytecode", "constant", "next JAX", "next JAX", "next JAX", "text",
    "generic text", "x64", "symbolic", "shard_map", "sharded batch", "sharded inputs", "huge",
    "huge", *["lanes"] * 5,
]  # fmt: skip
INDEX_COUNT = 16


@dataclasses.dataclass(frozen=True)
class Step:
    kind: str
    seed: int
    # Places in the list of values, which is the block's inputs and then each step's result.
    operands: tuple[int, int]
    blocks: tuple[tuple["Step", ...], ...] = ()


@dataclasses.dataclass(frozen=True)
class Program:
    form: str
    indices: np.ndarray
    inputs: tuple[np.ndarray, ...]
    steps: tuple[Step, ...]
    results: tuple[int, ...]

    def __call__(self, indices, *inputs):
        return evaluate(self.steps, indices, inputs, self.results)


def evaluate(steps, indices, inputs, results):
    """Only what the results need is traced, so a shrunk program has no dead code."""

    is_huge = any(x.size > MAX_ELEMENTS for x in inputs)

    @functools.cache
    def value(place):
        """The array, and a bound on its magnitude."""
        if place < len(inputs):
            return inputs[place], SMALL
        step = steps[place - len(inputs)]
        kind = KINDS[step.kind]
        arrays, bounds = zip(*map(value, step.operands), strict=True)
        terms = max(64, *(array.size for array in arrays))
        if kind.growth(max(bounds), terms) > MAX_MAGNITUDE or mixes_with_16_bits(arrays, bounds):
            arrays, bounds = [tame(array) for array in arrays], [SMALL]
        blocks = [functools.partial(evaluate_block, block, indices) for block in step.blocks]
        result = with_rank(kind.function(Draw(step.seed, indices, blocks), *arrays), 0, MAX_RANK)
        while is_huge and result.size > MAX_HUGE_ELEMENTS:
            longest = int(np.argmax(result.shape))
            result = jax.lax.slice_in_dim(result, 0, result.shape[longest] // 2, axis=longest)
        if not is_huge and result.size > MAX_ELEMENTS:
            result = fit(result, [min(size, 5) for size in result.shape])
        return result, kind.growth(max(bounds), terms)

    return [value(place)[0] for place in results]


def mixes_with_16_bits(arrays, bounds):
    """A compiler may skip a rounding to 16 bits, so nothing that would round is converted."""
    return max(bounds) > 256 and any(x.dtype.name in ("bfloat16", "float16") for x in arrays)


def evaluate_block(steps, indices, a, b):
    return tame(evaluate(steps, indices, (a, b), [len(steps) + 1])[0])


def random_steps(draw, input_count, count, depth, has_mesh=False, is_differentiated=False):
    kinds = {
        name: kind.weight
        for name, kind in sorted(KINDS.items())
        if (depth > 0 or kind.blocks == 0)
        and (has_mesh or not kind.needs_mesh)
        and (kind.differentiable or not is_differentiated)
    }
    # Each block favours some kinds, since a fault often needs several of one kind in a row.
    weights = np.array(list(kinds.values())) * draw.rng.choice([1, 1, 1, 8], len(kinds))
    steps = []
    for known in range(input_count, input_count + count):
        name = str(draw.rng.choice(list(kinds), p=weights / weights.sum()))
        first = known - 1 if draw.chance(0.7) else draw.integer(0, known - 1)
        blocks = tuple(
            random_steps(
                draw,
                input_count=2,
                count=draw.integer(1, 3),
                depth=depth - 1,
                is_differentiated=is_differentiated or name in DIFFERENTIATES,
            )
            for _ in range(KINDS[name].blocks)
        )
        operands = (first, draw.integer(0, known - 1))
        steps.append(Step(name, draw.integer(0, 1 << 30), operands, blocks))
    return tuple(steps)


def random_program(seed):
    draw = Draw(seed)
    form = FORMS[seed % len(FORMS)]
    with jax.enable_x64(form == "x64"):
        types = [*TYPES, *["float64", "int64"] * 8 * (form == "x64")]
        shape = functools.partial(draw.choice, *HUGE_SHAPES) if form == "huge" else draw.shape
        inputs = tuple(draw.numbers(shape(), draw.choice(*types)) for _ in range(3))
    indices = draw.rng.integers(-2, 7, INDEX_COUNT, np.int32)
    indices[draw.permutation(INDEX_COUNT)[:2],] = 25, draw.choice(-9, 1000, 2**30)
    steps = random_steps(draw, len(inputs), 10, depth=2, has_mesh=form == "shard_map")
    places = range(len(inputs), len(inputs) + len(steps))
    # Most values stay inside, where a compiler is free to fuse or overwrite them.
    read = {step.operands[0] for step in steps}
    results = tuple(place for place in places if place not in read or draw.chance(0.1))
    return Program(form, indices, inputs, steps, results)
