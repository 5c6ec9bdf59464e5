"""Kernel probes that are confined to one child. Each runs in the guest, and here if root."""

import os
import re
from pathlib import Path

import pytest

from harness import rows
from harness.kernel import BTF

needs_btf = pytest.mark.skipif(not BTF.exists(), reason="this kernel has no BTF")
SIDES = ("entry", "return")


@pytest.fixture
def work(build):
    return build("kernel_work.c")


@pytest.fixture
def trace(kernel, work):
    """Runs a script on one kind of kernel_work.c's work; returns dowse's output."""

    def trace(script, *kind, flags=("-q",)):
        result = kernel.trace(script, work, *kind, flags=flags)
        assert not re.search("error|skipped|drop", result.stderr), result.stderr
        return result.output

    return trace


def test_system_calls_are_counted_in_every_thread(trace):
    script = "syscall::: /pid == $target/ { @[probefunc, probename] = count(); }"
    counts = rows(trace(script, "threads"))
    assert counts["getppid", "entry"] == counts["getppid", "return"] == 400
    assert counts["exit_group", "entry"] == 1


def test_system_calls_have_named_arguments_and_errno(trace):
    script = """
        syscall::openat:return /pid == $target && errno/ {
            printf("%d %s %d %d %d\\n", args->dfd, stringof(args->filename), arg0, arg1, errno); }
        syscall::lseek:entry /pid == $target/ { printf("%d %d %d\\n", args->fd, args[1], arg2); }
        syscall::lseek:return /pid == $target/ { printf("%d %d\\n", args[1], errno); }"""
    assert trace(script, "files").endswith("-100 /no/such/file -2 -2 2\n40 3 0\n3 0\n\n")


def test_a_return_knows_when_its_call_began(trace):
    script = """syscall::clock_nanosleep:return /pid == $target/ {
        @[timestamp - entry->timestamp >= args->rqtp->tv_nsec, args->rqtp->tv_nsec] = count(); }"""
    assert rows(trace(script, "nap")) == {(1, 5000000): 10}


def test_32_bit_calls_have_a_provider_of_their_own(kernel, work):
    script = "syscall32::: /pid == $target/ { @[probefunc, probename] = count(); }"
    counts = kernel.trace(script, work, "legacy").rows
    assert counts == {(call, side): 1 for call in ("getpid", "setpgid") for side in SIDES}
    script = """syscall::getpid:, syscall::writev:, proc:::lwp-start /pid == $target/ {
        @[probefunc, probename] = count(); }"""
    result = kernel.trace(script, work, "legacy")
    assert result.rows == {("writev", side): 1 for side in SIDES}
    assert result.stderr.count("32-bit system calls, which fire syscall32") == 1


def test_each_function_aggregates_under_each_kind_of_key(trace):
    keys = ["N", "(char)N, N, (short)-N", "N, N, N, N, N", "execname, N"]
    functions = ["count()", *(f"{name}(arg0 - 50)" for name in ("sum", "min", "max", "avg"))]
    script = ""
    for group, key in enumerate(keys):
        names = [f"@g{group}f{number}" for number in range(len(functions))]
        updates = "".join(f"{name}[{key}] = {call};" for name, call in zip(names, functions))
        script += f"pid$target::request:entry {{ {updates.replace('N', '(arg0 % 3)')} }}"
        script += f'END {{ printa("%@d %@d %@d %@d %@d\\n", {", ".join(names)}); }}'
    lines = trace(script, "threads").strip().split("\n")
    assert sorted(lines) == sorted(["66 -66 -49 47 -1", "66 0 -48 48 0", "68 -34 -50 49 0"] * 4)


def test_a_tracepoint_replays_in_its_own_format(host_kernel, work):
    script = "sdt:task::task_rename, sdt:signal::signal_generate /pid == $target/"
    live = host_kernel.run("-qn", script, "-c", f"{work} files life").stdout.strip().split("\n")
    host_kernel.run("record", "-otrace", "-n", script, "-c", f"{work} files life")
    replayed = host_kernel.run("replay", "trace").stdout.splitlines()
    assert len(live) >= 3
    assert [re.sub(r"pid=\d+", "", line.split(" }, ", 1)[1]) for line in replayed] == [
        re.sub(r"pid=\d+", "", line) for line in live
    ]


