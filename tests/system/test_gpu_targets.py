"""JAX's custom calls for GPUs, run on the CPU behind fakes of the plugin and NVIDIA's libraries."""

import collections
import os

import jax
import jax.extend.random
import jax.numpy as jnp
import numpy as np
import pytest
from harness import BUILD, export, samples
from jax import lax

FAKES = BUILD / "tests/fakes"


@pytest.fixture
def calls_of(pjrun, monkeypatch):
    """Checks a function against JAX on the CPU, and counts the calls of NVIDIA's routines."""
    log = pjrun.folder / "calls"
    log.touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(FAKES))
    monkeypatch.setenv("FAKE_CUDA_LOG", str(log))

    def check(function, args, platform="cuda"):
        plugin = pjrun.folder / "gpu.so"
        plugin.write_bytes((FAKES / "libfake_plugin.so").read_bytes())
        plugin.with_suffix(".so.habits").write_text(platform)
        exported = export(function, *args, platforms=[platform])
        pjrun.check(exported, args, jax.jit(function)(*args), "--plugin", plugin)
        return collections.Counter(log.read_text().split())

    return check


def triangular(square, wide):
    return (
        lax.linalg.cholesky(square),
        lax.linalg.lu(wide),
        jnp.linalg.qr(wide.mT),
        jnp.linalg.solve(square, wide),
    )


def spectral(square, wide):
    vectors, values = lax.linalg.eigh(square)
    results = [(vectors * values[..., None, :]) @ vectors.mT]
    for a in [square, wide, wide.mT]:
        u, s, vt = lax.linalg.svd(a, full_matrices=False)
        results += [(u * s[..., None, :]) @ vt]
    return results


@pytest.mark.parametrize("seed", range(int(os.environ.get("PJRUN_RANDOM_PROGRAMS", "100")) // 25))
def test_random_batches_of_factorizations(calls_of, seed):
    rng = np.random.default_rng(seed)
    batch = tuple(rng.integers(1, 4, rng.integers(3)))
    order, width = rng.integers(1, 9, 2)
    dtype = [np.float32, np.float64][seed % 2]
    options = ["left_side", "lower", "transpose_a", "unit_diagonal"]
    options = {name: bool(rng.integers(2)) for name in options}

    def routines(square, wide, degenerate):
        right = wide if options["left_side"] else wide.mT
        solved = lax.linalg.triangular_solve(square / order / 2, right, **options)
        factors = [(lax.linalg.lu(a), jnp.linalg.qr(a, "complete")) for a in [wide, degenerate]]
        return solved, factors, triangular(square, wide), jnp.linalg.slogdet(square)

    square, wide = samples([f"spd {' '.join(map(str, batch))} {order}", (*batch, order, width)])
    # One matrix that is not positive definite must spoil no other.
    square[(0,) * len(batch)] *= rng.choice([1, -1])
    degenerate = wide * (rng.random(width) < 0.7) * 10.0 ** rng.integers(-15, 15)
    with jax.enable_x64(dtype == np.float64):
        assert not calls_of(routines, [x.astype(dtype) for x in [square, wide, degenerate]])


def test_rocm_needs_no_library_at_any_size(calls_of):
    assert not calls_of(triangular, samples(["spd 2 20", (2, 20, 24)]), "rocm")


def test_a_larger_batch_is_one_call_where_there_is_a_routine_for_it(calls_of):
    assert calls_of(triangular, samples(["spd 3 20", (3, 20, 24)])) == {
        "cusolverDnSpotrfBatched": 1,
        "cublasSgetrfBatched": 1,
        "cublasSgeqrfBatched": 1,
        "cusolverDnSgetrf": 3,
    }


def test_one_larger_matrix_goes_to_cusolver(calls_of):
    calls = calls_of(lambda *x: (triangular(*x), spectral(*x)), samples(["spd 12", (12, 14)]))
    names = ["potrf", "getrf", "geqrf", "orgqr", "syevj", "gesvdj"]
    assert set(calls) == {f"cusolverDnS{name}" for name in names}


@pytest.mark.parametrize(
    ("order", "routines"),
    [(4, {"SsyevjBatched", "SgesvdjBatched"}), (33, {"XsyevBatched", "Sgesvdj"})],
)
def test_spectra_of_a_batch(calls_of, order, routines):
    calls = calls_of(spectral, samples([f"spd 2 {order}", (2, order, order + 2)]))
    assert set(calls) == {f"cusolverDn{name}" for name in routines}


def test_the_routines_that_are_asked_for_by_name(calls_of):
    def routines(square, wide):
        results = [lax.linalg.tridiagonal(square)[1:3]]
        for a in [wide, wide.mT]:
            by_qr = {"algorithm": lax.linalg.SvdAlgorithm.QR}
            u, s, vt = lax.linalg.svd(a, full_matrices=False, **by_qr)
            results += [(u * s[:, None]) @ vt, lax.linalg.svd(a, compute_uv=False, **by_qr)]
        ones = jnp.ones_like(square[..., 0])
        bands = ones.at[:, 0].set(0), 4 + square[..., 0] ** 2, ones.at[:, -1].set(0)
        return results, [lax.linalg.tridiagonal_solve(*bands, b) for b in [wide, wide[..., :1]]]

    assert calls_of(routines, samples(["spd 2 4", (2, 4, 6)])) == {
        "cusolverDnSsytrd": 2,
        "cusolverDnXgesvd": 8,
        "cusparseSgtsv2": 2,
        "cusparseSgtsv2StridedBatch": 1,
    }


def test_gamma_functions_and_random_bits_need_no_handler(calls_of):
    def on_any_platform(on_gpu, elsewhere, *args):
        return lax.platform_dependent(*args, cuda=on_gpu, default=elsewhere)

    def by_target(x, *words):
        call = jax.ffi.ffi_call
        return (
            on_any_platform(call("cu_lgamma_ffi", x), lax.lgamma, x),
            on_any_platform(call("cu_digamma_ffi", x), lax.digamma, x),
            on_any_platform(
                lambda *w: list(call("cu_threefry2x32_ffi", w[:2])(*w)),
                lambda *w: list(jax.extend.random.threefry2x32_p.bind(*w)),
                *words,
            ),
        )

    x = np.float32([-7.3, -2, -0.5, 1e-6, 0.3, 1, 2, 11.9, 12.1, 1e4, 1e30, np.nan])
    words = np.random.default_rng(0).integers(0, 1 << 32, (4, 9), np.uint32)
    assert not calls_of(by_target, [x, *words])
