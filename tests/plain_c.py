"""Links what pjrun compile --emit c writes into a C program, with only libc and libm."""

import pathlib
import platform
import subprocess

import jax
import numpy as np
from harness import export, flat_arrays, require_quiet_success, samples

ONLY_LIBC = ["-nodefaultlibs", "-lm", "-lc"]
BARE_METAL = [
    "-mcpu=cortex-m7", "-mfloat-abi=hard", "--specs=rdimon.specs", "-Wl,--section-start=.vectors=0",
    "-Wl,--no-warn-rwx-segments,-z,noexecstack",
    pathlib.Path(__file__).with_name("system") / "cortex_m7_start.c", "-lm",
]  # fmt: skip
# For each target: the compiler with its options, and what runs its programs.
TOOLS = {
    "aarch64": (
        ["aarch64-linux-gnu-gcc", *ONLY_LIBC],
        ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
    ),
    "riscv64": (["riscv64-linux-gnu-gcc", "-static", "-lm"], ["qemu-riscv64"]),
    "cortex-m7": (
        ["arm-none-eabi-gcc", *BARE_METAL],
        ["qemu-system-arm", "-M", "mps2-an500", "-nographic", "-semihosting", "-kernel"],
    ),
    platform.machine(): (["cc", *ONLY_LIBC], []),
}

MAIN = """
#include <stdio.h>
#include "my-model.h"
static my_model_workspace workspace;
static _Alignas(8) unsigned char data[%(size)d];
static uintptr_t stack_end;

/* Marks the stack just past what the header says that a call needs. */
static __attribute__((noinline)) void mark_stack(void) {
  volatile char below[MY_MODEL_STACK_BYTES + 4096];
  for (size_t i = 0; i < sizeof below; ++i) below[i] = 77;
  stack_end = (uintptr_t)below;
}

int main(void) {
  FILE* inputs = fopen("inputs.bin", "rb");
  if (fread(data, 1, sizeof data, inputs) != %(first_result)d) return 1;
  mark_stack();
  if (my_model_run(&workspace, %(pointers)s) != 0) return 1;
  for (int i = 0; i < 4096; ++i) {
    if (((volatile char*)stack_end)[i] != 77) return 2;
  }
  for (size_t i = %(first_result)d; i < sizeof data; ++i) printf("%%02x", data[i]);
  return fflush(stdout);
}
"""


def emit(pjrun, exported, *options):
    (pjrun.folder / "model").write_bytes(exported.serialize())
    return pjrun.command("compile", "model", "--emit", "c", "-o", "my-model", *options)


def build_and_run(folder, source, target=None):
    (compiler, *options), emulator = TOOLS[target or platform.machine()]
    (folder / "main.c").write_text(source)
    strict = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-Wl,--fatal-warnings,-z,now"]
    subprocess.run([compiler, *strict, "main.c", "my-model.o", *options], cwd=folder, check=True)
    return subprocess.check_output(
        [*emulator, folder / "a.out"], cwd=folder, stdin=subprocess.DEVNULL, text=True, timeout=60
    )


def check_emitted_c(pjrun, function, *specs, target=None, weight_count=0):
    args = samples(specs)
    expected = flat_arrays(jax.jit(function)(*args))
    exported = export(function, *args)
    weights = {f"arr_{len(args) - 1}": args.pop() for _ in range(weight_count)}
    np.savez(pjrun.folder / "weights.npz", **weights)
    options = ["--weights", "weights.npz"] * bool(weights) + ["--target", target or "cpu"]
    require_quiet_success(emit(pjrun, exported, *options))

    # The arrays lie end to end, so most are not aligned to a vector.
    starts = np.cumsum([0] + [x.nbytes for x in args + expected])
    fields = {
        "size": starts[-1],
        "pointers": ", ".join(f"(void*)(data + {start})" for start in starts[:-1]),
        "first_result": starts[len(args)],
    }
    (pjrun.folder / "inputs.bin").write_bytes(b"".join(x.tobytes() for x in args))
    data = bytes.fromhex(build_and_run(pjrun.folder, MAIN % fields, target))
    for wanted, start in zip(expected, starts[len(args) : -1] - starts[len(args)], strict=True):
        found = np.frombuffer(data, wanted.dtype, wanted.size, start).reshape(wanted.shape)
        np.testing.assert_allclose(found, wanted, 0, 1e-5 * np.abs(wanted).max())
