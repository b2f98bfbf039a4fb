"""Programs under vmap, whose entries pjrun puts in the lanes of vectors."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export, samples
from jax import lax, random
from plain_c import check_emitted_c


def pendulum(x, u):
    angle, speed, wind = x
    return x + 0.05 * jnp.stack([speed, u[0] - jnp.sin(angle) - 0.1 * speed + wind, u[1] * wind])


def rollout(x, controls):
    return lax.scan(lambda x, u: (pendulum(x, u), x @ x), x, controls)


def newton(x, a):
    """Each entry takes its own number of rounds."""

    def step(state):
        x, rounds = state
        return (x + jnp.roll(a, 1) / x) / 2, rounds + 1

    return lax.while_loop(lambda s: abs(s[0] ** 2 - jnp.roll(a, 1)).max() > 0.02, step, (x + 1, 0))


def nested_loops(x, limit):
    def inner(i, x):
        return lax.while_loop(lambda y: y.sum() < i, lambda y: y[::-1] + abs(y[0]) + 0.5, x) / 2

    return lax.fori_loop(0, limit, inner, x)


def histogram(x, places):
    def step(counts, place):
        return counts.at[place].add(x[place]).at[place - 1].set(counts[2]), counts[place]

    return lax.scan(step, x, places - 1)


def noisy_walk(seed, x):
    def step(x, key):
        return pendulum(x, random.normal(key, (2,))), None

    return lax.scan(step, x, random.split(random.key(seed), 20))[0]


def linear_algebra(a, b):
    factor = jnp.linalg.cholesky(a)
    return (
        factor,
        jnp.linalg.solve(a[::-1], b),
        jnp.linalg.qr(a)[1],
        jax.scipy.linalg.cho_solve((factor, True), b),
    )


PROGRAMS = {
    "rollout": (rollout, (3,), (30, 2)),
    "gradient": (jax.grad(lambda u, x: rollout(x, u)[1].sum()), (20, 2), (3,)),
    "newton": (newton, "unit 3", "unit 3"),
    "nested_loops": (nested_loops, (3,), "int"),
    "branches": (
        lambda i, x: lax.switch(
            i, [lambda y: pendulum(y, y[1:]), jnp.flip, jnp.sort], pendulum(x, x)
        ),
        "int",
        (3,),
    ),
    "histogram": (histogram, (5,), "int 20"),
    "noisy_walk": (noisy_walk, "int", (3,)),
    "linear_algebra": (linear_algebra, "spd 5", (5,)),
    "filter": (
        lambda p, a: lax.fori_loop(0, 20, lambda _, p: a @ p @ a.T / 40 + jnp.eye(7), p),
        "spd 7",
        (7, 7),
    ),
}


def batch_of(specs, size, dtype=np.float32):
    def with_batch(spec):
        if isinstance(spec, tuple):
            return (size, *spec)
        kind, *sizes = spec.split()
        return " ".join([kind, str(size), *sizes])

    return [
        x.astype(dtype) if x.dtype == np.float32 else x for x in samples(map(with_batch, specs))
    ]


def check_in_lanes(pjrun, function, args):
    options = ["--flag", "pjrun_lanes=always"]
    pjrun.check(export(function, *args), args, jax.jit(function)(*args), "--threads", 3, *options)
    pjrun.command("inspect", "model", "--dump", "dump", *options)
    (mapped,) = (pjrun.folder / "dump").glob("*-map_batches.txt")
    assert " = map " in mapped.read_text()


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize(("size", "dtype"), [(203, np.float32), (64, np.float64)])
def test_matches_jax(pjrun, name, size, dtype):
    function, *specs = PROGRAMS[name]
    with jax.enable_x64(dtype == np.float64):
        check_in_lanes(pjrun, jax.vmap(function), batch_of(specs, size, dtype))


def test_any_axis_shared_arguments_and_nested_batches(pjrun):
    inner = jax.vmap(rollout, in_axes=(None, 2), out_axes=-1)
    check_in_lanes(pjrun, jax.vmap(inner, in_axes=(0, None)), samples([(2, 3), (20, 2, 45)]))


def test_a_sum_over_the_batch_at_the_end(pjrun):
    def controller(x, controls):
        costs = jax.vmap(rollout, in_axes=(None, 0))(x, controls)[1].mean(1)
        return jnp.einsum("b,btu->tu", jax.nn.softmax(-costs), controls)

    check_in_lanes(pjrun, controller, samples([(3,), (100, 20, 2)]))


def test_entries_that_mix_in_every_round(pjrun):
    def flock(x):
        def step(x, _):
            for _ in range(3):
                x = jax.vmap(pendulum)(x, x[:, 1:] - x[:, 1:].mean(0) + x[::-1, :2])
            return x, x

        return lax.scan(step, x, length=20)

    check_in_lanes(pjrun, flock, samples([(100, 3)]))


def test_a_loop_that_goes_on_for_all_while_any_entry_needs_it(pjrun):
    def settle(x):
        def step(x):
            return 0.8 * jax.vmap(pendulum)(x, x[:, :2] * x[:, 1:] / 9)

        return lax.while_loop(lambda x: (abs(x[:, 0]) > 0.5).any(), step, x)

    x = samples([(100, 3)])[0]
    x[:90] /= 100
    check_in_lanes(pjrun, settle, [x])


def test_a_nan_stays_in_its_own_entry(pjrun):
    args = batch_of(PROGRAMS["newton"][1:], 203)
    args[0][7, 1] = np.nan
    check_in_lanes(pjrun, jax.vmap(newton), args)


def test_results_do_not_depend_on_the_threads(pjrun):
    args = batch_of([(3,), (100, 2)], 1003)
    model = export(jax.vmap(rollout), *args)
    alone, shared = (pjrun.results(model, args, "--threads", count) for count in (1, 5))
    np.testing.assert_equal(alone, shared)


def test_plain_c(pjrun):
    check_emitted_c(pjrun, jax.vmap(rollout), (70, 3), (70, 30, 2))
