"""Programs under vmap, as in sampling controllers, ensembles and fleets of simulated robots."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import more_programs
import numpy as np
import programs
from jax import Array, lax
from programs import Program, normal


def rollout() -> Program:
    def stage(x: Array, u: Array) -> Any:
        x = programs.rk4(x, u)
        return x, (x[:6] ** 2).sum() + 0.01 * (u**2).sum()

    return (lambda controls, x: lax.scan(stage, x, controls)[1].sum()), programs.mpc_grad()[1]


def epidemic() -> Program:
    """A year of an SEIR model, day by day."""

    def f(state: Array, rates: Array) -> Any:
        def day(state: Array, _: None) -> Any:
            s, e, i, _r = state
            flows = jnp.stack([rates[0] * s * i, rates[1] * e, rates[2] * i])
            return state + jnp.pad(flows, (1, 0)) - jnp.pad(flows, (0, 1)), i

        final, infected = lax.scan(day, state, length=365)
        return final, infected.max()

    return f, [np.float32([0.98, 0.01, 0.01, 0]), np.float32([0.4, 0.2, 0.1])]


def kepler() -> Program:
    """A planet's place, by Newton's method until it converges."""

    def f(orbit: Array) -> Array:
        size, eccentricity, mean_anomaly = orbit

        def error(anomaly: Array) -> Array:
            return anomaly - eccentricity * jnp.sin(anomaly) - mean_anomaly

        anomaly = lax.while_loop(
            lambda x: abs(error(x)) > 1e-6,
            lambda x: x - error(x) / jax.grad(error)(x),
            mean_anomaly,
        )
        across = jnp.sqrt(1 - eccentricity**2) * jnp.sin(anomaly)
        return size * jnp.stack([jnp.cos(anomaly) - eccentricity, across])

    return f, [np.float32([1.5, 0.6, 1.0])]


def ray_march() -> Program:
    """A ray's way to the nearest of five spheres."""
    centres = normal(5, 3) + np.float32([0, 0, 5])

    def f(direction: Array) -> Array:
        def advance(_: int, point: Array) -> Array:
            distance = (jnp.linalg.norm(point - centres, axis=1) - 1).min()
            return point + jnp.minimum(distance, 0.5) * direction / jnp.linalg.norm(direction)

        return lax.fori_loop(0, 32, advance, jnp.zeros(3))

    return f, [centres[0]]


def curve_fit() -> Program:
    """Ten Gauss-Newton steps on a decay with three parameters."""
    times = np.linspace(0, 3, 12, dtype=np.float32)

    def f(measured: Array) -> Array:
        def residuals(p: Array) -> Array:
            return p[0] * jnp.exp(-p[1] * times) + p[2] - measured

        def improve(_: int, p: Array) -> Array:
            jacobian = jax.jacfwd(residuals)(p)
            return p - jnp.linalg.solve(
                jacobian.T @ jacobian + 0.01 * jnp.eye(3), jacobian.T @ residuals(p)
            )

        return lax.fori_loop(0, 10, improve, jnp.ones(3))

    return f, [2 * np.exp(-1.3 * times) + np.float32(0.5)]


def batched(program: Callable[[], Program], count: int = 256) -> Callable[[], Program]:
    def make() -> Program:
        f, inputs = program()
        return jax.vmap(f), [x + normal(count, *x.shape, scale=0.001) for x in inputs]

    make.__name__ = f"{program.__name__}_x{count}"
    return make


CONTROL_BATCHES = [
    batched(program)
    for program in [
        programs.step,
        rollout,
        programs.ekf,
        programs.mpc_grad,
        programs.riccati,
        programs.ode,
        programs.mjx_arm,
        programs.mjx_walker,
    ]
]
OTHER_BATCHES = [
    batched(epidemic, 1000), batched(kepler, 4096),
    batched(ray_march, 1024), batched(curve_fit, 500),
    batched(more_programs.equalizer, 64), batched(more_programs.inverse_kinematics, 100),
]  # fmt: skip
