/*
 * trace.h - reads any number of traces, dowse's or other tracers', as one run of events in time.
 */
#ifndef DOWSE_TRACE_TRACE_H
#define DOWSE_TRACE_TRACE_H

#include "base/error.h"
#include "base/map.h"
#include "base/merge.h"
#include "base/text.h"
#include "base/vector.h"
#include "providers/probe.h"
#include "trace/event.h"
#include "types/type.h"

struct ctf_file;
struct trace;

/* What a class's events say of their circumstances. The rest is 0 or "". */
enum trace_context {
    TRACE_TIME = 1 << 0,
    TRACE_PID = 1 << 1,
    TRACE_TID = 1 << 2,
    TRACE_CPU = 1 << 3,
    TRACE_EXECNAME = 1 << 4,
    TRACE_ALL_CONTEXTS = (1 << 5) - 1
};

enum trace_origin {
    TRACE_FOREIGN,    /* another tracer wrote it */
    TRACE_OWN_FIELDS, /* dowse recorded the probe's own fields */
    TRACE_BODY,       /* dowse recorded what a clause's body chose */
    TRACE_READS,      /* dowse recorded what the probe's clauses read */
};

/* One kind of event. It lives in the trace's arena. */
struct trace_class {
    size_t index;
    const char *title;  /* the name that its tracer gave it */
    const char *host;   /* on which it was traced; may be NULL */
    struct probe probe; /* only the names and the object are set */
    enum trace_origin origin;
    const void *family; /* the same for the classes of one trace */
    unsigned contexts;
    bool gives_tid_as_pid;               /* it lacks TRACE_PID, and the thread's id stands in */
    const struct recorded_field *fields; /* none in other tracers' traces */
    uint32_t field_count;
    bool has_format;                 /* its source can print it */
    bool has_texts;                  /* as in struct event_class */
    const struct signature *printer; /* of a recorded TP_printk, or NULL */
    uint32_t packed_size;            /* of each of its events in a trace_run; 0 if that varies */
    int64_t clock_offset;            /* from a recorded `timestamp` to an event's time */

    /* Sets `payload`. A string gets `strsize` bytes, and a sequence as many elements. */
    int (*lay_out)(struct trace_class *class, struct arena *arena, uint32_t strsize);
    const struct type *payload; /* a struct; NULL until it is laid out */
    size_t numbered; /* its first members are the event's fields; any more are contexts */

    /* Set by a reader that will want no more later, so that a source may spare itself the work. */
    uint64_t unread; /* a bit for each of the payload's first 64 members */
    bool is_ignored; /* but for its events' times */
    bool is_execname_unread;
};

struct trace_event {
    struct trace_class *class;
    int64_t time; /* nanoseconds from the clock's origin, which is usually 1970 */
    uint32_t pid;
    uint32_t tid;
    uint32_t cpu;
    uint32_t serial; /* as in struct event_thread */
    const char *execname;
};

enum trace_item_kind {
    TRACE_ITEM_SIGNED,
    TRACE_ITEM_UNSIGNED,
    TRACE_ITEM_HEXADECIMAL,
    TRACE_ITEM_FLOAT,
    TRACE_ITEM_DOUBLE,
    TRACE_ITEM_STRING,
    TRACE_ITEM_STRUCT, /* its members follow, then TRACE_ITEM_STRUCT_END */
    TRACE_ITEM_STRUCT_END,
    TRACE_ITEM_ARRAY,
    TRACE_ITEM_ARRAY_END,
};

struct trace_item {
    enum trace_item_kind kind;
    const char *name; /* NULL in an array */
    uint64_t integer;
    double real;
    const char *text; /* a string, or an integer's label if it has one */
    size_t size;      /* of the text; in dowse's own recordings, also an array's length */
};

typedef void trace_visitor(void *context, const struct trace_item *item);

/*
 * The events after the current one in a packet of dowse's own (runtime/packet.h), which share its
 * thread. The caller may take some from the front, once it has taken the current one.
 */
struct trace_run {
    const char *next;
    const char *end;
    uint64_t clock;     /* the last event's time, less its class's clock_offset */
    size_t first_class; /* the index of the class whose id is 0 */
    size_t class_count;
};

/* Yields events in order of time. It stands at one event, until it is moved on. */
struct trace_source {
    const struct trace_source_operations *operations;
    struct trace_event event;
    struct trace_run run; /* empty in other tracers' traces */
    const char *packed;   /* in a recording of dowse's own, the event's fields as they lie there */
};

