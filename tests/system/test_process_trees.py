"""Several targets, running descendants, and targets that stay targets over an exec."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import rows, wait_until
from harness.attaching import ask, attach, changed_code, code_of, detach, start_puppet

FOLLOW = ["-x", "follow"]
BY_PID = "pid$target::work:entry { @[pid] = count(); }"
BY_ARGUMENT = "pid$target::work:entry { @[arg0] = count(); }"
CHILDREN = "has child processes, which are not traced"


@pytest.fixture
def pool(sandbox, build):
    """Starts a worker_pool, and returns it with its workers' pids."""

    def start(*arguments):
        parent = start_puppet(sandbox, build("worker_pool.c"), *arguments)
        return parent, [int(pid) for pid in re.findall(r"worker (\d+)", parent.stdout)]

    return start


def script_file(sandbox, name, text):
    path = sandbox.write(name, text)
    path.chmod(0o755)
    return path


def test_target_covers_every_pid_of_a_list(dowse, pool):
    parent, workers = pool(3)
    tracer = attach(dowse, BY_PID, f"{workers[0]},{workers[2]}")
    ask(parent, "w")
    assert detach(tracer) == {workers[0]: 1, workers[2]: 1}


def test_a_pid_in_a_description_covers_that_process_alone(dowse_once, pool):
    parent, (first, second) = pool(2)
    script = f"""pid{first}::work:entry {{ @[1, pid] = count(); }}
        pid{second}::work:entry {{ @[2, pid] = count(); }}"""
    tracer = attach(dowse_once, script, f"{first},{second}")
    ask(parent, "w")
    assert detach(tracer) == {(1, first): 1, (2, second): 1}


@pytest.mark.parametrize("how", ["named", "followed"])
def test_a_global_is_read_where_each_process_has_it(dowse_once, sandbox, build, pool, how):
    script = "pid$target::work:entry { @[a.out`tag == pid] = count(); }"
    if how == "named":
        (first, _), (second, _) = pool(0), pool(0)
        tracer = attach(dowse_once, script, f"{first.pid},{second.pid}")
        ask(first, "w")
        ask(second, "w")
        assert detach(tracer) == {1: 2}
    else:
        trace = dowse_once.trace(script, build("worker_pool.c"), 1, flags=FOLLOW, stdin="wxw")
        assert trace.rows == {1: 3 + 1}


def test_a_process_that_has_ended_or_refuses_is_named(dowse_once, sandbox, build, pool):
    parent, (worker,) = pool(1)
    ended = sandbox.start("true")
    ended.finish()
    refusing = start_puppet(sandbox, build("puppet.c"), "undumpable")
    debugged = start_puppet(sandbox, build("puppet.c"), "debugged")
    tracer = attach(dowse_once, BY_PID, f"{ended.pid},{debugged.pid},{worker},{refusing.pid}")
    ask(parent, "w")
    assert detach(tracer) == {worker: 1}
    assert f"there is no process {ended.pid}" in tracer.stderr
    assert re.search(rf"process {refusing.pid} .*not dumpable", tracer.stderr)
    assert re.search(rf"process {debugged.pid} .*already being traced", tracer.stderr)


@pytest.mark.parametrize("pids", ["1,", ",1", "1,,2", "1,x"])
def test_a_malformed_list_of_pids_is_refused(dowse_once, pids):
    pids = pids.replace("1", "4194305").replace("2", "4194306")  # above any pid_max
    result = dowse_once.run("-n", "BEGIN", "-p", pids)
    assert result.status != 0
    assert f"invalid pid: {pids}" in result.stderr


def test_follow_takes_running_descendants_and_leaves_them_as_they_were(dowse, pool):
    parent, workers = pool(4)
    before = {pid: code_of(pid) for pid in [parent.pid, *workers]}
    tracer = attach(dowse, BY_ARGUMENT, parent.pid, flags=FOLLOW)
    ask(parent, "w")
    ask(parent, "f")
    assert detach(tracer) == {1: 9, 2: 20}
    assert tracer.stderr == ""
    assert [changed_code(pid, code) for pid, code in before.items()] == [[]] * 5


def test_no_child_is_missed_while_dowse_attaches(dowse_once, pool):
    parent, _ = pool(2, "forking")
    tracer = attach(dowse_once, BY_ARGUMENT, parent.pid, flags=FOLLOW)
    ask(parent, "w")
    assert detach(tracer) == {1: int(parent.wait_for(r"done (\d+)")[1]) + 1}


