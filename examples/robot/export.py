"""Exports a step of MuJoCo's humanoid to the current folder, and checks it against JAX."""

import pathlib

import mujoco
import pjrun
from mujoco import mjx

scene = pathlib.Path(mjx.__file__).parent / "test_data/humanoid/humanoid.xml"
model = mjx.put_model(mujoco.MjModel.from_xml_path(str(scene)))
step, data = lambda data: mjx.step(model, data), mjx.make_data(model)
pjrun.export(step, data, path="humanoid.jaxexport", inputs_path="humanoid.npz")
print(pjrun.check(step, data))
