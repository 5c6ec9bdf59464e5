"""What it costs to record events, and to read them back, beside LTTng-UST and babeltrace2."""

import os
import re
import shlex
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from .. import tracers
from ..row import Measure, Row, Target
from ..workshop import Run, Workshop, expect
from .events import lttng_on, with_trace_event
from .probe_cost import NANOSECONDS, added_cost, untraced

EVENT = "bench$target:::work"
COUNT = EVENT + " { @[args->key] = count(); }"
BATCH = 100_000
PACED_BATCH = 1000
PACE = 200  # nanoseconds an event


def record(
    workshop: Workshop, name: str, events: int, *flags: str, threads: int = 1, pace: int = 0
) -> Run:
    shutil.rmtree(workshop.folder / name, ignore_errors=True)
    program, function, *_ = with_trace_event(workshop)
    batch = PACED_BATCH if pace else BATCH
    load = threads, events // batch // threads, batch, 0, pace
    command = shlex.join([program, function, *map(str, load)])
    return workshop.run([workshop.dowse, "record", "-qo", name, *flags, "-n", EVENT, "-c", command])


def recording(workshop: Workshop, events: int, threads: int = 1) -> Path:
    """A whole recording, made once."""
    path = workshop.folder / f"recorded-{events}-{threads}"
    if not path.exists():
        record(workshop, path.name, events, "-xbufpolicy=block", threads=threads)
        synced(path.glob("*"))
    return path


def synced(paths: Iterable[Path]) -> float:
    """The milliseconds that it takes to get the files onto the disk."""
    start = time.perf_counter()
    for path in paths:
        with open(path, "rb") as file:
            os.fsync(file.fileno())
    return (time.perf_counter() - start) * 1000


def size_of(path: Path) -> int:
    return sum(stream.stat().st_size for stream in path.glob("cpu_*"))


def replayed(workshop: Workshop, path: Path, script: str = COUNT) -> Run:
    return workshop.run([workshop.dowse, "replay", str(path), "-qn", script])


def into_ring(workshop: Workshop) -> float:
    run = record(workshop, "ring", 3_000_000, "-xbufpolicy=ring")
    kept = tracers.dowse_total(replayed(workshop, workshop.folder / "ring").stdout)
    expect("the ring was full", kept > 10_000, True)
    return run.number(NANOSECONDS)


def to_disk(events: int, syncs: bool) -> Measure:
    def measure(workshop: Workshop) -> float:
        path = workshop.folder / "disk"
        milliseconds = record(workshop, path.name, events, "-xbufpolicy=block").milliseconds
        milliseconds += synced(path.glob("*")) if syncs else 0
        expect("events", tracers.dowse_total(replayed(workshop, path).stdout), events)
        shutil.rmtree(path)
        return events / milliseconds / 1000

    return measure


def plain_writes(events: int, syncs: bool) -> Measure:
    def measure(workshop: Workshop) -> float:
        block = os.urandom(256 << 10)
        blocks = size_of(recording(workshop, events)) // len(block)
        path = workshop.folder / "plain"
        start = time.perf_counter()
        with open(path, "wb", buffering=0) as file:
            for _ in range(blocks):
                file.write(block)
        milliseconds = (time.perf_counter() - start) * 1000 + (synced([path]) if syncs else 0)
        path.unlink()
        return events / milliseconds / 1000

    return measure


def dropped_by_default(events: int) -> Measure:
    def measure(workshop: Workshop) -> float:
        run = record(workshop, "disk", events, pace=PACE)
        dropped = sum(int(count) for count in re.findall(r"(\d+) drops?", run.stderr))
        total = tracers.dowse_total(replayed(workshop, workshop.folder / "disk").stdout)
        expect("events", total, events - dropped)
        expect("the pace was kept", run.milliseconds < 1.05 * events * PACE / 1e6 + 100, True)
        return dropped

    return measure


def counted(events: int, threads: int = 1) -> Measure:
    def measure(workshop: Workshop) -> float:
        run = replayed(workshop, recording(workshop, events, threads))
        expect("events", tracers.dowse_total(run.stdout), events)
        return events / run.milliseconds / 1000

    return measure


def read_by(events: int, *words: str, threads: int = 1) -> Measure:
    """The words come before the trace. "dowse" stands for the one under test."""

    def measure(workshop: Workshop) -> float:
        program = workshop.dowse if words[0] == "dowse" else tracers.require_program(words[0])
        line = shlex.join([program, *words[1:], str(recording(workshop, events, threads))])
        return events / workshop.run(["sh", "-c", f"{line} >/dev/null"]).milliseconds / 1000

    return measure


def replay_memory(events: int) -> Measure:
    return lambda workshop: workshop.peak_megabytes(
        [workshop.dowse, "replay", str(recording(workshop, events)), "-qn", COUNT]
    )


def rate(name: str, title: str, contenders: dict[str, Measure], *targets: Target) -> Row:
    return Row(name, title, "M/s", contenders, list(targets))


def at_size(millions: int) -> list[Row]:
    events = millions * 1_000_000
    return [
        *(
            rate(
                f"record-{name}-{millions}",
                f"{millions} million events {where}, with none lost",
                {"dowse": to_disk(events, syncs), "plain writes": plain_writes(events, syncs)},
                Target("dowse", "plain writes"),
            )
            for name, where, syncs in [
                ("disk", "to a file, unsynced", False),
                ("sync", "to a file, synced to the disk", True),
            ]
        ),
        Row(
            f"record-default-{millions}",
            f"drops at default settings, of {millions} million events at 5 million a second",
            "events",
            {"dowse": dropped_by_default(events)},
            [Target("dowse", at_most=0)],
            shows_worst=True,
            seconds=5,
        ),
        rate(
            f"replay-count-{millions}",
            f"a keyed count over a recording of {millions} million events",
            {"dowse": counted(events), "babeltrace2": read_by(events, "babeltrace2", "-odummy")},
            Target("dowse", "babeltrace2", at_least=20),
        ),
        rate(
            f"replay-text-{millions}",
            f"a recording of {millions} million events, printed as text",
            {
                "dowse": read_by(events, "dowse", "replay"),
                "babeltrace2": read_by(events, "babeltrace2"),
            },
            Target("dowse", "babeltrace2", at_least=10),
        ),
    ]


ROWS = [
    added_cost(
        "record-ring",
        "a `TRACE_EVENT` of two integers, recorded with `bufpolicy=ring`",
        {"dowse": into_ring, "floor": untraced("work_recorded"), "LTTng-UST": lttng_on},
        Target("dowse", "floor", at_most=2),
        Target("LTTng-UST", "dowse", at_least=5),
    ),
    Row(
        "record-size",
        "the size of that event in a recording",
        "bytes",
        {"dowse": lambda workshop: size_of(recording(workshop, 1_000_000)) / 1_000_000},
        [Target("dowse", at_most=24)],
        rounds=1,
    ),
    *at_size(1),
    *at_size(10),
    rate(
        "replay-threads",
        "`replay-count-10`, where two threads made the events at once",
        {
            "dowse": counted(10_000_000, threads=2),
            "babeltrace2": read_by(10_000_000, "babeltrace2", "-odummy", threads=2),
        },
        Target("dowse", "babeltrace2", at_least=20),
    ),
    Row(
        "replay-memory",
        "peak resident memory of `replay-count`",
        "MB",
        {f"dowse, {size} million": replay_memory(size * 1_000_000) for size in (1, 10)},
        [Target("dowse, 10 million", "dowse, 1 million", at_most=1.1)],
    ),
]
