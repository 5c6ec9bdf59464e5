/*
 * event_output.h - makes an event of each record, with the values of its actions as fields.
 *
 * Aggregations are not events: they go on to another output.
 */
#ifndef DOWSE_OUTPUT_EVENT_OUTPUT_H
#define DOWSE_OUTPUT_EVENT_OUTPUT_H

#include "output/output.h"
#include "trace/event.h"

struct program_writer;

struct event_output_setup {
    struct event_sink *sink;
    const struct script *script;
    int target;
    bool keeps_empty; /* a record with no value is an event, even if its clause has a body */
    struct program_writer *programs; /* NULL unless the script has epilogues */
};

/* Takes `inner`, even on failure. Returns NULL without memory. */
struct output *event_output_create(struct output *inner, const struct event_output_setup *setup);

/* Has the sink take those records at the front of the run that are events as they stand. */
void event_output_copy(struct output *output, struct event_run *run);

/* Takes the record of an epilogue, between begin_record and end_record. Returns 0 or -EBADMSG. */
int event_output_keep_reads(struct output *output);

/* How many firings have read more than could be recorded, since the last call. */
uint64_t event_output_take_overflows(struct output *output);

/* Counts records that were lost. */
void event_output_discard(struct output *output, uint64_t count);

/* Declares the classes of new enablings, and flushes the sink. Reports its first failure. */
int event_output_flush(struct output *output, struct error *err);

#endif
