"""Steps that combine many elements: reductions, windows, products and transforms."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .arithmetic import to_whole
from .step import (
    MAX_ELEMENTS,
    adds,
    cast,
    contracts,
    filled,
    fit,
    floating,
    is_kind,
    like,
    numeric,
    real,
    step,
    sums,
    tame,
    with_rank,
)


def identity_of(operation, x):
    """StableHLO does not define how often a reduction uses any other starting value."""
    is_float = is_kind(x, jnp.floating)
    low, high = (-np.inf, np.inf) if is_float else (jnp.iinfo(x.dtype).min, jnp.iinfo(x.dtype).max)
    return x.dtype.type(low if operation is lax.max else high)


@step(sums, weight=3)
def total(draw, a, b):
    a = numeric(a)
    return a.sum(draw.axes(a), a.dtype, keepdims=draw.chance(0.3))


@step(adds, weight=4, differentiable=False)
def reduce(draw, a, b):
    x = real(filled(a))
    axes, axis = draw.axes(x), draw.axis(x)

    def by_two_operands(left, right):
        return lax.max(left[0], right[0]), lax.min(left[1], right[1])

    starts = (identity_of(lax.max, x), identity_of(lax.min, x))
    return draw.choice(
        lambda: draw.choice(jnp.max, jnp.min)(x, axes),
        lambda: draw.choice(jnp.max, jnp.min)(real(a), draw.axes(a), initial=1),
        lambda: draw.choice(jnp.any, jnp.all)(a, draw.axes(a)),
        lambda: draw.choice(jnp.argmax, jnp.argmin)(x, axis) % 7,
        lambda: numeric(x.max(axis)) - x.argmax(axis) % 7,
        lambda: jnp.prod(lax.sign(x), axes),
        lambda: lax.max(*lax.reduce((x, like(b, x)), starts, by_two_operands, axes)),
    )()


@step(sums)
def cumulative_sum(draw, a, b):
    a = numeric(with_rank(a, 1))
    return lax.cumsum(a, draw.axis(a), reverse=draw.chance())


@step(weight=0.5, differentiable=False)
def cumulative_extreme(draw, a, b):
    a = real(with_rank(a, 1))
    return draw.choice(lax.cummax, lax.cummin)(a, draw.axis(a), reverse=draw.chance())


def window_over(draw, sizes, dilates=True):
    """Sizes, strides, padding, and the dilations of the input and of the window."""
    axes = []
    for size in sizes:
        base, spacing = (draw.choice(1, 1, 1, 2) if dilates else 1 for _ in range(2))
        window = draw.choice(1, 1, 2, 2, 3)
        dilated = max((size - 1) * base + 1, 0)
        low = draw.choice(0, draw.integer(-min(dilated, 2) if dilates else 0, 2))
        high = draw.choice(0, draw.integer(-min(dilated + low, 1) if dilates else 0, 2))
        axes.append((window, draw.choice(1, 1, 1, 2, 3), (low, high), base, spacing))
    return [list(column) for column in zip(*axes, strict=True)]


@step(sums, weight=3, differentiable=False)
def window_sum(draw, a, b):
    a = numeric(with_rank(a, 1))
    return lax.reduce_window(a, a.dtype.type(0), lax.add, *window_over(draw, a.shape))


@step(weight=2, differentiable=False)
def window_extreme(draw, a, b):
    a = real(with_rank(a, 1))
    operation = draw.choice(lax.max, lax.min)
    start = identity_of(operation, a)
    pooled = lax.reduce_window(a, start, operation, *window_over(draw, a.shape))
    # A window may hold nothing but padding.
    return jnp.where(pooled == start, jnp.ones_like(pooled), pooled)


@step(sums, differentiable=False)
def pooling_gradient(draw, a, b):
    a = floating(filled(a))
    window, strides, *_ = window_over(draw, a.shape, dilates=False)
    window = np.minimum(window, a.shape).tolist()
    padding = draw.choice("SAME", "VALID")
    operation, start = draw.choice((lax.max, -np.inf), (lax.add, 0.0))
    pooled, pull_back = jax.vjp(
        lambda x: lax.reduce_window(x, start, operation, window, strides, padding), a
    )
    return pull_back(like(b, pooled))[0]


@step(contracts, weight=5)
def dot(draw, a, b):
    a = numeric(a)
    order = draw.permutation(a.ndim)
    terms = order[: draw.choice(0, 1, 1, 1, 1, 2)]
    batch = order[len(terms) :][: draw.choice(0, 0, 1)]
    shared = [a.shape[axis] for axis in (*terms, *batch)]
    free = draw.choice([], [draw.size()], [draw.size()], [2, 3], [draw.choice(17, 40)])
    free = free if math.prod([*shared, *free]) <= 4 * MAX_ELEMENTS else []
    shuffle = draw.permutation(len(shared) + len(free))
    b = fit(b, [(shared + free)[i] for i in shuffle], a.dtype)
    places = [shuffle.index(i) for i in range(len(shared))]
    sides = [(a, terms, batch), (b, places[: len(terms)], places[len(terms) :])]
    operands, *axes = zip(*sides[:: draw.choice(1, -1)], strict=True)
    if is_kind(a, jnp.floating) and draw.chance(0.1):
        operands = [tame(x).astype(jnp.bfloat16) for x in operands]
        return lax.dot_general(*operands, axes, preferred_element_type=np.float32)
    return lax.dot_general(*operands, axes)


@step(contracts, weight=0.5, differentiable=False)
def narrow_matmul(draw, a, b):
    """Large enough for the kernels that widen an operand by themselves."""
    rows, terms, columns = draw.integer(30, 45), draw.integer(130, 135), draw.integer(34, 50)
    narrow, wide = draw.choice(
        (np.int8, np.int32), (jnp.bfloat16, np.float32), (np.float16, np.float32)
    )

    def matrix(x, *shape):
        order = draw.choice(1, -1)
        stored = fit(tame(real(x)), shape[::order], np.int32).astype(narrow)
        return stored.transpose([0, 1][::order])

    left, right = matrix(a, rows, terms), matrix(b, terms, columns)
    return tame(jnp.dot(left, right, preferred_element_type=wide)[-9:, -20:])


@step(contracts, weight=3)
def convolution(draw, a, b):
    a = with_rank(filled(draw.choice(floating, floating, numeric)(a)), 3)
    input_order = draw.permutation(a.ndim)
    batch, channels, *space = (a.shape[axis] for axis in input_order)
    if channels > 64:
        input_order = (*input_order[1::-1], *input_order[2:])
        batch, channels = channels, batch
    window, strides, padding, base, spacing = window_over(draw, space)
    feature_groups = draw.choice(1, 1, channels, math.gcd(channels, 2))
    batch_groups = math.gcd(batch, 2) if feature_groups == 1 and draw.chance(0.2) else 1
    features = feature_groups * batch_groups * draw.choice(1, 1, 2, 3, 8)
    kernel_order = draw.permutation(a.ndim)
    sizes = [features, channels // feature_groups, *window]
    kernel = fit(b, [sizes[kernel_order.index(axis)] for axis in range(a.ndim)], a.dtype)
    layout = lax.ConvDimensionNumbers(input_order, kernel_order, draw.permutation(a.ndim))
    return lax.conv_general_dilated(
        a, kernel, strides, padding, base, spacing, layout, feature_groups, batch_groups
    )


@step(contracts)
def transposed_convolution(draw, a, b):
    rank = draw.choice(1, 2, 2, 3)
    space, window, gaps = ([draw.integer(1, most) for _ in range(rank)] for most in (5, 4, 3))
    channels, groups = draw.integer(1, 3), draw.choice(1, 1, 2)
    dtype = draw.choice(np.float32, np.float32, np.int32)
    x = fit(tame(real(a)), [draw.choice(1, 2), groups * channels, *space], dtype)
    kernel = fit(tame(real(b)), [groups * draw.integer(1, 3), channels, *window], dtype)
    padding = [(draw.integer(-1, 3), draw.integer(size, size + 2)) for size in window]
    return tame(
        lax.conv_general_dilated(x, kernel, [1] * rank, padding, gaps, feature_group_count=groups)
    )


@step(contracts, weight=0.3, differentiable=False)
def convolution_by_many_weights(draw, a, b):
    """They are read in the order that they are stored in."""
    channels, features = draw.integer(64, 70), draw.integer(60, 66)
    layout = draw.choice("OIHW", "OHWI", "OWIH")
    sizes = {"O": features, "I": channels, "H": 3, "W": 3}
    dtype = draw.choice(np.float32, jnp.bfloat16)
    x = fit(tame(real(a)), [1, 5, draw.integer(3, 6), channels], dtype)
    kernel = fit(tame(real(b)), [sizes[letter] for letter in layout], dtype)
    y = lax.conv_general_dilated(
        x, kernel, [1, draw.choice(1, 2)], "SAME", dimension_numbers=("NHWC", layout, "NHWC"),
        preferred_element_type=np.float32,
    )  # fmt: skip
    return tame(y[0, ..., -9:])


@step(sums, weight=0.3, differentiable=False)
def long_real_fourier(draw, a, b):
    signal = lax.sign(fit(real(a), [draw.choice(1, 3), draw.choice(128, 130, 262)], np.float32))
    spectrum = jnp.fft.rfft(signal)
    return to_whole((spectrum.real + spectrum.imag)[:, :: draw.choice(4, 5)])


@step(sums, weight=0.5, differentiable=False)
def spectral_function(draw, a, b):
    order = draw.integer(1, 4)
    m = lax.sign(fit(real(a), (*draw.choice((), (2,), (17,)), order, order), np.float32))
    if draw.chance():
        u, s, vt = jnp.linalg.svd(m)
        return to_whole((u * s[..., None, :] ** 3) @ vt)
    w, v = jnp.linalg.eigh(m + m.mT)
    return to_whole((v * w[..., None, :] ** 2) @ v.mT)


@step(sums, weight=0.7, differentiable=False)
def fourier(draw, a, b):
    a = filled(tame(a))
    a = fit(a, [min(size, 12) for size in a.shape])
    axes = tuple(range(-draw.integer(1, min(a.ndim, 2)), 0))
    z = cast(a, np.complex64)
    # The inverses are scaled back up, so that they do not round to zero.
    result = draw.choice(
        lambda: jnp.fft.fftn(z, axes=axes),
        lambda: jnp.fft.ifftn(z, axes=axes) * 4,
        lambda: jnp.fft.rfftn(z.real, axes=axes),
        lambda: jnp.fft.irfft(z, 2 * z.shape[-1] - draw.integer(0, 1)) * 4,
    )()
    return to_whole(result.real + jnp.imag(result))


@step(sums, weight=0.7, differentiable=False)
def linear_algebra(draw, a, b):
    order = draw.integer(1, 4)
    shape = (*draw.choice((), (), (2,)), order, order)
    # The inverse of a whole triangular matrix with a unit diagonal is whole too.
    lower = jnp.tril(lax.sign(fit(a, shape, np.float32)), -1) + jnp.eye(order, dtype=np.float32)
    right = tame(fit(b, shape, np.float32))
    options = {"left_side": draw.chance(), "transpose_a": draw.chance(), "lower": True}
    return draw.choice(
        lambda: lax.linalg.triangular_solve(lower, right, **options),
        # LAPACK has no 16-bit routines, so this one is an op.
        lambda: floating(
            lax.linalg.triangular_solve(
                lower.astype(np.float16), right.astype(np.float16), **options
            )
        ),
        lambda: jnp.linalg.cholesky(lower @ lower.mT),
        lambda: to_whole(jnp.linalg.solve(lower[..., ::-1, :], right)),
    )()
