import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export
from jax.lax import linalg

ENGINES = ["direct", "pjrt"]


def matrices(dtype, *shape):
    rng = np.random.default_rng(shape)
    values = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    return (values if np.issubdtype(dtype, np.complexfloating) else values.real).astype(dtype)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def every_routine(square, tall):
    """Vectors are compared through what they rebuild, since their signs and phases are free."""
    hermitian = square @ adjoint(square) + 4 * jnp.eye(square.shape[-1])
    packed, taus = jnp.linalg.qr(tall, mode="raw")
    vectors, values = linalg.eigh(hermitian)
    eigenvalues, left, right = linalg.eig(square)
    form, basis = linalg.schur(square)
    results = [
        linalg.cholesky(hermitian), linalg.lu(tall), linalg.lu(adjoint(tall)),
        jnp.linalg.qr(tall), jnp.linalg.qr(tall, mode="complete"), jnp.linalg.qr(adjoint(tall)),
        linalg.qr(tall, pivoting=True),
        linalg.ormqr(packed.swapaxes(-1, -2), taus, tall, transpose=True),
        values, (vectors * values[..., None, :]) @ adjoint(vectors),
        jnp.sort(abs(eigenvalues)), jnp.sort(abs(left)), jnp.sort(abs(right)),
        basis @ form @ adjoint(basis), linalg.hessenberg(square), linalg.tridiagonal(hermitian),
        linalg.tridiagonal_solve(square[..., 0], 9 + square[..., 1], square[..., 2], square),
    ]  # fmt: skip
    for algorithm, full in itertools.product([None, linalg.SvdAlgorithm.QR], [False, True]):
        u, s, vt = linalg.svd(tall, full_matrices=full, algorithm=algorithm)
        results += [s, (u[..., : s.shape[-1]] * s[..., None, :]) @ vt]
    results.append(linalg.svd(tall, compute_uv=False))
    for left_side, lower, transpose, unit in itertools.product([False, True], repeat=4):
        results.append(
            linalg.triangular_solve(
                hermitian / 8, adjoint(tall) if left_side else tall, left_side=left_side,
                lower=lower, transpose_a=transpose, conjugate_a=transpose, unit_diagonal=unit,
            )
        )  # fmt: skip
    return results


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_every_routine_matches_jax(pjrun, dtype):
    with jax.enable_x64(np.finfo(dtype).bits == 64):
        args = [matrices(dtype, 2, 3, 4, 4), matrices(dtype, 2, 3, 6, 4)]
        exported = export(every_routine, *args)
        for engine in ENGINES:
            pjrun.check(exported, args, jax.jit(every_routine)(*args), "--engine", engine)


def factorizations(a):
    return (
        linalg.cholesky(a, symmetrize_input=False), linalg.lu(a), jnp.linalg.qr(a),
        jnp.linalg.slogdet(a), jnp.isfinite(jnp.linalg.solve(a, jnp.ones(a.shape[-1]))).all(),
    )  # fmt: skip


AWKWARD = {
    "zeros": np.zeros((4, 4)),
    "zero_column": [[1, 0, 2, 1], [2, 0, 1, 1], [4, 0, 8, 3], [1, 0, 0, 1]],
    "zero_first_pivot": [[0, 1, 2, 0], [1, 0, 0, 1], [2, 4, 0, 0], [0, 0, 1, 8]],
    "ties": [[1, 2, 0, 0], [-1, 0, 1, 0], [1, 4, 4, 1], [-1, 0, 2, 4]],
    "indefinite": np.diag([4, 1, -1, 1]),
    "semidefinite": np.diag([4, 1, 1, 0]),
    "triangular": np.triu(np.full((4, 4), -2)),
    "huge": 1e25 * (np.ones((4, 4)) + 3 * np.eye(4)),
    "tiny": 1e-25 * (np.ones((4, 4)) + 3 * np.eye(4)),
}


