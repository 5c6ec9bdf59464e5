"""A probe on an inlined copy or on a line, beside one on a function's entry."""

from .. import tracers
from ..row import Measure, Row, Target
from ..workshop import PROGRAMS, Workshop, expect
from . import probe_cost

CALLS = 300_000
BATCHES = 10


def probed_line() -> int:
    lines = (PROGRAMS / "inlined.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if "the probed line" in line)


def at_site(script: str) -> Measure:
    def measure(workshop: Workshop) -> float:
        command = [workshop.program("inlined.c", flags=["-g"]), str(CALLS)]
        run = workshop.run(tracers.dowse(workshop, script, command))
        expect("calls", tracers.dowse_total(run.stdout), CALLS * BATCHES)
        return run.number(probe_cost.NANOSECONDS)

    return measure


ROWS = [
    Row(
        "source-sites",
        "count by a value, at an inlined copy and at a line",
        "ns",
        {
            "entry": probe_cost.dowse(probe_cost.COUNT),
            "inlined": at_site("pid$target:a.out:step:entry { @[args->key] = count(); }"),
            "line": at_site(
                f"line$target:a.out:inlined.c:{probed_line()} {{ @[locals->key] = count(); }}"
            ),
        },
        [Target("inlined", "entry", at_most=1.25), Target("line", "entry", at_most=1.25)],
    )
]