def test_errno_replays_as_it_was_live(host_kernel, work):
    probe = "syscall::openat:return /pid == $target/"
    script = probe + "{ @[errno] = count(); }"
    live = host_kernel.run("-qn", script, "-c", f"{work} files").stdout
    host_kernel.run("record", "-otrace", "-n", probe, "-c", f"{work} files")
    assert len(live.split()) >= 4
    assert host_kernel.run("replay", "trace", "-qn", script).stdout == live


def test_a_thread_that_ends_gives_back_its_variables(kernel, work):
    """The table has room for fewer threads than come and go."""
    script = "syscall::getppid:entry /pid == $target/ { @[self->calls++] = count(); }"
    result = kernel.trace(script, work, "crowd", flags=["-q", "-xdynvarsize=48k"])
    assert (result.rows, result.stderr) == ({0: 600, 1: 600}, "")


def test_an_operand_on_an_untouched_page_has_its_value(kernel, work):
    script = """work$target:::cold { @["global"] = sum(arg0); @["own"] = sum(arg2); }
        work$target:::cold { @["mapped"] = sum(arg1); }"""
    result = kernel.trace(script, work, "cold")
    assert result.rows == {"global": 42, "own": 9, "mapped": 0}


def test_a_system_call_waits_for_the_untouched_pages_that_it_reads(kernel, work):
    """What a clause did before the read is done once, and later clauses follow in their order."""
    script = """
        syscall::rename:entry /pid == $target/ {
            n++; self->calls++; this->tag = "tag";
            printf("%s>%s;", copyinstr(arg0), stringof(args->newname)); }
        syscall::rename:entry /pid == $target/ { printf("%d %s;", n, this->tag); }
        syscall::rename:return /pid == $target/ { printf("%d\\n", self->calls); }
        syscall::rmdir:entry, syscall::getpgrp:entry /pid == $target/ { trace(copyinstr(arg0)); }
        ERROR { printf("fault %d\\n", arg5 == 1); }
        syscall::execve:entry /pid == $target/ {
            for (this->i = 0; this->i < 1; this->i++)
                printf("%s\\n", copyinstr((uintptr_t)args->argv[this->i])); }
        proc:::exec /pid == $target/ { printf("%s\\n", args[0]); }"""
    lines = kernel.trace(script, work, "untouched", flags=["-q"]).output.strip().split("\n")
    assert lines[:3] == ["/no/old>/no/new;1 tag;1", "fault 1", "fault 0"]
    assert sorted(lines[3:]) == ["/bin/true", "truly"]


def test_vtimestamp_moves_at_every_call_and_stands_still_in_sleep(trace):
    script = """
        self uint64_t last;
        proc:::lwp-start /pid == $target/ { @["new"] = sum(vtimestamp > 0); }
        syscall::getppid:entry /pid == $target/ {
            @["moved"] = sum(vtimestamp > self->last); self->last = vtimestamp; }
        syscall::clock_nanosleep:entry /pid == $target/ { self->asleep = vtimestamp; }
        syscall::clock_nanosleep:return /pid == $target/ {
            @["slept"] = sum(vtimestamp - self->asleep < timestamp - entry->timestamp - 2000000); }
        sched:::off-cpu /pid == $target/ {
            @["backward"] = sum(vtimestamp < self->last); self->last = vtimestamp; }"""
    counts = rows(trace(script, "threads", "nap"))
    assert counts == {"new": 1, "moved": 400, "slept": 10, "backward": 0}


def test_bufpolicy_block_says_that_it_cannot_wait(host_kernel, work):
    script = "syscall::getppid:entry /pid == $target/ { @ = count(); }"
    result = host_kernel.trace(script, work, "threads", flags=["-q", "-xbufpolicy=block"])
    assert "bufpolicy=block has no effect in the kernel" in result.stderr


