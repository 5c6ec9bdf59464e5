/*
 * state.h - what a session holds. Only this folder sees it.
 */
#ifndef DOWSE_SESSION_STATE_H
#define DOWSE_SESSION_STATE_H

#include <stdatomic.h>

#include "engine/engine.h"
#include "engine/replay/replay.h"
#include "engine/ticks.h"
#include "output/output.h"
#include "session/session.h"

struct session {
    session_listener *listen;
    void *listener_context;
    struct options options;
    struct catalog *catalog;
    struct tree *tree;
    struct matcher *matcher;
    VECTOR(struct target *) targets; /* those that the user named; the tree owns them */
    VECTOR(bool) announced;          /* for each target, whether its end has been reported */
    bool told_of_children;
    bool only_checks;
    VECTOR(int) unopened; /* the pids that a script which is only checked names */
    struct script *script;

    struct event_sink *sink; /* NULL unless records become events */
    enum session_recording recording;
    bool keeps_reads; /* the recording gets what the clauses read, and what they know from: */
    struct program_writer programs;
    bool is_replay;
    struct replay replay;
    int progress_fd;
    uint64_t progress_due;

    struct engine *engine;
    bool is_armed;
    const atomic_bool *is_stopped; /* may be NULL; ends a long arming */
    struct ticks ticks;
    int64_t last_drain;
    int64_t last_collection;

    struct writer writer;
    struct value_context values;
    struct output *output;
    session_output_wrapper *wrap_output;
    void *wrapper_context;
    struct decoder record_decoder;
    struct text postponed;      /* aggregation updates whose stacks wait for a perf map */
    bool has_advised;           /* on how to get such a map */
    struct decoder key_decoder; /* keys are collected in the middle of a record */
    VECTOR(struct totals) totals;
    VECTOR(struct totals *) columns;
    bool is_collected; /* in this drain */

    uint64_t drops[DROP_COUNT]; /* not yet reported */
    int64_t last_drop_report;
    VECTOR(uint64_t) faults; /* for each enabling */

    struct error failure; /* why a callback ended an engine's call */
};

/* $target, or 0. */
int session_target(const struct session *session);

#endif