def test_a_description_may_match_only_in_a_descendant(dowse_once, sandbox, build):
    shell = start_puppet(sandbox, "sh", "-c", f"{build('worker_pool.c')} 1; :")
    if Path("/proc/sys/kernel/yama/ptrace_scope").exists():
        pytest.skip("Yama may forbid attaching to the shell")
    tracer = attach(dowse_once, BY_ARGUMENT, shell.pid, flags=FOLLOW)
    ask(shell, "w")
    assert detach(tracer) == {1: 3}


def test_forks_are_followed_while_the_output_is_blocked(dowse_once, pool):
    parent, _ = pool(0)
    script = """pid$target::work:entry /arg0 == 3/ { printf("%200d\\n", arg0); }
        pid$target::work:entry /arg0 == 2/ { @["children"] = count(); }
        tick-1ms /!armed/ { armed = 1; printf("armed\\n"); }"""
    reading, writing = os.pipe()
    tracer = dowse_once.start("-q", *FOLLOW, "-n", script, "-p", parent.pid, stdout=writing)
    os.close(writing)
    with open(reading) as output:
        assert output.readline() == "armed\n"
        ask(parent, "p")
        output.readline()  # dowse is now writing far more than the pipe holds
        ask(parent, "f")
        parent.finish()
        assert re.search(r"children +20\n", output.read())
    assert "missed" not in tracer.finish().stderr


def test_without_follow_one_line_tells_of_running_children(dowse_once, pool):
    parent, _ = pool(2)
    tracer = attach(dowse_once, BY_ARGUMENT, parent.pid)
    ask(parent, "w")
    ask(parent, "f")
    assert detach(tracer) == {1: 1}
    assert re.fullmatch(rf"dowse: pid {parent.pid} {CHILDREN}.*-x follow.*\n", tracer.stderr)


def test_without_follow_one_line_tells_of_children_that_came_and_went(dowse_once, build):
    program = build("worker_pool.c")
    assert dowse_once.trace(BY_ARGUMENT, program, 0, stdin="ff").stderr.count(CHILDREN) == 1
    assert CHILDREN not in dowse_once.trace(BY_ARGUMENT, program, 0, stdin="w").stderr


@pytest.mark.parametrize("how, flags", [("fork", FOLLOW), ("exec", FOLLOW), ("exec", [])])
def test_any_thread_may_fork_or_exec(dowse_once, build, how, flags):
    trace = dowse_once.trace_unharmed(BY_ARGUMENT, build("handing_over.c"), how, flags=flags)
    assert trace.rows == {1: 1, 2: 2}


@pytest.mark.parametrize("how, flags", [("fork", FOLLOW), ("exec", FOLLOW), ("exec", [])])
def test_any_thread_may_fork_or_exec_under_uprobes(host_kernel, build, how, flags):
    assert host_kernel.trace(BY_ARGUMENT, build("handing_over.c"), how, flags=flags).rows == {
        1: 1,
        2: 2,
    }


def test_uprobes_follow_running_descendants(host_kernel, stage, sandbox, pool):
    parent, _ = pool(2)
    script = BY_ARGUMENT + 'tick-1ms /!armed/ { armed = 1; printf("armed\\n"); }'
    command = [stage.dowse(), "-q", "-x", "engine=kernel", *FOLLOW, "-n", script]
    tracer = sandbox.start(*command, "-p", parent.pid, privileged=True)
    tracer.wait_for("^armed$")
    ask(parent, "w")
    ask(parent, "f")
    assert detach(tracer) == {1: 5, 2: 20}


def test_a_library_is_armed_though_the_program_has_a_copy_of_r_debug(dowse_once, build):
    flags = ["-shared", "-fPIC", "-DNAME=a_value", "-DFACTOR=3"]
    library = build("hazards/plugin.c", flags=flags, name="libplugin_a.so")
    script = "pid$target::a_value:entry, pid$target::plugin_start:entry { @[probefunc] = count(); }"
    trace = dowse_once.trace(script, build("loader_reader.c"), library, "a_value", flags=["-Z"])
    assert trace.rows == {"a_value": 10, "plugin_start": 1}


def test_a_script_that_env_starts_is_traced_in_its_interpreter(dowse_once, sandbox, build):
    program = build("hazards/some_calls.c")
    script = script_file(sandbox, "job", f"#!/usr/bin/env -S {program} 7\n")
    listing = dowse_once.run("-l", "-n", "pid$target::work:entry", "-c", script)
    assert "work" in listing.stdout
    assert dowse_once.trace('pid$target::work:entry { @["n"] = count(); }', script).rows == {"n": 7}


@pytest.mark.parametrize("start", ["#!/bin/sh\nexec", "#!/usr/bin/env bash\nexec nice env A=1"])
def test_a_wrapper_stays_the_target(dowse_once, sandbox, build, start):
    wrapper = script_file(sandbox, "wrapper", f"{start} {build('hazards/some_calls.c')} 5\n")
    script = "pid$target::work:entry { @[pid == $target] = count(); }"
    assert dowse_once.trace_unharmed(script, wrapper).rows == {1: 5}


