import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import BUILD, export, samples


@pytest.mark.parametrize("kind", ["plain", "symbolic", "two platforms"])
def test_match_jax_from_an_export_and_from_a_bundle(pjrun, kind):
    first, second, small, x = samples([(600, 5000), (5000, 400), (400,), (3, 600)])
    table = np.arange(70_000, dtype=np.int32)[::-1]

    def function(x, unused):
        hidden = jax.lax.fori_loop(
            0, 2, lambda _, h: jnp.tanh(h + x @ first / 50), jnp.tanh(x @ first / 50)
        )
        return hidden @ second + small, jnp.asarray(table)[x.argmax(1)]

    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 600"), x.dtype)
    platforms = ["cuda", "cpu"] if kind == "two platforms" else ["cpu"]
    exported = export(function, rows if kind == "symbolic" else x, small, platforms=platforms)
    expected = jax.jit(function)(x, small)
    for engine in ["direct", "pjrt"]:
        pjrun.check(exported, [x, small], expected, "--engine", engine)
        shape = ["--shape", "b=3"] * (kind == "symbolic")
        pjrun.command(
            "compile", "model", "-o", "bundle", "--engine", engine, *shape
        ).check_returncode()
        assert pjrun.check((pjrun.folder / "bundle").read_bytes(), [x, small], expected) == engine
    assert sum(path.stat().st_size for path in pjrun.folder.glob("cache/*")) < 1 << 20


def test_are_in_memory_at_most_twice(pjrun):
    weights = np.arange(50_000_000, dtype=np.float32).reshape(-1, 1000)
    (pjrun.folder / "model").write_bytes(export(lambda x: (weights @ x)[0], weights[0]).serialize())
    command = [
        "/usr/bin/time",
        "-f",
        "%M",
        BUILD / "pjrun",
        "run",
        "model",
        "f32[1000]=1",
        "--no-cache",
    ]
    done = subprocess.run(command, cwd=pjrun.folder, capture_output=True, text=True, check=True)
    assert float(done.stdout.split()[-1]) == 499500
    assert int(done.stderr) * 1024 < 2.5 * weights.nbytes
