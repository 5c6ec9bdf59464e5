/*
 * value_context.h - what a decoded value needs in order to have a name.
 */
#ifndef DOWSE_OUTPUT_VALUE_CONTEXT_H
#define DOWSE_OUTPUT_VALUE_CONTEXT_H

#include "base/options.h"
#include "dif/program.h"

struct catalog;
struct engine;
struct program_writer;
struct replay;
struct script;
struct space;
struct trace;

/* What gives values their meaning. All is borrowed; the engine and the target may be NULL. */
struct value_context {
    const struct dif_program *program;
    const struct options *options;
    const struct catalog *catalog;
    const struct script *script;
    const struct trace *trace;       /* that is being replayed; or NULL */
    const struct replay *replay;     /* likewise */
    struct program_writer *programs; /* notes the names of addresses for a replay; or NULL */
    struct engine *engine;
    struct space *target; /* where a plain integer is looked up as a user address */
    bool keeps_events;    /* a whole event stays as its bytes, and is not printed */
};

#endif
