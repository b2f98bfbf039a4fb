"""Links what pjrun compile --emit c writes into a C program, with only libc and libm."""

import subprocess

import jax
import numpy as np
from harness import export, flat_arrays, require_quiet_success, samples


def emit(pjrun, exported, *options):
    (pjrun.folder / "model").write_bytes(exported.serialize())
    return pjrun.command("compile", "model", "--emit", "c", "-o", "my-model", *options)


def check_emitted_c(pjrun, function, *specs, compiler="cc", emulator=(), weight_count=0):
    args = samples(specs)
    expected = flat_arrays(jax.jit(function)(*args))
    exported = export(function, *args)
    weights = {f"arr_{len(args) - 1}": args.pop() for _ in range(weight_count)}
    np.savez(pjrun.folder / "weights.npz", **weights)
    require_quiet_success(emit(pjrun, exported, *["--weights", "weights.npz"] * bool(weights)))

    # The arrays lie end to end, so most are not aligned.
    starts = np.cumsum([0] + [x.nbytes for x in args + expected])
    pointers = ", ".join(f"(void*)(data + {start})" for start in starts[:-1])
    (pjrun.folder / "main.c").write_text(f"""
        #include <stdio.h>
        #include "my-model.h"
        static my_model_workspace workspace;
        static _Alignas(8) char data[{starts[-1]}];
        int main(void) {{
          if (fread(data, 1, sizeof data, stdin) != {starts[len(args)]}) return 1;
          my_model_run(&workspace, {pointers});
          return fwrite(data, sizeof data, 1, stdout) != 1;
        }}""")
    strict = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-Wl,--fatal-warnings"]
    build = [compiler, *strict, "main.c", "my-model.o", "-nodefaultlibs", "-lm", "-lc"]
    subprocess.run(build, cwd=pjrun.folder, check=True)
    data = subprocess.check_output(
        [*emulator, pjrun.folder / "a.out"], input=b"".join(x.tobytes() for x in args)
    )
    for wanted, start in zip(expected, starts[len(args) : -1], strict=True):
        found = np.frombuffer(data, wanted.dtype, wanted.size, start).reshape(wanted.shape)
        np.testing.assert_allclose(found, wanted, 0, 1e-5 * np.abs(wanted).max())
