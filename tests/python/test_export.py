import collections
import dataclasses
import json
import os
import pathlib
import subprocess
import sys

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pjrun
import pytest
from plain_c import build_and_run

Gains = collections.namedtuple("Gains", "p d")


@dataclasses.dataclass(frozen=True)
class Joints:
    qvel: np.ndarray
    qpos: np.ndarray


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class State:
    joints: Joints
    time: float
    label: str = dataclasses.field(default="arm", metadata={"static": True})


def step(state, gains, scale=1.0):
    qvel = state.joints.qvel - scale * (gains.p * state.joints.qpos + gains.d)
    return State(Joints(qvel, state.joints.qpos + qvel), state.time + 1)


START = State(Joints(np.float32([1, 2]), np.float32([3, 4])), 0.0)
GAINS = Gains(np.float32(0.5), np.float32([0, 1]))


def test_any_pytree_becomes_an_ordinary_export_with_its_names():
    pjrun.export(step, START, GAINS, kwargs={"scale": 2.0}, path="model", inputs_path="in.npz")
    function = pjrun.load("model")
    assert [leaf.name for leaf in function.inputs] == [
        "state.joints.qvel", "state.joints.qpos", "state.time", "gains.p", "gains.d", "scale",
    ]  # fmt: skip
    wanted = step(START, GAINS, 2.0)
    for found in [
        function(START, GAINS, scale=2),
        function(gains=GAINS, state=START, scale=2),
        function(*np.load("in.npz").values()),
    ]:
        assert found.joints.qpos.tolist() == wanted.joints.qpos.tolist() and found["time"] == 1

    exported = jax.export.deserialize(bytearray(pathlib.Path("model").read_bytes()))
    args, kwargs = exported.in_tree.unflatten(np.load("in.npz").values())
    assert exported.call(*args, **kwargs)["joints"]["qpos"].tolist() == wanted.joints.qpos.tolist()


def test_an_equinox_module_keeps_its_functions_and_flags():
    layers = [eqx.nn.MLP(3, 2, 8, 2, key=jax.random.key(0)), eqx.nn.Dropout(inference=True)]
    network, x = eqx.nn.Sequential(layers), np.float32([1, 2, 3])

    def apply(network, x):
        return network(x)

    np.testing.assert_allclose(
        pjrun.load(pjrun.export(apply, network, x))(network, x), network(x), 1e-5
    )
    np.testing.assert_allclose(pjrun.jit(apply)(network, x), network(x), 1e-5)
    assert pjrun.jit(lambda network: network)(network).layers[1].inference is True


def test_supported_custom_calls_are_allowed_and_others_are_named():
    def rotate(a):
        packed, taus = jnp.linalg.qr(a, mode="raw")
        return jax.lax.linalg.ormqr(packed.mT, taus, a)

    a = np.float32([[1, 2], [3, 5], [4, 0]])
    np.testing.assert_allclose(pjrun.load(pjrun.export(rotate, a))(a), rotate(a), atol=1e-5)

    own = jax.ffi.ffi_call("my_kernel", jax.ShapeDtypeStruct((), np.float32))
    with pytest.raises(pjrun.Error, match="my_kernel"):
        pjrun.export(own, a, path="model", inputs_path="in.npz")
    assert os.listdir() == []
    assert pjrun.export(own, a, custom_calls=["my_kernel"])


def test_symbolic_shapes_and_the_vjp():
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), np.float32)
    model = pjrun.export(lambda x: {"twice": 2 * x}, spec, vjp_order=1)
    function = pjrun.load(model)
    assert function.inputs[0].shape == ("n",)
    assert function([1, 2, 3])["twice"].tolist() == [2, 4, 6]
    assert function.specialize(n=1).prepare([4]).results()["twice"].shape == (1,)
    assert pjrun.load(model, vjp_order=1)(np.ones(2), np.ones(2))[0].tolist() == [2, 2]


