"""Probes load from the program's memory directly, and a dangling pointer is only ever a fault."""

import glob
import re
import shutil
import signal

import pytest

from harness import rows, wait_until
from harness.attaching import attach, detach, start_puppet

UNSUPPORTED = 77
# It stops for the rest of a round at its first fault, or there would be millions to print.
READ_BOTH_WAYS = """
    pid$target::look:entry /(self->round = arg1) != self->lost/ { @["word"] = max(*(long *)arg0); }
    pid$target::look:entry /arg1 != self->lost/ { @["text"] = max(strlen(copyinstr(arg0))); }
    ERROR { self->lost = self->round; }"""
BY_NAME = "pid$target::look:entry { @[copyinstr(arg0)] = count(); }"
TWICE = "heap large break shared straddling unhidden moved stack arena constant".split()
ONCE = "zeros local data deep".split()
KINDS = {**dict.fromkeys(TWICE, 2), **dict.fromkeys(ONCE, 1), "fragment": 3000}

BY_CALL = "munmap munmap-shared mprotect map-fixed mremap-away mremap-onto brk shmdt".split()
BY_CALL += ["madvise", "truncate", "key"]
LOSSES = [(way, route) for way in BY_CALL for route in ("libc", "syscall", "instruction")]
LOSSES += [("free", "libc"), ("dlclose", "libc")]


@pytest.fixture
def library(build):
    return build("reads/zeros.c", flags=["-shared", "-fPIC"], name="libzeros.so")


def skip_if_unsupported(status, what):
    if status == UNSUPPORTED:
        pytest.skip(f"this kernel or processor has no {what}")


def check_loss(dowse, program, way, *arguments):
    skip_if_unsupported(dowse.sandbox.run(program, way, "libc", 1, *arguments[2:]).status, way)
    script = READ_BOTH_WAYS + """
        pid$target::look_once:entry { @once["tried"] = count(); }
        pid$target::look_once:entry { this->byte = *(char *)arg0; @once["read"] = count(); }"""
    trace = dowse.trace(script, program, way, *arguments)
    assert (trace.program_status, trace.stdout) == (0, "started\nsurvived\n"), trace.stderr[-500:]
    assert "slowly" not in trace.stderr
    assert trace.rows["tried"] == 2
    # The kernel reads for a probe whatever the page's protection key.
    assert trace.rows["read"] == (2 if way == "key" else 1)
    assert way == "key" or re.search(r"look_once:entry.*invalid address", trace.stderr)


@pytest.mark.parametrize("way, route", LOSSES)
def test_memory_that_goes_while_a_probe_reads_it_is_a_fault(dowse_once, build, library, way, route):
    rounds = 100 if way == "dlclose" else 1500
    check_loss(dowse_once, build("reads/losing.c"), way, route, rounds, library)


@pytest.mark.parametrize("flags", [[], ["-static"], ["-O0"]], ids=["dynamic", "static", "O0"])
def test_every_kind_of_program_survives_the_race(dowse, build, flags):
    check_loss(dowse, build("reads/losing.c", flags=flags), "munmap", "instruction", 1500)


@pytest.mark.parametrize("sequences", ["1", "0"], ids=["with-rseq", "without-rseq"])
def test_a_signal_handler_may_unmap_what_the_interrupted_probe_reads(dowse, build, sequences):
    environment = {"GLIBC_TUNABLES": f"glibc.pthread.rseq={sequences}"}
    trace = dowse.trace(READ_BOTH_WAYS, build("reads/handler_unmaps.c"), env=environment)
    assert (trace.program_status, trace.stdout) == (0, "survived\n"), trace.stderr[-500:]


def test_the_race_is_survived_after_dowse_is_killed(dowse_once, build):
    program = build("reads/losing.c")
    tracer = dowse_once.start("-n", READ_BOTH_WAYS, "-c", f"{program} munmap libc 10000")
    tracer.wait_for("^started$")
    tracer.signal(signal.SIGKILL)
    wait_until(lambda: "survived" in tracer.stdout, "the program to finish")


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
def test_each_kind_of_memory_is_read_directly(dowse, build, flags):
    trace = dowse.trace(BY_NAME, build("reads/kinds.c", flags=flags))
    assert (trace.program_status, trace.rows) == (0, KINDS), trace.stderr


def test_each_kind_is_read_directly_in_a_running_process(dowse_once, build, sandbox):
    program = start_puppet(sandbox, build("reads/kinds.c"))
    tracer = attach(dowse_once, BY_NAME, program.pid)
    program.send("")
    assert program.finish().status == 0
    assert rows(tracer.finish().stdout) == KINDS


def test_each_kind_is_read_directly_in_a_forked_child(dowse_once, build):
    trace = dowse_once.trace(BY_NAME, build("reads/kinds.c"), "fork", flags=["-xfollow"])
    assert trace.rows == KINDS, trace.stderr