def test_descriptors_and_the_current_process_are_described(trace):
    script = """
        syscall::fsync:entry /pid == $target/ {
            printf("%s|%s|%s|%s|%d\\n", fds[arg0].fi_pathname, fds[arg0].fi_name,
                fds[arg0].fi_mount, fds[arg0].fi_fs, fds[arg0].fi_offset); }
        syscall::lseek:entry /pid == $target/ {
            printf("%s|%d|%d|%c|%s\\n", curpsinfo->pr_fname, curpsinfo->pr_argc, curpsinfo->pr_nlwp,
                curlwpsinfo->pr_sname, basename(curpsinfo->pr_psargs)); }"""
    process, file, pipe, closed = trace(script, "files", "and more").strip().split("\n")
    assert process == "kernel_work|3|1|O|kernel_work files and more"
    assert re.fullmatch(r"/proc/sys/kernel/ostype\|ostype\|/proc(/sys)?\|proc\|3", file)
    assert "|pipefs|" in pipe
    assert closed == "<none>|<none>|<none>|<none>|0"


def test_a_tracepoint_has_fields_and_prints_itself(trace):
    script = """
        sdt:task::task_rename /pid == $target/ {}
        sdt:task::task_rename /pid == $target/ {
            printf("%s>%s\\n", args->oldcomm, args->newcomm); }"""
    event, fields = trace(script, "files").strip().split("\n")
    assert re.search(r"oldcomm=kernel_work newcomm=renamed oom_score_adj=-?\d+$", event)
    assert fields == "kernel_work>renamed"


def test_a_user_probe_and_a_system_call_share_thread_variables(trace):
    script = """
        pid$target:a.out:request:entry /pid == $target/ { self->inside = 1; }
        syscall::getppid:entry /pid == $target/ { @[self->inside ? "in" : "out"] = count(); }
        pid$target:a.out:request:return /pid == $target/ { self->inside = 0; }
        pid$target:a.out:request: /pid == $target/ { @callers[ufunc(ucaller)] = count(); }"""
    counts = rows(trace(script, "threads"))
    assert counts == {"in": 200, "out": 200, "kernel_work`make_requests": 400}


def test_uprobes_give_arguments_results_and_operands(trace):
    script = """
        pid$target:a.out:request:return, pid$target:a.out:forward:return /pid == $target/ {
            @[probefunc] = sum(arg1 == 2 * entry->arg0 && arg1 == 2 * args->number); }
        work$target:::step /pid == $target/ { @["arg0"] = sum(arg0); @["arg1"] = sum(arg1); }"""
    counts = rows(trace(script, "threads", flags=["-q", "-x", "engine=kernel"]))
    assert counts == {"request": 200, "forward": 200, "arg0": 9900, "arg1": -1400}


def test_a_profile_finds_the_busy_function(trace):
    script = "profile-499 /pid == $target && arg1/ { @[ufunc(arg1)] = count(); }"
    counts = rows(trace(script, "spin"))
    assert max(counts, key=counts.get) == "kernel_work`spin"


def test_proc_sees_threads_children_and_signals(trace):
    script = """
        proc:::create /pid == $target/ { @[probename] = sum(args[0]->pr_fname == execname); }
        proc:::lwp-create, proc:::lwp-start, proc:::lwp-exit /pid == $target/ {
            @[probename] = sum(1); }
        proc:::signal-send, proc:::signal-discard /pid == $target && args[2] != SIGCHLD/ {
            @[probename] = sum(args[2]); }
        proc:::signal-handle, proc:::exit /pid == $target/ { @[probename] = sum(args[0]); }"""
    assert rows(trace(script, "life")) == {
        "create": 1,
        "lwp-create": 2,
        "lwp-start": 1,
        "lwp-exit": 2,
        "signal-send": 10,
        "signal-handle": 10,
        "signal-discard": 12,
        "exit": 1,
    }


def test_sched_sees_each_sleep(trace):
    script = """
        syscall::clock_nanosleep: /pid == $target/ { self->napping = probename == "entry"; }
        sched:::sleep, sched:::preempt, sched:::off-cpu, sched:::on-cpu
        /pid == $target && self->napping/ { @[probename] = count(); }"""
    counts = rows(trace(script, "nap"))
    assert 0 < counts["sleep"] <= 10
    assert counts["off-cpu"] == counts["on-cpu"] == counts["sleep"] + counts.get("preempt", 0)


