"""What a probe adds to each call of a small function."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from .. import tracers
from ..row import Measure, Row, Skipped, Target
from ..workshop import Workshop, expect

NANOSECONDS = r"^([\d.]+) ns a call$"
COUNT = "pid$target::work:entry { @[arg0] = count(); }"
LATENCY = "pid$target::work:return { @ = quantize(timestamp - entry->timestamp); }"
SELF_TS = """
    pid$target::work:entry { self->ts = timestamp; }
    pid$target::work:return /self->ts/ { @ = quantize(timestamp - self->ts); self->ts = 0; }"""
BPFTRACE_COUNT = "uprobe:PROGRAM:work /pid == cpid/ { @[arg0] = count(); }"
BPFTRACE_LATENCY = """
    uprobe:PROGRAM:work /pid == cpid/ { @began[tid] = nsecs; }
    uretprobe:PROGRAM:work /pid == cpid/ { @ = hist(nsecs - @began[tid]); delete(@began[tid]); }"""


@dataclass(frozen=True)
class Load:
    """The arguments of programs/calls.c."""

    calls: int = 300_000
    batches: int = 10
    threads: int = 1
    frames: int = 0

    @property
    def total(self) -> int:
        return self.threads * self.batches * self.calls

    def command(self, workshop: Workshop, function: str = "work") -> list[str]:
        if self.threads > len(os.sched_getaffinity(0)):
            raise Skipped(f"needs {self.threads} cores")
        program = workshop.program("calls.c", "floor.c", "floor_trampolines.S")
        return [program, function, *map(str, (self.threads, self.batches, self.calls, self.frames))]


def untraced(function: str, load: Load = Load()) -> Measure:
    return lambda workshop: workshop.run(load.command(workshop, function)).number(NANOSECONDS)


def dowse(script: str, load: Load = Load(), *flags: str) -> Measure:
    def measure(workshop: Workshop) -> float:
        run = workshop.run(tracers.dowse(workshop, script, load.command(workshop), *flags))
        expect("calls", tracers.dowse_total(run.stdout), load.total)
        return run.number(NANOSECONDS)

    return measure


def summed(clock: str) -> Measure:
    def measure(workshop: Workshop) -> float:
        script = f"pid$target::work:entry {{ @ = sum({clock}); }}"
        run = workshop.run(tracers.dowse(workshop, script, Load().command(workshop)))
        expect("time has passed", tracers.dowse_total(run.stdout) > Load().total, True)
        return run.number(NANOSECONDS)

    return measure


def bpftrace_command(script: str, command: list[str]) -> list[str]:
    return tracers.bpftrace(script.replace("PROGRAM", command[0]), "-c", shlex.join(command))


def bpftrace(script: str) -> Measure:
    def measure(workshop: Workshop) -> float:
        load = Load(calls=2000)
        run = workshop.run(bpftrace_command(script, load.command(workshop)))
        expect("calls", tracers.bpftrace_total(run.stdout), load.total)
        return run.number(NANOSECONDS)

    return measure


def uftrace(workshop: Workshop) -> float:
    load = Load(calls=50_000)
    run = workshop.run(tracers.uftrace("work", load.command(workshop)))
    expect("calls", tracers.uftrace_total(workshop, "work"), load.total)
    return run.number(NANOSECONDS)


def stacks(workshop: Workshop) -> float:
    load = Load(calls=50_000, frames=20)
    script = COUNT.replace("arg0", "ustack(16)")
    run = workshop.run(tracers.dowse(workshop, script, load.command(workshop)))
    expect("calls", tracers.dowse_total(run.stdout), load.total)
    expect("frames", (run.stdout.count("`work"), run.stdout.count("`run_batch")), (1, 15))
    return run.number(NANOSECONDS)


def with_module(key: str) -> Measure:
    def measure(workshop: Workshop) -> float:
        module = workshop.folder / "twins.dm"
        if not module.exists():
            source = Path(__file__).resolve().parent.parent / "twins"
            workshop.run([workshop.dowse, "module", "-o", str(module), str(source)])
        script = COUNT.replace("arg0", key)
        return dowse(script, Load(calls=100_000), "-x", f"module={module}")(workshop)

    return measure


def printed_lines(workshop: Workshop) -> float:
    load = Load(calls=500_000)
    script = 'pid$target::work:entry { printf("%d %d\\n", arg0, arg1); }'
    lines = workshop.folder / "lines"
    flags = ["-x", "bufpolicy=block", "-o", str(lines)]
    try:
        run = workshop.run(tracers.dowse(workshop, script, load.command(workshop), *flags))
        expect("lines", lines.read_bytes().rstrip().count(b"\n") + 1, load.total)
    finally:
        lines.unlink(missing_ok=True)
    return load.total / run.milliseconds / 1000


def added_cost(name: str, title: str, contenders: dict[str, Measure], *targets: Target) -> Row:
    return Row(name, title, "ns", contenders, list(targets), baseline=untraced("work"))


def on_two_threads(name: str, script: str, floor: str) -> Row:
    return added_cost(
        f"{name}-threads",
        f"`{name}` with two threads on two cores",
        {
            "dowse, 1 thread": dowse(script),
            "dowse, 2 threads": dowse(script, Load(threads=2)),
            "floor, 1 thread": untraced(floor),
            "floor, 2 threads": untraced(floor, Load(threads=2)),
        },
        Target("dowse, 2 threads", "dowse, 1 thread", at_most=1.2),
        Target("floor, 2 threads", "floor, 1 thread"),
    )


ROWS = [
    added_cost(
        "count",
        "`@[arg0] = count()` at entry, added to a call",
        {
            "dowse": dowse(COUNT),
            "dowse, jit=off": dowse(COUNT, Load(calls=100_000), "-x", "jit=off"),
            "floor": untraced("work_counted"),
            "bpftrace": bpftrace(BPFTRACE_COUNT),
        },
        Target("dowse", "floor", at_most=1.25),
        Target("bpftrace", "dowse"),
    ),
    added_cost(
        "latency",
        "entry-to-return `quantize`, added to a call",
        {
            "dowse": dowse(LATENCY),
            "dowse, self->ts": dowse(SELF_TS),
            "floor": untraced("work_timed"),
            "uftrace": uftrace,
            "bpftrace": bpftrace(BPFTRACE_LATENCY),
        },
        Target("dowse", "floor", at_most=1.25),
        Target("dowse, self->ts", "floor"),
        Target("uftrace", "dowse", at_least=3),
        Target("bpftrace", "dowse"),
    ),
    added_cost(
        "names-key",
        "`@[execname, probefunc] = count()`, added to a call",
        {"dowse": dowse(COUNT.replace("arg0", "execname, probefunc")), "dowse, arg0": dowse(COUNT)},
        Target("dowse", "dowse, arg0", at_most=2),
    ),
    added_cost(
        "vtimestamp",
        "`@ = sum(vtimestamp)` in a thread that keeps its CPU, added to a call",
        {"dowse": summed("vtimestamp"), "dowse, timestamp": summed("timestamp")},
        Target("dowse", "dowse, timestamp", at_most=3),
    ),
    on_two_threads("count", COUNT, "work_counted"),
    on_two_threads("latency", LATENCY, "work_timed"),
    added_cost(
        "module",
        "`@[f(arg0)] = count()`, where `f` is a built-in or its twin in a module, added to a call",
        {
            "ntohl": with_module("ntohl(arg0)"),
            "twins::ntohl": with_module("twins::ntohl(arg0)"),
            "lltostr": with_module("lltostr(arg0)"),
            "twins::lltostr": with_module("twins::lltostr(arg0)"),
        },
        Target("twins::ntohl", "ntohl", at_most=1.2),
        Target("twins::lltostr", "lltostr", at_most=1.2),
    ),
    added_cost(
        "ustack",
        "`@[ustack(16)] = count()` with no frame pointers, added to a call",
        {"dowse": stacks},
        Target("dowse", at_most=1000),
    ),
    Row(
        "printf",
        "lines a second from `printf` of two integers to a file, with none lost",
        "M/s",
        {"dowse": printed_lines},
        [Target("dowse", at_least=5)],
    ),
]
