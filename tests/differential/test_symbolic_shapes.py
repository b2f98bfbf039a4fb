import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import export, samples, serialize_at
from jax import lax, random
from jax._src.lib import _jax
from jax_programs import LAX, summed_grad

SIZES = [{"b": 3, "n": 6}, {"b": 5, "n": 8}]


def spd_solve(x):
    a = x @ x.swapaxes(1, 2) + 4 * jnp.eye(x.shape[1])
    return jnp.linalg.cholesky(a), jnp.linalg.solve(a, x), jnp.linalg.eigvalsh(a)


def noise(impl):
    return lambda x: x + random.uniform(random.key(0, impl=impl), x.shape)


# A function, and then the shapes of its arguments.
PROGRAMS = {
    "dense": (lambda x, w: jax.nn.softmax(x @ w), "b, n", "n, 4"),
    "multiples": (lambda x, y: x.reshape(2, -1) + y[1:].sum(), "2*b", "n+1"),
    "product": (lambda x, y: x.ravel() * y, "b, n", "b*n"),
    "size_as_value": (lambda x: x / x.shape[0] + jnp.arange(x.shape[1]), "b, n"),
    "slices": (lambda x: (x[1:, ::2], x[::-1, -1], x[: x.shape[0] // 2]), "b, n"),
    "pad": (lambda x: (jnp.pad(x, 1), jnp.pad(x, (0, x.shape[0]))), "b, n"),
    "concatenate": (lambda x: (jnp.concatenate([x, x.T @ x]), jnp.tile(x, 2)), "b, n"),
    "dynamic_slice": (lambda x: lax.dynamic_slice_in_dim(x, x.argmax() % 3, 2, 1), "b, n"),
    "gather": (lambda x: (x[jnp.argsort(x[:, 0])], jnp.take_along_axis(x, x.argsort(), 1)), "b, n"),
    "scatter": (summed_grad(lambda x: x[jnp.array([0, 0, 1])]), "b, n"),
    "cumulative": (lambda x: (jnp.cumsum(x, 0), lax.cummax(x, 1)), "b, n"),
    "pool": (lambda x: lax.reduce_window(x, 0.0, lax.add, (1, 2), (1, 2), "SAME"), "b, n"),
    "pool_grad": (summed_grad(LAX["max_pool"][0]), "b, 4, 4, n"),
    "conv": (lambda x, k: lax.conv(x, k, (2,), "SAME"), "b, 2, n", "3, 2, 3"),
    "conv_valid": (lambda x, k: lax.conv(x, k, (1,), "VALID"), "b, 2, n", "3, 2, 3"),
    "top_k": (lambda x: (lax.top_k(x, 2), lax.top_k(x, x.shape[1] - 1)), "b, n"),
    "approx_top_k": (
        lambda x: (lax.approx_max_k(x, 2), lax.approx_max_k(x, x.shape[1] - 1)),
        "b, n",
    ),
    "scan": (LAX["scan"][0], "b, n"),
    "scan_grad": (summed_grad(lambda xs: LAX["scan"][0](xs)[1]), "b, n"),
    "cond": (lambda x: lax.cond(x.sum() > 0, jnp.sin, lambda x: x + x.mean(0), x), "b, n"),
    "special": (
        lambda x: (lax.erf(x), jnp.sinh(x), lax.bitcast_convert_type(x, jnp.uint8)),
        "b, n",
    ),
    "fft": (lambda x: jnp.fft.rfft(x), "b, 8"),
    "threefry": (noise("threefry2x32"), "b, n"),
    "rbg": (noise("rbg"), "b, n"),
    "lapack_batch": (spd_solve, "b, 3, 3"),
    "lapack_order": (spd_solve, "2, n, b"),
}


def export_symbolic(function, shapes, constraints=("n >= 4",), **options):
    constraints = constraints if "n" in "".join(shapes) else ()
    scope = jax.export.SymbolicScope(constraints)
    specs = [jax.export.symbolic_shape(shape, scope=scope) for shape in shapes]
    return export(function, *(jax.ShapeDtypeStruct(spec, np.float32) for spec in specs), **options)


def arguments_for(shapes, sizes):
    return samples([eval(f"({shape},)", sizes.copy()) for shape in shapes])


@pytest.mark.parametrize("name", PROGRAMS)
def test_matches_jax_and_jaxlibs_refiner(pjrun, name):
    function, *shapes = PROGRAMS[name]
    exported = export_symbolic(function, shapes)
    for sizes, engine in zip(SIZES, ["auto", "pjrt"], strict=True):
        args = arguments_for(shapes, sizes)
        pjrun.check(exported, args, jax.jit(function)(*args), "--engine", engine)

    # A call with fixed shapes still has the symbolic function inside, for either refiner.
    wrapped = export(exported.call, *args)
    refined = _jax.mlir.refine_polymorphic_shapes(
        wrapped.mlir_module().encode(), enable_shardy=True
    )
    theirs = serialize_at(refined, "1.25.1")
    pjrun.check(wrapped, args, pjrun.results(theirs, args, "--engine", "pjrt"), "--engine", "pjrt")


def test_disagreeing_shapes_name_the_variable_and_both_arguments(pjrun):
    exported = export_symbolic(lambda x, w: x @ w, ["b, n", "n, 4"])
    message = pjrun.refusal(exported, samples([(2, 5), (6, 4)]))
    assert all(part in message for part in ["n is 5", "argument 0 (x)", "argument 1 (w)"])


def test_shapes_outside_the_specification_are_refused(pjrun):
    exported = export_symbolic(lambda x, y: x.sum() + y, ["2*b", "n"], ["n >= 4", "mod(n, 2) == 0"])
    assert "2*b" in pjrun.refusal(exported, samples([(5,), (4,)]))
    assert "at least 1" in pjrun.refusal(exported, samples([(0,), (4,)]))
    assert "n >= 4" in pjrun.refusal(exported, samples([(2,), (2,)]))
    assert "constraint" in pjrun.refusal(exported, samples([(2,), (5,)]))
    assert "float32[2*b]" in pjrun.refusal(exported, samples([(2, 2), (4,)]))


@pytest.mark.parametrize("platforms", [("cuda", "cpu"), ("cpu", "tpu", "cuda")])
def test_another_platforms_branch_may_call_cusolver(pjrun, platforms):
    args = samples([(2, 3, 3)])
    expected = jax.jit(spd_solve)(*args)
    pjrun.check(export(spd_solve, *args, platforms=platforms), args, expected, "--engine", "pjrt")
    pjrun.check(export_symbolic(spd_solve, ["b, 3, 3"], platforms=platforms), args, expected)


def test_plain_bytecode_may_have_dimensions_of_any_size(pjrun):
    function, *shapes = PROGRAMS["dense"]
    args = arguments_for(shapes, SIZES[0])
    pjrun.check(export_symbolic(function, shapes).mlir_module_serialized, args, function(*args))
