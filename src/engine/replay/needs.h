/*
 * needs.h - what a script's clauses read of each class of event, and what the trace lacks of that.
 */
#ifndef DOWSE_ENGINE_REPLAY_NEEDS_H
#define DOWSE_ENGINE_REPLAY_NEEDS_H

#include "engine/engine.h"
#include "engine/replay/replay.h"

/*
 * Prepares the class of one enabling, and notes what its clause needs. Each kind of lack gets one
 * notice; `noticed` starts at zero, and remembers them.
 */
int needs_note(const struct engine_setup *setup, const struct enabling *enabling, unsigned *noticed,
               struct error *err);

/* Whether the clause is at one of a trace's events and has an empty body, which prints the event.
 */
bool needs_whole_event(const struct enabling *enabling);

/* False if the script only aggregates its events, so that their order between ticks is moot. */
bool needs_order(const struct script *script);

#endif