def test_a_description_that_a_wrapper_never_matches_is_an_error(dowse_once, sandbox):
    wrapper = script_file(sandbox, "wrapper", "#!/bin/sh\nexec true\n")
    result = dowse_once.run("-n", "pid$target::wrok:entry { @ = count(); }", "-c", wrapper)
    assert result.status == 1
    assert "wrok:entry matched no probe" in result.stderr


def test_programs_that_run_again_add_no_probes(dowse_once, build):
    script = "pid$target::work:entry { @[id, epid] = count(); }"
    commands = f"for i in 1 2 3 4; do {build('hazards/some_calls.c')} 10; done"
    trace = dowse_once.trace(script, "sh", "-c", commands, flags=["-Z", *FOLLOW])
    assert list(trace.rows.values()) == [40]


def test_checking_a_script_leaves_the_process_that_it_names_alone(stage, sandbox, pool):
    parent, _ = pool(0)
    script = f"pid{parent.pid}::work:entry {{ trace(args[0]); }}"
    strace = ["strace", "-f", "-o", "calls", "-e", "trace=%file,ptrace,pidfd_open"]
    env = {"ASAN_OPTIONS": "detect_leaks=0"}
    assert sandbox.run(*strace, stage.dowse(), "-e", "-n", script, env=env).status == 0
    calls = (sandbox.folder / "calls").read_text()
    assert "execve" in calls
    assert not re.search(rf"ptrace\(|pidfd_open|/proc/{parent.pid}/", calls)
    assert sandbox.run(stage.dowse(), "-e", "-n", script + " BEGIN { nonsense(); }").status == 1


def test_a_stopped_dowse_holds_up_no_fork_for_ever(dowse_once, pool):
    parent, _ = pool(0)
    tracer = attach(dowse_once, BY_ARGUMENT, parent.pid, flags=FOLLOW)
    tracer.signal(signal.SIGSTOP)
    threads = list(Path(f"/proc/{tracer.pid}/task").glob("*/stat"))
    wait_until(lambda: all(") T " in stat.read_text() for stat in threads), "dowse to stop")
    ask(parent, "f")
    tracer.signal(signal.SIGCONT)
    parent.finish()
    result = tracer.finish()
    followed = rows(result.stdout).get(2, 0)
    assert re.search(rf"\b{20 - followed} missed", result.stderr)


def test_a_tree_is_traced_where_proc_mem_cannot_force(dowse_once, sandbox, build, pool):
    library = build("unforced_memory.c", flags=["-shared", "-fPIC"], name="libunforced.so")
    env = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    parent, _ = pool(1)
    before = code_of(parent.pid)
    tracer = attach(dowse_once, BY_ARGUMENT, parent.pid, flags=FOLLOW, env=env)
    ask(parent, "w")
    ask(parent, "f")
    assert detach(tracer) == {1: 3, 2: 20}
    assert tracer.stderr == ""
    assert (sandbox.folder / "refusals").stat().st_size > 20
    assert changed_code(parent.pid, before) == []
    assert "memfd:" not in Path(f"/proc/{parent.pid}/maps").read_text()


def test_programs_at_other_addresses_get_the_same_returns_and_stacks(dowse_once, build):
    """Every run but the first repeats the patch plan of that one."""
    script = """pid$target:libc::entry, pid$target:libc::return /pid == 0/ { @none = count(); }
        pid$target::work:return { @[ufunc(ucaller)] = count(); }"""
    commands = f"for i in 1 2 3; do {build('hazards/some_calls.c')} 10; done"
    trace = dowse_once.trace_unharmed(script, "sh", "-c", commands, flags=["-Z", *FOLLOW])
    assert trace.rows == {"some_calls`main": 30}


def test_a_library_that_comes_back_takes_no_more_room(dowse_once, build):
    flags = ["-shared", "-fPIC", "-DNAME=a_value", "-DFACTOR=3"]
    library = build("hazards/plugin.c", flags=flags, name="libplugin_a.so")
    script = "pid$target::a_value:entry { @stacks[ustack(1)] = count(); }"
    script += "pid$target::a_value:entry /pid == 0/ { %s }" % ("trace(arg0);" * 2000)

    def mappings_after(rounds):
        command = build("hazards/reloader.c"), rounds, library, "a_value"
        trace = dowse_once.trace(script, *command, flags=["-Z"])
        assert re.search(rf"a_value\s+{10 * rounds}\n", trace.output)
        return int(re.search(r"(\d+) mappings", trace.stderr)[1])

    assert mappings_after(40) <= mappings_after(1) + 1
