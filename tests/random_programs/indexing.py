"""Steps that move elements about."""

import math

import jax.numpy as jnp
import numpy as np
from jax import lax

from .step import (
    MAX_RANK,
    adds,
    filled,
    fit,
    numeric,
    real,
    step,
    sums,
    with_rank,
    without_negative_zero,
)


@step(weight=0)
def identity(draw, a, b):
    """What shrinking leaves in place of a step."""
    return a


@step(weight=4)
def reshape(draw, a, b):
    shape = list(a.shape)
    for _ in range(draw.integer(1, 2)):
        place = draw.integer(0, len(shape))
        if place + 1 < len(shape) and draw.chance():
            shape[place : place + 2] = [shape[place] * shape[place + 1]]
        elif place < len(shape) and draw.chance():
            factor = math.gcd(shape[place], draw.choice(2, 3, 4, 6))
            shape[place : place + 1] = [factor, shape[place] // factor]
        else:
            shape.insert(place, 1)
    return a.reshape(shape) if draw.chance(0.8) else a.squeeze()


@step(weight=3)
def transpose(draw, a, b):
    return a.transpose(draw.permutation(a.ndim))


@step(weight=2)
def reverse(draw, a, b):
    return lax.rev(a, draw.axes(a))


@step(weight=2)
def broadcast(draw, a, b):
    a = jnp.expand_dims(a, draw.integer(0, a.ndim))
    return jnp.broadcast_to(a, [min(draw.size(), 4) if size == 1 else size for size in a.shape])


@step(weight=0.1, differentiable=False)
def part_of_a_huge_tiling(draw, a, b):
    """Of more than the 64 MiB that pjrun would store."""
    a = filled(real(a))
    tiled = jnp.tile(a.ravel(), (1 << 26) // a.nbytes + 1)
    start = draw.integer(0, tiled.size - 3 * a.size)
    return lax.slice(tiled, [start], [start + 3 * a.size], [3]).reshape(a.shape)


def part_of(draw, size):
    """Mostly large, so that programs do not dwindle to nothing."""
    return size if draw.chance(0.4) else draw.integer(min(size, int(draw.chance(0.95))), size)


@step(weight=4)
def static_slice(draw, a, b):
    sizes = [part_of(draw, size) for size in a.shape]
    starts = [draw.integer(0, whole - size) for whole, size in zip(a.shape, sizes, strict=True)]
    limits = [start + size for start, size in zip(starts, sizes, strict=True)]
    return lax.slice(a, starts, limits, [draw.choice(1, 1, 1, 2, 3) for _ in sizes])


@step(weight=3)
def concatenate(draw, a, b):
    a = with_rank(a, 1)
    axis = draw.axis(a)

    def part():
        shape = [*a.shape[:axis], draw.integer(0, 3), *a.shape[axis + 1 :]]
        return draw.choice(lambda: a, lambda: fit(b, shape, a.dtype), lambda: fit(a, shape))()

    parts = [a, *(part() for _ in range(draw.integer(1, 2)))]
    return lax.concatenate([parts[i] for i in draw.permutation(len(parts))], axis)


def padding_for(draw, size):
    """Low, high and interior. Negative padding crops."""
    interior = draw.choice(0, 0, 0, 1, 2)
    size += max(size - 1, 0) * interior
    low = draw.choice(0, draw.integer(-min(size, 2), 2))
    return low, draw.choice(0, draw.integer(-min(max(size + low - 1, 0), 2), 2)), interior


@step(weight=4)
def pad(draw, a, b):
    fill = draw.choice(jnp.zeros((), a.dtype), fit(b, (), a.dtype), draw.numbers((), a.dtype))
    return lax.pad(a, fill, [padding_for(draw, size) for size in a.shape])


def starts_in(draw, a):
    return [draw.index() if draw.chance(0.7) else np.int32(0) for _ in a.shape]


@step(weight=4)
def dynamic_slice(draw, a, b):
    a = with_rank(a, 1)  # StableHLO cannot parse its own text for a scalar's.
    sizes = [part_of(draw, size) for size in a.shape]
    return lax.dynamic_slice(a, starts_in(draw, a), sizes, allow_negative_indices=draw.chance())


@step()
def slice_of_slice(draw, a, b):
    part = draw.choice(identity, transpose, reverse, static_slice, broadcast)(
        draw, dynamic_slice(draw, a, b), b
    )
    return draw.choice(dynamic_slice, take)(draw, part, b)


@step(weight=4)
def dynamic_update(draw, a, b):
    a = with_rank(a, 1)
    sizes = [part_of(draw, size) for size in a.shape]
    patch = draw.choice(
        lambda: fit(b, sizes, a.dtype),
        # These two overlap what they replace.
        lambda: fit(a, sizes),
        lambda: lax.dynamic_slice(a, starts_in(draw, a), sizes),
    )()
    return lax.dynamic_update_slice(
        a, patch, starts_in(draw, a), allow_negative_indices=draw.chance()
    )


@step(weight=2)
def shift(draw, a, b):
    """Delay lines and ring buffers."""
    a = with_rank(a, 1)
    before = (slice(None),) * draw.axis(a)
    head, tail = (*before, slice(None, -1)), (*before, slice(1, None))
    return draw.choice(
        lambda: a.at[tail].set(a[head]),
        lambda: a.at[head].set(a[tail]),
        lambda: jnp.roll(a, draw.index(), len(before)),
    )()


@step(sums, weight=2)
def stencil(draw, a, b):
    """Shifted copies of one array, which a fused loop must cut at each seam."""
    a = numeric(filled(a))
    for _ in range(draw.integer(1, 3)):
        axis, distance = draw.axis(a), draw.choice(-9, -1, 1, 2)
        padding = [(distance, -distance, 0) if i == axis else (0, 0, 0) for i in range(a.ndim)]
        is_rolled = draw.chance() or abs(distance) > a.shape[axis]
        a = a - (jnp.roll(a, distance, axis) if is_rolled else lax.pad(a, a.dtype.type(1), padding))
    return a


@step(adds, weight=0.7)
def pairwise(draw, a, b):
    """Differences between points, whose last axis is too short for a vector."""
    width = draw.integer(2, 4)
    rows = numeric(fit(a, (draw.integer(30, 37), 1, width)))
    differences = rows - fit(b, (draw.integer(35, 40), width), rows.dtype)
    return differences + draw.choice(
        differences[..., :1], fit(differences, differences.shape[::-1]).T
    )


@step(weight=2)
def update_through_view(draw, a, b):
    """The target and the patch are one array's memory, seen under other shapes."""
    target = draw.choice(reshape, reshape, transpose)(draw, a, b)
    patch = draw.choice(static_slice, dynamic_slice, reverse, transpose)(draw, a, b)
    patch = fit(patch, [part_of(draw, size) for size in target.shape])
    return lax.dynamic_update_slice(target, patch, starts_in(draw, target))


@step(weight=2)
def take(draw, a, b):
    a = filled(a)
    axis = draw.axis(a)
    if draw.chance(0.3):
        shape = [*a.shape[:axis], draw.integer(1, 3), *a.shape[axis + 1 :]]
        return jnp.take_along_axis(a, draw.index(*shape), axis, mode="clip")
    indices = draw.index(*draw.choice((), (draw.size(),), (2, 3)))
    return a.at[(slice(None),) * axis + (indices,)].get(
        mode=draw.choice("clip", "fill"), fill_value=a.dtype.type(1).item()
    )


def windows_in(draw, a):
    """The layout of a general gather or scatter, and the indices of its windows."""
    indexed = draw.permutation(a.ndim)[: draw.integer(1, a.ndim)]
    collapsed = tuple(sorted(axis for axis in indexed if draw.chance()))
    sizes = [1 if axis in collapsed else draw.integer(1, size) for axis, size in enumerate(a.shape)]
    batch = draw.choice((), (draw.integer(0, 5),), (2, 2))
    shape = [size for axis, size in enumerate(sizes) if axis not in collapsed]
    rank = len(batch) + len(shape)
    window_axes = tuple(sorted(draw.permutation(rank)[: len(shape)]))
    for axis, size in zip(sorted(set(range(rank)) - set(window_axes)), batch, strict=True):
        shape.insert(axis, size)
    return (window_axes, collapsed, indexed), sizes, shape, draw.index(*batch, len(indexed))


@step(weight=3)
def gather(draw, a, b):
    a = with_rank(filled(a), 1, MAX_RANK - 2)
    layout, sizes, _, indices = windows_in(draw, a)
    return lax.gather(
        a,
        indices,
        lax.GatherDimensionNumbers(*layout),
        sizes,
        mode=draw.choice("clip", "fill"),
        fill_value=a.dtype.type(1).item(),
    )


def scatter_with(scatter, draw, a, b):
    a = with_rank(filled(a), 1, MAX_RANK - 2)
    layout, _, shape, indices = windows_in(draw, a)
    updates = fit(draw.choice(a, b, b), shape, a.dtype)
    if scatter is lax.scatter:
        # Where windows overlap, which one wins is not defined.
        updates = jnp.full_like(updates, fit(updates, ()))
    layout = lax.ScatterDimensionNumbers(*layout)
    return scatter(a, indices, updates, layout, mode=draw.choice("clip", "drop"))


@step(sums, weight=2)
def scatter_add(draw, a, b):
    return scatter_with(draw.choice(lax.scatter_add, lax.scatter_sub), draw, numeric(a), b)


@step(weight=2, differentiable=False)
def scatter_replace(draw, a, b):
    return scatter_with(
        draw.choice(lax.scatter, lax.scatter_max, lax.scatter_min), draw, real(a), b
    )


@step(weight=2, differentiable=False)
def sort(draw, a, b):
    a = without_negative_zero(real(with_rank(a, 1)))
    others = without_negative_zero(real(fit(b, a.shape)))
    axis = draw.axis(a)
    return draw.choice(
        lambda: jnp.sort(a, axis, descending=draw.chance()),
        lambda: lax.sort([a, others], axis, num_keys=draw.integer(1, 2))[1],
        lambda: jnp.argsort(a, axis) % 7,
        lambda: lax.top_k(a, part_of(draw, a.shape[-1]))[0],
        lambda: lax.top_k(a, part_of(draw, a.shape[-1]))[1] % 7,
    )()
