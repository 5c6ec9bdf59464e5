"""What percentiles cost at the probe, beside a histogram of the same values."""

from .. import tracers
from ..row import Measure, Target
from ..workshop import Workshop, expect
from .probe_cost import NANOSECONDS, Load, added_cost

# The values are scattered over a million, so that they touch some 900 of the fine buckets.
SCRIPT = "pid$target::work:entry { @ = FUNCTION(arg1 * 2654435761 & 0xfffff); }"


def dowse(function: str, count_pattern: str | None = None) -> Measure:
    def measure(workshop: Workshop) -> float:
        load = Load()
        script = SCRIPT.replace("FUNCTION", function)
        run = workshop.run(tracers.dowse(workshop, script, load.command(workshop)))
        calls = run.number(count_pattern) if count_pattern else tracers.dowse_total(run.stdout)
        expect("calls", int(calls), load.total)
        return run.number(NANOSECONDS)

    return measure


ROWS = [
    added_cost(
        "percentiles",
        "`percentiles()` of scattered values, added to a call",
        {
            "dowse, percentiles": dowse("percentiles", r"^ +(\d+)(?: +\d+){6}$"),
            "dowse, quantize": dowse("quantize"),
        },
        Target("dowse, percentiles", "dowse, quantize", at_most=1.5),
    )
]
