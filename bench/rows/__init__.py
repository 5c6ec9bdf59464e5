"""Every row, in the order of the report."""

from . import (
    both_engines,
    events,
    foreign,
    kernel,
    large_scripts,
    live_process,
    percentiles,
    probe_cost,
    process_trees,
    reads,
    recording,
    source_sites,
    start_up,
)

ROWS = [*probe_cost.ROWS, *reads.ROWS]
ROWS += [*percentiles.ROWS, *events.ROWS, *recording.ROWS, *foreign.ROWS]
ROWS += [*start_up.ROWS, *live_process.ROWS, *process_trees.ROWS, *large_scripts.ROWS]
ROWS += source_sites.ROWS
ROWS += kernel.ROWS
ROWS += both_engines.ROWS
