"""The kernel engine: what a probe adds to a system call, and what starting costs."""

import os
import shlex
from collections.abc import Callable

from .. import tracers
from ..row import Measure, Row, Skipped, Target
from ..workshop import Run, Workshop, expect
from .probe_cost import NANOSECONDS

BATCHES = 20
CALLS = 10_000
Contender = Callable[[Workshop, int], tuple[list[str], str]]


def workload(workshop: Workshop, mode: str, calls: int) -> list[str]:
    if os.geteuid() != 0:
        raise Skipped("kernel probes need root")
    return [workshop.program("system_calls.c"), mode, str(BATCHES), str(calls)]


def in_dowse(actions: str, count: str) -> Contender:
    """A contender gives a command, and the pattern of the count in its output."""
    script = f"syscall:::entry /pid == $target/ {{ {actions} }}"
    return lambda workshop, calls: (
        tracers.dowse(workshop, script, workload(workshop, "bare", calls)),
        count,
    )


def floor(workshop: Workshop, calls: int) -> tuple[list[str], str]:
    return workload(workshop, "floor", calls), r"counted (\d+)"


def in_bpftrace(actions: str, count: str) -> Contender:
    script = f"tracepoint:raw_syscalls:sys_enter /pid == cpid/ {{ {actions} }}"
    # It needs tracefs mounted, which is done where no other process sees it.
    mount = 'mount -t tracefs tracefs /sys/kernel/tracing 2>/dev/null; exec "$@"'

    def contender(workshop: Workshop, calls: int) -> tuple[list[str], str]:
        command = tracers.bpftrace(script, "-c", shlex.join(workload(workshop, "bare", calls)))
        return ["unshare", "--mount", "sh", "-c", mount, "sh", *command], count

    return contender


dowse = in_dowse("@[probefunc] = count();", r"getppid +(\d+)")
bpftrace = in_bpftrace("@[args->id] = count();", r"@\[110\]: (\d+)")
BY_STRING = {
    "dowse": in_dowse("@[execname, probefunc] = count();", r"getppid +(\d+)"),
    "bpftrace": in_bpftrace("@[comm, args->id] = count();", r", 110\]: (\d+)"),
}
# The variable is read and written at each call, and the count depends on it.
BY_THREAD = {
    "dowse": in_dowse("self->calls++; @[probefunc] = sum(self->calls > 0);", r"getppid +(\d+)"),
    "bpftrace": in_bpftrace(
        "@calls[tid]++; @[args->id] = sum(@calls[tid] > 0);", r"@\[110\]: (\d+)"
    ),
}


def checked_run(contender: Contender, workshop: Workshop, calls: int) -> Run:
    command, count = contender(workshop, calls)
    run = workshop.run(command)
    expect("calls", run.number(count), BATCHES * calls)
    return run


def cost(contender: Contender) -> Measure:
    return lambda workshop: checked_run(contender, workshop, CALLS).number(NANOSECONDS)


def elapsed(contender: Contender) -> Measure:
    return lambda workshop: checked_run(contender, workshop, 1).milliseconds


def memory(contender: Contender) -> Measure:
    return lambda workshop: workshop.peak_megabytes(contender(workshop, 1)[0])


def untraced(workshop: Workshop) -> float:
    command = [workshop.program("system_calls.c"), "bare", str(BATCHES), str(CALLS)]
    return workshop.run(command).number(NANOSECONDS)


ROWS = [
    Row(
        "syscall",
        "keyed count at a system call",
        "ns",
        {"dowse": cost(dowse), "floor": cost(floor), "bpftrace": cost(bpftrace)},
        [Target("dowse", "floor", at_most=1.25), Target("dowse", "bpftrace", at_most=0.6)],
        baseline=untraced,
    ),
    Row(
        "syscall-string",
        "count by process name at a system call",
        "ns",
        {name: cost(contender) for name, contender in BY_STRING.items()},
        [Target("dowse", "bpftrace", at_most=0.6)],
        baseline=untraced,
    ),
    Row(
        "syscall-self",
        "`self->` variable and keyed sum at a system call",
        "ns",
        {name: cost(contender) for name, contender in BY_THREAD.items()},
        [Target("dowse", "bpftrace", at_most=0.6)],
        baseline=untraced,
    ),
    Row(
        "kernel-start",
        "start, probe every system call, exit",
        "ms",
        {"dowse": elapsed(dowse), "bpftrace": elapsed(bpftrace)},
        [Target("dowse", at_most=100), Target("bpftrace", "dowse")],
    ),
    Row(
        "kernel-memory",
        "peak resident memory of `kernel-start`",
        "MB",
        {"dowse": memory(dowse), "bpftrace": memory(bpftrace)},
        [Target("dowse", at_most=40), Target("bpftrace", "dowse")],
        rounds=1,
    ),
]
