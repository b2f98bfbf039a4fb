import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pjrun
import pytest
from jax.extend.core import Primitive
from jax.interpreters import mlir


def assert_same(found, wanted):
    assert jax.tree.structure(found) == jax.tree.structure(wanted)
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(wanted), strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        np.testing.assert_allclose(a.astype(float), b.astype(float), 1e-6)


def test_follows_jax_through_changes_of_shape_and_type():
    traces = []

    def scaled(x, scale):
        traces.append(x)
        return {"y": x * scale, "none": None, "sums": [x.sum()]}

    ours, theirs = pjrun.jit(scaled), jax.jit(lambda *args: scaled(*args))
    x = np.float32([1, 2, 3])
    calls = [
        (x, 2.0), (x, 3.0), (x, 2), (x, True), (x[:2], 2.0), (x.astype(float), 0.1),
        (x, np.float32(2)), (x.astype(jnp.bfloat16), 0.5),
        (x.astype(jnp.bfloat16), np.float32(0.5)),
        (x.astype(int), 2), (jnp.array(x), jnp.array(4.0)), (x[::-1], 5.0), (x, x),
    ]  # fmt: skip
    for args in calls:
        assert_same(ours(*args), theirs(*args))
    traces.clear()
    for args in calls * 2:
        assert_same(ours(*args), theirs(*args))
    assert not traces
    ours(x.astype(float), 0.1)
    with jax.enable_x64():
        assert_same(ours(x.astype(float), 0.1), theirs(x.astype(float), 0.1))


def test_static_arguments_come_by_position_or_by_name():
    @pjrun.jit(static_argnames="count")
    def repeated(x, count):
        return jnp.tile(x, count)

    x = np.float32([1])
    assert [len(y) for y in (repeated(x, 2), repeated(x, 3), repeated(x, count=4))] == [2, 3, 4]
    with pytest.raises(pjrun.Error, match="hashable"):
        repeated(x, [2])


def test_keys_and_classes_come_back_as_they_went():
    @dataclasses.dataclass
    class Walker:
        key: jax.Array
        place: float
        name: str

    def walk(walker):
        key, own = jax.random.split(walker.key)
        return Walker(key, walker.place + jax.random.uniform(own), walker.name)

    start, quick = Walker(jax.random.key(1), 0.0, "one"), pjrun.jit(walk)
    found, wanted = quick(quick(start)), walk(walk(start))
    assert (found.key, found.place, found.name) == (wanted.key, wanted.place, "one")


def test_jax_can_transform_it():
    square = pjrun.jit(lambda x: x * x)
    assert jax.vmap(jax.grad(square))(jnp.array([1.0, 3])).tolist() == [2, 6]


def test_check_tells_conditioning_from_a_fault():
    def chaos(x, key):
        far = jax.lax.fori_loop(0, 60, lambda _, x: 3.9 * jnp.sin(x) * jnp.cos(x), x)
        return {"near": x + 1, "far": far, "key": key}

    report = pjrun.check(chaos, np.linspace(0.1, 1, 50), jax.random.key(0))
    verdicts = {result.name: result.verdict for result in report.results}
    assert verdicts == {
        "result.far": "ill-conditioned",
        "result.key": "agrees",
        "result.near": "agrees",
    }
    assert (
        report.ok and report.seconds > 0 and report.jax_seconds > 0 and "result.far" in str(report)
    )

    # The two are given different programs.
    offsets = iter([0.0])
    shifted = Primitive("shifted")
    shifted.def_abstract_eval(lambda x: x)

    def lower(context, x):
        offset = next(offsets, 1.0)
        return mlir.lower_fun(lambda x: x + offset, multiple_results=False)(context, x)

    mlir.register_lowering(shifted, lower)
    assert not pjrun.check(lambda x: shifted.bind(x), np.ones(3)).ok
