import json
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pjrun
import pytest
from jax import lax


def loop(test, step=1, start=0):
    def function(x, n):
        first = n if start is None else start
        return lax.while_loop(
            lambda s: test(*s, n), lambda s: (s[0] + step, jnp.sin(s[1])), (first, x)
        )

    return function


def triangle(x, n):
    return lax.fori_loop(0, 50, lambda i, x: lax.fori_loop(i, 50, lambda _, x: jnp.sin(x), x), x)


BOUNDED = {
    "scan": lambda x, n: lax.scan(lambda x, _: (jnp.sin(x), x), x, length=100),
    "early_exit": loop(lambda i, x, n: (x > 0.1) & (i < 100)),
    "done": loop(lambda i, x, n: ~((x < 0.1) | (i >= 100))),
    "downward": loop(lambda i, x, n: i > -100, step=-3),
    "clamped": loop(lambda i, x, n: i < jnp.minimum(n, 100)),
    "triangle": triangle,
    "batch": lambda x, n: jax.vmap(loop(lambda i, x, n: (x > 0.1) & (i < 100)), (0, None))(
        x + jnp.arange(40), n
    ),
    "eigh": lambda x, n: jnp.linalg.eigvalsh(jnp.full((3, 3), x)),
}
UNBOUNDED = {
    "until_small": loop(lambda i, x, n: x > 0.1),
    "either": loop(lambda i, x, n: (x > 0.1) | (i < 100)),
    "given_limit": loop(lambda i, x, n: i < n),
    "given_start": loop(lambda i, x, n: i < 100, start=None),
    "wrong_way": loop(lambda i, x, n: i < 100, step=-1),
    "steps_over_the_end": loop(lambda i, x, n: i < 2**31 - 1, step=2),
    "wrong_clamp": loop(lambda i, x, n: i < jnp.maximum(n, 100)),
}


@pytest.mark.parametrize("name", BOUNDED)
def test_bounded_loops_are_fit_for_real_time(name):
    assert pjrun.load(pjrun.export(BOUNDED[name], 1.0, 1), real_time=True).hazards == (
        None,
        None,
        None,
    )


@pytest.mark.parametrize("name", UNBOUNDED)
def test_other_loops_are_named_and_refused(name):
    model = pjrun.export(UNBOUNDED[name], 1.0, 1)
    assert pjrun.load(model).hazards.runs_unbounded.startswith(f"while at {__file__}:")
    with pytest.raises(pjrun.Error, match="not fit for real time: while at"):
        pjrun.load(model, real_time=True)


def test_inspect_names_what_allocates_and_locks(command):
    def hazards(function, *options):
        pjrun.export(function, np.eye(300), path="model")
        code = json.loads(command("inspect", "model", "--json", *options).stdout)["executable"]
        assert code["allocates"] == code["locks"]
        return code["locks"]

    assert hazards(lambda a: a @ a, "--threads", 2).startswith(f"dot_general at {__file__}")
    assert hazards(lambda a: a @ a, "--threads", 2, "--real-time") is None
    assert "PJRT" in hazards(lambda a: a @ a, "--engine", "pjrt")
    assert hazards(lambda a: jnp.linalg.inv(a)).endswith("calls LAPACK")
    for words in [["inspect"], ["compile", "-o", "bundle"]]:
        assert "inv at" in command(*words, "model", "--real-time").stderr


@pytest.mark.parametrize("size", [(), (64,)])
@pytest.mark.parametrize("is_bundle", [False, True])
def test_another_thread_cancels_a_runaway_loop(command, size, is_bundle):
    def halve(x):
        return lax.while_loop(lambda x: x > 1, lambda x: jnp.sqrt(x) * 0.5, x)

    pjrun.export(jnp.vectorize(halve), np.ones(size), path="model")
    if is_bundle:
        assert command("compile", "model", "--cancellable", "-o", "bundle").returncode == 0
    call = pjrun.load("bundle" if is_bundle else "model", cancellable=True).prepare(
        np.full(size, np.inf)
    )
    call.feed_back(0, 0)
    threading.Timer(0.05, call.cancel).start()
    with pytest.raises(pjrun.Error) as caught:
        call.run()
    assert caught.value.code == "cancelled"
    call.input(0)[...] = 4
    call.run()
    assert np.all(call.output(0) == 1)
    with pytest.raises(pjrun.Error, match="not loaded as cancellable"):
        pjrun.load("model").prepare().cancel()
