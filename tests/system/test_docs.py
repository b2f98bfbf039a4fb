"""Runs the snippets of the README and the docs.

Each page starts with the files that docs/exporting.md writes. Its `python` and `sh` blocks run in
order, and then its `cpp` blocks as one program; a block with its own `main` is a program by itself.
`console` blocks need a network, a GPU or a fresh machine, and other tests cover them.
"""

import os
import pathlib
import re
import shutil
import subprocess
import sys

import pytest
from harness import BUILD

ROOT = pathlib.Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PREAMBLE = "#include <pjrun/pjrun.h>\n#include <cassert>\n#include <iostream>\n"


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def run(folder, *command):
    settings = {"PATH": f"{BUILD}:{os.environ['PATH']}", "PJRUN_CACHE_DIR": str(folder / "cache")}
    subprocess.run(command, cwd=folder, env=os.environ | settings, check=True)


def build_and_run(folder, language, source):
    (folder / f"main.{language}").write_text(source)
    compiler = ["cc", *map(str, folder.glob("*.o"))] if language == "c" else ["c++", "-std=c++20"]
    paths = [
        f"-I{ROOT}/include",
        "-I/usr/include/eigen3",
        f"-L{BUILD}/lib",
        f"-Wl,-rpath,{BUILD}/lib",
    ]
    run(folder, *compiler, f"main.{language}", *paths, "-lpjrun", "-lpjrun_c", "-lm")
    run(folder, "./a.out")


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    script = "".join(
        text for kind, text in blocks_of(ROOT / "docs/exporting.md") if kind == "python"
    )
    run(folder, sys.executable, "-c", script)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run(page, exports, tmp_path):
    shutil.copytree(exports, tmp_path, dirs_exist_ok=True)
    fragments = ""
    for kind, text in blocks_of(page):
        if kind == "python" and page.name != "exporting.md":
            run(tmp_path, sys.executable, "-c", text)
        elif kind == "sh":
            run(tmp_path, "bash", "-euc", text)
        elif kind in ["c", "cpp"] and "int main" in text:
            build_and_run(tmp_path, kind, text)
        elif kind == "cpp":
            fragments += text
    if fragments:
        includes = "".join(re.findall(r"#include.*\n", fragments))
        build_and_run(tmp_path, "cpp", f"{PREAMBLE}{includes}int main() {{\n{fragments}}}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^):#]+)[#)]", page.read_text()):
        assert (page.parent / target).exists()
