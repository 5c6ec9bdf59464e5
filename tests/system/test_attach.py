"""-p: attaching to a running program, and leaving it as it was."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import rows, wait_until
from harness.attaching import (
    COUNT_WORK,
    ask,
    attach,
    changed_code,
    code_of,
    detach,
    need_ptrace,
    start_puppet,
    status_field,
)

WIDE_SCRIPT = COUNT_WORK + """
    pid$target:a.out:work:return, pid$target:libc:*alloc:entry, pid$target:libc:free:return,
    pid$target:libc:read:entry, pid$target:libc:*poll*:return { self->seen = 1; }"""
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture
def puppet(sandbox, build):
    return start_puppet(sandbox, build("puppet.c"))


def check_exact_count(dowse, puppet, script=COUNT_WORK, pid=None, **options):
    tracer = attach(dowse, script, pid or puppet.pid, **options)
    ask(puppet, "1000\n")
    assert detach(tracer) == {(): 4000}


def check_ends_well(puppet):
    """Every call of work(), traced or not, gave the right result."""
    ask(puppet, "1\n")
    result = puppet.finish()
    assert result.status == 0
    assert int(result.stdout.split()[-1]) % 4000 == 12


def check_refusal(dowse, pid, *words):
    result = dowse.run("-n", COUNT_WORK, "-p", pid)
    assert result.status == 1
    assert all(word in result.stderr for word in words), result.stderr


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP", "exit"])
def test_detaching_restores_every_byte(dowse_once, puppet, ending):
    code, descriptors = code_of(puppet.pid), os.listdir(f"/proc/{puppet.pid}/fd")
    script = WIDE_SCRIPT + "pid$target:libc:fflush:entry { exit(0); }" * (ending == "exit")
    tracer = attach(dowse_once, script, puppet.pid)
    assert changed_code(puppet.pid, code)
    assert status_field(puppet.pid, "TracerPid") == "0"
    ask(puppet, "1000\n")
    if ending != "exit":
        tracer.signal(signal.Signals[ending])
    assert rows(tracer.finish().stdout) == {(): 4000}
    assert changed_code(puppet.pid, code) == []
    assert os.listdir(f"/proc/{puppet.pid}/fd") == descriptors
    check_ends_well(puppet)


def test_dowse_ends_with_the_process(dowse_once, puppet):
    tracer = attach(dowse_once, COUNT_WORK, puppet.pid)
    ask(puppet, "1000\n")
    check_ends_well(puppet)
    assert rows(tracer.finish().stdout) == {(): 4004}


def test_several_processes_are_traced_at_once(dowse, sandbox, build):
    puppets = [start_puppet(sandbox, build("puppet.c")) for _ in range(3)]
    script = ", ".join(f"pid{puppet.pid}::work:entry" for puppet in puppets)
    tracer = attach(dowse, script + "{ @[pid] = count(); }", *(puppet.pid for puppet in puppets))
    for number, puppet in enumerate(puppets, 1):
        ask(puppet, f"{number}000\n")
    check_ends_well(puppets[0])
    assert detach(tracer) == {p.pid: n * 4000 + 4 * (n == 1) for n, p in enumerate(puppets, 1)}


def test_attaching_after_a_killed_dowse_restores_its_patches_too(dowse_once, puppet):
    code = code_of(puppet.pid)
    killed = attach(dowse_once, WIDE_SCRIPT, puppet.pid)
    killed.signal(signal.SIGKILL)
    killed.finish()
    ask(puppet, "1000\n")
    check_exact_count(dowse_once, puppet)
    assert changed_code(puppet.pid, code) == []
    check_ends_well(puppet)


def test_100_attaches_grow_a_process_no_more_than_one(dowse_once, puppet):
    def size_after(rounds):
        for number in range(rounds):
            tracer = attach(dowse_once, COUNT_WORK, puppet.pid)
            ask(puppet, "1000\n")
            if number % 10 == 5:
                tracer.signal(signal.SIGKILL)
                tracer.finish()
            else:
                assert detach(tracer) == {(): 4000}
        return int(status_field(puppet.pid, "VmSize"))

    after_one = size_after(1)
    assert size_after(99) <= after_one


@pytest.mark.parametrize("state", ["allocating", "blocked", "headless"])
def test_program_is_attached_to_in_any_state(dowse, sandbox, build, state):
    puppet = start_puppet(sandbox, build("puppet.c"), state)
    for _ in range(2):
        check_exact_count(dowse, puppet, WIDE_SCRIPT)
    check_ends_well(puppet)


@pytest.mark.parametrize("linking", ["-static", "-static-pie", "-no-pie"])
def test_static_program_is_attached_to(dowse_once, sandbox, build, linking):
    puppet = start_puppet(sandbox, build("puppet.c", flags=[linking]), "blocked")
    check_exact_count(dowse_once, puppet)
    check_ends_well(puppet)


def test_stopped_program_stays_stopped(dowse_once, puppet):
    def stay_stopped():
        wait_until(lambda: status_field(puppet.pid, "State") == "T", "the program to be stopped")

    puppet.signal(signal.SIGSTOP)
    stay_stopped()
    tracer = attach(dowse_once, COUNT_WORK, puppet.pid)
    stay_stopped()
    puppet.signal(signal.SIGCONT)
    ask(puppet, "1000\n")
    puppet.signal(signal.SIGSTOP)
    stay_stopped()
    assert detach(tracer) == {(): 4000}
    stay_stopped()
    puppet.signal(signal.SIGCONT)
    check_ends_well(puppet)


@pytest.mark.parametrize(
    "state, words",
    [("debugged", ["traced by debugger (pid", "detach"]), ("undumpable", ["dumpable", "as root"])],
)
def test_denial_names_cause_and_cure(dowse_once, sandbox, build, state, words):
    need_ptrace()
    puppet = start_puppet(sandbox, build("puppet.c"), state)
    check_refusal(dowse_once, puppet.pid, *words)
    check_ends_well(puppet)


@needs_root
def test_another_users_process_is_refused(dowse_once, sandbox, build):
    puppet = start_puppet(sandbox, build("puppet.c"), privileged=True)
    check_refusal(dowse_once, puppet.pid, "another user, root", "as root")
    check_ends_well(puppet)


def test_second_dowse_is_refused_and_the_first_goes_on(dowse_once, puppet):
    first = attach(dowse_once, COUNT_WORK, puppet.pid)
    check_refusal(dowse_once, puppet.pid, "dowse", "already")
    ask(puppet, "1000\n")
    assert detach(first) == {(): 4000}
    check_ends_well(puppet)


def test_what_is_not_a_live_process_is_refused(dowse_once, sandbox, build):
    puppet = start_puppet(sandbox, build("puppet.c"), "blocked")
    thread = max(set(map(int, os.listdir(f"/proc/{puppet.pid}/task"))) - {puppet.pid})
    check_refusal(dowse_once, thread, f"its process is {puppet.pid}")
    os.kill(puppet.pid, signal.SIGKILL)
    wait_until(lambda: status_field(puppet.pid, "Threads") == "1", "the program to end")
    wait_until(lambda: status_field(puppet.pid, "State") == "Z", "the program to end")
    check_refusal(dowse_once, puppet.pid, "has ended")
    puppet.finish()
    check_refusal(dowse_once, puppet.pid, "there is no process")


@needs_root
def test_set_uid_command_is_refused(dowse_once, sandbox):
    program = Path(shutil.copy("/bin/true", sandbox.folder))
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder ignores set-uid")
    program.chmod(0o4755)
    result = dowse_once.run("-n", "pid$target:libc:exit:entry {}", "-c", program)
    assert result.status == 1
    assert "set-uid" in result.stderr


RESULTS = "pid$target::work:return { @[pid == $target, arg1] = count(); }"


@pytest.fixture
def other_puppet(build):
    """A build with other code at other addresses, whose work() gives 5."""
    return build("puppet.c", flags=["-O0", "-DFACTOR=5"])


@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_the_mapped_file_is_probed(dowse_once, sandbox, build, other_puppet, change):
    path = Path(shutil.copy(build("puppet.c"), sandbox.folder))
    puppet = start_puppet(sandbox, path)
    path.unlink()
    if change == "replaced":
        shutil.copy(other_puppet, path)
    tracer = attach(dowse_once, RESULTS, puppet.pid)
    ask(puppet, "1000\n")
    assert detach(tracer) == {(1, 3): 4000}
    check_ends_well(puppet)


@pytest.mark.parametrize("user", ["same", pytest.param("root", marks=needs_root)])
def test_process_in_other_namespaces(dowse_once, sandbox, build, other_puppet, user):
    unshare = ["unshare", "--map-root-user", "--pid", "--mount-proc", "--fork", "--kill-child"]
    if sandbox.run(*unshare, "true").status != 0:
        pytest.skip("this kernel lets no unprivileged user make namespaces")
    path = shutil.copy(other_puppet, sandbox.folder)
    inside = 'mount --bind "$0" "$1" && exec "$1"'
    puppet = start_puppet(sandbox, *unshare, "sh", "-c", inside, build("puppet.c"), path)
    processes = [entry.name for entry in Path("/proc").glob("[0-9]*")]
    (pid,) = [int(name) for name in processes if parent_of(name) == puppet.pid]

    tracer = attach(dowse_once, RESULTS, pid, privileged=user == "root")
    ask(puppet, "1000\n")
    assert detach(tracer) == {(1, 3): 4000}
    check_ends_well(puppet)


def parent_of(pid):
    try:
        return int(status_field(pid, "PPid"))
    except OSError:
        return None


@pytest.mark.parametrize("sign", ["stdout", "stderr"])
def test_probes_are_armed_by_the_first_sign_of_life(dowse_once, puppet, sign):
    need_ptrace()
    slow_to_arm = "pid$target:libc::entry { n++; }"
    script = COUNT_WORK + slow_to_arm + 'BEGIN { printf("begun\\n"); }'
    tracer = dowse_once.start("-n", script, "-p", puppet.pid)
    wait_until(lambda: re.search("begun|matched", getattr(tracer, sign)), "dowse to start")
    ask(puppet, "1000\n")
    tracer.signal(signal.SIGINT)
    assert tracer.finish().stdout.split()[-1] == "4000"
