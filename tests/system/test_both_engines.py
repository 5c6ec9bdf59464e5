"""Scripts with user and kernel probes, which run each probe in its own engine."""

import shlex

import pytest

from harness import rows
from harness.attaching import SAY_ARMED, ask, changed_code, code_of, detach, start_puppet

NOT_SPLIT = "user probes run in the kernel"
IN_HANDLE = """
    pid$target::handle:entry { self->in = 1; }
    pid$target::handle:return { self->in = 0; }"""
CALLS_IN_HANDLE = (
    IN_HANDLE + "syscall:::entry /pid == $target && self->in/ { @[probefunc] = count(); }"
)


@pytest.fixture
def program(build):
    return build("both_engines.c")


def run(kernel, script, *command, flags=()):
    words = shlex.join(map(str, command))
    result = kernel.run("-q", *flags, "-n", script, "-c", words)
    assert result.status == 0, result.stderr
    return result


def split(kernel, script, *command, flags=()):
    """The output of a script that must be split, and must lose nothing."""
    result = run(kernel, script, *command, flags=flags)
    assert result.stderr == ""
    return result.stdout


def test_a_user_probe_selects_system_calls(kernel, program):
    counts = rows(split(kernel, CALLS_IN_HANDLE, program, "threads"))
    assert counts == {"getppid": 800, "getpgid": 400}


SAME_ANSWERS = {
    "thread variables both ways": """
        syscall::getsid:entry /pid == $target/ { self->before++; }
        pid$target::handle:entry {
            self->number = arg0; self->calls = 0; @["a"] = sum(self->before); }
        syscall::getppid:entry /pid == $target/ {
            self->calls++; @["b"] = sum(self->number == arg0); }
        pid$target::handle:return { @["c"] = sum(self->calls); }""",
    "globals both ways": """
        BEGIN { step = 3; }
        pid$target::handle:entry { total += step; }
        syscall::getppid:entry /pid == $target/ { total++; calls++; }
        pid$target::handle:return { @["calls"] = sum(calls); }
        END { printf("%d\\n", total); }""",
    "strings and structs": """
        struct request { long number; int is_odd; };
        self struct request now;
        BEGIN { title = "title"; own = "kernel's"; }
        pid$target::handle:entry {
            self->name = last = copyinstr(arg1);
            self->now.number = arg0; self->now.is_odd = arg0 % 2; }
        syscall::getpgid:entry /pid == $target/ {
            self->call = probefunc; self->empty = "";
            @[self->name, last, own] = sum(self->now.number + self->now.is_odd); }
        pid$target::handle:return {
            @[title, self->call, self->empty == NULL ? "null" : "empty"] = sum(1); }""",
    "an array that BEGIN fills": """
        BEGIN { names[0] = "even"; names[1] = "odd"; }
        pid$target::handle:entry { self->in = 1; @[names[arg0 % 2]] = count(); }
        syscall::getppid:entry /pid == $target && self->in/ { @["calls"] = count(); }""",
    "one timeline": """
        pid$target::handle:entry { printf("("); }
        syscall::getppid:entry, syscall::getsid:return /pid == $target/ {
            printf("%s ", probefunc); }
        pid$target::handle:return { printf(")\\n"); }""",
    "one clock": """
        pid$target::handle:, syscall::getppid: /pid == $target/ {
            @[timestamp > self->last] = count(); self->last = timestamp; }""",
    "exit from a user probe": """
        syscall::getppid:entry, pid$target::handle:return /pid == $target/ { @ = count(); }
        pid$target::handle:entry /arg0 == 10/ { exit(0); }""",
    "exit from a kernel probe": """
        syscall::getsid:entry, pid$target::handle:return /pid == $target/ { @ = count(); }
        syscall::getppid:entry /pid == $target && arg0 == 10/ { exit(0); }""",
    "all calls, though the agent makes its own": """
        pid$target::handle:entry { @["name", copyinstr(arg1)] = count(); n = uid + ppid; }
        syscall::: /pid == $target/ { @[probefunc, probename] = count(); }""",
    "the keys of both engines": """
        pid$target::handle:entry { @[ufunc(ucaller)] = count(); }
        syscall::getppid:entry /pid == $target/ { @[ufunc(uregs[R_PC])] = count(); }""",
}


@pytest.mark.parametrize("name", SAME_ANSWERS)
def test_the_answers_are_those_of_the_kernel_alone(host_kernel, program, name):
    alone = run(host_kernel, SAME_ANSWERS[name], program, "one", flags=["-xengine=kernel"])
    assert alone.stdout.strip() and alone.stderr == ""
    assert split(host_kernel, SAME_ANSWERS[name], program, "one") == alone.stdout


@pytest.mark.xdist_group("guest")
def test_older_kernels_accept_every_kind_of_shared_variable(guest_kernel, program):
    counts = rows(split(guest_kernel, SAME_ANSWERS["strings and structs"], program, "one"))
    assert counts["odd", "odd", "kernel's"] == 2550
    assert counts["title", "getpgid", "empty"] == 100


def test_the_interpreter_shares_variables_too(host_kernel, program):
    script = SAME_ANSWERS["thread variables both ways"]
    counts = rows(split(host_kernel, script, program, "threads", flags=["-xjit=off"]))
    assert counts == {"a": 4 * 5050, "b": 800, "c": 800}


def test_each_new_thread_starts_with_zeros(host_kernel, program):
    script = """syscall::getsid:entry /pid == $target/ { self->seen += 1; }
        pid$target::handle:entry { self->seen += 10; }
        syscall::getpgid:entry /pid == $target/ { @[self->seen] = count(); }"""
    assert rows(split(host_kernel, script, program, "churn")) == {11: 1000}


