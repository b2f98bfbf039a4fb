"""Crowds, kills, full disks and absurd input."""

import io
import json
import os
import pathlib
import pty
import signal
import struct
import subprocess
import time
import zipfile

import jax.numpy as jnp
import numpy as np
import pytest
from harness import BUILD, export

FIXTURES = pathlib.Path(__file__).parents[1] / "fixtures"
DENSE = [FIXTURES / "dense.jaxexport", FIXTURES / "dense.inputs.npz"]
CHECKED_RUN = [BUILD / "pjrun", "run", *DENSE, "--expect", FIXTURES / "dense.expected.npz"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PJRUN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


def run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def assert_right(done):
    assert (done.returncode, done.stderr) == (0, "")


def test_sixteen_processes_fill_one_cache(cache):
    crowd = [
        subprocess.Popen([*CHECKED_RUN, "--engine", engine], stderr=subprocess.PIPE)
        for engine in ["direct", "pjrt"] * 8
    ]
    assert [(process.communicate()[1], process.returncode) for process in crowd] == [(b"", 0)] * 16
    entries = {path: path.stat().st_ino for path in cache.iterdir()}
    assert len(entries) == 2
    assert_right(run(CHECKED_RUN))
    assert {path: path.stat().st_ino for path in cache.iterdir()} == entries


@pytest.fixture
def failing_disk(tmp_path, request):
    """Gives an environment in which writes to files under a folder fail part of the way."""
    subprocess.run(
        [
            "c++",
            "-std=c++23",
            "-shared",
            "-fPIC",
            request.path.with_name("failing_disk.cpp"),
            "-o",
            "disk.so",
        ],
        check=True,
    )
    return lambda fault: (
        os.environ
        | {
            "LD_PRELOAD": str(tmp_path / "disk.so"),
            "DISK_FOLDER": str(tmp_path),
            "DISK_FAULT": fault,
        }
    )


def test_a_kill_in_mid_write_loses_nothing(cache, failing_disk):
    assert run(CHECKED_RUN, env=failing_disk("kill")).returncode == -signal.SIGKILL
    assert not list(cache.glob("*.pjcache"))
    assert_right(run([*CHECKED_RUN, "-o", "out.safetensors"]))
    whole = pathlib.Path("out.safetensors").read_bytes()
    assert (
        run([*CHECKED_RUN, "-o", "out.safetensors"], env=failing_disk("kill")).returncode
        == -signal.SIGKILL
    )
    assert pathlib.Path("out.safetensors").read_bytes() == whole


def test_a_full_disk_costs_only_the_cache(cache, failing_disk):
    assert_right(run(CHECKED_RUN, env=failing_disk("full")))
    assert not list(cache.iterdir())
    pathlib.Path("out.safetensors").write_text("earlier")
    for command in [CHECKED_RUN, [BUILD / "pjrun", "compile", DENSE[0]]]:
        assert (
            "No space left"
            in run([*command, "-o", "out.safetensors"], env=failing_disk("full")).stderr
        )
        assert [path.read_text() for path in pathlib.Path().glob("*out*")] == ["earlier"]


def test_an_archive_that_does_not_fit_is_not_written():
    assert_right(run([*CHECKED_RUN, "-o", "whole.npz"]))
    for room in [10, pathlib.Path("whole.npz").stat().st_size - 1]:
        done = run(["prlimit", f"--fsize={room}", *CHECKED_RUN, "-o", "out.npz"])
        assert "too large" in done.stderr and not list(pathlib.Path().glob("*out*"))


def test_a_read_only_home_is_no_obstacle(monkeypatch):
    monkeypatch.delenv("PJRUN_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", "/proc")  # Not even root can make a folder there.
    assert_right(run(CHECKED_RUN))


def test_ctrl_c_during_a_compile_leaves_nothing(tmp_path):
    def slow_to_compile(x):
        for i in range(3000):
            x = jnp.roll(jnp.sin(x), i) @ x
        return x

    pathlib.Path("model").write_bytes(export(slow_to_compile, np.eye(3, dtype="f")).serialize())
    process = subprocess.Popen(
        ["env", "--default-signal=INT", BUILD / "pjrun", "compile", "model", "-o", "bundle"]
    )
    while not (worker := run(["pgrep", "-P", str(process.pid)]).stdout.strip()):
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    deadline = time.monotonic() + 10
    while run(["ps", "-o", "stat=", worker]).stdout.strip("Z+ \n"):
        assert time.monotonic() < deadline, "the worker lives on"
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_colour_shows_only_on_a_terminal(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    command = [BUILD / "pjrun", "run", "absent"]
    assert run(command).stderr.startswith("pjrun: ")
    screen, terminal = pty.openpty()
    subprocess.run(command, stderr=terminal, check=False)
    assert os.read(screen, 100).startswith(b"\x1b[")


def npy(shape, header_size=None):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", header_size or len(header)) + header


def safetensors(header):
    return struct.pack("<Q", len(header)) + header.encode()


def zipped(start, zeros_mib, claimed_size=None):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("arr_0.npy", "w", force_zip64=True) as member:
            member.write(start)
            for _ in range(zeros_mib):
                member.write(bytes(1 << 20))
        archive.filelist[0].file_size = claimed_size or archive.filelist[0].file_size
    return file.getvalue()


def sparse(start, size):
    def write(path):
        path.write_bytes(start)
        os.truncate(path, size)

    return write


def nested(depth):
    tree = np.ones(1, "f")
    for _ in range(depth):
        tree = [tree]
    return export(lambda x: 1, tree).serialize()


TERABYTE = {"a": {"dtype": "F32", "shape": [1 << 38], "data_offsets": [0, 1 << 40]}}
ADD = FIXTURES / "add.jaxexport"
ABSURD = {
    "npy of a terabyte": (["run", ADD, "file"], lambda: npy((1 << 38,))),
    "npy past the size limit": (["run", ADD, "file"], lambda: npy((1 << 40, 1 << 40))),
    "npy of too many axes": (["run", ADD, "file"], lambda: npy((1,) * 65) + bytes(4)),
    "npy with a huge header": (["run", ADD, "file"], lambda: npy((1,), (1 << 32) - 1)),
    "safetensors of a terabyte": (["run", ADD, "file"], lambda: safetensors(json.dumps(TERABYTE))),
    "deep safetensors": (["run", ADD, "file"], lambda: safetensors('{"a":' + "[" * 10**7)),
    "npz of a terabyte": (["run", ADD, "file"], lambda: zipped(npy((1 << 38,)), 1, 1 << 40)),
    "zip bomb": (["run", ADD, "file"], lambda: zipped(npy((1100 << 18,)), 1100)),
    "zip bomb behind an array": (["run", ADD, "file"], lambda: zipped(npy((4,)), 1100)),
    "huge literal": (["run", ADD, "f32[1000000,1000000]=1"], bytes),
    "huge model": (["inspect", "file"], lambda: sparse(b"ML\xefR", 17 << 30)),
    "deep pytree": (["inspect", "file"], lambda: nested(300)),
    "huge argument": (
        ["inspect", "file"],
        lambda: b"func.func @main(%x: tensor<99999999x99999999xf32>) { return }",
    ),
    "deep regions": (["inspect", "file"], lambda: b"func.func @main() {" + b'"a.b"() ({' * 10**6),
    "deep type": (["inspect", "file"], lambda: b"func.func @main(%x: " + b"tuple<" * 10**6),
    "doubling aliases": (
        ["inspect", "file"],
        lambda: (
            b"#a0 = 1 "
            + b"".join(b"#a%d = [#a%d, #a%d] " % (i + 1, i, i) for i in range(60))
            + b"func.func @main() { return }"
        ),
    ),
    "huge machine": (["machine", "--from", "file"], lambda: sparse(b"<topology", 65 << 20)),
    "deep target": (["topology", "./file:1x1x1"], lambda: b"a {" * 10**6),
    "huge topology": (["topology", "h100:1000x1000x1000"], bytes),
}


@pytest.mark.parametrize("name", ABSURD)
def test_absurd_input_is_refused_within_a_second_and_a_gibibyte(name):
    words, make = ABSURD[name]
    contents, path = make(), pathlib.Path("file")
    contents(path) if callable(contents) else path.write_bytes(contents)
    done = run(["prlimit", f"--as={1 << 30}", "--cpu=1", BUILD / "pjrun", *words])
    assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
