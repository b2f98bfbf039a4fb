"""The benchmark's programs from robotics and machine learning, as JAX users write them."""

import os
from collections.abc import Callable
from itertools import pairwise
from typing import Any

# diffrax's default is a host callback, which cannot be exported.
os.environ.setdefault("EQX_ON_ERROR", "nan")

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

# A function and its arguments.
Program = tuple[Callable[..., Any], list[Any]]

rng = np.random.default_rng(0)
HOVER = np.array([0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0.1, 0, 0], np.float32)


def normal(*shape: int, scale: float = 1.0) -> np.ndarray:
    return (rng.standard_normal(shape) * scale).astype(np.float32)


def quadrotor(x: Array, u: Array) -> Array:
    v, (a, b, c, d), w = x[3:6], x[6:10], x[10:]
    up = jnp.array([2 * (b * d + a * c), 2 * (c * d - a * b), 1 - 2 * (b * b + c * c)])
    inertia = jnp.array([0.01, 0.01, 0.02])
    torque = 0.02 * jnp.array([u[0] - u[2], u[1] - u[3], 0.1 * (u[0] - u[1] + u[2] - u[3])])
    spin = 0.5 * jnp.array(
        [
            -b * w[0] - c * w[1] - d * w[2],
            a * w[0] + c * w[2] - d * w[1],
            a * w[1] - b * w[2] + d * w[0],
            a * w[2] + b * w[1] - c * w[0],
        ]
    )
    return jnp.concatenate(
        [
            v,
            up * u.sum() - jnp.array([0, 0, 9.81]),
            spin,
            (torque - jnp.cross(w, inertia * w)) / inertia,
        ]
    )


def rk4(x: Array, u: Array, h: float = 0.02) -> Array:
    k1 = quadrotor(x, u)
    k2 = quadrotor(x + h / 2 * k1, u)
    k3 = quadrotor(x + h / 2 * k2, u)
    return x + h / 6 * (k1 + 2 * k2 + 2 * k3 + quadrotor(x + h * k3, u))


def add() -> Program:
    return (lambda a, b: a + b), [normal(4), normal(4)]


def policy() -> Program:
    sizes = [48, 128, 128, 12]

    def f(x: Array, *w: Array) -> Any:
        for i in range(2):
            x = jnp.tanh(x @ w[2 * i] + w[2 * i + 1])
        return x @ w[4] + w[5]

    weights = [
        w for m, n in pairwise(sizes) for w in (normal(m, n, scale=0.1), normal(n, scale=0.1))
    ]
    return f, [normal(1, 48), *weights]


def step() -> Program:
    return rk4, [HOVER, 2.45 + normal(4, scale=0.1)]


def ekf() -> Program:
    def f(x: Array, p: Array, u: Array, z: Array) -> Any:
        jac = jax.jacfwd(rk4)(x, u)
        x, p = rk4(x, u), jac @ p @ jac.T + 1e-3 * jnp.eye(13)
        for i in range(3):
            gain = p[:, i] / (p[i, i] + 0.01)
            x, p = x + gain * (z[i] - x[i]), p - jnp.outer(gain, p[i])
        return x, p

    return f, [HOVER, np.eye(13, dtype=np.float32), 2.45 + normal(4, scale=0.1), normal(3)]


def mpc_grad() -> Program:
    def cost(controls: Array, x: Array) -> Any:
        def stage(x: Array, u: Array) -> Any:
            x = rk4(x, u)
            return x, (x[:6] ** 2).sum() + 0.01 * (u**2).sum()

        return lax.scan(stage, x, controls)[1].sum()

    return jax.value_and_grad(cost), [2.45 + normal(50, 4, scale=0.1), HOVER]


def kalman_scan() -> Program:
    a = np.eye(6, dtype=np.float32) + normal(6, 6, scale=0.002)

    def update(state: Any, z: Array) -> Any:
        x, p = a @ state[0], a @ state[1] @ a.T + 0.01 * jnp.eye(6)
        gain = p[:, 0] / (p[0, 0] + 1)
        return (x + gain * (z - x[0]), p - jnp.outer(gain, p[0])), x

    return (lambda zs: lax.scan(update, (jnp.zeros(6), jnp.eye(6)), zs)[1]), [normal(1000)]


def riccati() -> Program:
    def f(a: Array, b: Array) -> Any:
        def stage(p: Array, ab: Any) -> Any:
            a, b = ab
            gain = jnp.linalg.solve(jnp.eye(4) + b.T @ p @ b, b.T @ p @ a)
            p = jnp.eye(12) + a.T @ p @ (a - b @ gain)
            return (p + p.T) / 2, gain

        return lax.scan(stage, jnp.eye(12), (a, b), reverse=True)[1]

    return f, [
        np.eye(12, dtype=np.float32) + normal(30, 12, 12, scale=0.02),
        normal(30, 12, 4, scale=0.1),
    ]


def ode() -> Program:
    import diffrax

    def lorenz(t: Any, y: Array, _: Any) -> Any:
        return jnp.array(
            [10 * (y[1] - y[0]), y[0] * (28 - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]]
        )

    def f(y0: Array) -> Any:
        return diffrax.diffeqsolve(
            diffrax.ODETerm(lorenz),
            diffrax.Tsit5(),
            0.0,
            3.0,
            0.01,
            y0,
            throw=False,
            stepsize_controller=diffrax.PIDController(1e-5, 1e-6),
            saveat=diffrax.SaveAt(ts=jnp.linspace(0, 3, 100)),
        ).ys

    return f, [np.ones(3, np.float32)]


