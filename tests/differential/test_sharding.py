import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export, export_as_the_next_jax, samples
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P


def mesh_of(count):
    return Mesh(np.array(jax.devices()[:count]).reshape(count // 2, 2), ("data", "model"))


def loss(weights, x, y):
    return jnp.mean((jnp.tanh(x @ weights[0]) @ weights[1] - y) ** 2)


def training_step(weights, x, y):
    value, gradients = jax.value_and_grad(loss)(weights, x, y)
    return [w - 0.1 * g for w, g in zip(weights, gradients, strict=True)], value


def collectives(x):
    ring = [(0, 1), (1, 0)]
    return (
        lax.psum(x, ("data", "model")), lax.pmax(x, "data"),
        lax.all_gather(x, "model", axis=1, tiled=True), lax.ppermute(x, "model", ring),
        lax.psum_scatter(x, "model", tiled=True), lax.all_to_all(x, "model", 0, 1, tiled=True),
        x + lax.axis_index("data"),
    )  # fmt: skip


def programs(mesh):
    def on(*spec):
        return NamedSharding(mesh, P(*spec))

    w1, w2, x, y = samples([(8, 16), (16, 4), (16, 8), (16, 4)])
    batch = on(("data", "model"))
    layers = [on(None, "model"), on("model", None)]
    tiles = P("data", "model")
    return {
        "data_parallel": (
            jax.jit(training_step, in_shardings=(on(), batch, batch)), [w1, w2], x, y
        ),
        "tensor_parallel": (
            jax.jit(training_step, in_shardings=(layers, on("data"), on("data")),
                    out_shardings=(layers, on()), donate_argnums=0),
            [w1, w2], x, y,
        ),
        "reshard": (
            jax.jit(lambda x, unused: x.T, in_shardings=(on("model", "data"), on()),
                    out_shardings=on(None, ("model", "data"))),
            x, y,
        ),
        "constraint_only": (
            jax.jit(lambda x, w: lax.with_sharding_constraint(x @ w, on("data")).sum(1)), x, w1,
        ),
        "shard_map": (
            jax.jit(jax.shard_map(collectives, mesh=mesh, in_specs=tiles, out_specs=tiles)), x,
        ),
        "linear_algebra": (
            jax.jit(jnp.linalg.cholesky, in_shardings=batch), *samples(["spd 8 3"]),
        ),
    }  # fmt: skip


@pytest.mark.parametrize("count", [2, 4, 8])
@pytest.mark.parametrize("name", programs(mesh_of(2)))
def test_matches_jax(pjrun, name, count):
    function, *args = programs(mesh_of(count))[name]
    exported = export(function, *args)
    assert exported.nr_devices == count
    expected = function(*args)
    for _from_the_cache_the_second_time in range(2):
        pjrun.check(exported, args, expected)
    pjrun.check(export_as_the_next_jax(function, *args), args, expected)
