"""Exports an MPPI controller for a cart-pole, and the cart-pole itself. Usage: export.py FOLDER"""

import pathlib
import sys

import jax
import jax.numpy as jnp

TIME_STEP = 0.02
ROLLOUTS = 1024
HORIZON = 64
MOST_FORCE = 12.0
NOISE = 4.0
TEMPERATURE = 8.0


def step(state: jax.Array, force: jax.Array) -> jax.Array:
    """The state is the cart's place, the pole's angle from upright, and the rates of both.

    The cart has 1 kg, and the pole is 0.1 kg at the end of half a metre.
    """
    sin, cos, spin = jnp.sin(state[1]), jnp.cos(state[1]), state[3]
    push = (force + 0.1 * sin * (0.5 * spin**2 - 9.81 * cos)) / (1 + 0.1 * sin**2)
    rates = state[2:] + TIME_STEP * jnp.stack([push, (9.81 * sin - push * cos) / 0.5])
    return jnp.concatenate([state[:2] + TIME_STEP * rates, rates])


def cost_of(state: jax.Array, forces: jax.Array) -> jax.Array:
    def stage(state: jax.Array, force: jax.Array) -> tuple[jax.Array, jax.Array]:
        place, angle, speed, spin = state = step(state, force)
        return state, 10 * (1 - jnp.cos(angle)) + 2 * place**2 + 0.2 * speed**2 + 0.05 * spin**2

    return jax.lax.scan(stage, state, forces)[1].sum()


def control(state: jax.Array, plan: jax.Array, key: jax.Array) -> tuple[jax.Array, ...]:
    """Tries noisy copies of the plan, and averages them with most weight on the cheapest."""
    key, noise_key = jax.random.split(key)
    noise = NOISE * jax.random.normal(noise_key, (ROLLOUTS, HORIZON))
    tries = jnp.clip(plan + noise, -MOST_FORCE, MOST_FORCE)
    costs = jax.vmap(cost_of, (None, 0))(state, tries)
    plan = jax.nn.softmax(-costs / TEMPERATURE) @ tries
    return plan[0], jnp.append(plan[1:], 0), key, costs


def main(folder: pathlib.Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    state, plan, key = jnp.zeros(4), jnp.zeros(HORIZON), jax.random.PRNGKey(0)
    for name, exported in [
        ("step", jax.export.export(jax.jit(step))(state, plan[0])),
        ("control", jax.export.export(jax.jit(control))(state, plan, key)),
    ]:
        (folder / f"{name}.jaxexport").write_bytes(exported.serialize())


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
