"""What pjrun computes in its own way, at sizes that bring that in."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export, samples
from jax import lax


def convolution(layout, strides, padding="SAME", **options):
    return lambda x, k: lax.conv_general_dilated(
        x, k, strides, padding, dimension_numbers=layout, **options
    )


def in_a_loop(step):
    return lambda x, w: lax.fori_loop(0, 3, lambda _, x: step(x, w), x)


def with_specials(x):
    """Rows with ties, two NaNs of either sign, nothing but an infinity, and only negatives."""
    x = jnp.round(x).at[0, 5].set(np.nan).at[0, 9].set(np.nan).at[1, 60].set(-np.nan)
    return x.at[2].set(-np.inf).at[3].set(np.inf).at[4].add(-100)


def pools(x):
    x = x.at[0, 3, 4, 1].set(np.nan).at[1, 0, 0].set(-np.inf)
    window, padding = (1, 3, 2, 1), [(0, 0), (2, 1), (-1, 1), (0, 0)]
    return (
        lax.reduce_window(x, -np.inf, lax.max, window, (1, 2, 2, 1), "SAME"),
        lax.reduce_window(x, np.inf, lax.min, (1, 1, 2, 3), (1, 1, 1, 2), "VALID"),
        lax.reduce_window(x, 0.0, lax.add, window, (1,) * 4, padding, (1, 2, 1, 1), (1, 1, 3, 1)),
    )


def signed_extremes(x):
    """Of each pair of special values. A reciprocal shows a zero's sign."""
    x = x.at[:5].set(np.array([0.0, -0.0, np.inf, -np.inf, np.nan]))
    extremes = [pick(x[:, None], x) for pick in (jnp.minimum, jnp.maximum)]
    return extremes, [1 / one for one in extremes]


def complex_product(a, b):
    product = jnp.einsum("bik,bjk->bji", lax.complex(*a), lax.complex(*b))
    return product.real, product.imag


def spectra(x):
    whole = jnp.fft.fftn(lax.complex(*x), axes=(0, 2))
    half = jnp.fft.rfft2(x[0])
    return whole.real, whole.imag, half.imag, jnp.fft.irfft2(half), jnp.fft.fft(x[:, :, :, :1]).real


def rows_out_of_step(x, y):
    """In each, one array is not gone through in order."""
    return (
        jnp.exp(x) * y[:, :, :10],
        jnp.exp(x) + x[0, 0],
        jnp.exp(x) + x[:, :1],
        jnp.exp(x) * jnp.arange(10),
        jnp.exp(y[:, :, :9]),
        jnp.exp(y[:, :11]) - y[:, :11].transpose(0, 2, 1),
    )


def filtered(p, a):
    def step(_, p):
        p = a @ p @ a.T / 9 + jnp.eye(len(p))
        return p - jnp.outer(p[:, 0] / (p[0, 0] + 1), p[0]) - a * p[1] / 9

    return lax.fori_loop(0, 9, step, p)


def half_powers(x):
    """A logarithm shows each element, however large another is."""
    x = x.at[:8].set(np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -2, 1e15, 4e-26]))
    return [jnp.log(x**exponent) for exponent in (1.5, -1.5, 2.5, -2.5)]


