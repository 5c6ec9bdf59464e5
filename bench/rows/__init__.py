"""Every row, in the order of the report."""

from . import (
    events,
    foreign,
    kernel,
    large_scripts,
    live_process,
    percentiles,
    probe_cost,
    recording,
    start_up,
)

ROWS = [*probe_cost.ROWS, *percentiles.ROWS, *events.ROWS, *recording.ROWS, *foreign.ROWS]
ROWS += [*start_up.ROWS, *live_process.ROWS, *large_scripts.ROWS, *kernel.ROWS]
