"""What a control engineer or a roboticist would use in place of JAX: CasADi and MuJoCo."""

import ctypes
import os
import pathlib
import subprocess
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import robots

HERE = pathlib.Path(__file__).parent
MOST_CALLS = 1 << 22


class NativeCall:
    """Builds C that defines `void call(void)`."""

    def __init__(self, folder: pathlib.Path, source: str, *options: Any) -> None:
        code, library = folder / "peer.c", folder / "peer.so"
        flags = ["-O2", "-march=native", "-shared", "-fPIC", "-fno-semantic-interposition"]
        command: list[Any] = [
            "cc",
            *flags,
            "-o",
            library,
            code,
            HERE / "timed_calls.c",
            *options,
            "-lm",
        ]
        # CasADi's longest program takes minutes to build.
        if not library.exists() or code.read_text() != source:
            library.unlink(missing_ok=True)
            code.write_text(source)
            subprocess.run(command, check=True)
        self.library = ctypes.CDLL(str(library))
        self.kept_alive: list[Any] = []
        self.marks = np.zeros(MOST_CALLS, np.int64)

    def point(self, name: str, targets: list[Any]) -> None:
        """Fills one of its arrays of pointers, with NumPy's arrays or MuJoCo's structs."""
        self.kept_alive += targets
        addresses = [x.ctypes.data if isinstance(x, np.ndarray) else x._address for x in targets]
        (ctypes.c_void_p * len(addresses)).in_dll(self.library, name)[:] = addresses

    def __call__(self) -> None:
        self.library.call()

    def time(self, seconds: float) -> np.ndarray:
        """The clock's readings between the calls, in nanoseconds."""
        arguments = ctypes.c_double(seconds), self.marks.ctypes, ctypes.c_size_t(MOST_CALLS)
        return self.marks[: self.library.time_calls(*arguments)]


def casadi_results(name: str, symbols: list[Any]) -> list[Any]:
    """The programs of the same names in programs.py. A matrix is stored by columns here."""
    import casadi as ca

    def quadrotor(x: Any, u: Any) -> Any:
        (a, b, c, d), w = ca.vertsplit(x[6:10]), x[10:]
        up = ca.vertcat(2 * (b * d + a * c), 2 * (c * d - a * b), 1 - 2 * (b * b + c * c))
        inertia = ca.DM([0.01, 0.01, 0.02])
        torque = 0.02 * ca.vertcat(u[0] - u[2], u[1] - u[3], 0.1 * (u[0] - u[1] + u[2] - u[3]))
        spin = 0.5 * ca.vertcat(
            -b * w[0] - c * w[1] - d * w[2],
            a * w[0] + c * w[2] - d * w[1],
            a * w[1] - b * w[2] + d * w[0],
            a * w[2] + b * w[1] - c * w[0],
        )
        thrust = up * ca.sum1(u) - ca.DM([0, 0, 9.81])
        return ca.vertcat(x[3:6], thrust, spin, (torque - ca.cross(w, inertia * w)) * (1 / inertia))

    def rk4(x: Any, u: Any, h: float = 0.02) -> Any:
        k1 = quadrotor(x, u)
        k2 = quadrotor(x + h / 2 * k1, u)
        k3 = quadrotor(x + h / 2 * k2, u)
        return x + h / 6 * (k1 + 2 * k2 + 2 * k3 + quadrotor(x + h * k3, u))

    def ekf(x: Any, p: Any, u: Any, z: Any) -> list[Any]:
        jacobian = ca.jacobian(rk4(x, u), x)
        x, p = rk4(x, u), jacobian @ p.T @ jacobian.T + 1e-3 * ca.DM.eye(13)
        for i in range(3):
            gain = p[:, i] / (p[i, i] + 0.01)
            x, p = x + gain * (z[i] - x[i]), p - gain @ p[i, :]
        return [x, p.T]

    def mpc_grad(controls: Any, x: Any) -> list[Any]:
        cost = 0
        for u in ca.horzsplit(controls):
            x = rk4(x, u)
            cost += ca.sumsqr(x[:6]) + 0.01 * ca.sumsqr(u)
        return [cost, ca.gradient(cost, controls)]

    known: dict[str, Callable[..., list[Any]]] = {
        "step": lambda x, u: [rk4(x, u)],
        "ekf": ekf,
        "mpc_grad": mpc_grad,
    }
    return known[name](*symbols)


def casadi_call(folder: pathlib.Path) -> tuple[NativeCall, dict[int, np.ndarray]]:
    """Scalar expressions with common ones shared, as C in float32. It gives all the results."""
    import casadi as ca

    inputs = list(np.load(folder / "inputs.npz").values())
    outputs = [np.zeros_like(x) for x in np.load(folder / "expected.npz").values()]
    symbols = [ca.SX.sym("x", *x.shape[::-1]) for x in inputs]
    results = [ca.densify(x) for x in casadi_results(folder.name, symbols)]
    generator = ca.CodeGenerator("program", {"casadi_real": "float"})
    generator.add(ca.Function("program", symbols, results, {"cse": True}))
    # Without the flag, C would compute with each constant in float64.
    call = NativeCall(
        folder,
        generator.dump()
        + """const float* inputs[16]; float* outputs[16];
             void call(void) { program(inputs, outputs, 0, 0, 0); }""",
        "-fsingle-precision-constant",
    )
    call.point("inputs", inputs)
    call.point("outputs", outputs)
    return call, dict(enumerate(outputs))


def mujoco_call(folder: pathlib.Path) -> tuple[NativeCall, dict[int, np.ndarray]]:
    """mj_step in float64, from the same state each time, with a batch shared among the cores."""
    import mujoco
    from mujoco import mjx

    model, data = robots.settled_humanoid()
    start = np.zeros(mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_INTEGRATION))
    mujoco.mj_getState(model, data, start, mujoco.mjtState.mjSTATE_INTEGRATION)
    paths = [path for path, _ in jax.tree.leaves_with_path(mjx.put_data(model, data))]
    positions = {name: paths.index((jax.tree_util.GetAttrKey(name),)) for name in ["qpos", "qvel"]}
    steps = np.load(folder / "expected.npz")[f"arr_{positions['qpos']}"].size // model.nq
    package = pathlib.Path(mujoco.__file__).parent
    threads = min(steps, len(os.sched_getaffinity(0)))
    call = NativeCall(
        folder,
        f"""#include <mujoco/mujoco.h>
            void* shared[2];
            void* data[{threads}];
            void call(void) {{
              #pragma omp parallel for num_threads({threads})
              for (int thread = 0; thread < {threads}; ++thread) {{
                for (int i = thread; i < {steps}; i += {threads}) {{
                  mj_setState(shared[0], data[thread], shared[1], mjSTATE_INTEGRATION);
                  mj_step(shared[0], data[thread]);
                }}
              }}
            }}""",
        f"-I{package}/include",
        *package.glob("libmujoco.so.*"),
        *["-fopenmp"] * (threads > 1),
    )
    call.point("shared", [model, start])
    call.point("data", [data, *(mujoco.MjData(model) for _ in range(threads - 1))])
    return call, {place: getattr(data, name) for name, place in positions.items()}
