"""Times pjrun beside its peers, in turns within one run, and checks every result."""

import argparse
import contextlib
import json
import os
import pathlib
import select
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

import catalogue
import numpy as np
import report

HERE = pathlib.Path(__file__).parent
BUILD = HERE.parent / "build"
# Each family's figure is that of its fastest variant.
PEERS = {
    "JAX": ["jax-sync", "jax-async"],
    "IREE": ["iree-sync", "iree-task"],
    "ORT": ["onnx-single", "onnx-all"],
    "CasADi": ["native-casadi"],
    "MuJoCo": ["native-mujoco"],
    "PJRT": ["plain"],
    "pjrun-pjrt": ["pjrun-pjrt"],
    "pjrun-folded": ["pjrun-folded"],
}
# The other peers are tried on every program.
ONLY_ON = {
    "CasADi": ["step", "ekf", "mpc_grad"],
    "MuJoCo": [make.__name__ for make in catalogue.GROUPS["robots"]],
    "pjrun-folded": [make.__name__ for make in catalogue.GROUPS["networks"]],
}
PREPARE_TIMEOUT_S = 60
NATIVE_PREPARE_TIMEOUT_S = 600
# A peer is held to less than pjrun is: enough to show that it computed the same thing.
PEER_TOLERANCE = 1e-2
# The published int8 model is quantised in another way. It is 0.19 from float32, and ours 0.13.
PEER_TOLERANCES = {"minilm_int8": 0.35}
# JAX's own results move by about this much, when its inputs change by one rounding step.
TOLERANCES = {"humanoid": 1e-4, "humanoid_x64": 1e-4} | {
    name: 0.03 for name in catalogue.BY_NAME if name.endswith(("bf16", "int8"))
}

Timing = dict[str, Any]


def folded_inputs(folder: pathlib.Path) -> list[Any]:
    """The first argument as an input, and the others as weights."""
    weights = dict(np.load(folder / "inputs.npz"))
    np.save(folder / "first.npy", weights.pop("arr_0"))
    np.savez(folder / "weights.npz", **weights)
    return [folder / "first.npy", "--weights", folder / "weights.npz", "--fold"]


class Pjrun:
    def __init__(self, folder: pathlib.Path, variant: str = "auto") -> None:
        options = ["--engine", "pjrt"] if variant == "pjrt" else []
        inputs = folded_inputs(folder) if variant == "folded" else [folder / "inputs.npz"]
        self.arguments = [folder / "model.jaxexport", *inputs, *options]
        start = time.perf_counter()
        self.command("inspect", self.arguments[0], *options)
        self.facts: Timing = {"compile_s": time.perf_counter() - start}
        check = ["--expect", str(folder / "expected.npz")]
        if folder.name in TOLERANCES:
            check += ["--tolerance", str(TOLERANCES[folder.name])]
        self.command("run", *self.arguments, *check)

    @staticmethod
    def command(*words: Any) -> Any:
        return json.loads(subprocess.check_output([BUILD / "pjrun", *words, "--json"]))

    def time(self, seconds: float) -> Timing:
        return dict(self.command("bench", *self.arguments, "--seconds", str(seconds)))


class Peer:
    def __init__(self, name: str, folder: pathlib.Path, stack: contextlib.ExitStack) -> None:
        results = folder / f"{name}.npz"
        is_plain = name == "plain"
        self.timeout = NATIVE_PREPARE_TIMEOUT_S if name.startswith("native") else PREPARE_TIMEOUT_S
        program = (
            [BUILD / "plain_pjrt_loop"] if is_plain else [sys.executable, HERE / "peer.py", name]
        )
        log = stack.enter_context((folder / f"{name}.log").open("w"))
        self.process = stack.enter_context(
            subprocess.Popen(
                [*program, folder, results],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        )
        stack.callback(self.process.kill)
        self.facts = self.reply()
        expected = np.load(folder / "expected.npz")
        tolerance = PEER_TOLERANCES.get(folder.name, PEER_TOLERANCE)
        for key, got in np.load(results).items():
            wanted = expected[key]
            if not np.allclose(got, wanted, 0, tolerance * np.abs(wanted).max(initial=0)):
                raise ValueError("its result is wrong")

    def reply(self) -> Timing:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], self.timeout)[0]:
            self.process.kill()
        line = self.process.stdout.readline()
        if not line:
            raise ValueError("it cannot run the program")
        return dict(json.loads(line))

    def time(self, seconds: float) -> Timing:
        print(seconds, file=self.process.stdin, flush=True)
        return self.reply()