def test_loading_and_calling_need_no_jax():
    pjrun.export(step, START, GAINS, path="model")
    script = """if True:
        import sys, pjrun
        state = {"joints": {"qpos": [3, 4], "qvel": [1, 2]}, "time": 0}
        print(pjrun.load("model")(state, {"p": 1, "d": [0, 0]}).joints.qvel)
        print("jax" in sys.modules)"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True) == "[-2. -2.]\nFalse\n"
    )


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Registered:
    qpos: np.ndarray
    unused: np.ndarray


jax.export.register_pytree_node_serialization(
    Registered,
    serialized_name="Registered",
    serialize_auxdata=lambda _: b"",
    deserialize_auxdata=lambda _: (),
)


def test_jaxs_own_exports_name_their_results_and_feed_back_whole(command):
    start = Registered(np.float32([1, 2]), np.int32(0))
    exported = jax.export.export(jax.jit(lambda data: Registered(2 * data.qpos, np.int32(7))))(
        start
    )
    pathlib.Path("model").write_bytes(exported.serialize())
    np.savez("in.npz", start.qpos, start.unused)
    done = command(
        "run",
        "model",
        "in.npz",
        "--feed-back",
        "result=data",
        "--steps",
        3,
        "-o",
        "out.npz",
        "--named",
        "--json",
    )
    assert [(x["path"], x["name"]) for x in json.loads(done.stdout)["results"]] == [
        ("result.0", "result.qpos"), ("result.1", "result.unused"),
    ]  # fmt: skip
    assert {k: v.tolist() for k, v in np.load("out.npz").items()} == {"qpos": [8, 16], "unused": 7}
    call = pjrun.load("model").prepare(start)
    call.run()
    for spelling in ["qpos", "result.qpos", "result.0", "0", 0]:
        assert call.output(spelling).tolist() == [2, 4]


def test_subtrees_are_fed_back_by_their_keys():
    def swapped(state, other):
        return {"next": Joints(state["qvel"] + 1, state["qpos"] * 2), "wrong": {"a": 1.0, "b": 2.0}}

    start = {"qpos": np.float32(3), "qvel": np.float32(10)}
    call = pjrun.load(pjrun.export(swapped, start, 1.0)).prepare(start, 1)
    with pytest.raises(pjrun.Error, match=r"none to match argument 0 \(state.qpos\)"):
        call.feed_back("wrong", "state")
    with pytest.raises(pjrun.Error, match="2 results.* 1 argument"):
        call.feed_back("next", "other")
    call.feed_back("next", "state")
    call.run()
    call.run()
    assert call.results()["next"] == {"qpos": 12, "qvel": 12}


def test_plain_c_takes_nested_structs(command, tmp_path):
    def advance(state, gains, odd):
        return step(state, gains), {"int": odd["*/ x"] + odd["x"], "none": odd["x"][:0]}

    pjrun.export(advance, START, GAINS, {"*/ x": np.ones(1), "x": np.ones(1)}, path="model")
    assert command("compile", "model", "--emit", "c", "--structs", "-o", "my-model").returncode == 0
    source = r"""
        #include <stdio.h>
        #include "my-model.h"
        static my_model_workspace workspace;
        int main(void) {
          my_model_inputs in = {.state.joints = {{1, 2}, {3, 4}},
                                .gains = {{0.5}, {0, 1}}, .odd.x = {5}};
          my_model_outputs out;
          for (int i = 0; i < 2; ++i) {
            my_model_run(&workspace, &in, &out);
            in.state = out.result._0;
          }
          printf("%g %g %g", in.state.joints.qpos[1], in.state.time[0], out.result._1.int_[0]);
        }"""
    wanted = step(step(START, GAINS), GAINS).joints.qpos[1]
    assert build_and_run(tmp_path, source) == f"{wanted:g} 2 5"
    subprocess.run(["c++", "-fsyntax-only", "-xc++", "my-model.h"], check=True)