LAST = ("NHWC", "HWIO", "NHWC")
PROGRAMS = {
    "product": (jnp.matmul, (37, 300), (300, 70)),
    "product_on_threads": (jnp.matmul, (130, 200), (200, 135)),
    "transposed_right": (lambda x, w: x @ w.T, (50, 70), (90, 70)),
    "transposed_left": (lambda x, w: x.T @ w, (70, 50), (70, 3)),
    "batch_in_the_middle": (
        lambda q, k: jnp.einsum("thd,shd->hts", q, k),
        (40, 3, 33),
        (41, 3, 33),
    ),
    "scattered_terms": (lambda a, b: jnp.einsum("aib,bja->ij", a, b), (5, 30, 6), (6, 31, 5)),
    "outer_product": (lambda a, b: lax.dot_general(a, b, (((), ()), ((), ()))), (), (9,)),
    "tiny_vector": (lambda a, x: x @ (a @ x * a), (6, 6), (6,)),
    "tiny_products": (lambda a, b: a @ b @ b.T @ a.T, (5, 6), (6, 9)),
    "tiny_product_of_infinities": (lambda a, b: a.at[0, 0].set(np.inf) @ b, (3, 3), (3, 3)),
    "product_in_a_loop": (in_a_loop(lambda x, w: jnp.tanh(x @ w / 8)), (20, 40), (40, 40)),
    "lapack_in_a_loop": (in_a_loop(lambda x, _: x + jnp.linalg.eigvalsh(x)[0] / 9), "spd 5", (1,)),
    "product_gradient": (jax.grad(lambda w, x: jnp.tanh(x @ w / 8).sum()), (60, 50), (45, 60)),
    "convolution": (convolution(LAST, (2, 1)), (2, 17, 19, 3), (3, 5, 3, 20)),
    "convolution_on_threads": (convolution(LAST, (1, 1)), (2, 24, 24, 32), (3, 3, 32, 40)),
    "channels_first": (convolution(None, (1, 2), [(0, 2), (-1, 1)]), (2, 5, 11, 12), (7, 5, 2, 3)),
    "dilated_window": (
        convolution(LAST, (1, 1), rhs_dilation=(2, 3)),
        (1, 14, 15, 4),
        (3, 2, 4, 8),
    ),
    "dilated_rows": (convolution(LAST, (1, 1), rhs_dilation=(2, 1)), (1, 14, 15, 4), (3, 2, 4, 8)),
    "dilated_input": (
        convolution(LAST, (1, 1), [(1, 1)] * 2, lhs_dilation=(2, 2)),
        (1, 6, 7, 4),
        (3, 3, 4, 8),
    ),
    "convolution_1d": (convolution(None, (3,), rhs_dilation=(2,)), (2, 6, 50), (9, 6, 4)),
    "convolution_3d": (convolution(None, (1, 2, 1)), (1, 3, 6, 7, 8), (5, 3, 2, 3, 2)),
    "sum_of_all": (jnp.sum, "unit 70 1031"),
    "sum_of_a_middle_axis": (lambda x: x.sum(1), "unit 3 2000 5"),
    "sum_of_columns": (lambda x: x.sum((0, 1)), "unit 3 1237 9"),
    "sum_of_long_columns": (lambda x: x.sum(0), "unit 1100 3 100"),
    "narrow_convolution": (convolution(LAST, (1, 1), "VALID"), (9, 7, 6, 4), (4, 5, 4, 20)),
    "narrow_convolution_1d": (convolution(None, (1,), "VALID"), (9, 6, 8), (20, 6, 6)),
    "transposes": (lambda x: (x.T, x.transpose(0, 2, 1), x[0].T.astype("float16")), (3, 37, 50)),
    "vector_by_computed_matrix": (lambda x, w: (x @ (w * w), (w + 1).T @ x), (75,), (75, 90)),
    "vector_by_a_passed_matrix": (lambda x, w: jax.jit(jnp.matmul)(x, w[1]), (600,), (2, 600, 20)),
    "vectors_in_a_batch": (
        lambda q, k: jnp.einsum("hs,shd->dh", jnp.einsum("hd,shd->hs", q, k), k),
        (3, 20),
        (90, 3, 20),
    ),
    "vectors_with_scattered_axes": (
        lambda m, v: jnp.einsum("ibkja,abi->kji", m, v),
        (3, 7, 5, 6, 9),
        (9, 7, 3),
    ),
    "large_transposes": (
        lambda x: (x[0].T + x[1].T, x.transpose(0, 2, 1), x.transpose(2, 0, 1)),
        (2, 131, 150),
    ),
    "extremes_of_rows": (
        lambda x: (with_specials(x).max(1), with_specials(x).min(1), x.max(initial=9)),
        (8, 70),
    ),
    "argmax_of_rows": (lambda x: (with_specials(x).argmax(1), with_specials(x).argmin(1)), (8, 70)),
    "argmax_of_columns": (
        lambda x: (
            with_specials(x).T.argmax(0),
            x.astype("int8").argmin(1),
            (x > 1).argmax(1),
            x.astype("bfloat16").argmax(),
        ),
        (40, 70),
    ),
    "extremes_of_columns": (lambda x: (x.at[99, 2].set(np.nan).max(0), x.min(0)), (301, 16)),
    "batch_of_tiny_products": (jnp.matmul, (500, 3, 3), (500, 3, 3)),
    "pools": (pools, (2, 9, 10, 12)),
    "depthwise": (
        convolution(LAST, (2, 1), feature_group_count=12, rhs_dilation=(1, 2)),
        (2, 9, 10, 12),
        (3, 2, 1, 12),
    ),
    "depthwise_channels_first": (
        convolution(None, (1,), feature_group_count=9),
        (2, 9, 30),
        (9, 1, 4),
    ),
    "signed_extremes": (signed_extremes, (7,)),
    "complex_product": (complex_product, (2, 3, 17, 20), (2, 3, 9, 20)),
    "transposed_products": (
        lambda a, b, c: ((a @ b).T, jnp.einsum("ikl,jkl->ij", c, c[1:]).T, (b.T @ a.T).T + 1),
        (37, 50),
        (50, 21),
        (20, 5, 9),
    ),
    "large_transposes_on_threads": (lambda x: x.transpose(0, 2, 1), (2, 270, 300)),
    "spectra": (spectra, (2, 3, 22, 96)),
    "stored_values_in_a_loop": (
        in_a_loop(
            lambda x, w: jnp.sin(jnp.roll(jax.nn.logsumexp(x[0] @ (w * w) / 9 + x, 0) + x, 3, 1))
        ),
        (5, 70),
        (70, 70),
    ),
    "rows_in_step": (lambda x: jnp.tanh(x) + (x > 0), (30, 1, 7, 3)),
    "rows_out_of_step": (rows_out_of_step, (9, 12, 10), (9, 12, 11)),
    "whole_rows": (
        lambda p, a: (filtered(p, a), filtered(p[:6, :6], a[:6, :6])),
        "spd 7",
        "unit 7 7",
    ),
    "half_powers": (half_powers, "unit 40"),
    "sum_of_equal_values": (lambda x: x.sum(0), np.full((300_001, 2), 0.1, np.float32)),
}


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_matches_jax(pjrun, name, dtype):
    function, *specs = PROGRAMS[name]
    with jax.enable_x64(dtype == np.float64):
        args = [x.astype(dtype) for x in samples(specs)]
        for engine in ["direct", "pjrt"]:
            pjrun.check(export(function, *args), args, jax.jit(function)(*args), "--engine", engine)


