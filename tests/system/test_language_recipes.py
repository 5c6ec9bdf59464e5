"""The recipes of the pages on optimised code and on other languages do what those pages say."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import ROOT


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


@pytest.mark.parametrize(
    "page, kind, command",
    [("source.md", "c", "cc -O2 -g shop.c -o shop"), ("rust.md", "rust", "rustc -g shop.rs")],
)
def test_each_script_prints_what_its_page_shows(dowse_once, sandbox, page, kind, command):
    compiler, *words = command.split()
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    sandbox.write(next(word for word in words if "." in word), blocks(page, kind)[0])
    assert sandbox.run(compiler, *words).status == 0
    for script, shown in zip(blocks(page, "d"), blocks(page, "text"), strict=True):
        assert dowse_once.trace(script, "./shop", flags=["-q"]).output.strip() == shown.strip()


SPINNERS = {
    "node": (
        "app.js",
        "function spinning() { for (let t = Date.now(); Date.now() - t < 700;); }\nspinning();",
    ),
    "java": (
        "App.java",
        """class App {
            static long spinning(int n) { return n < 2 ? n : spinning(n - 1) + spinning(n - 2); }
            public static void main(String[] words) {
                for (long t = System.nanoTime(); System.nanoTime() - t < 1500000000L;)
                    spinning(25);
            }
        }""",
    ),
}


@pytest.mark.parametrize("runtime", SPINNERS)
def test_jit_frames_have_names_in_a_flame_graph(host_kernel, sandbox, runtime):
    if not shutil.which("javac" if runtime == "java" else runtime):
        pytest.skip(f"{runtime} is not installed")
    source = sandbox.write(*SPINNERS[runtime])
    if runtime == "java":
        assert sandbox.run("javac", source).status == 0
    page = (ROOT / "docs/jit.md").read_text().replace("\\\n", "")
    recipe = shlex.split(re.search(rf"dowse (.* -c '{runtime} .*')", page)[1])
    before = set(Path("/tmp").glob("perf-*.map"))
    done = host_kernel.run(*recipe)
    for made in set(Path("/tmp").glob("perf-*.map")) - before:
        if "spinning" in made.read_text(errors="replace"):
            made.unlink()
    assert done.status == 0, done.stderr
    assert re.search(r"jit`[^<]*spinning", (sandbox.folder / f"{runtime}.svg").read_text())
