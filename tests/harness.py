"""Runs the pjrun command beside live JAX."""

import dataclasses
import json
import os
import pathlib
import subprocess

os.environ["EQX_ON_ERROR"] = "nan"  # diffrax's default is a host callback, which cannot be exported
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "8"

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.lib import _jax
from jax._src.numpy import linalg
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir

BUILD = pathlib.Path(os.environ.get("PJRUN_BUILD", pathlib.Path(__file__).parents[1] / "build"))
for name in ["QRResult", "SVDResult", "SlogdetResult"]:
    jax.export.register_namedtuple_serialization(getattr(linalg, name), serialized_name=name)

MESH_AXIS = "devices"
FORMS = ["export direct", "export pjrt", "sharded pjrt", "text direct"]
ANY_CUSTOM_CALL = [jax.export.DisabledSafetyCheck.custom_call("ALL")]


def sample(spec, rng):
    """A shape gives normal float32 values. "spd 4" and the like give others; the rest stay."""
    if isinstance(spec, tuple):
        return rng.standard_normal(spec).astype(np.float32)
    if not isinstance(spec, str):
        return spec
    kind, *sizes = spec.split()
    shape = tuple(map(int, sizes))
    if kind == "key":
        return jax.random.key(3)
    if kind == "int":
        return rng.integers(0, 5, shape, dtype=np.int32)
    if kind == "unit":
        return rng.uniform(0.1, 0.9, shape).astype(np.float32)
    if kind == "spd":
        root = sample((*shape, shape[-1]), rng)
        return root @ root.swapaxes(-1, -2) + shape[-1] * np.eye(shape[-1], dtype=np.float32)
    if kind == "complex":
        return sample(shape, rng) + 1j * sample(shape, rng)
    return (3 * rng.standard_normal(shape)).astype(jnp.dtype(kind))


def samples(specs):
    rng = np.random.default_rng(0)
    return [sample(spec, rng) for spec in specs]


def flat_arrays(tree):
    def plain(leaf):
        dtype = getattr(leaf, "dtype", np.float32)
        if dtype == jax.dtypes.float0:
            return np.zeros(leaf.shape, bool)
        is_key = jnp.issubdtype(dtype, jax.dtypes.prng_key)
        array = np.asarray(jax.random.key_data(leaf) if is_key else jnp.asarray(leaf))
        # NumPy would save this one under a name that it cannot read back.
        return array.view("V1") if array.dtype == jnp.float8_e5m2 else array

    return [plain(leaf) for leaf in jax.tree.leaves(tree)]


def export(function, *args, **options):
    jitted = function if hasattr(function, "lower") else jax.jit(function)
    return jax.export.export(jitted, disabled_checks=ANY_CUSTOM_CALL, **options)(*args)


def serialize_at(module, version):
    """By jaxlib's own upgrade or downgrade."""
    return _jax.mlir.serialize_portable_artifact(module, version, True)


def generic_text(text):
    with mlir.make_ir_context():
        return ir.Module.parse(text).operation.get_asm(print_generic_op_form=True).encode()


def export_as_the_next_jax(function, *args):
    """With the ops and the StableHLO version that JAX holds back from exports for a month."""
    jax.config.update("jax_export_ignore_forward_compatibility", True)
    try:
        jax.clear_caches()
        exported = export(function, *args)
    finally:
        jax.config.update("jax_export_ignore_forward_compatibility", False)
    newest = serialize_at(exported.mlir_module(), stablehlo.get_current_version())
    return dataclasses.replace(exported, mlir_module_serialized=newest)


def on_each_of_two_devices(function):
    """Arguments and results gain a first axis, with an entry for each device."""

    def on_one(*args):
        return jax.tree.map(lambda x: x[None], function(*(x[0] for x in args)))

    each = jax.sharding.PartitionSpec(MESH_AXIS)
    return jax.shard_map(on_one, mesh=two_devices(), in_specs=each, out_specs=each, check_vma=False)


def two_devices():
    return jax.sharding.Mesh(np.array(jax.devices()[:2]), (MESH_AXIS,))


def require_quiet_success(done):
    assert done.returncode == 0 and not done.stderr, f"{done.args[4:]}: {done.stderr}"


@dataclasses.dataclass
class Pjrun:
    folder: pathlib.Path
    program: pathlib.Path = BUILD / "pjrun"

    def command(self, *words):
        environment = os.environ | {"PJRUN_CACHE_DIR": str(self.folder / "cache")}
        return subprocess.run(
            [self.program, *map(str, words)],
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=environment,
            check=False,
        )

    def run(self, model, args, *options):
        is_bytes = isinstance(model, bytes | bytearray)
        (self.folder / "model").write_bytes(model if is_bytes else model.serialize())
        np.savez(self.folder / "inputs.npz", *flat_arrays(args))
        return self.command("run", "model", "inputs.npz", *options)

    def check(self, model, args, expected, *options):
        """Gives the engine that ran it."""
        np.savez(self.folder / "expected.npz", *flat_arrays(expected))
        done = self.run(model, args, "--expect", "expected.npz", "--json", *options)
        require_quiet_success(done)
        return json.loads(done.stdout)["engine"]

    def check_everywhere(self, function, args, expected=None, *options, forms=None):
        """As an export on each engine, sharded, and as text. `expected` defaults to JAX's."""
        expected = jax.jit(function)(*args) if expected is None else expected
        model = export(function, *args)
        for form in forms or FORMS:
            source, engine = form.split()
            if source == "sharded":
                args_twice, expected_twice = jax.tree.map(
                    lambda x: np.stack([x, x]), (args, expected)
                )
                sharded = export(on_each_of_two_devices(function), *args_twice)
                self.check(sharded, args_twice, expected_twice, *options)
            else:
                file = model.mlir_module().encode() if source == "text" else model
                self.check(file, args, expected, "--engine", engine, *options)

    def results(self, model, args, *options):
        done = self.run(model, args, "-o", "out.npz", *options)
        require_quiet_success(done)
        with np.load(self.folder / "out.npz") as saved:
            return list(saved.values())

    def refusal(self, model, args, *options):
        done = self.run(model, args, *options)
        assert done.returncode == 1, "it was not refused"
        return done.stderr
