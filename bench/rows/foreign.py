"""What it costs to run a script over a stored trace, beside babeltrace2 reading it."""

from pathlib import Path

from .. import tracers
from ..row import Measure, Row, Target
from ..workshop import Workshop, expect
from .events import as_own_user, lttng_session, with_lttng
from .recording import EVENT, recording

COUNT = "bench:::work { @[args->key] = count(); }"
TWO = EVENT + " { @[args->key] = count(); @serials[args->key] = max(args->serial); }"
BATCH = 100_000


def lttng_trace(workshop: Workshop, events: int) -> Path:
    """A trace with the usual contexts and no loss, made once by a daemon of our own."""
    path = workshop.folder / f"lttng/trace-{events}"
    if path.exists():
        return path
    program, function, *_ = with_lttng(workshop)
    with lttng_session(workshop, f"--output={path}") as lttng:
        workshop.run([*lttng, "enable-channel", "--userspace", "--blocking-timeout=inf", "all"])
        workshop.run([*lttng, "enable-event", "--userspace", "--channel=all", "bench:work"])
        workshop.run([*lttng, "add-context", "--userspace", "-tvpid", "-tvtid", "-tprocname"])
        workshop.run([*lttng, "start"])
        load = [program, function, "1", str(events // BATCH), str(BATCH), "0"]
        workshop.run([*as_own_user(workshop), "env", "LTTNG_UST_ALLOW_BLOCKING=1", *load])
    return path


def by_dowse(events: int) -> Measure:
    def measure(workshop: Workshop) -> float:
        trace = str(lttng_trace(workshop, events))
        run = workshop.run([workshop.dowse, "replay", trace, "-qn", COUNT])
        expect("events", tracers.dowse_total(run.stdout), events)
        return run.milliseconds

    return measure


def by_babeltrace(events: int) -> Measure:
    def measure(workshop: Workshop) -> float:
        program = tracers.require_program("babeltrace2")
        return workshop.run([program, "-odummy", str(lttng_trace(workshop, events))]).milliseconds

    return measure


def at_size(millions: int) -> Row:
    events = millions * 1_000_000
    return Row(
        f"replay-foreign-{millions}",
        f"a keyed count over an LTTng-UST trace of {millions} million events",
        "ms",
        {"dowse": by_dowse(events), "babeltrace2": by_babeltrace(events)},
        [Target("babeltrace2", "dowse", at_least=20)],
        seconds=8,
    )


def memory(events: int) -> Measure:
    return lambda workshop: workshop.peak_megabytes(
        [workshop.dowse, "replay", str(lttng_trace(workshop, events)), "-qn", COUNT]
    )


def two_aggregations(workshop: Workshop) -> float:
    run = workshop.run([workshop.dowse, "replay", str(recording(workshop, 4_000_000)), "-qn", TWO])
    rows = [line for line in run.stdout.splitlines() if line]
    keys = len(rows) // 2
    expect("events", tracers.dowse_total("\n".join(rows[:keys])), 4_000_000)
    expect("the greatest serial", int(rows[-1].split()[-1]), BATCH - 1)
    return run.milliseconds


def recording_by_babeltrace(workshop: Workshop) -> float:
    program = tracers.require_program("babeltrace2")
    return workshop.run([program, "-odummy", str(recording(workshop, 4_000_000))]).milliseconds


ROWS = [
    Row(
        "replay-two-4",
        "two keyed aggregations over a recording of 4 million events, with start-up",
        "ms",
        {"dowse": two_aggregations, "babeltrace2": recording_by_babeltrace},
        [Target("babeltrace2", "dowse", at_least=20)],
        seconds=5,
    ),
    at_size(1),
    at_size(10),
    Row(
        "replay-foreign-memory",
        "peak resident memory of `replay-foreign`",
        "MB",
        {f"dowse, {size} million": memory(size * 1_000_000) for size in (1, 10)},
        [Target("dowse, 10 million", "dowse, 1 million", at_most=1.1)],
    ),
]
