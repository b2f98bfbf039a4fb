"""pjrun's own trigonometry and logarithms, against more precise ones."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export


def any_normal_floats(rng, count, dtype=np.float32):
    info = np.finfo(dtype)
    least, most = np.array([info.tiny, info.max]).view(f"u{info.bits // 8}")
    return rng.integers(least, most, count, least.dtype).view(dtype) * rng.choice(
        dtype([-1, 1]), count
    )


def specials(dtype):
    info = np.finfo(dtype)
    return dtype(
        [0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, info.max, -info.max, info.tiny, 2 * info.tiny]
    )


def require_steps(found, exact, steps=1):
    expected = exact.astype(found.dtype)
    # XLA flushes denormals.
    expected[abs(expected) < np.finfo(found.dtype).tiny] *= 0
    is_number = ~np.isnan(expected)
    assert (np.isnan(found) != is_number).all()
    assert (np.signbit(found) == np.signbit(expected))[is_number].all()
    np.testing.assert_array_max_ulp(found[is_number], expected[is_number], steps)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_sine_and_cosine_of_any_angle(pjrun):
    rng = np.random.default_rng(0)
    near_zeros = np.float32(np.pi / 2 * np.arange(-200_000, 200_000))
    # Of all float32, this is the nearest to a multiple of pi / 2.
    hardest = np.float32([16367173 * 2.0**72])
    x = np.concatenate(
        [
            specials(np.float32),
            hardest,
            near_zeros,
            any_normal_floats(rng, 10**6),
            np.float32(rng.normal(0, 3, 10**5)),
        ]
    )
    sines, cosines = pjrun.results(
        export(lambda x: (jnp.sin(x), jnp.cos(x)), x), [x], "--engine", "direct"
    )
    require_steps(sines, np.sin(np.float64(x)))
    require_steps(cosines, np.cos(np.float64(x)))


@pytest.mark.parametrize("extra", [[0.0, -0.0, 1e-300], [1e6], [-1e300, np.inf, np.nan]])
@pytest.mark.filterwarnings("ignore:invalid value")
def test_float64_sine_and_cosine(pjrun, extra):
    rng = np.random.default_rng(0)
    near_zeros = np.pi / 2 * np.arange(-636_000, 636_000, 3)
    x = np.concatenate([extra, near_zeros, rng.uniform(-1e6, 1e6, 10**5), rng.normal(0, 3, 10**5)])
    with jax.enable_x64():
        model = export(lambda x: (jnp.sin(x), jnp.cos(x)), x)
        results = pjrun.results(model, [x], "--engine", "direct")
    for found, function in zip(results, [np.sin, np.cos], strict=True):
        require_steps(found, function(np.longdouble(x)), 2)


@pytest.mark.parametrize(("dtype", "steps"), [(np.float32, 1), (np.float64, 3)])
def test_atan2_of_any_point(pjrun, dtype, steps):
    rng = np.random.default_rng(0)
    y, x = np.concatenate(
        [
            list(itertools.product(specials(dtype), repeat=2)),
            any_normal_floats(rng, 10**5, dtype).reshape(-1, 2),
            rng.normal(0, 1, (10**5, 2)),
        ],
        dtype=dtype,
    ).T
    with jax.enable_x64():
        (angles,) = pjrun.results(export(jnp.arctan2, y, x), [y, x], "--engine", "direct")
    require_steps(angles, np.arctan2(np.longdouble(y), np.longdouble(x)), steps)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.filterwarnings("ignore:invalid value", "ignore:divide by zero")
def test_logarithms_and_arccosine_of_any_number(pjrun, dtype):
    rng = np.random.default_rng(0)
    small = rng.normal(0, 1, 10**5) * 10 ** rng.uniform(-17, 0, 10**5)
    parts = [specials(dtype), any_normal_floats(rng, 10**5, dtype), small, small + 1, small - 1]
    x = np.concatenate([*parts, rng.uniform(-1, 3, 10**5)], dtype=dtype)
    with jax.enable_x64():
        model = export(lambda x: (jnp.log(x), jnp.log1p(x), jnp.arccos(x)), x)
        results = pjrun.results(model, [x], "--engine", "direct")
    for found, function, steps in zip(
        results, [np.log, np.log1p, np.arccos], [1, 2, 3], strict=True
    ):
        require_steps(found, function(np.longdouble(x)), steps)
