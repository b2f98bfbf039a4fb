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


def stencil_gradient() -> Program:
    def loss(u: Array, speed: Array) -> Array:
        for _ in range(8):
            edged = jnp.pad(u, 1)
            around = edged[2:, 1:-1] + edged[:-2, 1:-1] + edged[1:-1, 2:] + edged[1:-1, :-2]
            u += 0.05 * speed * (around - 4 * u)
        return (u**2).sum()

    return jax.grad(loss, (0, 1)), [normal(256, 256), normal(256, 256)]


def stft() -> Program:
    return (lambda x: jnp.abs(jax.scipy.signal.stft(x, nperseg=512)[2])), [normal(16_000)]


def conv_transpose() -> Program:
    def upsample(x: Array, kernel: Array) -> Array:
        return lax.conv_transpose(x, kernel, (2, 2), "SAME")

    return upsample, [normal(1, 32, 32, 64), normal(4, 4, 64, 32)]


def gammaln() -> Program:
    return jax.scipy.special.gammaln, [5 * abs(normal(20_000)).astype(float)]


def align_points() -> Program:
    """Kabsch's rotation between two clouds."""

    def rotation(a: Array, b: Array) -> Array:
        u, _, vt = jnp.linalg.svd(a.T @ b)
        return (u * jnp.array([1, 1, jnp.linalg.det(u @ vt)])) @ vt

    return rotation, [normal(20, 3), normal(20, 3)]


def nearest_covariance() -> Program:
    def clip_eigenvalues(a: Array) -> Array:
        values, vectors = jnp.linalg.eigh(a)
        return (vectors * jnp.maximum(values, 0.1)[:, None]) @ vectors.mT

    return clip_eigenvalues, [normal(256, 4, 4)]


OPERATIONS = [
    sort, top_k, argmax, scaled_product, cached_attention, column_sums, transpose, fft2, stencil,
    stencil_gradient, stft, conv_transpose, gammaln, align_points, nearest_covariance,
]  # fmt: skip