@pytest.mark.parametrize("engine", ENGINES)
def test_awkward_matrices_give_what_jax_gives(pjrun, engine):
    exported = export(factorizations, np.zeros((4, 4), np.float32))
    for matrix in AWKWARD.values():
        a = np.array(matrix, np.float32)
        pjrun.check(exported, [a], jax.jit(factorizations)(a), "--engine", engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_matrices_that_are_not_finite_give_nan_and_print_nothing(pjrun, engine):
    def spectra(a):
        return jnp.linalg.svd(a), jnp.linalg.eigvals(a), jnp.linalg.solve(a, a)

    a = np.full((3, 3), np.nan, np.float32)
    pjrun.check(export(spectra, a), [a], jax.jit(spectra)(a), "--engine", engine)


@pytest.mark.parametrize("order", [1, 7, 32, 33])
def test_ill_conditioned_systems_are_solved_as_stably_as_by_lapack(pjrun, order):
    def solutions(a, b):
        q, r = jnp.linalg.qr(a)
        factor = jax.scipy.linalg.cho_factor(a)
        by_qr = jax.scipy.linalg.solve_triangular(r, q.T @ b)
        return jnp.linalg.solve(a, b), jax.scipy.linalg.cho_solve(factor, b), by_qr

    basis = np.linalg.qr(matrices(np.float64, order, order))[0]
    a = ((basis * np.logspace(0, -6, order)) @ basis.T).astype(np.float32)
    b = matrices(np.float32, order)
    for x in pjrun.results(export(solutions, a, b), [a, b], "--engine", "direct"):
        backward_error = np.linalg.norm(a.astype(float) @ x - b) / np.linalg.norm(x)
        assert backward_error < 8 * np.finfo(np.float32).eps


def sign_free(a):
    """Each vector is used twice, so its sign does not matter."""
    u, s, vt = jnp.linalg.svd(a)
    w, v = jnp.linalg.eigh(a, symmetrize_input=False)
    rebuilt = jnp.vectorize(lambda v, w: v @ jnp.diag(w) @ v.T, signature="(n,n),(n)->(n,n)")
    upper = jnp.linalg.eigvalsh(a, UPLO="U", symmetrize_input=False)
    return s, (u * s[..., None, :]) @ vt, u @ u.mT, w, rebuilt(v, w), upper


def calls_lapack(pjrun):
    assert pjrun.command("inspect", "model", "--dump", "steps").returncode == 0
    return "lapack" in next((pjrun.folder / "steps").glob("*plan_buffers.txt")).read_text()


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [(np.float32, (1, 1)), (np.float32, (2, 3, 2, 2)), (np.float32, (300, 3, 3)),
     (np.float64, (3, 3)), (np.float64, (40, 4, 4))],
)  # fmt: skip
def test_small_decompositions_go_in_line_where_signs_cancel(pjrun, dtype, shape):
    with jax.enable_x64(dtype == np.float64):
        a = matrices(dtype, *shape)
        pjrun.check(export(sign_free, a), [a], jax.jit(sign_free)(a))
    assert not calls_lapack(pjrun)


def test_awkward_matrices_are_decomposed_in_line(pjrun):
    exported = export(sign_free, np.zeros((4, 4), np.float32))
    for matrix in [*AWKWARD.values(), np.ones((4, 4)), np.full((4, 4), np.nan), np.eye(4)[::-1]]:
        a = np.array(matrix, np.float32)
        pjrun.check(exported, [a], jax.jit(sign_free)(a))


@pytest.mark.parametrize(
    "use",
    [lambda v: v, lambda v: v @ v, lambda v: v.T @ (v + 1), lambda v: v[:, 0] * v[:, 1], jnp.sum],
)
def test_results_that_show_a_sign_have_lapacks(pjrun, use):
    def function(a):
        return use(jnp.linalg.eigh(a)[1]), use(jnp.linalg.svd(a)[0])

    a = matrices(np.float32, 3, 3)
    pjrun.check(export(function, a), [a], jax.jit(function)(a))
    assert calls_lapack(pjrun)
