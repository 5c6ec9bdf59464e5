"""What a user probe costs in a script that has kernel probes too."""

import os

from .. import tracers
from ..row import Measure, Row, Skipped, Target
from ..workshop import Workshop, expect
from .probe_cost import NANOSECONDS, Load, untraced

# The example of docs/kernel.md, confined to the command, and with a count to check.
SCRIPT = """
    pid$target::work:entry { self->in = 1; }
    syscall:::entry /pid == $target && self->in/ { @calls[probefunc] = count(); }
    pid$target::work:return { self->in = 0; @returns = count(); }"""


def cost(load: Load, *flags: str) -> Measure:
    def measure(workshop: Workshop) -> float:
        if os.geteuid() != 0:
            raise Skipped("kernel probes need root")
        run = workshop.run(tracers.dowse(workshop, SCRIPT, load.command(workshop), *flags))
        expect("calls", tracers.dowse_total(run.stdout), load.total)
        return run.number(NANOSECONDS) / 2

    return measure


ROWS = [
    Row(
        "both-engines",
        "a user probe that sets `self->in` for `syscall:::entry`",
        "ns",
        {"dowse": cost(Load()), "dowse, as uprobes": cost(Load(calls=2000), "-xengine=kernel")},
        [Target("dowse", at_most=25), Target("dowse, as uprobes", "dowse")],
        baseline=lambda workshop: untraced("work")(workshop) / 2,
    ),
]