def test_the_heap_of_jemalloc_is_read_directly(dowse_once, build):
    jemalloc = glob.glob("/usr/lib/*/libjemalloc.so.2")
    if not jemalloc:
        pytest.skip("jemalloc is not installed")
    program = build("reads/kinds.c", flags=["-Wl,--no-as-needed", jemalloc[0]])
    trace = dowse_once.trace(BY_NAME, program)
    assert trace.rows == KINDS, trace.stderr


def test_a_libc_whose_calls_cannot_be_hooked_is_read_through_the_kernel(dowse_once, build):
    """Debian's musl is stripped and has no unwind tables, so most functions have no bounds."""
    if not shutil.which("musl-gcc"):
        pytest.skip("musl-gcc is not installed")
    headers = ["-idirafter", "/usr/include", "-idirafter", "/usr/include/x86_64-linux-gnu"]
    program = build("reads/page_ends.c", flags=headers, compiler="musl-gcc")
    trace = dowse_once.trace_unharmed(BY_NAME, program)
    assert re.search("slowly, through the kernel: the system call at libc", trace.stderr)
    assert sum(trace.rows.values()) == 41 * 9


@pytest.mark.parametrize("when", ["early", "late"])
@pytest.mark.parametrize("kind", "guard userfaultfd key dontfork stretched library".split())
def test_memory_that_only_looks_readable_harms_nothing(
    dowse_once, build, sandbox, library, kind, when
):
    program = build("reads/traps.c")
    skip_if_unsupported(sandbox.run(program, kind, "early", library).status, kind)
    puppet = start_puppet(sandbox, program, kind, when, library)
    tracer = attach(dowse_once, READ_BOTH_WAYS, puppet.pid, flags=["-xfollow"])
    puppet.send("")
    result = puppet.finish()
    assert (result.status, result.stdout) == (0, "ready\nsurvived\n")
    assert kind == "key" or "invalid address" in tracer.finish().stderr


def test_a_library_loaded_after_dowse_is_killed_may_unmap(dowse_once, build, sandbox, library):
    puppet = start_puppet(sandbox, build("reads/traps.c"), "library", "late", library)
    tracer = attach(dowse_once, READ_BOTH_WAYS, puppet.pid)
    tracer.signal(signal.SIGKILL)
    tracer.finish()
    puppet.send("")
    assert puppet.finish().stdout == "ready\nsurvived\n"


def test_a_string_is_read_to_its_end_and_no_further(dowse, build):
    script = """pid$target::look:entry {
        this->text = copyinstr(arg0);
        @[strlen(this->text) == arg1, this->text < "b", stringof(arg0) == this->text] = count();
        @lengths[copyinstr(arg0), arg1] = count(); }
        END { trunc(@lengths, 1); printa("%0.0s%0.0d%@d each\\n", @lengths); }"""
    trace = dowse.trace_unharmed(script, build("reads/page_ends.c"))
    assert trace.stdout == "the next page is untouched\n"
    assert trace.rows[1, 1, 1] == 41 * 9
    assert "9 each" in trace.output


@pytest.mark.parametrize("strsize", [64, 4096])
@pytest.mark.parametrize(
    "is_fresh",
    ['this->text == ""', "!this->text[20]", "!*(char *)((long)this->text + 20)"],
    ids=["whole", "subscript", "cast"],
)
def test_a_clause_local_string_starts_each_firing_empty(dowse, build, strsize, is_fresh):
    script = f"""this char before; this string text; this short after;
        pid$target::look:entry {{ @[!this->before && {is_fresh} && !this->after] = count(); }}
        pid$target::look:entry {{
            this->before = this->after = -1; this->text = "long enough for four words"; }}"""
    trace = dowse.trace(script, build("reads/page_ends.c"), flags=[f"-xstrsize={strsize}"])
    assert trace.rows == {1: 41 * 9}, trace.stderr


def test_a_script_that_reads_no_memory_leaves_mmap_alone(dowse_once, build, sandbox):
    def munmap_is_patched(script):
        puppet = start_puppet(sandbox, build("reads/traps.c"), "stretched", "late", "none")
        read = ["gdb", "-q", "-batch", "-p", puppet.pid, "-ex", "x/3i munmap"]
        tracer = attach(dowse_once, script, puppet.pid)
        code = sandbox.run(*read).stdout
        detach(tracer)
        assert "syscall" in code
        return "jmp" in code

    assert munmap_is_patched(BY_NAME)
    assert not munmap_is_patched("pid$target::look:entry { self->s = execname; @ = sum(arg0); }")


def test_vtimestamp_keeps_to_the_kernels_count(dowse, build):
    script = """self uint64_t last;
        pid$target::mark:entry { @back = sum(vtimestamp < self->last); }
        pid$target::mark:entry { self->last = vtimestamp; }
        pid$target::mark:entry /arg0 > 0/ { self->early = arg0; self->seen = vtimestamp; }
        pid$target::mark:entry /arg0 < 0/ {
            @between = sum(self->early <= self->seen && self->seen <= -arg0 + 20000); }
        END { printa("back %@d\\n", @back); printa("between %@d\\n", @between); }"""
    trace = dowse.trace(script, build("reads/busy_and_idle.c"), flags=["-q"])
    assert trace.output.split() == ["back", "0", "between", "200"]
