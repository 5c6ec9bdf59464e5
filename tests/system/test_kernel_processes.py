"""Uprobes and user stacks in the kernel engine, on the programs that try the process engine."""

import re
import signal

import pytest
from test_follow import COUNT_PLUGINS, FOLLOW, LATER, expected, plugins, reloader  # noqa: F401
from test_stacks import NO_FRAME_POINTERS, ROUTES, frames_of
from test_tracepoints import COUNT_PUTS, PRINTED, flags, program  # noqa: F401

# flake8 takes a fixture that is used for a name that is defined again.
# flake8: noqa: F811


@pytest.fixture
def stacks(build):
    return build("hazards/stacks.c", flags=NO_FRAME_POINTERS)


def on_kernels(name, cases, *in_guest):
    """Tries each case on this machine, and a few in the guest, where every run takes seconds."""
    group = pytest.mark.xdist_group("guest")
    runs = [("host", case) for case in cases]
    runs += [pytest.param("guest", case, marks=group) for case in in_guest]
    return pytest.mark.parametrize(("kernel", name), runs, indirect=["kernel"])


@on_kernels("route", ROUTES, "signal", "no_table")
def test_a_stack_needs_no_frame_pointers(kernel, stacks, route):
    trace = kernel.trace("pid$target::leaf:entry { @[ustack(100)] = count(); }", stacks, route)
    assert frames_of(trace) == ["leaf", "middle", *ROUTES[route]]
    assert "short user stack" not in trace.stderr


def test_a_stack_is_seen_through_a_uretprobe_and_from_a_loop(kernel, build):
    """forward() leaves by a jump, so its return probe changes its return address."""
    script = """pid$target::forward:return { n++; }
        syscall::getppid:entry /pid == $target && tid == pid/ {
            for (this->i = 0; this->i < 1; this->i++) @[ustack(3)] = count(); }"""
    output = kernel.trace(script, build("kernel_work.c"), "threads", flags=["-q"]).output
    assert re.search(r"`syscall\S+\s+\S+`request\S+\s+\S+`make_requests\S+\s+100\n", output)


def test_events_print_themselves_and_have_fields(kernel, program):
    assert kernel.trace("store$target:::", program, flags=["-q"]).output.split("\n")[:-2] == PRINTED
    assert kernel.trace(COUNT_PUTS, program).rows == {42: 2, 7: 1}


def test_libraries_at_one_address_keep_their_own_probes(kernel, reloader, plugins):
    a, b = plugins
    assert kernel.trace(COUNT_PLUGINS, reloader, 1, *a, *b, *a, flags=LATER).rows == expected(2, 1)


def test_keys_name_the_library_that_had_the_address(host_kernel, reloader, plugins):
    a, b = plugins
    script = "pid$target:libplugin*:*_value:entry { @[probemod, umod(uregs[R_PC])] = count(); }"
    trace = host_kernel.trace(script, reloader, 2, *a, *b, flags=LATER)
    assert trace.rows == {("libplugin_a.so",) * 2: 20, ("libplugin_b.so",) * 2: 20}


def test_returns_and_stacks_of_a_late_library(host_kernel, reloader, plugins):
    a, _ = plugins
    script = "pid$target:libplugin*:a_value:return /entry->arg0 == 2/ { trace(arg1); ustack(); }"
    trace = host_kernel.trace(script, reloader, 1, *a, flags=["-q", *LATER])
    assert re.match(r"9\s+libplugin_a.so`a_value.*`main.*`_start", trace.output, re.S)
    assert "short user stack" not in trace.stderr


def test_a_followed_child_gets_probes_in_what_it_loads(host_kernel, reloader, plugins):
    a, b = plugins
    trace = host_kernel.trace(COUNT_PLUGINS, reloader, 1, "fork", *a, *b, flags=FOLLOW)
    assert trace.rows == expected(1, 1)


@on_kernels("linking", ["-pie", "-static"], "-pie")
def test_executed_programs_are_followed(kernel, build, linking):
    calls = build("hazards/some_calls.c", flags=[linking])
    commands = f"{calls} 10; missing-command; {calls} 200 | {calls} 40; exec {calls} 300"
    script = "pid$target::work:entry { @[pid == $target] = count(); }"
    trace = kernel.trace(script, "/usr/bin/dash", "-c", commands, flags=FOLLOW)
    assert (trace.rows, trace.program_status) == ({0: 250, 1: 300}, 0)


def test_a_daemon_is_followed_after_its_parents_have_ended(host_kernel, build):
    script = "pid$target::work:entry { @[arg0] = count(); }"
    trace = host_kernel.trace(script, build("hazards/daemon.c"), "fork", flags=["-x", "follow"])
    assert trace.rows == {0: 1000, 1: 1000, 2: 1000}


def test_a_vfork_child_fires_under_its_own_pid(kernel):
    script = "pid$target:libc:execve:entry { @[copyinstr(arg0), pid == $target] = count(); }"
    trace = kernel.trace(script, "/usr/bin/dash", "-c", "/bin/true; /bin/true; :", flags=FOLLOW)
    assert trace.rows == {("/bin/true", 0): 2}


def test_a_uprobe_keeps_off_another_tracers_patch(host_kernel, build):
    result = host_kernel.shell(
        f"""{build("kernel_work.c")} forever &
        program=$!
        until grep -q kernel_work /proc/$program/maps && grep -q libc /proc/$program/maps
        do sleep 0.1; done
        $dowse -qn 'pid$target::spin:entry {{ printf("fired\\n"); }}' -p $program >out &
        until grep -q fired out; do sleep 0.1; done
        $dowse -xengine=kernel -qn 'pid$target::spin:entry {{ exit(0); }}' -p $program
        kill $program; wait $program; echo $?; wait"""
    )
    assert re.search("skipped .*:spin:entry: another tracer has patched", result.stderr)
    assert result.stdout == f"{128 + signal.SIGTERM}\n"


@on_kernels("name", ["STOP", "KILL"], "KILL")
def test_a_program_goes_on_without_dowse(kernel, reloader, plugins, name):
    a, _ = plugins
    result = kernel.shell(
        f"""mkfifo gate
        echo 'echo ready; read go <gate; {reloader} 3 {a[0]} {a[1]}; echo done $?' >job
        $dowse -xengine=kernel -Z -xfollow -n '{COUNT_PLUGINS}' -c '/usr/bin/dash job' >out &
        until grep -q ready out; do sleep 0.1; done
        kill -{name} $!
        # A thread of dowse's that has yet to stop could take hold of the program, and keep it.
        while grep -qs '^State:.[RSD]' /proc/$!/task/*/status; do sleep 0.1; done
        echo >gate
        until grep -q done out; do sleep 0.1; done
        kill -CONT $!; wait; cat out"""
    )
    assert "done 0" in result.stdout
    assert ("missed library or child" in result.stderr) == (name == "STOP")
