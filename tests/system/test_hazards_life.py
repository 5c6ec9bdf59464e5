"""Programs that fork, confine themselves or churn threads; a dowse that is killed or stopped."""

import os
import re
import shlex
import signal

import pytest

from harness import drops, wait_until
from harness.attaching import COUNT_WORK, SAY_ARMED, ask, attach, detach, need_ptrace, start_puppet

FOLLOW = ["-x", "follow"]


@pytest.mark.parametrize(
    "words, flags, generations",
    [([], [], [0]), (["fork"], [], [0]), (["fork"], FOLLOW, [0, 1, 2])],
    ids=["alone", "forking", "followed"],
)
def test_daemon_keeps_its_descriptors_to_itself(dowse, build, words, flags, generations):
    script = "pid$target::work:entry { @[arg0] = count(); }"
    trace = dowse.trace_unharmed(script, build("hazards/daemon.c"), *words, flags=flags)
    assert trace.rows == {generation: 1000 for generation in generations}


@pytest.mark.parametrize("flags", [[], FOLLOW], ids=["alone", "followed"])
@pytest.mark.parametrize("how, children", [("fork", 1000), ("spawn", 30)])
def test_no_child_counts_as_its_parent(dowse_once, build, how, children, flags):
    script = """pid$target::work:entry {
        @[arg0 == 0 ? "parent" : "child", pid == (arg0 == 0 ? $target : arg0)] = count(); }"""
    trace = dowse_once.trace(script, build("hazards/fork_storm.c"), how, children, flags=flags)
    assert trace.program_status == 0
    followed = {("child", 1): children} if flags else {}
    assert trace.rows == {("parent", 1): int(trace.stdout), **followed}


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_traced_shell_runs_other_programs(dowse_once, shell):
    commands = "for i in 1 2 3; do echo $(/bin/echo $i) | cat; done; exec sh -c 'exit 5'"
    script = "pid$target:libc::entry { @[pid == $target] = count(); }"
    trace = dowse_once.trace_unharmed(script, shell, "-c", commands, status=5)
    assert trace.stdout == "1\n2\n3\n"
    assert list(trace.rows) == [1]


READ_STRING = "pid$target::work:entry { @[copyinstr(arg0)] = count(); }"


@pytest.fixture
def confined(build):
    return build("hazards/confined.c")


def check_survives(puppet):
    ask(puppet, "x")
    assert puppet.finish().status == 0


@pytest.mark.parametrize("how", ["strict", "narrow", "wide"])
def test_command_that_confines_itself_is_counted(dowse, confined, how):
    script = COUNT_WORK + "pid$target::work:return { self->ns = timestamp - entry->timestamp; }"
    assert dowse.trace_unharmed(script, confined, how, stdin="xx").rows == {(): 200}


@pytest.mark.parametrize("how", ["strict", "narrow", "wide"])
def test_read_that_a_filter_might_punish_is_a_reported_fault(dowse, confined, how):
    trace = dowse.trace_unharmed(READ_STRING, confined, how, stdin="x")
    assert trace.rows == {}
    assert "seccomp" in trace.stderr


@pytest.mark.parametrize("how", ["strict", "narrow", "wide"])
def test_attaching_to_a_confined_process_is_refused(dowse_once, sandbox, confined, how):
    need_ptrace()
    puppet = start_puppet(sandbox, confined, how)
    result = dowse_once.run("-n", COUNT_WORK, "-p", puppet.pid)
    assert result.status == 1
    assert "seccomp" in result.stderr
    check_survives(puppet)


def test_root_checks_the_filter(dowse_once, sandbox, confined):
    if os.geteuid() != 0 or "Seccomp:\t0" not in open("/proc/self/status").read():
        pytest.skip("only an unconfined root may read a filter")
    narrow, wide = (start_puppet(sandbox, confined, how) for how in ("narrow", "wide"))
    for puppet, script, call in (narrow, COUNT_WORK, ""), (wide, READ_STRING, "process_vm_readv"):
        result = dowse_once.run("-n", script, "-p", puppet.pid, privileged=True)
        assert result.status == 1
        assert f"does not allow the {call}" in result.stderr

    tracer = attach(dowse_once, COUNT_WORK, wide.pid, privileged=True)
    ask(wide, "x")
    assert detach(tracer) == {(): 100}
    check_survives(narrow)
    check_survives(wide)


