"""Many processes at once, their forks, and one very large program."""

import contextlib
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import tracers
from ..row import Measure, Row, Target
from ..workshop import Failure, Workshop, expect, finish

COUNT = "pid$target:a.out:work:entry { @work = count(); }"
ALL_OF_LIBC = "pid$target:libc::entry /0 == pid/ { @libc = count(); }"
SAY_ARMED = 'tick-1ms /!armed/ { armed = 1; printf("armed\\n"); }'
ALL_OF_NODE = "pid$target:a.out::entry { @ = count(); }"
FORKS = 200


@dataclass
class Pool:
    """A running workers.c."""

    process: "subprocess.Popen[str]"
    pids: str  # its own and its workers', with commas

    def order(self, number: signal.Signals) -> float:
        self.process.send_signal(number)
        return float(read_line(self.process).split()[0])


def read_line(process: "subprocess.Popen[str]") -> str:
    line = process.stdout.readline() if process.stdout else ""
    if not line:
        raise Failure(f"{process.args!r} ended early")
    return line.strip()


@contextlib.contextmanager
def pool(workshop: Workshop, workers: int, how: str = "fork") -> Iterator[Pool]:
    with workshop.start([workshop.program("workers.c"), str(workers), how]) as process:
        yield Pool(process, read_line(process))


def following(workshop: Workshop, script: str, *pids: object) -> list[str]:
    targets = ",".join(map(str, pids))
    return [workshop.dowse, "-q", "-x", "follow", "-n", script + SAY_ARMED, "-p", targets]


def counted(tracer: "subprocess.Popen[str]") -> int:
    tracer.send_signal(signal.SIGINT)
    return int(finish(tracer).stdout.split()[-1])


def resident_kilobytes(pid: int) -> int:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def attach(workshop: Workshop, workers: int, how: str, script: str) -> tuple[float, int]:
    """Milliseconds until every worker is armed, and dowse's kilobytes then."""
    with pool(workshop, workers, "exec" if how == "exec" else "fork") as running:
        command = following(workshop, script, running.process.pid)
        if how == "named":
            command = [workshop.dowse, "-q", "-n", script + SAY_ARMED, "-p", running.pids]
        start = time.perf_counter()
        with workshop.start(command) as tracer:
            expect("the first line", read_line(tracer), "armed")
            figures = (time.perf_counter() - start) * 1000, resident_kilobytes(tracer.pid)
            running.order(signal.SIGUSR1)
            expect("calls", counted(tracer), workers)
    return figures


def attach_time(how: str, script: str = COUNT) -> Measure:
    return lambda workshop: attach(workshop, 100, how, script)[0]


def memory_for_each(how: str, script: str = COUNT) -> Measure:
    def measure(workshop: Workshop) -> float:
        few, many = (attach(workshop, workers, how, script)[1] for workers in (10, 110))
        return (many - few) / 100

    return measure


def untraced_fork(workshop: Workshop) -> float:
    with pool(workshop, 0) as running:
        return running.order(signal.SIGHUP)


def fork_with_output_blocked(workshop: Workshop) -> float:
    script = 'pid$target:a.out:noise:entry { printf("%100d\\n", arg0); }' + COUNT
    with pool(workshop, 0) as running:
        with workshop.start(following(workshop, script, running.process.pid)) as tracer:
            expect("the first line", read_line(tracer), "armed")
            running.order(signal.SIGUSR2)
            read_line(tracer)
            longest = running.order(signal.SIGHUP)
            expect("calls", counted(tracer), FORKS)
    return longest


