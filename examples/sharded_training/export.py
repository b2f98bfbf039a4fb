"""Exports a training step that is data-parallel over four devices. Usage: export.py FOLDER"""

import os
import pathlib
import sys

os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, random
from jax.sharding import NamedSharding, PartitionSpec
from safetensors.numpy import save_file

MESH = jax.sharding.Mesh(np.array(jax.devices("cpu")[:4]), ("batch",))
State = dict[str, Array]


def initial_state() -> State:
    first, second = random.split(random.key(0))
    return {
        "step": jnp.zeros((), jnp.int32),
        "w1": random.normal(first, (2, 64)),
        "b1": jnp.linspace(-1, 1, 64),
        "w2": random.normal(second, (64,)) / 16,
    }


def loss_of(weights: State, points: Array) -> Array:
    predicted = jnp.tanh(points @ weights["w1"] + weights["b1"]) @ weights["w2"]
    return jnp.mean((predicted - jnp.sin(2 * points[:, 0]) * points[:, 1]) ** 2)


@jax.jit(in_shardings=NamedSharding(MESH, PartitionSpec()))
def train(state: State) -> tuple[State, Array]:
    """The batch comes from the step's number, so a resumed run goes on just as it would have."""
    points = random.uniform(random.key(state["step"]), (512, 2), minval=-1, maxval=1)
    points = jax.lax.with_sharding_constraint(points, NamedSharding(MESH, PartitionSpec("batch")))
    weights = {name: value for name, value in state.items() if name != "step"}
    loss, gradients = jax.value_and_grad(loss_of)(weights, points)
    updated = jax.tree.map(lambda weight, slope: weight - 0.03 * slope, weights, gradients)
    return updated | {"step": state["step"] + 1}, loss


if __name__ == "__main__":
    folder, state = pathlib.Path(sys.argv[1]), initial_state()
    (folder / "train.jaxexport").write_bytes(jax.export.export(train)(state).serialize())
    save_file(jax.tree.map(np.asarray, state), folder / "state.safetensors")
