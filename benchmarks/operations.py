"""Single operations on arrays of middling size, which programs of every field contain."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from programs import Program, normal


def sort() -> Program:
    return jnp.sort, [normal(100_000)]


def top_k() -> Program:
    return (lambda x: lax.top_k(x, 40)[0]), [normal(50_000)]


def argmax() -> Program:
    return (lambda x: x.argmax(1)), [normal(64, 1000)]


def scaled_product() -> Program:
    return (lambda x, w, scale: x @ (w * scale)), [normal(512), normal(512, 1024), normal(1024)]


def cached_attention() -> Program:
    def f(query: Array, keys: Array, values: Array) -> Array:
        weights = jax.nn.softmax(jnp.einsum("hd,shd->hs", query, keys) / 8)
        return jnp.einsum("hs,shd->hd", weights, values)

    return f, [normal(8, 64), normal(512, 8, 64), normal(512, 8, 64)]


def column_sums() -> Program:
    return (lambda x: x.sum(0)), [normal(2048, 1024)]


def transpose() -> Program:
    return jnp.transpose, [normal(1024, 1024)]


def fft2() -> Program:
    return (lambda x: jnp.abs(jnp.fft.fft2(x))), [normal(128, 128)]


def stencil() -> Program:
    def spread(_: Array, u: Array) -> Array:
        return u + 0.1 * sum(jnp.roll(u, step, axis) - u for step in (1, -1) for axis in (0, 1))

    return (lambda u: lax.fori_loop(0, 20, spread, u)), [normal(512, 512)]


OPERATIONS = [
    sort, top_k, argmax, scaled_product, cached_attention, column_sums, transpose, fft2, stencil,
]  # fmt: skip
