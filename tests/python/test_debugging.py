import json
import pathlib
import re
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pjrun
import pytest
from harness import BUILD
from jax.experimental import checkify
from plain_c import build_and_run


def line_of(marker):
    lines = pathlib.Path(__file__).read_text().splitlines()
    return next(i for i, text in enumerate(lines, 1) if text.endswith(f"# {marker}"))


def drain(level):
    def round_of(level, _):
        safe = jnp.sinc(level) + jax.scipy.special.gammaln(abs(level) + 1)
        depth = jnp.log(level)  # planted NaN
        return level - 1, safe + depth

    return jax.lax.scan(round_of, level, length=5)[1].sum()


def test_a_nan_in_a_scan_is_found_by_file_and_line(command):
    pjrun.export(drain, np.ones(3), path="model")
    message = f"log at {__file__}:{line_of('planted NaN')} made a NaN"
    assert command("run", "model", "f32[3]=9,2.5,9", "--check-nan").stderr == f"pjrun: {message}\n"
    for function in [pjrun.load("model", check_nan=True), pjrun.jit(drain, check_nan=True)]:
        with pytest.raises(pjrun.Error) as caught:
            function(np.float32([9, 2.5, 9]))
        assert str(caught.value) == message
        assert function(np.full(3, 9.0)) == pytest.approx(drain(np.full(3, 9.0)))
        # It was given this one, and no op made it.
        assert np.isnan(function(np.full(3, np.nan)))


def test_a_nan_from_one_of_jaxs_functions_belongs_to_its_caller():
    def factor(a):
        return jnp.linalg.cholesky(a)  # indefinite

    with pytest.raises(pjrun.Error, match=f"cholesky at .*:{line_of('indefinite')} made"):
        pjrun.jit(factor, check_nan=True)(-np.eye(3))


def costly(x, table):
    return jnp.tanh(jnp.outer(x, table) @ table)  # planted slow line


def simulate(x, table):
    def round_of(x, _):
        x = 0.5 * x + 1
        return x + costly(x, table), jnp.exp(x[0])

    return jax.lax.scan(round_of, x, length=50)


@pytest.mark.parametrize("is_batch", [False, True])
def test_a_slow_line_in_a_scan_is_found_by_file_and_line(command, is_batch):
    function, x = (
        (jax.vmap(simulate, (0, None)), np.ones((64, 8))) if is_batch else (simulate, np.ones(64))
    )
    pjrun.export(function, x, np.ones(500), path="model", inputs_path="in.npz")
    profile = json.loads(
        command(
            "profile", "model", "in.npz", "--seconds", 0.3, "--json", "--trace", "trace.json"
        ).stdout
    )
    slowest = profile["lines"][0]
    assert (slowest["file"], slowest["line"]) == (__file__, line_of("planted slow line"))
    assert slowest["share"] > 0.6 and profile["functions"][0]["function"] == "costly"
    assert sum(line["share"] for line in profile["lines"]) == pytest.approx(1)
    whole, *parts = json.loads(pathlib.Path("trace.json").read_text())["traceEvents"]
    assert sum(part["dur"] for part in parts) == pytest.approx(whole["dur"])
    assert "costly" in command("profile", "model", "--seconds", 0.05).stdout

    call = pjrun.load("model", profile_lines=True).prepare(x, np.ones(500))
    assert call.profile(0.2).lines[0].line == slowest["line"]
    np.testing.assert_allclose(call.output(0), function(x, np.ones(500))[0], 1e-5)


def test_gdb_stops_in_a_kernel_by_its_name(command):
    pjrun.export(simulate, np.ones(64), np.ones(500), path="model", inputs_path="in.npz")
    command("inspect", "model", "--dump", "steps")
    code = "".join(path.read_text() for path in pathlib.Path("steps").glob("*.s"))
    name = re.search(
        rf"program\S+dot_general.test_debugging_py_{line_of('planted slow line')}", code
    )[0]
    script = ["set breakpoint pending on", f"break '{name}'", "run"]
    words = [word for step in script for word in ("-ex", step)]
    program = [BUILD / "pjrun", "run", "model", "in.npz"]
    done = subprocess.run(
        ["gdb", "-batch", *words, "--args", *program], capture_output=True, text=True, check=False
    )
    if "ptrace" in done.stderr:
        pytest.skip("this machine does not allow debuggers")
    assert f" in {name} ()" in done.stdout, done.stdout + done.stderr


def guarded(x, i):
    def round_of(x, _):
        checkify.check(jnp.all(x > 0), "x must be positive, and is {x} after {}", i, x=x)
        return x - 1, None

    checkify.check(i < 9, "*/ too far")
    return {"picked": jax.lax.scan(round_of, x, length=2)[0][i]}


@pytest.mark.parametrize("engine", ["direct", "pjrt"])
@pytest.mark.parametrize("function", [guarded, checkify.checkify(guarded)])
def test_a_failed_check_is_an_error_with_its_message(command, function, engine):
    pjrun.export(function, np.ones(2), 0, path="model")
    loaded = pjrun.load("model", engine=engine)
    assert loaded([5, 6], 1) == {"picked": 4}
    assert [leaf.name for leaf in loaded.outputs] == ["result.picked"]
    with pytest.raises(pjrun.Error, match=r"^x must be positive, and is \[0, 5\] after 1"):
        loaded([1, 6], 1)
    with pytest.raises(pjrun.Error, match="too far"):
        loaded.prepare([1, 6], 9).run()
    assert "too far" in command("run", "model", "f32[2]=5", "i32[]=9", "--engine", engine).stderr
    assert command("run", "model", "f32[2]=5", "i32[]=0", "--expect", "f32[]=3").returncode == 0


def test_checkifys_own_checks_and_batches():
    pick = jax.vmap(checkify.checkify(lambda x, i: jnp.log(x[i]), checkify.all_checks), (None, 0))
    function = pjrun.load(pjrun.export(pick, np.ones(3), np.int32([0, 0])))
    assert function([1, 1, 1], [0, 2]).tolist() == [0, 0]
    with pytest.raises(pjrun.Error, match="index 7 is out of bounds for axis 0 with size 3"):
        function([1, 1, 1], [0, 7])
    with pytest.raises(pjrun.Error, match="nan generated by primitive: log"):
        function([1, -1, 1], [0, 1])
    # As from jax.jit, a function that returns its error still does.
    assert "out of bounds" in pjrun.jit(pick)(np.ones(3), np.int32([0, 7]))[0].get()


def test_plain_c_returns_the_number_of_a_failed_check(command, tmp_path):
    pjrun.export(guarded, np.ones(2), 0, path="model")
    assert command("compile", "model", "--emit", "c", "-o", "my-model").returncode == 0
    source = r"""
        #include <stdio.h>
        #include "my-model.h"
        static my_model_workspace workspace;
        int main(void) {
          float picked = -1;
          const int failed = my_model_run(&workspace, (float[]){5, 6}, (int32_t[]){9}, &picked);
          printf("%d %g", failed, picked);
        }"""
    number, picked = build_and_run(tmp_path, source).split()
    assert f'{number}: "x/ too far' in pathlib.Path("my-model.h").read_text() and picked == "-1"
