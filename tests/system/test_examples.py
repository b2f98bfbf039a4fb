import importlib.util
import pathlib
import subprocess
import sys

import jax
import numpy as np
import pytest
from harness import BUILD
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

EXAMPLES = pathlib.Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PJRUN_CACHE_DIR", str(tmp_path / "cache"))


def export(example, folder):
    subprocess.run([sys.executable, EXAMPLES / example / "export.py", folder], check=True)


def run(example, *words):
    return subprocess.check_output([BUILD / example, *words], text=True)


def script_of(example):
    spec = importlib.util.spec_from_file_location(example, EXAMPLES / example / "export.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_the_humanoid_falls_as_in_mujoco(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    script = script_of("robot")
    assert "Rounding explains every difference" in capsys.readouterr().out
    heights = [float(row.split()[5]) for row in run("robot").splitlines()]

    model = script.mujoco.MjModel.from_xml_path(str(script.scene))
    data = script.mujoco.MjData(model)
    for height in heights:
        script.mujoco.mj_step(model, data, 20)
        assert height == pytest.approx(data.qpos[2], abs=5e-3)
    assert heights[-1] < heights[0] / 2


def test_the_arm_reaches_its_pose(tmp_path):
    export("robot_arm", tmp_path)
    rows = run("robot_arm", tmp_path / "arm.jaxexport").splitlines()[:-1]
    assert sum(int(row.split()[3]) for row in rows) == 3000


def test_the_sampling_controller_balances_its_pole_as_jax_would(pjrun, tmp_path):
    export("sampling_controller", tmp_path)
    assert "rollouts a second" in run("sampling_controller", tmp_path)

    script = script_of("sampling_controller")
    args = np.float32([0, 0.3, 0, 0]), np.zeros(script.HORIZON, np.float32), np.uint32([0, 1])
    model = (tmp_path / "control.jaxexport").read_bytes()
    pjrun.check(model, args, jax.jit(script.control)(*args), "--tolerance", 1e-4)


def test_text_generation_gives_jaxs_tokens(tmp_path):
    export("text_generation", tmp_path)
    prompt = "In 1969, the robot's café couldn't"
    output = run("text_generation", tmp_path, prompt)

    script, weights = (
        script_of("text_generation"),
        jax.device_put(load_file(tmp_path / "model.safetensors")),
    )
    vocabulary = hf_hub_download("distilbert/distilgpt2", "tokenizer.json")
    tokenizer = Tokenizer.from_file(vocabulary).compile()
    tokens = [int(token) for token in tokenizer.encode(prompt).ids]
    cache, step = script.empty_cache(), jax.jit(script.step)
    for position in range(len(tokens) + 39):
        token, _, cache = step(tokens[position], position, cache, weights)
        tokens += [int(token)] * (position + 1 == len(tokens))
    assert output.split("tokens:")[-1].split() == list(map(str, tokens))
    assert output.startswith(tokenizer.decode(tokens, skip_special_tokens=False))


def test_sharded_training_resumes_and_matches_jax(tmp_path):
    export("sharded_training", tmp_path)
    assert run("sharded_training", tmp_path, "120").startswith("step 120 on 4 devices")
    assert run("sharded_training", tmp_path, "180").startswith("step 300 on 4 devices")

    script = script_of("sharded_training")
    state, first_loss = script.train(script.initial_state())
    for _ in range(299):
        state, loss = jax.block_until_ready(script.train(state))
    assert loss < first_loss / 2
    for name, found in load_file(tmp_path / "state.safetensors").items():
        np.testing.assert_allclose(found, state[name], 0, 1e-5 * np.abs(state[name]).max())
