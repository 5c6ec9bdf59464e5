"""What tracing costs a server, and how long attaching stops one."""

import os
import re
import shutil
import socket
import time
from collections.abc import Callable
from pathlib import Path

from .. import tracers
from ..row import Measure, Row, Target
from ..workshop import Failure, Workshop, expect, finish
from .probe_cost import BPFTRACE_LATENCY, LATENCY, bpftrace_command

Wrapper = Callable[[Workshop, list[str]], list[str]]
HOT_KEYS = "pid$target:a.out:setKey:entry { @[copyinstr(*(uintptr_t *)(arg2 + 8))] = count(); }"
BPFTRACE_HOT_KEYS = """
    uprobe:PROGRAM:setKey /pid == cpid/ { @[str(*(uint64 *)(arg2 + 8))] = count(); }"""


def connect(path: Path) -> socket.socket:
    """Connect as soon as the server listens."""
    deadline = time.monotonic() + 20
    client = socket.socket(socket.AF_UNIX)
    while client.connect_ex(str(path)) != 0:
        if time.monotonic() > deadline:
            client.close()
            raise Failure("Redis did not start")
        time.sleep(0.01)
    return client


def redis(
    wrap: Wrapper, total: Callable[[str], int] | None, requests: int, only_sets: bool
) -> Measure:
    """The server and the client each have a core. The tracer's own process may use either."""

    def measure(workshop: Workshop) -> float:
        cores = sorted(os.sched_getaffinity(0))
        # A uprobe goes into every process that maps the file, so this one gets a copy of its own.
        # Redis's one binary does what its name says.
        server = str(workshop.folder / "redis-server")
        shutil.copy(tracers.require_program("redis-check-rdb"), server)
        path = workshop.folder / "redis.sock"
        settings = ["--port", "0", "--unixsocket", str(path), "--server_cpulist", str(cores[-1])]
        command = wrap(workshop, [server, *settings])
        with workshop.start(command) as process, connect(path) as client:
            flags = ["-s", str(path), "-t", "set", "-P", "16", "-n", str(requests), "--csv"]
            pinned = ["taskset", "-c", str(cores[0])]
            load = workshop.run([*pinned, "redis-benchmark", "-r", "1000", *flags])
            client.sendall(b"INFO stats\r\n")
            stats = client.recv(1 << 16).decode()
            client.sendall(b"SHUTDOWN NOSAVE\r\n")
            traced = finish(process)
        if total:
            served = int(re.findall(r"total_commands_processed:(\d+)", stats)[0])
            commands = served + 1  # INFO doesn't count itself
            expect("calls", total(traced.stdout), requests if only_sets else commands)
        return load.number(r'^"SET","([\d.]+)"') / 1000

    return measure


def redis_row(name: str, job: str, script: str, bpftrace_script: str) -> Row:
    def under_dowse(workshop: Workshop, command: list[str]) -> list[str]:
        return tracers.dowse(workshop, script, command)

    def under_bpftrace(_: Workshop, command: list[str]) -> list[str]:
        return bpftrace_command(bpftrace_script, command)

    only_sets = "setKey" in script
    return Row(
        name,
        f"Redis's throughput of pipelined SETs of 1,000 keys while {job}",
        "k/s",
        {
            "untraced": redis(lambda _, command: command, None, 640_000, only_sets),
            "dowse": redis(under_dowse, tracers.dowse_total, 640_000, only_sets),
            "bpftrace": redis(under_bpftrace, tracers.bpftrace_total, 64_000, only_sets),
        },
        [Target("dowse", "untraced", at_least=0.9), Target("bpftrace", "untraced")],
        seconds=8,
    )


def longest_stop(meanwhile: Callable[[Workshop, int], None]) -> Measure:
    def measure(workshop: Workshop) -> float:
        with workshop.start([workshop.program("heartbeat.c")]) as process:
            expect("the first line", process.stdout and process.stdout.readline(), "ready\n")
            meanwhile(workshop, process.pid)
            process.terminate()
            return finish(process).number(r"^([\d.]+) ms")

    return measure


def attach_and_detach(workshop: Workshop, pid: int) -> None:
    script = "pid$target:a.out:beat_*:entry { @[probefunc] = count(); } tick-50ms { exit(0); }"
    run = workshop.run([workshop.dowse, "-q", "-n", script, "-p", str(pid)])
    counts = [int(count) for count in re.findall(r"beat_\d\d +(\d+)", run.stdout)]
    expect("functions seen", len(counts), 100)
    expect("counts are within one of each other", max(counts) - min(counts) <= 1, True)


ROWS = [
    redis_row("redis-keys", "its hot keys are counted", HOT_KEYS, BPFTRACE_HOT_KEYS),
    redis_row(
        "redis",
        "every `processCommand` is timed",
        LATENCY.replace("work", "processCommand"),
        BPFTRACE_LATENCY.replace("work", "processCommand"),
    ),
    Row(
        "attach",
        "longest stop of a process of 8 threads while 100 probes are attached and detached",
        "ms",
        {
            "dowse": longest_stop(attach_and_detach),
            "untraced": longest_stop(lambda workshop, pid: time.sleep(0.06)),
        },
        [Target("dowse", at_most=10)],
    ),
]