def mjx_program(xml: str, spread: float) -> Program:
    import mujoco
    from mujoco import mjx

    model = mjx.put_model(mujoco.MjModel.from_xml_string(xml))
    data = mjx.make_data(model)

    def f(qpos: Array, qvel: Array, force: Array) -> Any:
        after = mjx.step(model, data.replace(qpos=qpos, qvel=qvel, qfrc_applied=force))
        return after.qpos, after.qvel

    return f, [
        np.asarray(data.qpos) + normal(model.nq, scale=spread),
        normal(model.nv, scale=0.2),
        normal(model.nv, scale=0.2),
    ]


def mjx_arm() -> Program:
    links = "".join(
        f'<body pos="0 0 .2"><joint axis="{i % 2} {1 - i % 2} 0" '
        'damping=".1" range="-90 90"/>'
        '<geom type="capsule" size=".03 .08" contype="0" conaffinity="0"/>'
        for i in range(7)
    )
    return mjx_program(
        '<mujoco><option jacobian="sparse" solver="CG" iterations="4" ls_iterations="4"/>'
        f"<worldbody>{links}{'</body>' * 7}</worldbody></mujoco>",
        0.2,
    )


def mjx_walker() -> Program:
    """Four legs on a floor, with MJX's default dense Newton solver, which calls LAPACK."""
    legs = "".join(
        f'<body pos="{x} {y} 0"><joint axis="1 0 0" range="-30 30"/>'
        '<joint axis="0 1 0" range="-60 60"/>'
        '<geom type="capsule" fromto="0 0 0 0 0 -.15" size=".02"/><body pos="0 0 -.15">'
        '<joint axis="0 1 0" range="-90 90"/>'
        '<geom type="sphere" pos="0 0 -.13" size=".03" contype="1"/>'
        "</body></body>"
        for x in (-0.2, 0.2)
        for y in (-0.1, 0.1)
    )
    return mjx_program(
        '<mujoco><option iterations="4" ls_iterations="8"/><default>'
        '<geom contype="0" conaffinity="0"/><joint damping=".5" armature=".01"/></default>'
        '<worldbody><geom type="plane" size="5 5 1" conaffinity="1"/><body pos="0 0 .305">'
        f'<freejoint/><geom type="box" size=".2 .1 .04"/>{legs}</body></worldbody></mujoco>',
        0.001,
    )


def md() -> Program:
    def energy(x: Array) -> Any:
        d = x[:, None] - x[None]
        inverse6 = 1 / ((d * d).sum(-1) + 1e6 * jnp.eye(len(x))) ** 3
        return 2 * (inverse6**2 - inverse6).sum()

    grid = 1.2 * np.stack(np.meshgrid(*[np.arange(6)] * 3), -1).reshape(-1, 3)
    return jax.value_and_grad(energy), [grid.astype(np.float32) + normal(216, 3, scale=0.03)]


def transformer(tokens: int, layers: int = 4, width: int = 384, heads: int = 6) -> Program:
    def norm(x: Array) -> Any:
        return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)

    def f(x: Array, *w: Array) -> Any:
        for qkv, out, up, down in zip(w[::4], w[1::4], w[2::4], w[3::4], strict=True):
            q, k, v = (t.reshape(tokens, heads, -1) for t in jnp.split(norm(x) @ qkv, 3, -1))
            p = jax.nn.softmax(jnp.einsum("thd,shd->hts", q, k) / 8)
            x = x + jnp.einsum("hts,shd->thd", p, v).reshape(tokens, width) @ out
            x = x + jax.nn.gelu(norm(x) @ up) @ down
        return x

    shapes = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)] * layers
    return f, [normal(tokens, width), *(normal(*s, scale=0.03) for s in shapes)]


def decode() -> Program:
    return transformer(1)


def encoder() -> Program:
    return transformer(128)


def cnn() -> Program:
    channels = [3, 32, 64, 64, 128]

    def f(x: Array, *kernels: Array) -> Any:
        for i, kernel in enumerate(kernels):
            x = jax.nn.relu(
                lax.conv_general_dilated(
                    x, kernel, (2 - i % 2,) * 2, "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
                )
            )
        return x.mean((1, 2))

    return f, [
        normal(1, 128, 128, 3),
        *(normal(3, 3, m, n, scale=0.05) for m, n in pairwise(channels)),
    ]


def matmul() -> Program:
    return (lambda a, b: a @ b), [normal(1024, 1024), normal(1024, 1024)]


def well_conditioned() -> np.ndarray:
    root = normal(512, 512)
    return root @ root.T + 512 * np.eye(512, dtype=np.float32)


def solve() -> Program:
    return jnp.linalg.solve, [well_conditioned(), normal(512, 512)]


# The vectors are computed too. They are left out since their signs are arbitrary.
def eigh() -> Program:
    return (lambda a: jnp.linalg.eigh(a)[0]), [well_conditioned()]


def svd() -> Program:
    return (lambda a: jnp.linalg.svd(a)[1]), [normal(512, 512)]


CONTROL = [add, policy, step, ekf, mpc_grad, kalman_scan, riccati, ode, mjx_arm, mjx_walker, md]
LARGE = [decode, encoder, cnn, matmul]
LAPACK = [solve, eigh, svd]
