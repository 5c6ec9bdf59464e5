"""What is installed: a tree that runs from wherever it is put, its manual and its completion."""

import re
import shlex
import shutil

import pytest

from harness.stage import check_call

SCRIPT = 'BEGIN { printf("%d\\n", ENOENT); } pid$target:libc:exit:entry { exit(arg0 + 4); }'


def test_built_command_runs_in_place(stage, sandbox):
    result = sandbox.run(stage.build / "dowse", "-qn", SCRIPT, "-c", "false", privileged=True)
    assert (result.status, result.stdout.strip()) == (5, "2")


def test_installed_tree_can_be_moved_and_linked_to(stage, sandbox):
    moved = sandbox.folder / "some other place"
    shutil.copytree(stage.prefix(), moved, symlinks=True)
    link = sandbox.folder / "link"
    link.symlink_to(moved / stage.dowse().relative_to(stage.prefix()))
    result = sandbox.run(link, "-qn", SCRIPT, "-c", "false", cwd="/")
    assert (result.status, result.stdout.strip()) == (5, "2")


def test_the_installed_files_stay_under_3_mb(stage, sandbox):
    if stage.sanitizer_flags:
        pytest.skip("a sanitized build is far larger")
    install = ["meson", "install", "-C", stage.build, "--no-rebuild", "--strip", "--destdir"]
    check_call([*install, sandbox.folder])
    files = [path for path in sandbox.folder.rglob("*") if not path.is_dir()]
    assert {"libdowse.so.1", "dowse.h", "errno.d", "calls.d"} <= {path.name for path in files}
    assert sum(path.lstat().st_size for path in files) < 3_000_000


def test_each_man_page_renders_and_the_first_covers_the_command(stage, sandbox):
    manuals = stage.prefix() / "share/man"
    env = {"MANPATH": str(manuals), "MANWIDTH": "300", "LC_ALL": "C.UTF-8", "MANOPT": "--nh"}
    pages = {}
    for path in manuals.glob("man?/*"):
        result = sandbox.run("man", "--warnings", path.suffix[1:], path.stem, env=env)
        assert (result.status, result.stderr) == (0, "")
        assert not re.search(r"\]\(\w+\.md|\|---", result.stdout), "Markdown is left in it"
        pages[f"{path.stem}({path.suffix[1:]})"] = result.stdout
    cited = re.findall(r"\b(?:lib)?dowse[\w-]*\(\d\)", "".join(pages.values()))
    assert {"libdowse(3)", "dowse-language(7)"} <= set(cited) <= set(pages)
    usage = sandbox.run(stage.dowse(), "--help").stdout
    for term in re.findall(r"^(?: {7}dowse |  (?=-))([\w-]+)", usage, re.M):
        assert re.search(rf"^ +{term}\b", pages["dowse(1)"], re.M)
    header = (stage.prefix() / "include/dowse/dowse.h").read_text()
    for call in re.findall(r"(dowse_\w+)\((?:const )?struct dowse \*", header):
        assert call in pages["libdowse(3)"]


@pytest.mark.parametrize(
    "line, wanted",
    [
        ("re", "record replay"),
        ("do", "doctor"),
        ("--h", "--help"),
        ("record -o", "-o"),
        ("tool l", "latency leaks loads locks lookups"),
        ("tool calls -Z", "-Z"),
        ("-x buf", "bufbudget= bufpolicy= bufresize= bufsize="),
        ("-qx fol", "follow"),
        ("-x oformat=f", "flamegraph folded"),
        ("-x jit=", "off on"),
        ("-x bufsize=", ""),
        ("-x module=m", "mine.dm"),
        ("-s ", "script.d trace"),
        ("-n ", ""),
        ("-q -c sqlite", "sqlite3"),
        ("replay ", "mine.dm script.d trace"),  # trace-cmd writes files
        ("module -", "--help -o"),
        ("doctor pid u", "uprobes usdt"),
    ],
)
def test_bash_completes(stage, sandbox, line, wanted):
    (sandbox.folder / "trace").mkdir()
    for name in "script.d", "mine.dm":
        sandbox.write(name, "")
    # Bash makes a word of each = too.
    words = ["dowse", *re.findall(r"=|[^ =]+", line), *([""] if line.endswith(" ") else [])]
    script = f"""source /usr/share/bash-completion/bash_completion
        __load_completion dowse
        COMP_LINE={shlex.quote("dowse " + line)} COMP_WORDS=({shlex.join(words)})
        COMP_POINT=${{#COMP_LINE}} COMP_CWORD={len(words) - 1}
        $(complete -p dowse | cut -d ' ' -f 3) dowse
        printf '%s\\n' "${{COMPREPLY[@]}}" """
    env = {"PATH": f"{stage.dowse().parent}:/usr/bin", "XDG_DATA_DIRS": f"{stage.prefix()}/share"}
    assert sorted(set(sandbox.run("bash", "-c", script, env=env).stdout.split())) == wanted.split()
