/*
 * player.h - makes each of a trace's events into a firing, in dowse's own thread.
 */
#ifndef DOWSE_ENGINE_REPLAY_PLAYER_H
#define DOWSE_ENGINE_REPLAY_PLAYER_H

#include "engine/engine.h"
#include "engine/replay/replay.h"
#include "engine/replay/threads.h"
#include "executor/native/machine.h"

/* Zero it first. */
struct player {
    struct replay *replay;
    struct machine *machine;
    struct firing *firing;
    struct environment *environment;
    uint64_t origin;  /* is taken from a time, to give `timestamp` */
    int64_t time;     /* the latest that has been played */
    bool keeps_order; /* false if any order of the events between two ticks gives one result */

    struct threads threads;
    uint64_t drained;    /* the ring's head at the last drain */
    uint64_t table_used; /* after the last firing */
    struct text payload; /* as large as any class needs */
    struct entry_values *entry;
};

/* The sink outlives the player. Release it after a failure too. */
int player_init(struct player *player, const struct engine_setup *setup,
                const struct engine_sink *sink, struct error *err);
void player_release(struct player *player);

/* Call whenever the machine has loaded clauses. */
int player_prepare(struct player *player, struct error *err);

/* Takes and plays the event that was peeked at, and perhaps more that come before `limit`. */
int player_play(struct player *player, struct trace_source *source, int64_t limit,
                struct error *err);

/* Fires BEGIN, END or a tick, at the player's time. */
int player_fire(struct player *player, const struct probe *probe, struct error *err);

/* Fires the class's `own_probe` as one of its events says, whose fields are `packed`. */
int player_fire_recorded(struct player *player, const struct replay_class *class,
                         const struct trace_event *event, const uint8_t *packed, struct error *err);

int player_drain(struct player *player, struct error *err);

#endif
