import os
import subprocess
import sys

from harness import BUILD


def test_the_gpu_check_is_small_and_passes_a_rehearsal_on_the_cpu(request):
    root = request.config.rootpath
    subprocess.run(["tools/make-gpu-kit"], cwd=root, check=True)
    kit = root / "build-gpu"
    assert sum(path.stat().st_size for path in kit.rglob("*")) < 64 << 20
    environment = os.environ | {"PJRT_PLUGIN_PATH": str(BUILD / "lib/pjrun/xla_cpu_pjrt.so")}
    subprocess.run(
        [sys.executable, root / "tests/gpu/check.py", kit, "cpu"], env=environment, check=True
    )
