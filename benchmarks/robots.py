"""MuJoCo's own humanoid, in MJX."""

import pathlib
from typing import Any

import jax
import numpy as np
from jax import Array
from programs import Program


def settled_humanoid() -> tuple[Any, Any]:
    """MuJoCo's model and data, once the feet are on the floor."""
    import mujoco
    from mujoco import mjx

    scene = pathlib.Path(mjx.__file__).parent / "test_data/humanoid/humanoid.xml"
    model = mujoco.MjModel.from_xml_path(str(scene))
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 100)
    return model, data


def humanoid() -> Program:
    """A step that takes and gives every leaf of mjx.Data."""
    from mujoco import mjx

    model, data = settled_humanoid()
    on_device = mjx.put_model(model)
    leaves, tree = jax.tree.flatten(mjx.put_data(model, data))

    def step(*state: Array) -> Any:
        return jax.tree.leaves(mjx.step(on_device, jax.tree.unflatten(tree, state)))

    return step, [np.asarray(leaf) for leaf in leaves]


def humanoid_x64() -> Program:
    step, state = humanoid()
    return jax.vmap(step), [np.stack([leaf] * 64) for leaf in state]


ROBOTS = [humanoid, humanoid_x64]
