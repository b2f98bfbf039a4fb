"""Exports a quadrotor's dynamics and its hover controller, for main.cpp."""

import pathlib

import jax
import jax.numpy as jnp

TIME_STEP = 0.002
GRAVITY = 9.81
INERTIA = jnp.array([0.010, 0.010, 0.018])
# From the four rotors' thrusts to the three torques.
MIXER = jnp.array([[0, 0.15, 0, -0.15], [-0.15, 0, 0.15, 0], [0.02, -0.02, 0.02, -0.02]])
HOVER_THRUST = jnp.full(4, GRAVITY / 4)


def rates(state: jax.Array, thrusts: jax.Array) -> jax.Array:
    """The state is position, velocity, roll-pitch-yaw and body rates. The mass is 1 kg."""
    _, velocity, angles, spin = jnp.split(state, 4)
    (sr, sp, sy), (cr, cp, cy) = jnp.sin(angles), jnp.cos(angles)
    up = jnp.stack([cy * sp * cr + sy * sr, sy * sp * cr - cy * sr, cp * cr])
    turn = spin[1] * sr + spin[2] * cr
    angle_rates = jnp.stack([spin[0] + turn * sp / cp, spin[1] * cr - spin[2] * sr, turn / cp])
    torque = MIXER @ thrusts - jnp.cross(spin, INERTIA * spin)
    acceleration = up * thrusts.sum() - jnp.array([0, 0, GRAVITY])
    return jnp.concatenate([velocity, acceleration, angle_rates, torque / INERTIA])


def step(state: jax.Array, thrusts: jax.Array) -> jax.Array:
    midpoint = state + TIME_STEP / 2 * rates(state, thrusts)
    return state + TIME_STEP * rates(midpoint, thrusts)


def lqr_gain() -> jax.Array:
    a, b = jax.jacfwd(step, argnums=(0, 1))(jnp.zeros(12), HOVER_THRUST)
    state_cost = jnp.diag(jnp.repeat(jnp.array([8.0, 1.0, 4.0, 0.1]), 3))
    cost = state_cost
    for _ in range(3000):
        gain = jnp.linalg.solve(jnp.eye(4) + b.T @ cost @ b, b.T @ cost @ a)
        cost = state_cost + a.T @ cost @ (a - b @ gain)
        cost = (cost + cost.T) / 2
    return gain


def main() -> None:
    jax.config.update("jax_traceback_in_locations_limit", 0)
    gain = lqr_gain()

    def control(state: jax.Array, target: jax.Array) -> jax.Array:
        error = jnp.concatenate([jnp.clip(state[:3] - target, -1, 1), state[3:]])
        return jnp.clip(HOVER_THRUST - gain @ error, 0, 6)

    for function, second in [(step, HOVER_THRUST), (control, jnp.zeros(3))]:
        exported = jax.export.export(jax.jit(function))(jnp.zeros(12), second)
        path = pathlib.Path(__file__).with_name(f"{function.__name__}.jaxexport")
        path.write_bytes(exported.serialize())


if __name__ == "__main__":
    main()
