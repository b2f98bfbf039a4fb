"""Random programs of tiny arrays, whose buffers XLA reuses and pjrun keeps in registers."""

import os

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export, samples
from jax import lax

# Each takes two matrices of one shape and an index, and gives another with values of modest size.
STEPS = [
    lambda a, b, i: a * b - 0.5 * a,
    lambda a, b, i: a @ b.T @ a / a.size,
    lambda a, b, i: a + jnp.outer(b @ a[0], a[:, 0] @ b) / a.size,
    lambda a, b, i: a - b.mean(0) + b.max(1, keepdims=True),
    lambda a, b, i: a.at[i].set(b[-1]).at[:, i].add(b[:, 0]),
    lambda a, b, i: jnp.roll(a, i, 1) + b[::-1],
    lambda a, b, i: jnp.concatenate([a[:, 1:], b[:, :1]], 1),
    lambda a, b, i: jnp.pad(a[1:], [(0, 1), (0, 0)]) + b.T.reshape(b.shape),
    lambda a, b, i: jnp.cumsum(a, 1) / a.shape[1] + jnp.sin(b),
    lambda a, b, i: jnp.sort(a, 0) * jax.nn.softmax(b),
]


def random_block(rng, depth):
    def random_step():
        kind = rng.integers(len(STEPS) + 3 * (depth > 0))
        if kind < len(STEPS):
            return STEPS[kind]
        one, other = random_block(rng, depth - 1), random_block(rng, depth - 1)
        rounds = int(rng.integers(2, 10))
        return [
            lambda a, b, i: lax.cond(i > 0, one, other, a, b, i),
            lambda a, b, i: lax.fori_loop(0, i + 2, lambda _, s: (s[1], one(*s, i)), (a, b))[0],
            lambda a, b, i: lax.scan(lambda x, _: (one(x, b, i), x), a, length=rounds)[1].mean(0),
        ][kind - len(STEPS)]

    steps = [(random_step(), rng.integers(k + 2, size=2)) for k in range(3 + depth)]

    def block(a, b, i):
        values = [a, b]
        for step, (left, right) in steps:
            # Halving keeps rounding errors from growing.
            values.append(jnp.tanh(step(values[left], values[right], i) / 2))
        return sum(values[2:]) / len(steps)

    return block


@pytest.mark.parametrize("seed", range(int(os.environ.get("PJRUN_RANDOM_PROGRAMS", 8))))
def test_matches_jax(pjrun, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([2, 3, 4, 6, 8, 13, 20], 2))
    blocks = [random_block(rng, depth) for depth in (0, 1)]
    args = [*samples([shape, shape]), np.int32(seed % 2)]

    def function(a, b, i):
        return [block(a, b, i) for block in blocks]

    pjrun.check(export(function, *args), args, jax.jit(function)(*args), "--engine", "direct")