@pytest.mark.xdist_group("guest")
def test_followed_children_share_their_variables(guest_kernel, program):
    script = IN_HANDLE + "syscall:::entry /self->in/ { @[probefunc] = count(); }"
    counts = rows(split(guest_kernel, script, program, "children", flags=["-xfollow"]))
    assert counts == {"getppid": 400, "getpgid": 200}


def test_arming_a_late_library_adds_no_system_calls(host_kernel, program, build):
    library = build("both_engines.c", flags=["-shared", "-fPIC"], name="liblate.so")
    script = """pid$target::handle:entry { @["handle", probemod] = count(); }
        syscall::readv:, syscall::mmap: /pid == $target/ { @[probefunc, probename] = count(); }"""
    counts = rows(split(host_kernel, script, program, "library", library))
    alone = rows(
        run(host_kernel, script, program, "library", library, flags=["-xengine=kernel"]).stdout
    )
    assert counts["handle", "liblate.so"] == 1
    assert counts["readv", "entry"] == counts["readv", "return"] == 1
    assert counts["mmap", "entry"] == alone["mmap", "entry"]


def test_a_running_process_is_traced_and_left_as_it_was(host_kernel, stage, sandbox, program):
    puppet = start_puppet(sandbox, program, "obey")
    before = code_of(puppet.popen.pid)
    script = CALLS_IN_HANDLE + SAY_ARMED
    tracer = sandbox.start(stage.dowse(), "-qn", script, "-p", puppet.popen.pid, privileged=True)
    tracer.wait_for("^armed$")
    ask(puppet, "x")
    assert tracer.stderr == ""
    assert detach(tracer) == {"getppid": 800, "getpgid": 400}
    assert changed_code(puppet.popen.pid, before) == []
    with open(f"/proc/{puppet.popen.pid}/maps") as maps:
        assert "bpf-map" not in maps.read()
    ask(puppet, "x")


def test_a_process_can_neither_see_nor_change_the_kernels_own_variables(host_kernel, program):
    """`calls` is shown to the user probe, but the kernel does not read it back."""
    script = """syscall::getsid:entry /pid == $target/ {
            calls++; self->calls++; kept += arg0; self->kept += arg0; }
        pid$target::handle:entry { @ = sum(calls + self->calls); }
        syscall::exit_group:entry /pid == $target/ {
            printf("%d %d %x %x\\n", calls, self->calls, kept, self->kept); }"""
    output = run(host_kernel, script, program, "tamper").stdout
    assert output.split() == ["not", "found", "2", "2", "5ec2e7", "5ec2e7", "2"]


SHOWS = "would show the traced process"
STEERS = "acts destructively, or follows a pointer"
IF_TARGET = "syscall::getppid:entry /pid == $target/"
READS_N = "pid$target::handle:return { @ = max(n); }"
OBSTACLES = {
    "a kernel pointer": (f"{IF_TARGET} {{ n = (long)curthread; }} {READS_N}", f"n {SHOWS}"),
    "kernel memory, by way of a variable": (
        f"{IF_TARGET} {{ self->f = curthread->flags; }} {IF_TARGET} {{ n = self->f; }} {READS_N}",
        f"n {SHOWS}",
    ),
    "kernel memory, by way of a branch": (
        f"{IF_TARGET} {{ if (curthread->flags & 1) n = 1; }} {READS_N}",
        f"n {SHOWS}",
    ),
    "kernel memory, by way of a loop": (
        f"""long n; long a; long b; int i;
        {IF_TARGET} {{ for (i = 0; i < 3; i++) {{ n = a; a = b; b = curthread->flags; }} }}
        {READS_N}""",
        f"n {SHOWS}",
    ),
    "an address of the process's choosing": (
        f"{IF_TARGET} {{ n = arg0 < 0 ? *(long *)copyin(arg0, 8) : 0; }} {READS_N}",
        f"n {SHOWS}",
    ),
    "a pointer from the process": (
        f"""pid$target::handle:entry {{ self->p = arg1; }}
        {IF_TARGET} {{ @ = max(*(char *)self->p); }}""",
        f"clause 2 {STEERS}",
    ),
    "a destructive action": (
        IN_HANDLE + "syscall::getppid:entry /pid == $target && self->in > 1/ { raise(9); }",
        f"clause 3 {STEERS}",
    ),
    "an array": (
        f"pid$target::handle:entry {{ a[tid] = 1; }} {IF_TARGET} {{ @ = sum(a[tid]); }}",
        "a[] is an array",
    ),
    "the kernel's memory at a user probe": (
        f"pid$target::handle:entry, {IF_TARGET} {{ @ = max(curthread->pid); }}",
        "clause 1 reads the kernel's memory",
    ),
    "a user stack": (
        IN_HANDLE + f"{IF_TARGET} {{ @[ustack(1)] = count(); }}",
        "clause 3 walks the user stack",
    ),
}


@pytest.mark.parametrize("name", OBSTACLES)
def test_a_script_that_cannot_be_split_says_why(host_kernel, program, name):
    script, reason = OBSTACLES[name]
    result = run(host_kernel, script, program, "one", flags=["-w"])
    (line,) = result.stderr.splitlines()
    assert NOT_SPLIT in line and reason in line


@pytest.mark.xdist_group("guest")
def test_a_count_of_other_processes_calls_is_not_shared(guest_kernel, program):
    result = run(guest_kernel, f"syscall::getppid:entry {{ n++; }} {READS_N}", program, "one")
    assert f"n {SHOWS}" in result.stderr
    assert rows(result.stdout) == {(): 200}
    script = IN_HANDLE + f"syscall::getppid:entry /self->in/ {{ n++; }} {READS_N}"
    assert rows(split(guest_kernel, script, program, "one")) == {(): 200}
