"""Each way of installing, outside the checkout, down to a real export on the direct engine."""

import os
import pathlib
import shutil
import subprocess
import sys
import sysconfig

import pytest
from harness import BUILD

ROOT = pathlib.Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures"
CPU_WHEEL = f"-DPJRUN_CPU_WHEEL={next(BUILD.glob('cpu-plugin/*.whl'), '')}"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PJRUN_CACHE_DIR", str(tmp_path / "cache"))
    yield
    shutil.rmtree(tmp_path)  # Each holds copies of the plugin.


def run(*words, **options):
    return subprocess.check_output(list(map(str, words)), text=True, **options)


def check_command(prefix):
    files = [FIXTURES / "dense.jaxexport", FIXTURES / "dense.inputs.npz"]
    run(
        prefix / "bin/pjrun",
        "run",
        *files,
        "--engine",
        "direct",
        "--expect",
        FIXTURES / "dense.expected.npz",
    )
    assert str(prefix) in run(prefix / "bin/pjrun", "devices", "--json")


def check_consumer(*options):
    shutil.copytree(ROOT / "tests/packaging/consumer", "consumer")
    shutil.copy(ROOT / "examples/quadrotor/main.cpp", "consumer")
    run("cmake", "-G", "Ninja", "-S", "consumer", "-B", "consumer/build", *options)
    run("cmake", "--build", "consumer/build", "--target", "quadrotor", "--parallel", os.cpu_count())
    assert "on the direct engine" in run("consumer/build/quadrotor", ROOT / "examples/quadrotor")


def test_an_installed_prefix_can_be_moved(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    check_command(prefix)
    check_consumer(f"-DCMAKE_PREFIX_PATH={prefix}")

    environment = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    flags = run("pkg-config", "--cflags", "--libs", "pjrun_c", env=environment).split()
    run("cc", ROOT / "tests/c_api/main.c", *flags, f"-Wl,-rpath,{prefix}/lib")
    run(tmp_path / "a.out", tmp_path / "cache", cwd=FIXTURES)
    flags = run("pkg-config", "--cflags", "--libs", "pjrun", env=environment).split()
    run("c++", "-std=c++20", "consumer/main.cpp", *flags)


def test_the_tarball(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "TGZ", "-B", tmp_path)
    (tarball,) = tmp_path.glob("*.tar.gz")
    run("tar", "-xf", tarball)
    check_command(tmp_path / tarball.name.removesuffix(".tar.gz"))


def test_the_debian_package(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB", "-B", tmp_path)
    (package,) = tmp_path.glob("*.deb")
    assert "libhwloc" in run("dpkg-deb", "--field", package, "Depends")
    run(
        "dpkg-checkbuilddeps",
        "-d",
        run("dpkg-deb", "--field", package, "Depends").strip(),
        "/dev/null",
    )
    run("dpkg-deb", "--extract", package, "root")
    check_command(tmp_path / "root/usr")


def check_fetch_content(tmp_path):
    shutil.copytree(ROOT, "source", ignore=shutil.ignore_patterns("build", "build-*", ".*"))
    git = ["git", "-C", "source", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in [["init", "--quiet"], ["add", "."], ["commit", "--message", "All"]]:
        run(*git, *words)
    commit = run(*git, "rev-parse", "HEAD").strip()
    check_consumer(f"-DFROM_GIT=file://{tmp_path}/source", f"-DCOMMIT={commit}", CPU_WHEEL)

    # Without LLVM it runs bundles, and has no compiler for anything else.
    run("cmake", "consumer/build", "-DPJRUN_COMPILER=OFF", "-DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON")
    run("cmake", "--build", "consumer/build", "--target", "pjrun_command")
    command = tmp_path / "consumer/build/_deps/pjrun-build/pjrun"
    run(BUILD / "pjrun", "compile", FIXTURES / "dense.jaxexport", "-o", "dense.pjrun")
    files = [FIXTURES / "dense.inputs.npz", "--expect", FIXTURES / "dense.expected.npz"]
    assert '"direct"' in run(command, "run", "dense.pjrun", *files, "--json")
    assert "built without its compiler" in run(command, "inspect", FIXTURES / "dense.jaxexport")


def test_fetch_content_and_the_wheel(tmp_path, monkeypatch):
    """Both build unoptimised and at the same paths, so that ccache spares the second its work."""
    monkeypatch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", "ccache")
    monkeypatch.setenv("CXX", "g++")  # Otherwise each would call it by a name of its own.
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    check_fetch_content(tmp_path)

    fetched = tmp_path / "consumer/build/_deps"
    shutil.rmtree(fetched / "pjrun-build")
    run(sys.executable, "-m", "venv", "venv")
    settings = [
        f"cmake.args={CPU_WHEEL}",
        "cmake.build-type=None",
        f"build-dir={fetched}/pjrun-build",
    ]
    run("venv/bin/pip", "wheel", "--quiet", fetched / "pjrun-src", *(f"-C{x}" for x in settings))
    shutil.rmtree("consumer")
    run("venv/bin/pip", "install", "--quiet", *tmp_path.glob("pjrun-*.whl"))
    check_command(tmp_path / "venv")
    script = "import sys, pjrun; print(pjrun.load(sys.argv[1]).engine, pjrun.__file__)"
    assert run("venv/bin/python", "-c", script, FIXTURES / "dense.jaxexport").startswith(
        f"direct {tmp_path}"
    )
    # JAX is borrowed from the tests' own environment.
    script = "import pjrun; print(pjrun.jit(lambda x: x + 1)(2), pjrun.__file__)"
    with_jax = os.environ | {"PYTHONPATH": sysconfig.get_path("purelib")}
    assert run("venv/bin/python", "-c", script, env=with_jax).startswith(f"3 {tmp_path}")
    assert f"libhwloc.so.15 => {tmp_path}" in run("ldd", "venv/bin/pjrun")
    check_consumer(f"-DCMAKE_PREFIX_PATH={tmp_path}/venv")
