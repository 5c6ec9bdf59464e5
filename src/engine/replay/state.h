/*
 * state.h - what a replay knows of its trace, for all of this folder's files.
 */
#ifndef DOWSE_ENGINE_REPLAY_STATE_H
#define DOWSE_ENGINE_REPLAY_STATE_H

#include "base/map.h"
#include "base/options.h"
#include "engine/replay/recall.h"
#include "providers/catalog.h"
#include "trace/reads/programs.h"
#include "trace/trace.h"
#include "types/signature.h"

struct image_probe;

enum {
    REPLAY_ARGUMENTS = 10
};

/* Where one of arg0 to arg9 comes from. */
struct replay_argument {
    uint32_t offset; /* in the payload */
    uint32_t size;   /* 0 if the argument is the field's address */
    uint64_t sign;   /* the bit to extend, or 0 */
    uint64_t mask;   /* what is left after that; 0 if the event has no such argument */
};

/* The same for an event in a run, whose header makes it safe to load the word that a field ends. */
struct quick_argument {
    uint64_t *to;
    int32_t word_offset; /* from the event's start */
    uint32_t shift;
    uint64_t mask;
};

/* One class of event, as a probe. */
struct replay_class {
    struct replay *replay;
    struct trace_class *class;
    /* Two clauses that record one probe make two classes. This is the first of them. */
    struct replay_class *eldest;
    bool has_siblings;
    struct replay_class *own_fields; /* in the eldest: the first with the probe's own fields */
    struct replay_class *entry;      /* for a return, its function's entry if that was recorded */
    bool is_rivalled;                /* in the eldest: the probe has a class of reads too */

    /* For a class of reads (firings.h). */
    const struct recorded_probe *live;
    const struct dif_inputs *inputs;
    uint32_t recording; /* its index in the replay's `reads` */
    bool has_rival;
    const struct probe *own_probe; /* the script's BEGIN, END or tick, of which it has firings */

    /* Set by replay_prepare. A return's payload is followed by its entry's. */
    bool is_prepared;
    struct signature signature;
    struct replay_argument arguments[REPLAY_ARGUMENTS];
    bool names_arguments;                 /* its fields are called arg0 and so on */
    const struct type_member *entry_time; /* may be NULL */
    struct replay_argument errno_field;   /* its mask is 0 if there is none */
    uint32_t size;

    /* Set by the engine. */
    const struct probe *probe; /* NULL while no clause wants it */
    unsigned usage;
    unsigned contexts;      /* that its clauses read */
    unsigned argument_mask; /* bit N: they read argN */
    uint64_t members_read;  /* likewise, of the payload's first 64 */
    bool is_printed;        /* by its own format, which needs the trace to stand at the event */
    bool is_awaited;        /* in the eldest: it is the entry of a return that some clause wants */
    bool needs_call;        /* it is a return whose clauses read its entry's own event */
    bool keeps_calls;
    uint32_t packed_size;           /* its events can be taken from a trace_run; or 0 */
    const struct image_probe *bare; /* its clauses, if they can be called with no more ado */
    struct quick_argument quick[REPLAY_ARGUMENTS]; /* those that it reads */
    size_t quick_count;
};

/* The trace of reads in one recording. */
struct replay_reads {
    size_t first_class;
    struct programs programs;
};

/* Zero it, then set the catalog and the options, which outlive it. */
struct replay {
    struct catalog *catalog;
    const struct options *options;
    bool plays_repeats; /* two clauses' events of one firing each fire, where one would */
    struct trace trace;
    VECTOR(struct replay_class *) classes; /* in step with the trace's */
    struct map eldest;

    VECTOR(struct replay_reads) reads;
    bool has_rivals;     /* some probe has both reads and other events */
    bool prefers_events; /* those are offered for such a probe */
    struct recall recall;
    bool needs_recall;
};

/* Returns NULL for one of dowse's own probes. */
static inline struct replay_class *replay_class_of(const struct probe *probe)
{
    return probe->describe ? (struct replay_class *)(uintptr_t)probe->addresses[0] : NULL;
}

#endif
