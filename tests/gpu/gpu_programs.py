"""What check.py runs. Each entry of a table has a tolerance, a function and its arguments."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape, np.float32)


def positive_definite(*shape):
    root = normal(*shape, shape[-1])
    return root @ root.swapaxes(-1, -2) + shape[-1] * np.eye(shape[-1], dtype="f")


def exactly(function):
    """A GPU's float32 products are otherwise in TensorFloat-32."""
    return jax.default_matmul_precision("highest")(function)


def in_bfloat16(function):
    return lambda *args: function(*(x.astype(jnp.bfloat16) for x in args)).astype(jnp.float32)


def policy(x, w1, w2):
    return jnp.tanh(x @ w1) @ w2


def solve(a, b):
    return jnp.linalg.solve(a, b)


@exactly
def kalman_update(covariance, observed, residual):
    seen = observed @ covariance
    factor = jax.scipy.linalg.cho_factor(seen @ observed.T + jnp.eye(len(observed)))
    gain = jax.scipy.linalg.cho_solve(factor, seen).T
    return gain @ residual, covariance - gain @ seen


def rollout(state, torques):
    def step(state, torque):
        angle, rate = state
        rate += 0.02 * (torque - 9.8 * jnp.sin(angle) - 0.1 * rate)
        return jnp.stack([angle + 0.02 * rate, rate]), angle**2 + 0.1 * torque**2

    return lax.scan(step, state, torques)[1].sum()


def square_root(x):
    def is_far(root):
        return jnp.abs(root * root - x).max() > 1e-4

    return lax.while_loop(is_far, lambda root: (root + x / root) / 2, x)


def triangular_factors(a, b):
    return jnp.linalg.cholesky(a), solve(a, b), *jnp.linalg.qr(b)


@exactly
def spectral_factors(a, b):
    """Vectors have no fixed sign, so they are multiplied out."""
    values, vectors = jnp.linalg.eigh(a)
    results = [values, (vectors * values[..., None, :]) @ vectors.mT]
    for algorithm in [None, lax.linalg.SvdAlgorithm.QR]:
        for matrix in [a, b, b.mT]:
            u, s, vt = lax.linalg.svd(matrix, full_matrices=False, algorithm=algorithm)
            results += [s, (u * s[..., None, :]) @ vt]
    return results


def tridiagonals(a, b):
    off_diagonal = jnp.ones_like(a[..., 0])
    bands = off_diagonal.at[..., 0].set(0), 4 + a[..., 0] ** 2, off_diagonal.at[..., -1].set(0)
    solved = [lax.linalg.tridiagonal_solve(*bands, x) for x in [b, b[..., :1]]]
    return *solved, *lax.linalg.tridiagonal(a)[1:3]


def vendor_routines(a, b):
    """On one matrix and on a batch, of sizes on each side of where the routines change."""
    results = []
    for x, y in [(a, b), (a[0], b[0]), (a[:, :20, :20], b[:, :20, :18])]:
        results += [triangular_factors(x, y), spectral_factors(x, y), tridiagonals(x, y)]
    hermitian = a + 0.1j * (jnp.triu(a, 1) - jnp.tril(a, -1))
    return results, triangular_factors(hermitian, b + 1j), spectral_factors(hermitian, b + 1j)


def mosaic_kernel(x, y):
    from jax.experimental.pallas import mosaic_gpu

    def body(x_ref, y_ref, out_ref):
        out_ref[...] = x_ref[...] * y_ref[...] + 1

    return mosaic_gpu.kernel(body, out_type=jax.ShapeDtypeStruct(x.shape, x.dtype))(x, y)


def cudnn_attention(q, k, v):
    return jax.nn.dot_product_attention(q, k, v, is_causal=True, implementation="cudnn")


def hundred_leaves(*state):
    return [0.5 * x + 0.25 * jnp.sin(y) for x, y in zip(state, [*state[1:], state[0]], strict=True)]


PROGRAMS = {
    "elementwise": (1e-5, lambda x: jnp.tanh(x) * 2, normal(64)),
    "policy": (2e-3, policy, normal(1, 48), normal(48, 128) / 8, normal(128, 12)),
    "100 leaves": (1e-5, hundred_leaves, *normal(100, 6)),
    "512 solves": (1e-5, solve, positive_definite(512, 6), normal(512, 6, 1)),
    "512 filters": (
        1e-4,
        jax.vmap(kalman_update),
        positive_definite(512, 6),
        normal(512, 3, 6),
        normal(512, 3),
    ),
    "1024 rollouts": (1e-4, jax.vmap(rollout), normal(1024, 2), normal(1024, 50)),
    "open loop": (1e-5, square_root, 1 + normal(64) ** 2),
    "factorizations": (1e-4, triangular_factors, positive_definite(64, 24), normal(64, 24, 12)),
}
GPU_PROGRAMS = {
    "matmul": (2e-2, in_bfloat16(jnp.matmul), normal(2048, 2048), normal(2048, 2048)),
    "convolution": (
        2e-3,
        lambda x, k: lax.conv(x, k, (1, 1), "SAME"),
        normal(4, 32, 64, 64),
        normal(32, 32, 3, 3),
    ),
    "attention": (2e-2, in_bfloat16(jax.nn.dot_product_attention), *normal(3, 2, 512, 8, 64)),
    "cuDNN attention": (2e-2, in_bfloat16(cudnn_attention), *normal(3, 2, 512, 8, 64)),
    "Pallas": (1e-6, mosaic_kernel, normal(128, 128), normal(128, 128)),
    "vendor routines": (2e-4, vendor_routines, positive_definite(3, 48), normal(3, 48, 20)),
}
