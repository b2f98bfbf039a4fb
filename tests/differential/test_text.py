"""StableHLO as JAX prints it, and as older versions wrote it."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import MESH_AXIS, export, generic_text, samples, serialize_at, two_devices
from jax import lax
from jax.sharding import NamedSharding, PartitionSpec


def forms_of(function, args):
    lowered = jax.jit(function).lower(*args)
    text = lowered.as_text()
    return [text.encode(), lowered.as_text(debug_info=True).encode(), generic_text(text)]


def special_functions(x, z):
    of_any = [lax.acos, lax.asin, lax.asinh, lax.atan, lax.atanh, lax.cosh, lax.sinh, lax.square]
    of_reals = [lax.erf, lax.erf_inv, lax.erfc, lax.lgamma, lax.digamma, lax.bessel_i1e]
    of_two = [lax.nextafter(x, -x), lax.zeta(x + 2, x), lax.polygamma(jnp.ones_like(x), x)]
    results = [f(y) for f in of_any for y in [x, z]] + [f(x) for f in of_reals]
    return results, of_two, lax.acosh(x + 1), lax.conj(z), lax.top_k(x, 3)


def attributes_of_every_kind(x, kernel):
    exact = lax.DotAlgorithmPreset.F32_F32_F32
    layout = ("NHWC", "HWIO", "NHWC")
    return (
        lax.dot(x, x.T, precision=exact) + lax.dot(x, x.T, precision="highest"),
        lax.conv_general_dilated(x[None, ..., None], kernel, (2, 1), [(1, -1), (0, 2)],
                                 (1, 2), (2, 1), layout),
        lax.exp(x, accuracy=lax.AccuracyMode.DEFAULT),
        lax.reduce_precision(x, 5, 10),
        jnp.fft.rfft(x),
        jnp.argmax(x, 0),
        jnp.linalg.cholesky(x @ x.T + jnp.eye(6)),
        x[1:5:2, ::3],
        lax.optimization_barrier((x, kernel)),
    )  # fmt: skip


def constants_of_every_type():
    rng = np.random.default_rng(0)
    names = """bool int8 uint8 int16 uint32 int32 float16 bfloat16 float32 complex64 float8_e4m3fn
               float8_e5m2 float8_e4m3fnuz float8_e8m0fnu float4_e2m1fn int4 uint4 int2"""
    results = [jnp.array([np.nan, np.inf, -np.inf, -0.0, 1e-30, 3e38])]
    for name in names.split():
        # JAX prints one value for a uniform array, a list for a short one and bytes for a long one.
        for values in [np.full(9, 1), rng.integers(-2, 2, (2, 3)), rng.normal(size=131) * 1.5]:
            constant = lax.optimization_barrier(jnp.asarray(values.astype(jnp.dtype(name))))
            results.append(constant.astype("complex64" if name == "complex64" else "float32"))
    return results


@pytest.mark.parametrize(
    ("function", "specs"),
    [
        (special_functions, ["unit 2 40", "complex 5"]),
        (attributes_of_every_kind, [(6, 8), (2, 3, 1, 4)]),
    ],
)
def test_each_printed_form_gives_jaxs_results(pjrun, function, specs):
    args = samples(specs)
    expected = jax.jit(function)(*args)
    for text, engine in zip(forms_of(function, args), ["direct", "pjrt", "direct"], strict=True):
        pjrun.check(text, args, expected, "--engine", engine)


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_constants_of_every_type(pjrun):
    text = export(constants_of_every_type).mlir_module()
    assert 'dense<"0x' in text
    pjrun.check(text.encode(), [], constants_of_every_type(), "--tolerance", 0)


def test_the_upper_half_of_a_product(pjrun):
    rng = np.random.default_rng(0)
    pairs = []
    for dtype in ["int8", "uint16", "int32", "uint32", "int64", "uint64"]:
        limits = np.iinfo(dtype)
        pair = rng.integers(limits.min, limits.max, (2, 50), dtype, endpoint=True)
        pair[:, :3] = [[limits.min, limits.max, limits.min], [limits.min, limits.max, limits.max]]
        pairs.append(pair)
    with jax.enable_x64():
        text = jax.jit(lambda *pairs: [lax.mulhi(*pair) for pair in pairs]).lower(*pairs).as_text()
        assert "chlo.mulhi" in text
        expected = [(a.astype(object) * b >> 8 * a.itemsize).astype(a.dtype) for a, b in pairs]
        pjrun.check(text.encode(), pairs, expected)


def test_shardings_and_collectives(pjrun):
    halves = PartitionSpec(MESH_AXIS)

    def on_each(x):
        swapped = lax.ppermute(x, MESH_AXIS, [(0, 1), (1, 0)])
        return lax.psum(x, MESH_AXIS) + swapped, lax.all_gather(x, MESH_AXIS, tiled=True)

    def function(x):
        x = lax.with_sharding_constraint(lax.erf(x), NamedSharding(two_devices(), halves))
        return jax.shard_map(on_each, mesh=two_devices(), in_specs=halves, out_specs=halves)(x)

    args = samples([(4, 6)])
    for text in forms_of(function, args):
        pjrun.check(text, args, jax.jit(function)(*args))


def test_symbolic_shapes(pjrun):
    def function(x):
        return jnp.arccos(x).sum(0), lax.top_k(x, 2), jnp.arange(x.shape[0])

    specs = jax.export.symbolic_args_specs(samples([(1, 4)]), "rows, 4")
    text = export(function, *specs).mlir_module().encode()
    for args in [samples(["unit 3 4"]), samples(["unit 7 4"])]:
        pjrun.check(text, args, function(*args))
    assert "'rows'" in pjrun.refusal(text, samples([(0, 4)]))


def filter_step(covariance, x, indices):
    angles = jnp.arctan(x) + jnp.arccos(jnp.tanh(x)) + jnp.log1p(jnp.square(x))
    gain = jnp.linalg.solve(covariance @ covariance.T, angles[:6, :6])
    return gain, lax.top_k(x, 2), x[indices], x.at[indices].add(1), jnp.sort(x)


def test_text_and_old_bytecode_get_the_code_of_an_export(pjrun):
    def code_size(model):
        pjrun.check(model, args, expected, "--engine", "direct")
        report = json.loads(pjrun.command("inspect", "model", "--json").stdout)
        return report["executable"]["code_bytes"]

    args = samples(["spd 6", (8, 64), "int 3"])
    expected = jax.jit(filter_step)(*args)
    exported = export(filter_step, *args)
    size = code_size(exported)
    old = [serialize_at(exported.mlir_module(), version) for version in ["1.0.0", "1.7.0"]]
    for model in [forms_of(filter_step, args)[0], exported.mlir_module().encode(), *old]:
        assert code_size(model) == pytest.approx(size, rel=0.02)


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize(("dtype", "name"), [(np.float32, "f32"), (np.complex64, "complex<f32>")])
def test_stablehlos_own_cholesky(pjrun, dtype, name, lower):
    root = samples(["complex 2 5 5"])[0]
    root = root.real if dtype == np.float32 else root
    a = (root @ root.conj().mT + np.eye(5)).astype(dtype)
    tensor = f"tensor<2x5x5x{name}>"
    text = f"""func.func @main(%a: {tensor}) -> {tensor} {{
      %b = stablehlo.cholesky %a, lower = {str(lower).lower()} : {tensor}
      return %b : {tensor}
    }}"""
    expected = np.linalg.cholesky(a, upper=not lower)
    pjrun.check(text.encode(), [a], expected, "--engine", "direct")
