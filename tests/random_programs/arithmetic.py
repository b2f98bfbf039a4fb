"""Steps that work element by element, or make constants."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .step import (
    TYPES,
    adds,
    cast,
    fit,
    floating,
    integer,
    is_kind,
    like,
    multiplies,
    numeric,
    real,
    step,
    tame,
    without_negative_zero,
)


def beside(draw, a, b):
    """A second operand, of the kinds that simplifiers look for."""
    partial = [size if draw.chance() else 1 for size in a.shape]
    return draw.choice(
        lambda: like(b, a),
        lambda: like(b, a),
        lambda: jnp.broadcast_to(fit(b, partial, a.dtype), a.shape),
        lambda: jnp.full_like(a, draw.numbers((), a.dtype)),
        lambda: jnp.full_like(a, draw.choice(0, 1)),
        lambda: jnp.asarray(draw.numbers(a.shape, a.dtype)),
        lambda: a,
    )()


def to_whole(x):
    """Away from the steps of `floor`, so that a last-place error does not show."""
    return jnp.floor(x + 0.37)


@step(weight=2, differentiable=False)
def constant(draw, a, b):
    shape, dtype = draw.choice(a.shape, draw.shape()), draw.choice(a.dtype, np.float32)
    if draw.chance(0.3):
        return jnp.full(shape, draw.numbers((), dtype))
    if shape and draw.chance(0.3):
        return cast(
            tame(lax.broadcasted_iota(np.int32, shape, draw.integer(0, len(shape) - 1))), dtype
        )
    return jnp.asarray(draw.numbers(shape, dtype))


@step(adds, weight=4)
def add(draw, a, b):
    a = numeric(a)
    return draw.choice(lax.add, lax.sub, lambda x, y: -x + y)(a, beside(draw, a, b))


@step(multiplies, weight=2)
def multiply(draw, a, b):
    a = numeric(a)
    return a * beside(draw, a, b)


@step(multiplies, differentiable=False)
def narrow_arithmetic(draw, a, b):
    dtype = draw.choice(jnp.bfloat16, np.float16, np.int8, np.uint8, np.int16)
    a, b = cast(tame(a), dtype), tame(b)
    return draw.choice(lax.add, lax.mul, lax.max)(a, tame(beside(draw, a, b)))


@step(multiplies, weight=0.5, differentiable=False)
def fused_multiply_add(draw, a, b):
    a = floating(a)
    return lax.fma(a, beside(draw, a, b), beside(draw, a, b))


@step(differentiable=False)
def divide(draw, a, b):
    a = real(numeric(a))
    divisor = beside(draw, a, b)
    if is_kind(a, jnp.integer):
        # JAX gives 1 or -1 for 0 / 0, by whether it sees that the two are one array.
        dividend = jnp.where(divisor == 0, 1, a)
        return draw.choice(lax.div, lax.rem, jnp.floor_divide, jnp.mod)(dividend, divisor)
    divisor = jnp.where(tame(divisor) == 0, 3, tame(divisor))
    return to_whole(tame(a) / divisor) if draw.chance() else lax.rem(a, divisor)


@step(weight=2, differentiable=False)
def extreme(draw, a, b):
    a = real(a)
    other = beside(draw, a, b)
    if draw.chance(0.3):
        return lax.clamp(other, a, beside(draw, a, b))  # The ends may be the wrong way round.
    return draw.choice(lax.max, lax.min, lambda x, _: jnp.abs(x), lambda x, _: lax.sign(x))(
        a, other
    )


@step(weight=2, differentiable=False)
def compare(draw, a, b):
    a = real(a)
    return draw.choice(lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge)(a, beside(draw, a, b))


@step(weight=2)
def select(draw, a, b):
    condition = draw.choice(
        lambda: real(fit(b, a.shape)) > 0,
        lambda: draw.index() > 1,
        lambda: draw.numbers(a.shape, bool),
    )()
    return lax.select(condition, a, beside(draw, a, b))


@step(adds, weight=2, differentiable=False)
def bitwise(draw, a, b):
    a = a if a.dtype == bool else cast(a, draw.choice(bool, np.int32, np.int8))
    operation = draw.choice(lax.bitwise_and, lax.bitwise_or, lax.bitwise_xor, lambda x, _: ~x)
    return operation(a, beside(draw, a, b))


@step(adds, differentiable=False)
def bits(draw, a, b):
    a = integer(a)
    # Shifts by a negative count, or by more than the width, are defined too.
    count = beside(draw, a, b) * draw.choice(1, 1, 8)
    shifts = [lax.shift_left, lax.shift_right_arithmetic, lax.shift_right_logical]
    counts = [lambda x, _: lax.population_count(x), lambda x, _: lax.clz(x)]
    return tame(draw.choice(*shifts, *counts)(a, count))


@step(weight=2, differentiable=False)
def convert(draw, a, b):
    dtype = draw.choice(*TYPES)
    a = tame(a) if dtype in ("bfloat16", "float16") else a
    if draw.chance(0.2):
        eight_bits = draw.choice(jnp.float8_e4m3fn, jnp.float8_e5m2, jnp.float8_e4m3fnuz)
        a = cast(tame(a), np.float32).astype(eight_bits).astype(np.float32)
    return cast(a, dtype)


@step(weight=0.5, differentiable=False)
def bitcast(draw, a, b):
    a = without_negative_zero(cast(a, draw.choice(np.float32, np.int32)))
    pieces = lax.bitcast_convert_type(a, draw.choice(np.int32, np.uint32, np.int16, np.uint8))
    return tame(pieces) if draw.chance() else lax.bitcast_convert_type(pieces, a.dtype)


@step(adds, differentiable=False)
def rounding(draw, a, b):
    a = floating(a)
    if draw.chance(0.2):
        return lax.reduce_precision(a, 8, draw.integer(1, 3))
    return draw.choice(jnp.floor, jnp.ceil, jnp.round, lax.round)(a * draw.choice(0.5, 0.25))


@step(adds, weight=3, differentiable=False)
def transcendental(draw, a, b):
    x = without_negative_zero(tame(floating(a)))
    y = without_negative_zero(tame(beside(draw, x, b)))
    bounded = [jnp.tanh, lax.logistic, lax.erf, jnp.cbrt, jnp.arctan]
    positive = [jnp.log, jnp.log1p, jnp.sqrt, lax.rsqrt, lambda x: x**-1.5]
    growing = [jnp.exp, jnp.expm1, jnp.tan, jnp.sinh]
    return draw.choice(
        lambda: to_whole(4 * jnp.sin(x)) - to_whole(4 * jnp.cos(y)),
        lambda: to_whole(4 * draw.choice(*bounded)(x)),
        lambda: to_whole(4 * draw.choice(*positive)(abs(x) + 1)),
        lambda: to_whole(draw.choice(*growing)(x / 2)),
        lambda: to_whole(4 * jnp.arctan2(x, y)),
        lambda: to_whole((abs(x) + 1) ** (y / 4)),
        lambda: jnp.isfinite(x / y),
        # The sign of an infinity, and the place of a NaN.
        lambda: to_whole(jnp.nan_to_num(jnp.log(x) * y, nan=1, posinf=2, neginf=3)),
    )()


@step(adds, differentiable=False)
def power_of_two(draw, a, b):
    x = abs(tame(floating(a)))
    return to_whole(lax.exp2(x / 2) + lax.log2(x + 1))


@step(adds, weight=0.5, differentiable=False)
def complex_parts(draw, a, b):
    z = a if is_kind(a, jnp.complexfloating) else lax.complex(floating(a), like(b, floating(a)))
    return draw.choice(lambda z: z, jnp.conj, jnp.real, jnp.imag)(z)


@step(weight=0.5, differentiable=False)
def random_bits(draw, a, b):
    seed = draw.index(4).astype(np.uint32)
    return draw.choice(
        lambda: tame(jax.random.bits(jax.random.wrap_key_data(seed[:2]), a.shape, np.uint32)),
        lambda: tame(lax.rng_bit_generator(seed, a.shape, np.uint32)[1]),
        # This one has no seed, so only its range can be compared.
        lambda: jnp.floor(lax.rng_uniform(np.float32(2), np.float32(2.5), a.shape)),
    )()


@step(weight=0.5)
def barrier(draw, a, b):
    return lax.optimization_barrier((a, b))[0]