def fork_while_arming(workshop: Workshop) -> float:
    """The forking process comes first, and forks as soon as it has the agent."""
    with pool(workshop, 0) as forking, pool(workshop, 200, "exec") as others:
        pids = forking.process.pid, others.process.pid
        with workshop.start(following(workshop, ALL_OF_LIBC + COUNT, *pids)) as tracer:
            first_other = Path(f"/proc/{others.process.pid}/maps")
            while "memfd:" not in first_other.read_text() and tracer.poll() is None:
                time.sleep(0.002)
            longest = forking.order(signal.SIGHUP)
            expect("the first line", read_line(tracer), "armed")
            expect("calls", counted(tracer), FORKS)
    return longest


def memory_after_children(workshop: Workshop) -> float:
    """Kilobytes that stay for each of 1,000 finished children."""
    with pool(workshop, 0) as running:
        command = [*following(workshop, COUNT, running.process.pid), "-x", "aggrate=20ms"]
        with workshop.start(command) as tracer:
            expect("the first line", read_line(tracer), "armed")
            sizes = []
            for _ in range(6):
                running.order(signal.SIGHUP)
                time.sleep(0.1)
                sizes.append(resident_kilobytes(tracer.pid))
            expect("calls", counted(tracer), 6 * FORKS)
    return (sizes[-1] - sizes[0]) / (5 * FORKS)


def all_of_node(workshop: Workshop) -> list[str]:
    return tracers.dowse(workshop, ALL_OF_NODE, [tracers.require_program("node"), "--version"])


def node_time(workshop: Workshop) -> float:
    run = workshop.run(all_of_node(workshop))
    expect("some calls", tracers.dowse_total(run.stdout) > 0, True)
    return run.milliseconds


def interrupt_arming(workshop: Workshop) -> float:
    """BEGIN's output comes just before a command is armed."""
    script = 'BEGIN { printf("begun\\n"); } pid$target:a.out::return { @ = count(); }' + ALL_OF_NODE
    command = tracers.dowse(workshop, script, [tracers.require_program("node"), "--version"])
    with workshop.start(command) as tracer:
        expect("the first line", read_line(tracer), "begun")
        time.sleep(0.2)
        start = time.perf_counter()
        tracer.send_signal(signal.SIGINT)
        expect("the command's output", finish(tracer).stdout.strip(), "")
    return (time.perf_counter() - start) * 1000


WAYS = {"dowse, forked": "fork", "dowse, each named": "named", "dowse, executed": "exec"}

ROWS = [
    Row(
        "workers",
        "attach to 100 workers of one program",
        "ms",
        {name: attach_time(how) for name, how in WAYS.items()}
        | {"dowse, forked, all of libc": attach_time("fork", ALL_OF_LIBC + COUNT)},
        [Target(name, at_most=1000) for name in WAYS],
    ),
    Row(
        "worker-memory",
        "dowse's resident memory for each further process",
        "KB",
        {name: memory_for_each(how) for name, how in WAYS.items()}
        | {"dowse, executed, all of libc": memory_for_each("exec", ALL_OF_LIBC + COUNT)}
        | {"dowse, finished": memory_after_children},
        [*(Target(name, at_most=200) for name in WAYS), Target("dowse, finished", at_most=1)],
        rounds=1,
    ),
    Row(
        "fork",
        "longest wait of 200 forks under `-x follow`",
        "ms",
        {
            "dowse, output blocked": fork_with_output_blocked,
            "dowse, arming others": fork_while_arming,
            "untraced": untraced_fork,
        },
        [Target("dowse, output blocked", at_most=20), Target("dowse, arming others", at_most=20)],
    ),
    Row(
        "node",
        "start, probe every function of node, exit; and the wait after Ctrl-C while arming them",
        "ms",
        {"dowse": node_time, "dowse, Ctrl-C": interrupt_arming},
        [Target("dowse", at_most=2000), Target("dowse, Ctrl-C", at_most=1000)],
    ),
    Row(
        "node-memory",
        "peak resident memory of `node`",
        "MB",
        {"dowse": lambda workshop: workshop.peak_megabytes(all_of_node(workshop))},
        [Target("dowse", at_most=200)],
        rounds=1,
    ),
]
