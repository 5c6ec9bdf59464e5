/*
 * event.h - the events that dowse records, and where they can be sent.
 */
#ifndef DOWSE_TRACE_EVENT_H
#define DOWSE_TRACE_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "providers/probe.h"
#include "runtime/packet.h"

/* The letters are part of the recording format. */
enum recorded_kind {
    EVENT_SIGNED = 'i',
    EVENT_UNSIGNED = 'u',
    EVENT_POINTER = 'x',
    EVENT_REAL = 'f',
    EVENT_STRING = 's', /* ends with a NUL; its size is 0 */
};

struct recorded_field {
    const char *name;
    enum recorded_kind kind;
    uint32_t size;  /* of one element */
    uint32_t count; /* of elements; 0 for a single value */
};

/* A count that each event gives, in the 16 bits before the elements. */
#define EVENT_SEQUENCE UINT32_MAX

/* The field of a return that holds the time of its entry. */
#define EVENT_ENTRY_TIME "entry_timestamp"

/* What ends the name of a pointer to char whose text is recorded too, under the plain name. */
#define EVENT_ADDRESS_SUFFIX "_address"

/* That text, if the pointer was NULL or pointed at nothing. */
#define EVENT_UNREADABLE "(unreadable)"

/* The index of the pointer whose text the field at `index` is; or -1. */
int event_find_pointer(const struct recorded_field *fields, size_t index);

/* The field that a replay reads as D's errno. */
#define EVENT_ERRNO "errno"

/* The folder, inside a recording, of the trace that holds what its clauses read. */
#define EVENT_READS_FOLDER "reads"

/* The file there that describes the traced programs. Readers of CTF pass over a hidden file. */
#define EVENT_PROGRAMS_FILE ".programs"

/* The entry of a trace's environment that holds $target. */
#define EVENT_TARGET_ENTRY "dowse_target"

struct event_class {
    uint32_t id; /* from 0, in the order of declaration */
    const struct probe *probe;
    bool has_own_fields; /* the probe's, as against what a clause's body chose */
    bool has_texts;      /* they end with the text of each pointer that is named NAME_address */
    bool holds_reads;    /* what the probe's clauses read (trace/reads/reads.h) */
    const struct recorded_field *fields;
    uint32_t field_count;
    const char *print; /* the arguments of its TP_printk; NULL or empty if it has none */
};

struct recorded_event {
    const struct event_class *class;
    uint64_t time; /* nanoseconds on CLOCK_MONOTONIC */
    struct event_thread thread;
    const char *payload; /* the fields, packed and little-endian */
    size_t size;
};

/* What follows in one thread's ring (runtime/ring.h). The bytes are untrusted, and may change. */
struct event_run {
    const struct event_thread *thread;
    const uint8_t *bytes;
    size_t size;
    uint64_t time;    /* of the event before */
    uint64_t others;  /* the time of the earliest event that other threads have waiting */
    uint64_t horizon; /* events after this must wait */
};

/* Says that a ring's events with some id need no change but of that id. */
struct event_copy {
    uint32_t class_id;
    uint32_t size; /* with the event's header; 0 if they are not such events */
};

/* What is known of a recording once its script is compiled. */
struct event_plan {
    uint32_t strsize;
    uint64_t size_limit; /* on disk, or 0 */
};

struct event_sink {
    const struct event_sink_operations *operations;
};

/* Each returns 0 or a negative errno. Nothing is called after a failure. Any may be NULL. */
struct event_sink_operations {
    /* Once, before all else. `target` is $target. */
    int (*begin)(struct event_sink *sink, int target);
    /* Comes before the class's first event. The class stays until the sink has ended. */
    int (*declare)(struct event_sink *sink, const struct event_class *class);
    /* Events come in order of time, but for a rare straggler. */
    int (*write)(struct event_sink *sink, const struct recorded_event *event);
    int (*discard)(struct event_sink *sink, uint64_t count);
    int (*flush)(struct event_sink *sink);
    int (*end)(struct event_sink *sink);
    /* Writes events from the front of the run, perhaps none, and moves it past them. */
    int (*copy)(struct event_sink *sink, struct event_run *run, const struct event_copy *by_id,
                size_t id_count);
    /* Before `begin`. */
    int (*plan)(struct event_sink *sink, const struct event_plan *plan);
    /* After `begin`. Lends a sink for what clauses read, which is flushed and ended with this. */
    int (*open_reads)(struct event_sink *sink, struct event_sink **out);
    /* That sink alone has this. It adds whole lines to EVENT_PROGRAMS_FILE. */
    int (*describe)(struct event_sink *sink, const char *lines, size_t size);
};

/* CLOCK_REALTIME less CLOCK_MONOTONIC, in nanoseconds. `now` receives the latter. */
int64_t event_clock_offset(uint64_t *now);

#endif
