"""ustack() with no frame pointers. Stacks print after the program has ended."""

import os
import re

import pytest

from harness import ROOT

NO_FRAME_POINTERS = ["-fomit-frame-pointer"]

# The callers of middle(), with each run of libc's frames as one.
ROUTES = {
    "plain": ["main", "libc", "_start"],
    "realigned": ["realigned", "main", "libc", "_start"],
    "deep": ["deep"] * 60 + ["main", "libc", "_start"],
    "thread": ["deep"] * 10 + ["in_thread", "libc"],
    "library": ["compare", "libc", "main", "libc", "_start"],
    "signal": ["on_signal", "libc", "raise_on_other_stack", "main", "libc", "_start"],
    "coroutine": ["in_coroutine", "libc"],
    "no_table": ["no_table", "main", "libc", "_start"],
    "wild_frame": ["wild_frame", "[truncated]"],
}


def frames_of(trace):
    """The functions of the one stack that was printed. Every frame must be in a module."""
    frames = []
    for line in trace.output.split():
        if line.isdigit():
            continue
        if line == "[truncated]":
            frames.append(line)
            continue
        module, function = re.fullmatch(r"(\S+)`([^+]+).*", line).groups()
        name = "libc" if module == "libc.so.6" else function
        if name != "libc" or frames[-1] != "libc":
            frames.append(name)
    return frames


@pytest.fixture
def program(build):
    return build("hazards/stacks.c", flags=NO_FRAME_POINTERS)


@pytest.mark.parametrize("route", ROUTES)
def test_stack_of_each_route(dowse_once, program, route):
    trace = dowse_once.trace("pid$target::leaf:entry { @[ustack(100)] = count(); }", program, route)
    assert trace.program_status == 0
    assert frames_of(trace) == ["leaf", "middle", *ROUTES[route]]


@pytest.mark.parametrize("probe", ["pid$target::leaf:return", "stacks$target:::inside"])
@pytest.mark.parametrize("flags", ["-O2 -fomit-frame-pointer", "-O0"])
def test_stack_at_each_kind_of_probe(dowse, build, probe, flags):
    program = build("hazards/stacks.c", flags=flags.split())
    script = probe + "{ @[ustack()] = count(); } pid$target:a.out::return { self->seen = 1; }"
    assert frames_of(dowse.trace(script, program, "realigned")) == [
        "leaf",
        "middle",
        *ROUTES["realigned"],
    ]


def test_a_static_program(dowse_once, build):
    program = build("hazards/stacks.c", flags=["-static"])
    trace = dowse_once.trace("pid$target::leaf:entry { @[ustack()] = count(); }", program, "signal")
    frames = frames_of(trace)
    assert frames[:3] == ["leaf", "middle", "on_signal"]
    assert "main" in frames and frames[-1] == "_start"


def test_depth_and_caller(dowse, program):
    script = """pid$target::deep:entry /!self->top/ { self->top = ustackdepth; }
        pid$target::leaf:entry { @[ufunc(ucaller), ustackdepth - self->top] = count(); }"""
    assert dowse.trace(script, program, "deep").rows == {("stacks`middle", 61): 1}


def test_a_stack_is_cut_at_its_limit(dowse, program):
    trace = dowse.trace("pid$target::leaf:entry { @[ustack(3)] = count(); }", program, "deep")
    assert frames_of(trace) == ["leaf", "middle", "deep"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_inlined_frames_and_their_lines(dowse_once, build, compiler):
    program = build("source/inlined.c", compiler=compiler)
    script = 'pid$target:a.out:note:entry /copyinstr(arg0) == "always"/ { @[ustack(2)] = count(); }'
    assert frames_of(dowse_once.trace(script, program)) == ["note", "always", "main"]
    assert frames_of(dowse_once.trace(script, program, flags=["-x", "stackinlines=off"])) == [
        "note",
        "main",
    ]
    source = (ROOT / "tests/programs/source/inlined.c").read_text().splitlines()
    shown = dowse_once.trace(script, program, flags=["-x", "stacklines"]).output
    lines = {name: source[int(n) - 1] for name, n in re.findall(r"`(\w+) \(inlined.c:(\d+)", shown)}
    assert 'note("always"' in lines["always"] and "always(total" in lines["main"]


def test_jit_frames_are_named_from_a_perf_map(dowse_once, build):
    script = "pid$target:a.out:leaf:entry { @[ustack(3)] = count(); }"
    trace = dowse_once.trace(script, build("source/jitted.c"), "made_here")
    os.unlink(trace.stdout.strip())
    assert frames_of(trace) == ["leaf", "made_here", "main"]


def test_a_missing_perf_map_is_explained_once(dowse_once, build):
    script = "pid$target:a.out:leaf:entry { ustack(); @[ustack()] = count(); }"
    trace = dowse_once.trace(script, build("source/jitted.c", name="node"))
    assert trace.stderr.count("--perf-basic-prof") == 1
