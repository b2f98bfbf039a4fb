import os
import pathlib
import re

ROOT = pathlib.Path(__file__).parents[2]
# From the bottom up, as in docs/architecture.md.
LAYERS = [
    "support", "array", "stablehlo", "pjrt", "platform", "plan", "kernels", "compiler", "engines",
    "runtime", "bindings", "tools",
]  # fmt: skip


def includes_of(path):
    return re.findall(r'^#include ["<]([^">]+)', path.read_text(), re.MULTILINE)


def includes_between_layers():
    for path in [*ROOT.glob("src/*/**/*.cpp"), *ROOT.glob("src/*/**/*.h")]:
        for name in includes_of(path):
            if (layer := os.path.dirname(name).split("/")[0]) in LAYERS:
                yield path.relative_to(ROOT / "src").parts, layer


def test_no_include_points_upward():
    for source, layer in includes_between_layers():
        assert LAYERS.index(layer) <= LAYERS.index(source[0]), source


def test_the_compiler_and_the_runtime_meet_only_at_the_plan():
    for source, layer in includes_between_layers():
        if layer == "compiler":
            assert source[0] == "compiler" or source[:2] == ("tools", "worker"), source
        if source[0] == "compiler":
            assert layer in ("support", "array", "stablehlo", "plan", "compiler"), source


def test_public_headers_show_nothing_of_the_inside():
    outside = {
        name
        for path in ROOT.glob("include/pjrun/*.h")
        for name in includes_of(path)
        if ("/" in name or "." in name) and not name.startswith("pjrun/")
    }
    assert outside == {"Eigen/Core", "stddef.h", "stdint.h"}