@pytest.mark.parametrize(
    ("shape", "steps", "most_bytes"), [((20, 8), 10, 100_000), ((9, 9), 100, 500_000)]
)
def test_unrolling_leaves_the_code_small(pjrun, shape, steps, most_bytes):
    def function(x, w):
        for step in range(steps):
            x = jnp.tanh(x @ w + step)
        return x

    (pjrun.folder / "model").write_bytes(
        export(function, *samples([shape, shape[1:] * 2])).serialize()
    )
    report = json.loads(pjrun.command("inspect", "model", "--engine", "direct", "--json").stdout)
    assert 0 < report["executable"]["code_bytes"] < most_bytes


@pytest.mark.parametrize("repeats", [(5000, 1000), (70_000, 3000)])
def test_a_huge_tiling_is_not_stored(pjrun, repeats):
    def function(x, rows):
        tiled = jnp.tile(x, repeats)
        return tiled[7::1001, -40:], tiled[rows, rows + 5]

    args = [*samples([(5, 3)]), np.int32([0, 2994, 17, 1234])]
    rows = np.arange(5 * repeats[0])[7::1001, None]
    expected = args[0][rows % 5, np.arange(-40, 0) % 3], args[0][args[1] % 5, (args[1] + 5) % 3]
    pjrun.check(export(function, *args), args, expected, "--engine", "direct")
    report = json.loads(pjrun.command("inspect", "model", "--engine", "direct", "--json").stdout)
    assert report["executable"]["scratch_bytes"] < 1 << 20


@pytest.mark.parametrize("options", [[], ["--onednn"]])
def test_a_products_flops_are_counted_once(pjrun, options):
    (pjrun.folder / "model").write_bytes(
        export(jnp.matmul, *samples([(40, 50), (50, 60)])).serialize()
    )
    report = pjrun.command("inspect", "model", "--engine", "pjrt", "--json", *options).stdout
    assert json.loads(report)["executable"]["flops"] == 2 * 40 * 50 * 60


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_narrow_product_is_rounded_to_its_type(pjrun, dtype, is_transposed):
    def function(a, b):
        right = lax.optimization_barrier(b.T).astype(dtype).T if is_transposed else b.astype(dtype)
        return (a.astype(dtype) @ right).astype(np.float32)

    # Every sum is exact in float32, and few are in the narrow type.
    args = [np.round(40 * x) for x in samples([(40, 64), (64, 50)])]
    # Whether XLA skips this rounding depends on the size and on the processor.
    expected = (args[0] @ args[1]).astype(jnp.dtype(dtype)).astype(np.float32)
    pjrun.check(export(function, *args), args, expected, "--engine", "direct", "--tolerance", 0)


NARROW_PRODUCTS = {
    "plain": ("ik,kj->ij", (50, 600), (600, 70)),
    "transposed": ("ik,jk->ij", (50, 600), (70, 600)),
    "both_transposed": ("ki,jk->ij", (130, 37), (33, 130)),
    "odd_terms": ("ik,kj->ij", (50, 75), (75, 70)),
    "batched": ("ibk,jbk->bij", (40, 3, 34), (41, 3, 34)),
    "shared": ("abik,kj->abij", (2, 3, 20, 64), (64, 30)),
    "two_term_axes": ("ikl,lkj->ij", (40, 10, 12), (12, 10, 48)),
}


@pytest.mark.parametrize("types", ["int8 int8", "uint8 int8", "int8 uint8", "bfloat16 bfloat16"])
def test_narrow_products(pjrun, types):
    left, right = map(jnp.dtype, types.split())
    wide = np.float32 if left == jnp.bfloat16 else np.int32

    def function(pairs, images, kernel):
        products = [
            jnp.einsum(formula, a.astype(wide), b.astype(wide))
            for (formula, *_), (a, b) in zip(NARROW_PRODUCTS.values(), pairs, strict=True)
        ]
        convolve = convolution(("NHWC", "HWIO", "NHWC"), (1, 2))
        square = pairs[0][0].astype(wide)
        return products, convolve(images.astype(wide), kernel.astype(wide)), square @ square.T

    rng = np.random.default_rng(0)
    shapes = [shapes for _, *shapes in NARROW_PRODUCTS.values()] + [[(2, 9, 20, 6), (3, 3, 6, 24)]]
    # Over each type's whole range, where every sum is exact.
    *pairs, last = (
        (rng.integers(-128, 128, a).astype(left), rng.integers(-128, 128, b).astype(right))
        for a, b in shapes
    )
    args = pairs, *last
    pjrun.check(export(function, *args), args, jax.jit(function)(*args), "--tolerance", 0)
