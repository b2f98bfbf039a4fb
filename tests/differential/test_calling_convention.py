import collections
import dataclasses
import json
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export, samples
from jax._src import effects
from jax.extend.core import Primitive
from jax.interpreters import mlir

ENGINES = ["direct", "pjrt"]


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Body:
    position: jax.Array
    mass: jax.Array


jax.export.register_pytree_node_serialization(
    Body, serialized_name="Body", serialize_auxdata=lambda _: b"", deserialize_auxdata=lambda _: ()
)


def test_custom_nodes_are_named_by_their_fields(pjrun):
    def momentum(body, extra):
        return collections.OrderedDict(p=body.position * body.mass + extra["z"], none=None)

    position, mass, z = samples([(3,), (), (3,)])
    args = [Body(position, mass), {"z": z}]
    pjrun.check(export(momentum, *args), args, momentum(*args))
    report = json.loads(pjrun.command("inspect", "model", "--json").stdout)
    assert [leaf["name"] for leaf in report["inputs"]] == ["body.position", "body.mass", "extra.z"]
    assert [leaf["path"] for leaf in report["outputs"]] == ["result.p"]


def test_the_vjp_is_a_second_function(pjrun):
    def function(x, steps):
        return jnp.sin(x) * steps, x.sum()

    x, steps, *cotangents = samples([(3,), "int 3", (3,), ()])
    model = export(function, x, steps).serialize(vjp_order=1)
    pjrun.check(model, [x, steps], function(x, steps))
    expected = jax.vjp(function, x, steps)[1](tuple(cotangents))
    pjrun.check(model, [x, steps, cotangents], expected, "--vjp")
    assert "vjp_order=1" in pjrun.refusal(export(function, x, steps), [x, steps], "--vjp")


@dataclasses.dataclass(frozen=True)
class Logging(effects.Effect):
    pass


@pytest.mark.parametrize("engine", ENGINES)
def test_ordered_effects_take_no_argument(pjrun, engine):
    for allowed in [effects.ordered_effects, effects.lowerable_effects]:
        allowed.add_type(Logging)
    logged = Primitive("logged")
    logged.def_effectful_abstract_eval(lambda x: (x, {Logging()}))

    def lower(context, x):
        context.set_tokens_out(context.tokens_in)
        return [x]

    mlir.register_lowering(logged, lower)
    args = samples([(3,)])
    exported = export(lambda x: logged.bind(2 * x), *args)
    assert exported.ordered_effects
    pjrun.check(exported, args, 2 * args[0], "--engine", engine)


@pytest.fixture(scope="module")
def handlers(tmp_path_factory, request):
    library = tmp_path_factory.mktemp("ffi") / "handlers.so"
    source = request.path.with_name("handlers.cpp")
    build = ["c++", "-std=c++17", "-shared", "-fPIC", "-w", f"-I{jax.ffi.include_dir()}"]
    subprocess.run([*build, source, "-o", library], check=True)
    return [f"--ffi=scale={library}:scale", f"--ffi=later={library}:later"]


@pytest.mark.parametrize("engine", ENGINES)
def test_handlers_built_with_todays_jaxlib(pjrun, handlers, engine):
    def function(x):
        scale = jax.ffi.ffi_call("scale", (x, jax.ShapeDtypeStruct((), np.int32)))
        scaled, length = scale(x, factor=2.0, offsets=np.float32([1, 2, 3]), label="four")
        return jax.ffi.ffi_call("later", x)(scaled), length

    x = np.float32([1, 2, 3])
    exported = export(function, x)
    options = ["--engine", engine, *handlers]
    pjrun.check(exported, [x], [np.float32([-3, -6, -9]), np.int32(4)], *options)
    assert "'scale' failed: a negative value" in pjrun.refusal(exported, [-x], *options)
    assert "'later' failed: too large" in pjrun.refusal(exported, [99 * x], *options)
    assert "later, scale" in pjrun.refusal(exported, [x], "--engine", engine)