def test_kernel_stacks_have_names(trace):
    script = "sched:::sleep /pid == $target/ { @[stack()] = count(); }"
    stacks = trace(script, "nap")
    assert re.search(r"vmlinux`schedule\+0x\w+\n +vmlinux`\w*nanosleep", stacks)
    assert "bpf" not in stacks


@needs_btf
def test_a_kernel_script_compiles_without_privilege(dowse_once):
    script = 'fbt::vfs_open:entry { printf("%p", curthread->flags); }'
    offset = dowse_once.run("-qn", "BEGIN { trace(offsetof(struct task_struct, flags)); exit(0); }")
    result = dowse_once.run("-S", "-e", "-n", script)
    assert result.status == 0, result.stderr
    listing = result.stdout + result.stderr
    assert re.search(r"ldgs .*curthread", listing)
    assert re.search(rf"setx .*\b({int(offset.stdout):#x}|{int(offset.stdout)})\b", listing)
    assert re.search(r"\blduw\b", listing)


@pytest.mark.parametrize("probe", ["syscall::read:entry", "sdt:::", "profile-97", "io:::"])
def test_one_line_says_what_needs_root(dowse_once, probe):
    result = dowse_once.run("-qn", f"{probe} /pid == $target/ {{}}", "-c", "true")
    assert result.status == 1
    assert re.search(r"needs? root.*pid, USDT and tick probes still work$", result.stderr, re.M)


def test_without_privilege_a_listing_leaves_the_kernel_out(dowse_once):
    result = dowse_once.run("-l")
    assert (result.status, result.stderr) == (0, "")
    assert {line.split()[1] for line in result.stdout.split("\n")[1:-1]} == {"dtrace", "profile"}


@pytest.mark.parametrize(
    "probe, hint",
    [
        ("syscall::raed:entry", "did you mean read"),
        ("syscall::exit:return", "exit does not return"),
        ("syscall::read", "probes are entry and return"),
        ("sched:::oncpu", "on-cpu, off-cpu"),
        ("profile-1us", "at least 200us"),
    ],
)
def test_a_mistaken_description_is_explained(dowse_once, probe, hint):
    result = dowse_once.run("-e", "-n", probe)
    assert result.status == 1 and hint in result.stderr


@needs_btf
def test_a_variable_in_parentheses_needs_no_kernel_types(dowse_once):
    """`sector_t` is one of the kernel's types, and the script's own variable wins."""
    script = "BEGIN { sector_t = (3); trace((sector_t) - 1); exit(0); }"
    assert dowse_once.run("-qn", script).stdout == "2\n"


def test_a_cpu_has_its_node_and_its_package(dowse_once):
    script = """BEGIN {
        printf("%d %d %d %d", curcpu->cpu_id, curcpu->cpu_lgrp, chip, pset); exit(0); }"""
    cpu = min(os.sched_getaffinity(0))
    result = dowse_once.sandbox.run("taskset", "-c", cpu, dowse_once.path, "-qn", script)
    folder = Path(f"/sys/devices/system/cpu/cpu{cpu}")
    node = next((int(path.name.removeprefix("node")) for path in folder.glob("node*")), 0)
    package = int((folder / "topology/physical_package_id").read_text())
    assert result.stdout == f"{cpu} {node} {package} 0\n"


@pytest.mark.parametrize(
    "option, script, tag",
    [
        ("amin=Evolving/Evolving/Common", "dtrace:::BEGIN, profile:::tick-1 {}", None),
        ("amin=Stable", "profile:::tick-1 {}", "D_ATTR_MIN"),
        ("amin=Evolving", "BEGIN {}", "D_ATTR_MIN"),
        ("amin=Obsolete", "syscall::read:entry {}", "D_ATTR_MIN"),
        ("amin=Firm", "BEGIN {}", "D_PRAGMA_OPTSET"),
        ("version=1.0", "int index; BEGIN {}", None),
        ("version=1.1", "int index; BEGIN {}", "D_DECL_IDRED"),
        ("version=1.1", "BEGIN { mod = 1; }", None),
    ],
)
def test_a_script_may_ask_for_stability(dowse_once, option, script, tag):
    result = dowse_once.run("-e", "-xerrtags", "-x", option, "-n", script)
    assert result.status == (1 if tag else 0), result.stderr
    assert not tag or f"[{tag}]" in result.stderr