def measure(folder: pathlib.Path, families: list[str], rounds: int, seconds: float) -> Timing:
    """Each figure is the median over the rounds."""
    with contextlib.ExitStack() as stack:
        runners: dict[tuple[str, str], Pjrun | Peer] = {("pjrun", "auto"): Pjrun(folder)}
        for family in families:
            if family in ONLY_ON and folder.name not in ONLY_ON[family]:
                continue
            for name in PEERS[family]:
                try:
                    maker, _, variant = name.partition("-")
                    runners[family, name] = (
                        Pjrun(folder, variant) if maker == "pjrun" else Peer(name, folder, stack)
                    )
                except ValueError as error:
                    print(f"{folder.name}: {name} is left out: {error}", file=sys.stderr)
                    break
        turns = [
            {key: runner.time(seconds) for key, runner in runners.items()} for _ in range(rounds)
        ]

    best: Timing = {}
    for key, runner in runners.items():
        medians = {
            p: statistics.median(turn[key][p] for turn in turns) for p in ["p50_us", "p99_us"]
        }
        timing = turns[0][key] | runner.facts | medians
        best[key[0]] = min(timing, best.get(key[0], timing), key=lambda one: one["p50_us"])
    if catalogue.BY_NAME[folder.name] in catalogue.GROUPS["large"]:
        # XLA counts the arithmetic and the bytes.
        inspected = Pjrun.command("inspect", folder / "model.jaxexport", "--engine", "pjrt")
        best["code"] = inspected["executable"]
    return best


def process_cost(command: list[Any], runs: int) -> Timing:
    """From the start of a process to its end, after one run to warm its caches."""
    seconds = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True, close_fds=False)
        seconds.append(time.perf_counter() - start)
    # A child of this process would inherit its peak, so a small one does the measuring.
    peak = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, check=True)
    return {
        "start_ms": 1e3 * statistics.median(seconds[1:]),
        "memory_mb": int(peak.stderr.split()[-1]) / 1024,
    }


def start_ups(folder: pathlib.Path, cache: str) -> Timing:
    inputs = []
    for name, array in np.load(folder / "inputs.npz").items():
        np.save(folder / name, array)
        inputs.append(folder / f"{name}.npy")
    model = folder / "model.jaxexport"
    costs = {
        "pjrun": process_cost([BUILD / "pjrun", "run", model, *inputs], 200),
        "JAX": process_cost([sys.executable, HERE / "jax_once.py", cache, model, *inputs], 5),
    }
    costs["pjrun, compiling"] = process_cost(
        [BUILD / "pjrun", "run", model, *inputs, "--no-cache"], 5
    )
    costs["JAX, compiling"] = process_cost(
        [sys.executable, HERE / "jax_once.py", "", model, *inputs], 5
    )
    if (folder / "model.vmfb").exists():
        import iree._runtime_libs as libraries

        tool = pathlib.Path(libraries.__path__[0], "iree-run-module")
        options = [f"--module={folder}/model.vmfb", "--device=local-sync", "--function=main"]
        costs["IREE"] = process_cost([tool, *options, *(f"--input=@{x}" for x in inputs)], 200)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=list(catalogue.BY_NAME))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=0.1, help="for each turn")
    parser.add_argument("--output", type=pathlib.Path, default=BUILD / "benchmark")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as cache:
        os.environ["PJRUN_CACHE_DIR"] = cache
        # JAX's warm start must not include compiling its Python.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        results: Timing = {"programs": {}, "peers": options.peers}
        for name in options.programs:
            folder = options.output / name
            subprocess.run(
                [sys.executable, HERE / "catalogue.py", options.output, name],
                check=True,
                stdout=subprocess.DEVNULL,
            )
            results["programs"][name] = measure(
                folder, options.peers, options.rounds, options.seconds
            )
            print(report.progress(name, results["programs"][name]), file=sys.stderr)
        if "policy" in options.programs:
            results["start_up"] = start_ups(options.output / "policy", cache)
        results["interfaces"] = {
            name: json.loads(subprocess.check_output([BUILD / "interfaces", options.output / name]))
            for name in ["step", "ekf", "mjx_arm"]
            if name in options.programs
        }
    results["peak"] = json.loads(subprocess.check_output([BUILD / "machine_peak"]))

    (options.output / "results.json").write_text(json.dumps(results, indent=1))
    (options.output / "speed.svg").write_text(report.chart(results))
    print(report.tables(results))


if __name__ == "__main__":
    main()