struct trace_source_operations {
    /* Returns 1, or 0 at the end, or -EAGAIN if the next event has yet to come. */
    int (*next)(struct trace_source *source, struct error *err);
    /* May be NULL, if `next` has done it. Sets the event's pid, tid, cpu and execname. */
    void (*identify)(struct trace_source *source);
    /* The event as its class's payload: in `buffer`, which has room for that, or in place. */
    const uint8_t *(*load)(struct trace_source *source, uint8_t *buffer);
    /* Shows every field in full, which needs no layout. */
    void (*visit)(struct trace_source *source, trace_visitor *visit, void *context);
    void (*destroy)(struct trace_source *source);
    /* May be NULL. Prints the event by its own format, or returns false if it has none. */
    bool (*print)(struct trace_source *source, struct text *out);
};

static inline void trace_identify(struct trace_source *source)
{
    if (source->operations->identify && !source->event.class->is_ignored)
        source->operations->identify(source);
}

/* What the tracer could not record. A loss of unknown size counts as one. */
struct trace_losses {
    uint64_t events;
    uint64_t packets;
    bool is_inexact;
};

struct trace_path {
    const char *path;
    const struct trace_path *next;
    const void *family; /* of the classes of the recording that it lies in */
};

/* Zero it first. */
struct trace {
    struct arena arena;
    VECTOR(struct trace_class *) classes; /* it may grow with any event */
    int target;                           /* the first of `targets`, or 0 */
    VECTOR(int) targets;                  /* the recorded processes */
    int64_t time_origin; /* the time at which `timestamp` was 0 in the first recording; or 0 */
    uint32_t strsize;    /* the greatest that the recordings were made with */
    const struct trace_path *reads;      /* their EVENT_READS_FOLDERs, the last first */
    size_t recordings;                   /* of dowse's own */
    const struct ctf_file *stream_files; /* of other tracers' CTF, the last first */
    uint64_t largest_page; /* in trace-cmd's files, where no event is larger than a page */
    struct trace_losses losses;
    bool is_unfinished; /* a recording that dowse did not get to close */
    uint64_t events_read;
    uint64_t bytes_read;
    uint64_t bytes;

    VECTOR(struct trace_source *) sources;
    size_t started;   /* sources that have been asked for their first event */
    struct merge due; /* those that stand at an event */
    bool is_taken;    /* the first one's event has been handed out */
    int damage_code;
    struct error damage;

    /* The window of time. A source may skip what lies outside it. Both bounds are inclusive. */
    const char *bounds[2]; /* as given; either may be NULL */
    int64_t begin;
    int64_t end;

    struct map foreign_classes; /* by all that describes them */
    struct map shared;          /* what a format keeps from one folder for the next */
};

/* Adds the trace in a file or a folder, or all the traces beneath a folder. */
int trace_open(struct trace *trace, const char *path, struct error *err);

/* Before the first peek. The bounds are as for window_parse_time, and either may be NULL. */
int trace_set_window(struct trace *trace, const char *begin, const char *end, struct error *err);

/* Returns 0 or -ENOMEM. A pid of 0 is none. */
static inline int trace_add_target(struct trace *trace, int pid)
{
    for (size_t i = 0; i < trace->targets.count; i++)
        if (trace->targets.items[i] == pid)
            return 0;
    trace->target = trace->target ?: pid;
    return pid ? vector_push(&trace->targets, pid) : 0;
}

/* Each takes what it is given, even on failure. Returns 0 or -ENOMEM. */
int trace_add_source(struct trace *trace, struct trace_source *source);
int trace_add_class(struct trace *trace, struct trace_class *class);

/* Reading goes on with whatever else there is, and fails at the end. */
void trace_note_damage(struct trace *trace, int code, const struct error *damage);

/*
 * Borrows the source that stands at the next event, without taking it. Returns 1, or 0 at the end,
 * or -EAGAIN. Once it has returned 1, the classes that a trace declares up front are known.
 */
int trace_peek(struct trace *trace, struct trace_source **out, struct error *err);

/* Takes the event that was peeked at. It stays readable until the next peek. */
static inline void trace_take(struct trace *trace)
{
    trace->is_taken = true;
    trace->events_read++;
}

/*
 * For a reader that has moved the first source on by itself, once it had taken that source's event:
 * `rc` is what the source's `next` returned. Returns 0, or -EAGAIN if that is what `rc` is.
 */
int trace_settle_first(struct trace *trace, int rc, const struct error *err);

void trace_release(struct trace *trace);

#endif
