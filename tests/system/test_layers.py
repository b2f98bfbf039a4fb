import os
import pathlib
import re

ROOT = pathlib.Path(__file__).parents[2]
# From the bottom up, as in docs/architecture.md.
LAYERS = [
    "base", "array", "program", "machine", "cluster", "pjrt", "plugins", "kernels", "engine",
    "runtime", "capi", "worker", "cli",
]  # fmt: skip


def includes_of(path):
    return re.findall(r'^#include ["<]([^">]+)', path.read_text(), re.MULTILINE)


def test_no_include_points_upward():
    upward = []
    for path in [*ROOT.glob("src/*/**/*.cpp"), *ROOT.glob("src/*/**/*.h")]:
        above = LAYERS[LAYERS.index(path.relative_to(ROOT).parts[1]) + 1 :]
        upward += [
            (path, name)
            for name in includes_of(path)
            if os.path.dirname(name).split("/")[0] in above
        ]
    assert not upward


def test_public_headers_show_nothing_of_the_inside():
    outside = {
        name
        for path in ROOT.glob("include/pjrun/*.h")
        for name in includes_of(path)
        if ("/" in name or "." in name) and not name.startswith("pjrun/")
    }
    assert outside == {"Eigen/Core", "stddef.h", "stdint.h"}
