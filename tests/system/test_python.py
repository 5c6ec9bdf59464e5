"""Python programs: their frames in stacks, judged by py-spy, and their calls."""

import os
import re
import shutil

import pytest

from harness import ROOT

DEBIANS = "/usr/bin/python3.11"
PYTHONS = [DEBIANS, *filter(None, os.environ.get("DOWSE_TEST_PYTHONS", "").split(":"))]
STACKS = "pid$target:libc:getppid:entry /pid == $target/ { jstack(); }"
CALLERS = ["inner", "__init__", "größe", "outer"]
IN_THREAD = ["run", "_bootstrap_inner", "_bootstrap"]


@pytest.fixture
def script(sandbox):
    return sandbox.write("callers.py", (ROOT / "tests/programs/source/callers.py").read_text())


def python_stacks(output):
    stacks = output.split("`getppid\n")[1:]
    return [re.findall(r"\.py`(\S+)$", stack, re.M) for stack in stacks]


@pytest.mark.parametrize("python", PYTHONS)
def test_python_frames_stand_among_the_native_ones(dowse, script, python):
    output = dowse.trace_unharmed(STACKS, python, "-IS", script, 1).output
    assert python_stacks(output) == [[*CALLERS, "outer", "<module>"], CALLERS + IN_THREAD]
    assert re.search(r"`größe\n(.*\n){0,6}.*`_PyEval_EvalFrameDefault", output)
    assert "[truncated]" not in output


@pytest.mark.parametrize("python", PYTHONS)
def test_python_frames_in_the_kernel_engine(host_kernel, script, python):
    done = host_kernel.run("-qxengine=kernel", "-n", STACKS, "-c", f"{python} -IS {script} 0")
    assert python_stacks(done.stdout) == [[*CALLERS, "<module>"], CALLERS + IN_THREAD], done.stderr


def test_each_process_has_its_own_python(dowse_once, script):
    first, second = "/bin/sh -c :", f"{DEBIANS} -IS {script} 0"
    clause = "pid*:libc:getppid:entry { jstack(); }"
    done = dowse_once.run("-q", "-n", clause, "-c", first, "-c", second)
    assert CALLERS + IN_THREAD in python_stacks(done.stdout), done.stderr


def test_python_frames_are_replayed(dowse_once, script):
    folder = script.parent / "trace"
    dowse_once.run("record", "-o", folder, "-qn", STACKS, "-c", f"{DEBIANS} -IS {script} 0")
    done = dowse_once.run("replay", folder, "-qn", STACKS)
    assert python_stacks(done.stdout) == [[*CALLERS, "<module>"], CALLERS + IN_THREAD], done.stderr


def test_a_deep_python_stack_is_marked_as_cut(dowse_once, script):
    output = dowse_once.trace(STACKS, DEBIANS, "-IS", script, 900).output
    assert python_stacks(output)[0][:6] == [*CALLERS, "outer", "outer"]
    assert output.count("[truncated]") == 1


@pytest.mark.skipif(not shutil.which("py-spy"), reason="py-spy is not installed")
@pytest.mark.parametrize("python", PYTHONS)
def test_python_frames_agree_with_py_spy(dowse_once, sandbox, script, python):
    command = f"{python} -IS {script} 2"
    tracer = dowse_once.start("-q", "-n", STACKS + "BEGIN { trace($target); }", "-c", command)
    tracer.wait_for("`_start")
    pid = re.match(r"\s*(\d+)", tracer.stdout)[1]
    dump = sandbox.run(shutil.which("py-spy"), "dump", "--pid", pid, privileged=True).stdout
    assert python_stacks(tracer.stdout)[0] == re.findall(r"^ +(\S+) \(\S+:\d+\)$", dump, re.M)


def test_the_recipe_of_the_manual(dowse_once, sandbox):
    page = (ROOT / "docs/python.md").read_text()
    program, script = (re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("python", "d"))
    output = dowse_once.trace(script, DEBIANS, "-IS", sandbox.write("app.py", program)).output
    assert re.search(r"app.py`ask\n +app.py`<module>\n.*`_PyEval_EvalFrameDefault", output)


CALLS = "def counted(): pass\nfor _ in range(321): counted()"


def test_function_entry_fires_for_every_call(dowse_once):
    script = 'python$target:::function-entry /copyinstr(arg1) == "counted"/ { @ = count(); }'
    assert dowse_once.trace_unharmed(script, DEBIANS, "-IS", "-c", CALLS).rows == {(): 321}


def test_pylatency_and_allocs_name_python_functions(dowse_once, sandbox):
    program = sandbox.write("app.py", CALLS + "\ndef large(): return bytes(1 << 24)\nlarge()")
    command = f"{DEBIANS} -IS {program}"
    timed = dowse_once.run("tool", "pylatency", "-c", command, "counted")
    assert re.search(r"app.py +counted +321 ", timed.stdout), timed.stderr
    assert "app.py`large" in dowse_once.run("tool", "allocs", "-c", command, "1").stdout
