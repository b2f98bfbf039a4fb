import json
import pathlib
import subprocess
import tempfile

import pytest
from harness import BUILD

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe"]


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.setenv("PJRUN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "tests/fakes"))
    path = tmp_path / "gpu.so"
    path.write_bytes((BUILD / "tests/fakes/libfake_plugin.so").read_bytes())
    path.with_suffix(".so.habits").write_text("cuda")
    return path


def launch(*words):
    return subprocess.run(
        [*MPIRUN, *words], capture_output=True, text=True, timeout=120, check=False
    )


def launch_with_slurm(*words):
    """Its PMIx server has no publish or lookup."""
    private = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
    if subprocess.run([*private, "true"], check=False).returncode != 0:
        pytest.skip("Slurm needs root, to run in a network of its own")
    script = pathlib.Path(__file__).with_name("with-slurm")
    # The daemons write to it until they are stopped.
    with tempfile.TemporaryDirectory() as folder:
        command = [*private, script, folder, "srun", "--mpi=pmix", *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


@pytest.mark.parametrize(
    ("launcher", "join"), [(launch, False), (launch, True), (launch_with_slurm, True)]
)
def test_four_ranks_open_their_own_gpus_and_may_join(plugin, launcher, join):
    script = f'"$0" devices --json --bind --plugin "$1" {"--join" * join} >"$1.$PMIX_RANK"'
    done = launcher("-n", "4", "sh", "-c", script, BUILD / "pjrun", plugin)
    assert done.returncode == 0, done.stderr
    for rank in range(4):
        report = json.loads(plugin.with_suffix(f".so.{rank}").read_text())
        seen = report["plugins"][0]["platform_version"]
        assert f"visible_devices={rank}," in seen
        assert (f"node_id={rank} num_nodes=4" in seen and "ranks=0123" in seen) == join


def test_a_rank_that_never_arrives_is_named(plugin):
    joining = [BUILD / "pjrun", "devices", "--plugin", plugin, "--join", "--join-timeout", "3"]
    done = launch("-n", "3", *joining, ":", "-n", "1", "sleep", "30")
    assert "rank 3 of 4 did not arrive within 3 s" in done.stderr


@pytest.mark.parametrize("mode", ["independent", "join"])
def test_works_inside_a_host_that_uses_mpi(plugin, request, mode):
    host = plugin.with_name("host")
    include = request.config.rootpath / "include"
    libraries = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lpjrun"]
    source = request.path.with_name("mpi_host.cpp")
    subprocess.run(
        ["mpicxx", "-std=c++20", f"-I{include}", source, *libraries, "-o", host], check=True
    )
    done = launch("-n", "4", host, plugin, mode)
    assert (done.returncode, done.stdout) == (0, "sum of squares: 14\n"), done.stderr
