"""Exports one millisecond of a seven-joint arm in MJX. Usage: export.py FOLDER"""

import pathlib
import sys

import jax
import jax.numpy as jnp
import mujoco
from jax import Array
from mujoco import mjx

JOINTS = 7
LINKS = "".join(
    f'<body pos="0 0 .2"><joint axis="{i % 2} {1 - i % 2} 0" range="-120 120"/>'
    '<geom type="capsule" fromto="0 0 0 0 0 .2" size=".03"/>'
    for i in range(JOINTS)
)
MODEL = mjx.put_model(
    mujoco.MjModel.from_xml_string(
        '<mujoco><option timestep=".001" iterations="4" ls_iterations="4"/><default>'
        '<geom contype="0" conaffinity="0"/><joint damping="1" armature=".1"/></default>'
        f"<worldbody>{LINKS}{'</body>' * JOINTS}</worldbody></mujoco>"
    )
)


def step(angles: Array, speeds: Array, torques: Array) -> dict[str, Array]:
    data = mjx.make_data(MODEL).replace(qpos=angles, qvel=speeds, qfrc_applied=torques)
    after = mjx.step(MODEL, data)
    return {"angles": after.qpos, "speeds": after.qvel, "gravity": after.qfrc_bias}


if __name__ == "__main__":
    exported = jax.export.export(jax.jit(step))(*jnp.zeros((3, JOINTS)))
    pathlib.Path(sys.argv[1], "arm.jaxexport").write_bytes(exported.serialize())
