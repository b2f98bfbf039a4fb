"""Steps that hold blocks of other steps. A block takes two arrays, and gives a small one."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .step import MAX_ELEMENTS, cast, filled, fit, floating, like, real, step, sums, tame

# Their blocks have only steps whose derivatives are whole numbers.
DIFFERENTIATES = {"gradient", "tangent"}


def advance(style, block, count, x, y):
    """A loop's round. By its style it mixes in the round's number, swaps the state, or keeps y."""
    if style == 0:
        y = tame(like(real(y) + cast(count % 3, real(y).dtype), y))
    new = like(block(x, y), x)
    return (like(y, x), like(new, y)) if style == 1 else (new, y)


@step(weight=3, differentiable=False, blocks=1)
def while_loop(draw, a, b):
    first, stride = draw.integer(-3, 4), draw.choice(1, 1, 2, 3, 4, -1, -2, -3)
    limit = first + int(np.sign(stride)) * draw.integer(-2, 6)
    tests = [lax.lt, lax.le] if stride > 0 else [lax.gt, lax.ge]
    test = draw.choice(*tests)
    if draw.chance(0.15):
        test, limit = lax.ne, first + stride * draw.integer(0, 3)
    elif draw.chance(0.3):
        limit = jnp.clip(draw.index(), -6, 6)
    style = draw.integer(0, 2)

    def body(state):
        i, x, y = state
        return i + stride, *advance(style, draw.blocks[0], i, x, y)

    final = lax.while_loop(
        lambda state: test(state[0], jnp.int32(limit)), body, (np.int32(first), tame(a), tame(b))
    )
    return draw.choice(final[1], final[1], final[2], tame(final[0]))


@step(weight=2, blocks=1)
def scan(draw, a, b):
    # The longest is past what pjrun unrolls.
    length = draw.choice(0, 1, 1, 2, 3, 5, 17 if a.size < 100 else 4)
    style = draw.integer(0, 2)

    def body(state, i):
        return advance(style, draw.blocks[0], i, *state), state[0]

    final, history = lax.scan(
        body,
        (tame(a), tame(b)),
        draw.index(length),
        reverse=draw.chance(),
        unroll=draw.choice(1, 1, 2),
    )
    return draw.choice(final[0], final[1], history)


@step(weight=2, blocks=2)
def branch(draw, a, b):
    branches = [lambda x, y, block=block: like(block(x, y), a) for block in draw.blocks]
    if draw.chance():
        return lax.cond(real(fit(b, ())) > 0, *branches, tame(a), tame(b))
    return lax.switch(draw.index(), [*branches, lambda x, y: x], tame(a), tame(b))


@step(weight=2, blocks=1)
def vmap(draw, a, b):
    a = filled(tame(a))
    axis = draw.axis(a)
    if draw.chance():
        return jax.vmap(draw.blocks[0], (axis, None), draw.choice(0, -1))(a, tame(b))
    b = fit(tame(b), (a.shape[axis], *b.shape[1:][-1:]))
    return jax.vmap(draw.blocks[0], (axis, 0))(a, b)


@step(weight=0.5, blocks=1)
def call(draw, a, b):
    function = draw.choice(jax.jit, jax.checkpoint)(draw.blocks[0])
    return function(like(function(tame(a), tame(b)), a), tame(b))


@step(sums, weight=2, differentiable=False, blocks=1)
def gradient(draw, a, b):
    # Nothing tames the sums of a backward pass, and on huge arrays they would round.
    a, b = (fit(x, np.minimum(x.shape, 9).tolist()) if x.size > MAX_ELEMENTS else x for x in (a, b))

    def loss(x, y):
        result = floating(draw.blocks[0](x, y))
        return (result * draw.numbers(result.shape, result.dtype)).sum()

    return tame(jax.grad(loss, draw.integer(0, 1))(floating(tame(a)), floating(tame(b))))


@step(sums, weight=0.5, differentiable=False, blocks=1)
def tangent(draw, a, b):
    a, b = floating(tame(a)), floating(tame(b))
    directions = (like(b, a), like(a, b))
    return tame(jax.jvp(lambda x, y: floating(draw.blocks[0](x, y)), (a, b), directions)[1])
