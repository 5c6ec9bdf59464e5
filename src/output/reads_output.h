/*
 * reads_output.h - makes an event of each record of an epilogue (dif/reads.h), in a trace of its
 * own.
 *
 * Functions return 0 or a negative errno.
 */
#ifndef DOWSE_OUTPUT_READS_OUTPUT_H
#define DOWSE_OUTPUT_READS_OUTPUT_H

#include "engine/engine.h"
#include "trace/reads/programs.h"

/* Zero it, then set the first three. */
struct reads_output {
    struct event_sink *recorder;
    const struct script *script;
    struct program_writer *programs;

    struct event_sink *sink; /* NULL until some probe needs it */
    uint64_t overflows;      /* firings that read more than the journal holds */
    struct arena arena;
    uint32_t class_count;
    size_t matches_seen;
    VECTOR(const struct event_class *) classes; /* by epid; NULL for other clauses */
    VECTOR(struct event_copy) copies;           /* likewise */
    struct text payload;
};

/* Declares a class for each new probe that has an epilogue. */
int reads_output_declare(struct reads_output *output);

/* The event has all but its class and payload. A record that makes no sense gives -EBADMSG. */
int reads_output_write(struct reads_output *output, const struct record *record,
                       struct recorded_event event);

/* Whether the run's first event is an epilogue's that can be copied as it stands. */
bool reads_output_takes(const struct reads_output *output, const struct event_run *run);
int reads_output_copy(struct reads_output *output, struct event_run *run);

/* Passes on what has been learnt of the programs. */
int reads_output_describe(struct reads_output *output);

void reads_output_release(struct reads_output *output);

#endif
