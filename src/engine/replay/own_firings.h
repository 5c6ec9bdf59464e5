/*
 * own_firings.h - fires BEGIN, END and ticks in a replay, as they were recorded if they were.
 */
#ifndef DOWSE_ENGINE_REPLAY_OWN_FIRINGS_H
#define DOWSE_ENGINE_REPLAY_OWN_FIRINGS_H

#include "engine/replay/player.h"

/* Zero it, then set the player. */
struct own_firings {
    struct player *player;
    bool awaits_end; /* the script has an END, and so has the recording */

    /* The last END that the trace has passed. */
    const struct replay_class *end_class;
    struct trace_event end;
    char end_execname[EXECNAME_SIZE];
    struct text end_fields;
};

/* Pairs the script's probe with the classes that hold its recorded firings. */
void own_firings_enable(struct own_firings *own, const struct probe *probe);

/* Whether a tick fires when the recording says, and not at even intervals. */
bool own_firings_has(const struct own_firings *own, const struct probe *tick);

/* Takes the event that was peeked at, whose class has an `own_probe`. */
int own_firings_play(struct own_firings *own, struct trace_source *source, struct error *err);

int own_firings_fire(struct own_firings *own, const struct probe *probe, struct error *err);

void own_firings_release(struct own_firings *own);

#endif
