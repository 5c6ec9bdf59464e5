"""Libraries that arrive later, and -x follow through fork and exec."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

LATER = ["-Z"]
FOLLOW = ["-Z", "-x", "follow"]
COUNT_PLUGINS = """pid$target:libplugin*:*_value:entry, pid$target:libplugin*:plugin_start:entry
    { @[probemod, probefunc] = count(); }"""


@pytest.fixture
def plugins(build):
    def make(name, factor):
        flags = ["-shared", "-fPIC", f"-DNAME={name}_value", f"-DFACTOR={factor}"]
        library = build("hazards/plugin.c", flags=flags, name=f"libplugin_{name}.so")
        return [library, f"{name}_value"]

    return make("a", 3), make("b", 1000003)


@pytest.fixture
def reloader(build):
    return build("hazards/reloader.c")


def expected(loads_of_a, loads_of_b):
    return {
        ("libplugin_a.so", "a_value"): 10 * loads_of_a,
        ("libplugin_a.so", "plugin_start"): loads_of_a,
        ("libplugin_b.so", "b_value"): 10 * loads_of_b,
        ("libplugin_b.so", "plugin_start"): loads_of_b,
    }


def test_libraries_at_one_address_keep_their_own_probes(dowse, reloader, plugins):
    a, b = plugins
    trace = dowse.trace_unharmed(COUNT_PLUGINS, reloader, 1, *a, *b, *a, flags=LATER)
    assert trace.rows == expected(2, 1)


def test_returns_and_stacks_of_a_late_library(dowse_once, reloader, plugins):
    a, b = plugins
    script = """pid$target:libplugin*:*_value:return /entry->arg0 == 2/
        { printf("%s %d", probefunc, arg1); ustack(1); }"""
    trace = dowse_once.trace_unharmed(script, reloader, 1, *a, *b, flags=LATER)
    assert re.findall(r"(\w+) (\d+)\s+(\S+)`(\w+)", trace.output) == [
        ("a_value", "9", "libplugin_a.so", "a_value"),
        ("b_value", "3000009", "libplugin_b.so", "b_value"),
    ]


def test_keys_name_the_library_that_had_the_address(dowse_once, reloader, plugins):
    a, b = plugins
    script = """pid$target:libplugin*:*_value:entry
        { @[probemod, umod(uregs[R_PC])] = count(); }"""
    trace = dowse_once.trace_unharmed(script, reloader, 2, *a, *b, flags=LATER)
    assert trace.rows == {("libplugin_a.so",) * 2: 20, ("libplugin_b.so",) * 2: 20}


def test_reloading_does_not_grow_the_process(dowse_once, reloader, plugins):
    a, b = plugins

    def mappings_after(rounds):
        trace = dowse_once.trace(COUNT_PLUGINS, reloader, rounds, *a, *b, flags=LATER)
        assert trace.rows == expected(rounds, rounds)
        return int(re.search(r"(\d+) mappings", trace.stderr)[1])

    assert mappings_after(60) <= mappings_after(1) + 1


def test_a_followed_child_gets_probes_in_what_it_loads(dowse_once, reloader, plugins):
    a, b = plugins
    trace = dowse_once.trace_unharmed(COUNT_PLUGINS, reloader, 2, "fork", *a, *b, flags=FOLLOW)
    assert trace.rows == expected(2, 2)


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("linking", [[], ["-static"]], ids=["dynamic", "static"])
def test_executed_programs_are_followed(dowse_once, build, shell, linking):
    program = build("hazards/some_calls.c", flags=linking)
    commands = f"{program} 10; missing-command; ({program} 200 | cat); exec {program} 3000"
    script = "pid$target::work:entry { @[pid == $target] = count(); }"
    trace = dowse_once.trace_unharmed(script, shell, "-c", commands, flags=FOLLOW)
    assert trace.rows == {0: 210, 1: 3000}


def test_a_vfork_child_fires_under_its_own_pid(dowse_once):
    script = "pid$target:libc:execve:entry { @[copyinstr(arg0), pid == $target] = count(); }"
    trace = dowse_once.trace_unharmed(script, "sh", "-c", "/bin/true; /bin/true; :", flags=FOLLOW)
    assert trace.rows == {("/bin/true", 0): 2}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to make a set-uid program")
def test_a_set_uid_child_keeps_its_privilege(dowse_once, sandbox):
    program = Path(shutil.copy("/usr/bin/id", sandbox.folder))
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder ignores set-uid")
    program.chmod(0o4755)
    script = "pid$target:libc:malloc:entry { n++; }"
    trace = dowse_once.trace_unharmed(script, "sh", "-c", f"{program} -u; :", flags=FOLLOW)
    assert trace.stdout == "0\n"
    assert "set-uid" in trace.stderr


def test_a_stopped_dowse_delays_loading_once_and_says_what_it_missed(
    dowse_once, reloader, plugins
):
    a, _ = plugins
    command = f"sh -c 'echo ready; read go; {reloader} 5 {a[0]} {a[1]}; echo done'"
    tracer = dowse_once.start(*FOLLOW, "-n", COUNT_PLUGINS, "-c", command)
    tracer.wait_for("^ready$")
    tracer.signal(signal.SIGSTOP)
    tracer.send("\n")
    tracer.wait_for("^done$")
    tracer.signal(signal.SIGCONT)
    result = tracer.finish()
    assert "missed library or child" in result.stderr
    assert "a_value" not in result.stdout
