/*
 * output.h - presents records and aggregations in one format.
 *
 * An output only appends to its writer, which keeps any failure for the session to find.
 */
#ifndef DOWSE_OUTPUT_OUTPUT_H
#define DOWSE_OUTPUT_OUTPUT_H

#include <limits.h>

#include "engine/engine.h"
#include "output/aggregations/table.h"
#include "output/writer.h"
#include "trace/trace.h"

struct output {
    const struct output_operations *operations;
    struct writer *writer;
    const struct value_context *context;
    int64_t clock_offset; /* from a live record's time to the date */
    char own_host[HOST_NAME_MAX + 1];
    const char *common_host; /* of the first `classes_seen` classes of a replay */
    size_t classes_seen;
};

/* Something that the user is told of too, for the formats that carry it beside the results. */
struct problem {
    const char *type; /* "drop" or "error" */
    uint64_t count;
    const char *message;
};

/* Any but `action`, `summary` and `destroy` may be NULL. With no `printa`, `summary` serves. */
struct output_operations {
    void (*begin_record)(struct output *output, const struct record *record,
                         const struct probe *probe);
    /* trace(), tracemem(), print() or printf(), with a value for each of its fields. */
    void (*action)(struct output *output, const struct dif_action *action,
                   const struct value *values);
    /* In place of actions, in a replay with no script: the event that the source stands at. */
    void (*event)(struct output *output, struct trace_source *source);
    /* printa(), inside a record. `format` may be NULL. */
    void (*printa)(struct output *output, const struct table *table, const struct format *format);
    void (*end_record)(struct output *output);

    /* Tracing is over. Each aggregation that printa() never printed follows, as a summary. */
    void (*end_trace)(struct output *output);
    void (*summary)(struct output *output, const struct table *table);
    /* Nothing else follows. Returns a remark for the user, or NULL. */
    const char *(*finish)(struct output *output);

    void (*problem)(struct output *output, const struct problem *problem);
    void (*destroy)(struct output *output);
};

/* In the format that -x oformat names. The arguments outlive it. Returns NULL without memory. */
typedef struct output *output_creator(struct writer *writer, const struct value_context *context);
output_creator output_create;

#define OUTPUT_FORMAT(NAME, name) output_creator name##_output_create;
OUTPUT_FORMATS(OUTPUT_FORMAT)
#undef OUTPUT_FORMAT

/* Makes a record of the event that the source stands at, for a format that has `event`. */
void output_event(struct output *output, struct trace_source *source);

/* Where the results were traced, or NULL. `source` may be NULL; if not, it stands at an event. */
const char *output_host(struct output *output, const struct trace_source *source);

/* A record's time in nanoseconds from 1970, which means the same on every host. */
int64_t output_wall_time(const struct output *output, const struct record *record);

/* For a format: `size` zeroed bytes that start with its struct output; or NULL. */
struct output *output_allocate(size_t size, const struct output_operations *operations,
                               struct writer *writer, const struct value_context *context);

#endif