RECORD_WORK = 'pid$target::work:entry { printf("%d\\n", arg0); @[arg0] = count(); }'


@pytest.mark.parametrize("policy", ["switch", "block"])
@pytest.mark.parametrize("name", ["SIGKILL", "SIGSTOP"])
def test_program_carries_on_without_dowse(dowse_once, sandbox, build, name, policy):
    puppet = start_puppet(sandbox, build("puppet.c"))
    flags = ["-b", "4k", "-x", f"bufpolicy={policy}"]
    tracer = attach(dowse_once, RECORD_WORK, puppet.pid, flags=flags)
    tracer.signal(signal.Signals[name])
    ask(puppet, "100000\n")
    assert puppet.finish().stdout.endswith("done 1200000\n")


def test_command_carries_on_when_dowse_is_killed(dowse_once, build):
    command = shlex.quote(str(build("puppet.c")))
    tracer = dowse_once.start("-q", "-o", "/dev/null", "-n", RECORD_WORK, "-c", command)
    tracer.wait_for("^ready$")
    tracer.signal(signal.SIGKILL)
    tracer.popen.wait()
    tracer.send("100000\n")
    wait_until(lambda: "done 1200000" in tracer.stdout, "the command to finish its work")


@pytest.mark.parametrize("output", [os.openpty, os.pipe], ids=["terminal", "pipe"])
def test_program_carries_on_when_dowse_loses_its_output(dowse_once, sandbox, build, output):
    need_ptrace()
    puppet = start_puppet(sandbox, build("puppet.c"))
    ours, theirs = output()
    tracer = dowse_once.start("-q", "-n", RECORD_WORK + SAY_ARMED, "-p", puppet.pid, stdout=theirs)
    os.close(theirs)
    assert os.read(ours, 5) == b"armed"
    os.close(ours)
    ask(puppet, "1000\n")
    assert tracer.finish().status in (0, 1, -signal.SIGPIPE)
    ask(puppet, "1000\n")
    assert puppet.finish().stdout.endswith("done 24000\n")


def test_threads_beyond_the_shared_memory_are_counted_as_drops(dowse, build):
    program = build("hazards/many_threads.c")
    trace = dowse.trace_unharmed(COUNT_WORK, program, "together", 20, flags=["-x", "maxthreads=4"])
    assert 0 < trace.rows[()] < 40
    assert trace.rows[()] + drops(trace.stderr, "firing") == 40
    assert "maxthreads" in trace.stderr


def test_process_with_no_address_space_left_is_refused(dowse_once, sandbox, build):
    need_ptrace()
    puppet = start_puppet(sandbox, build("puppet.c"))
    assert sandbox.run("prlimit", f"--pid={puppet.pid}", "--as=1:").status == 0
    result = dowse_once.run("-n", COUNT_WORK, "-p", puppet.pid)
    assert result.status == 1
    assert "Cannot allocate memory" in result.stderr
    assert sandbox.run("prlimit", f"--pid={puppet.pid}", "--as=unlimited:").status == 0
    ask(puppet, "1\n")
    assert puppet.finish().status == 0


def test_go_code_is_refused(dowse_once, build):
    result = dowse_once.run("-n", COUNT_WORK, "-c", build("hazards/like_go.c"))
    assert result.status == 1
    assert re.search(r"\bGo\b", result.stderr)


THREAD_SCRIPT = "pid$target::work:entry { @[self->calls++, tid == arg0] = count(); }"


def trace_threads(dowse, build, how, count):
    """Check each thread's variable and id; return the program's peak size in kilobytes."""
    trace = dowse.trace(THREAD_SCRIPT, build("hazards/many_threads.c"), how, count)
    assert trace.program_status == 0
    assert trace.rows == {(0, 1): count, (1, 1): count}
    return int(re.search(r"peak (\d+)", trace.stderr)[1])


def test_short_threads_start_afresh_in_bounded_memory(dowse, build):
    few, many = (trace_threads(dowse, build, "serial", count) for count in (100, 10000))
    assert many < few + 1024


def test_2000_threads_at_once(dowse, build):
    assert trace_threads(dowse, build, "together", 2000) < 2000 * 100
