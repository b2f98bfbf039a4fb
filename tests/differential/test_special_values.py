"""NaN, infinities and denormals, through what pjrun computes in its own way."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export, export_as_the_next_jax, samples
from jax import lax

ENGINES = ["direct", "pjrt"]
NOT_FINITE = [np.nan, np.inf, -np.inf]


def special_values(dtype):
    about = np.finfo(dtype)
    sizes = [0, about.smallest_subnormal, about.tiny / 4, about.tiny, 0.5, 1, 3, about.max, np.inf]
    return np.array([np.nan, *sizes, *np.negative(sizes)], dtype)


def check_each_element(pjrun, function, args, model=None, rtol=1e-5, atol=0):
    expected = jax.jit(function)(*args)
    for engine in ENGINES:
        results = pjrun.results(model or export(function, *args), args, "--engine", engine)
        for (name, wanted), found in zip(sorted(expected.items()), results, strict=True):
            np.testing.assert_allclose(found, wanted, rtol, atol, err_msg=f"{name} on {engine}")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_elementwise(pjrun, dtype):
    unary = [jnp.log, jnp.log1p, jnp.exp2, jnp.sin, jnp.cos, jnp.arccos, jnp.sqrt]
    binary = [jnp.arctan2, jnp.maximum, jnp.minimum]

    def function(x, y):
        return (
            {f"power {p}": x**p for p in [1.5, 2.5, -1.5, -2.5]}
            | {f.__name__: f(x) for f in unary}
            | {f.__name__: f(x, y) for f in binary}
            # JAX's own gives -150 for any denormal.
            | {"log2": jnp.log2(jnp.where(abs(x) < np.finfo(dtype).tiny, 0, x))}
        )

    args = [grid.ravel() for grid in np.meshgrid(*[special_values(dtype)] * 2)]
    with jax.enable_x64():
        model = export_as_the_next_jax(function, *args)
        check_each_element(pjrun, function, args, model, atol=np.finfo(dtype).tiny)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, jnp.bfloat16])
def test_powers_of_two_are_exact(pjrun, dtype):
    about = jnp.finfo(dtype)
    exponents = np.arange(about.minexp, about.maxexp)
    powers = np.ldexp(1.0, exponents).astype(dtype)
    exponents = exponents.astype(dtype)
    with jax.enable_x64():
        model = export_as_the_next_jax(lambda e, p: (jnp.exp2(e), jnp.log2(p)), exponents, powers)
        for engine in ENGINES:
            options = ["--engine", engine, "--tolerance", 0]
            pjrun.check(model, [exponents, powers], [powers, exponents], *options)


@pytest.mark.parametrize(
    ("order", "dtype"),
    [(2, np.float32), (5, np.float32), (27, np.float32), (40, np.float32), (3, np.complex64)],
)
def test_cholesky_of_nan(pjrun, order, dtype):
    places = list(itertools.combinations_with_replacement([order - 1, order // 2, 0], 2))
    batch = np.stack([samples([f"spd {order}"])[0].astype(dtype)] * (len(places) + 1))
    for matrix, place in zip(batch, places, strict=False):
        matrix[place] = np.nan
    pjrun.check_everywhere(jnp.linalg.cholesky, [batch])


@pytest.mark.parametrize("length", [8, 9, 30])
@pytest.mark.parametrize("value", NOT_FINITE)
def test_irfft_ignores_what_must_be_zero(pjrun, length, value):
    (spectrum,) = samples([f"complex 2 {length // 2 + 1}"])
    spectrum.imag[0, 0] = value
    spectrum.imag[1, -1 if length % 2 == 0 else 0] = value
    pjrun.check_everywhere(lambda z: jnp.fft.irfft(z, length), [spectrum])


def test_rfft_of_nan_is_real_at_its_ends(pjrun):
    signal = np.float32([1, np.nan, 3, 4, 5, 6])
    pjrun.check_everywhere(jnp.fft.rfft, [signal])


# The count of spatial axes, channels, features, groups, the stride, the dilation, and the padding.
CONVOLUTIONS = {
    "transposed": (2, 4, 4, 1, 1, 2, (2, 1)),
    "transposed_line": (1, 4, 3, 1, 1, 3, (0, -1)),
    "transposed_to_one": (2, 1, 1, 1, 1, 2, (2, 1)),
    "transposed_volume": (3, 2, 2, 1, 1, 2, (2, 1)),
    "dilated_and_strided": (2, 4, 4, 1, 3, 2, (2, 1)),
    "padded": (2, 4, 4, 1, 1, 1, (1, 1)),
    "padded_to_one": (2, 1, 1, 1, 1, 1, (1, 1)),
    "depthwise": (2, 16, 16, 16, 1, 1, (1, 1)),
    "transposed_depthwise": (2, 16, 16, 16, 1, 2, (2, 1)),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64, jnp.bfloat16])
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_an_infinite_weight(pjrun, name, dtype):
    rank, channels, features, groups, stride, dilation, padding = CONVOLUTIONS[name]
    space = "DHW"[-rank:]

    def convolve(x, w):
        layout = (f"N{space}C", f"{space}IO", f"N{space}C")
        window = [stride] * rank, [padding] * rank, [dilation] * rank, None
        return lax.conv_general_dilated(x, w, *window, layout, groups)

    weights = np.ones((*[3] * rank, channels // groups, features), dtype)
    weights.flat[0] = np.inf
    args = [np.ones((1, *[5] * rank, channels), dtype), weights]
    with jax.enable_x64():
        pjrun.check_everywhere(convolve, args)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(3000, 9), (3000, 18), (200, 131)])
def test_extremes_and_their_places(pjrun, shape, dtype):
    about = np.finfo(dtype)
    pool = np.array([*special_values(dtype), -np.nan, 1 + about.eps, -1 - about.eps], dtype)
    pool = pool[~((abs(pool) > 0) & (abs(pool) < about.tiny))]
    rng = np.random.default_rng(0)
    # Each row has three values, so that there are ties and each value is sometimes the extreme.
    x = np.stack([rng.choice(rng.choice(pool, 3), shape[1]) for _ in range(shape[0])])

    def function(rows, columns):
        ops = [jnp.max, jnp.min, jnp.argmax, jnp.argmin]
        return [[f(rows, 1) for f in ops], [f(columns, 0) for f in ops]]

    args = [x, x.T.copy()]
    with jax.enable_x64():
        found = pjrun.results(export(function, *args), args, "--engine", "direct")
        np.testing.assert_equal(found, jax.tree.map(np.asarray, sum(jax.jit(function)(*args), [])))
    # JAX orders the two zeros only in a short reduction, and pjrun always does.
    for greatest, least in [found[:2], found[4:6]]:
        assert (np.signbit(greatest) == np.signbit(x).all(1))[greatest == 0].all()
        assert (np.signbit(least) == np.signbit(x).any(1))[least == 0].all()
