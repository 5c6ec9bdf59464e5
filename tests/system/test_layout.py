"""Folders and files depend one way, and one folder knows the architecture."""

import graphlib
import re

import pytest

from harness import ROOT

SOURCE = ROOT / "src"


def test_each_folder_includes_only_those_above_it():
    rows = re.findall(r"^\| (`src/.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    order = [SOURCE / folder for row in rows for folder in re.findall(r"`src/(.*?)`", row)]

    def rank(path):
        return order.index(next(folder for folder in path.parents if folder in order))

    uses = [
        (path, SOURCE / name)
        for path in SOURCE.glob("**/*.[chS]")
        for name in re.findall(r'#include "(.*?)"', path.read_text())
        if (SOURCE / name).exists()
    ]
    assert len(uses) > 1000
    assert [(user, used) for user, used in uses if rank(used) > rank(user)] == []


def headers_of(path):
    names = re.findall(r'#include "(.*?\.h)"', path.read_text())
    return {SOURCE / name for name in names if (SOURCE / name).exists()}


def assert_no_cycle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" <- ".join(str(path.relative_to(SOURCE)) for path in error.args[1]))


def test_no_header_includes_itself_by_way_of_others():
    assert_no_cycle({path: headers_of(path) for path in SOURCE.glob("**/*.h")})


def test_no_two_modules_depend_on_each_other():
    """A module is a source file with a header of the same name."""
    modules = {path for path in SOURCE.glob("**/*.h") if path.with_suffix(".c").exists()}
    assert len(modules) > 100
    assert_no_cycle(
        {
            header: (headers_of(header) | headers_of(header.with_suffix(".c"))) & modules - {header}
            for header in modules
        }
    )


def test_only_arch_names_the_registers_and_instructions_of_x86_64():
    """Comments may, to give an example. r8 and r9 are left out, since BPF has them too."""
    names = re.compile(
        r"\b(?:\w+_)?(?:r[abcd]x|r[sd]i|r[sb]p|rip|r1[1-5]|e[abcd]x|xmm\d*|rdtsc|rdfsbase)\b"
        r"|\b(?:__x86_64__|EM_X86_64|R_X86_64_\w+)\b"
        r"|rdpid|fs_?(?:gs)?base|orig_ax",
        re.I,
    )
    found = [
        (str(path.relative_to(SOURCE)), name)
        for path in SOURCE.glob("**/*.[chS]")
        if SOURCE / "arch" not in path.parents
        for name in names.findall(re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S))
    ]
    assert found == []


def test_kernel_probes_are_told_of_every_system_call_that_the_agent_makes():
    """Otherwise a script that runs in both engines would count it as the program's."""
    calls = re.compile(r"(?:system_call\(|identity\(firing,)\s*(SYS_\w+)")
    made = {
        name
        for folder in ("agent", "builtins", "runtime")
        for path in (SOURCE / folder).glob("*.[ch]")
        for name in calls.findall(path.read_text())
    }
    assert len(made) > 10
    assert made <= set(re.findall(r"SYS_\w+", (SOURCE / "executor/bpf/exchange.c").read_text()))
