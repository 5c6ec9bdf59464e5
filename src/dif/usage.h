/*
 * usage.h - what a verified clause uses, so that an engine prepares no more than that.
 */
#ifndef DOWSE_DIF_USAGE_H
#define DOWSE_DIF_USAGE_H

#include "dif/program.h"

enum dif_usage {
    DIF_USES_ARGUMENT = 1 << 0, /* shifted left by N for argN, up to arg5 */
    DIF_USES_TIMESTAMP = 1 << 6,
    DIF_USES_LOCALS = 1 << 7,
    DIF_USES_LOOPS = 1 << 8,
    DIF_USES_ENTRY_TIMESTAMP = 1 << 9,
    DIF_USES_ENTRY_REGISTERS = 1 << 10, /* entry->arg0 to entry->arg5 */
    DIF_USES_ENTRY_WORDS = 1 << 11,     /* any argument of the entry, also floats */
    DIF_USES_FLOATS = 1 << 12,
    DIF_USES_CPU_REGISTERS = 1 << 13,
    DIF_USES_STACK = 1 << 14,
    DIF_USES_SYSTEM_CALLS = 1 << 15, /* may make one */
    /*
     * Needs a firing that is set up in full: for registers, the event, a rarer built-in variable,
     * signals, exit(), speculation, or a record that is not compact.
     */
    DIF_USES_RUNTIME = 1 << 16,
    DIF_USES_EVENT = 1 << 17,        /* an address in it */
    DIF_USES_CALLS = 1 << 18,        /* of subroutines */
    DIF_USES_ANY_ARGUMENT = 1 << 24, /* one past arg5, or one chosen by an index */

    DIF_USES_FRESH_STATE = DIF_USES_LOCALS | DIF_USES_LOOPS | DIF_USES_CALLS,
    DIF_USES_ENTRY = DIF_USES_ENTRY_TIMESTAMP | DIF_USES_ENTRY_REGISTERS | DIF_USES_ENTRY_WORDS,
};

unsigned dif_usage(const struct dif_object *object);

/*
 * Whether the clause seems to read the traced program's memory. This decides only whether such
 * reads are made quick, so it need not be certain.
 */
bool dif_reads_memory(const struct dif_program *program, const struct dif_object *object);

/* Whole words among the this-> variables. */
struct dif_run {
    uint32_t offset;
    uint32_t size;
};

/*
 * Yields the runs that a firing must zero, for the variables from `*next` on. A string is empty
 * once its first word is zero, so the rest is left out unless the script could look there.
 */
bool dif_next_run_to_clear(const struct dif_program *program, size_t *next, struct dif_run *out);

/* How many variables are global arrays of integers with one integer key (runtime/indexed.h). */
uint32_t dif_count_indexed(const struct dif_program *program);

/* Such a variable's place among them, from 1; or 0 if it is not one of the first `rows`. */
uint32_t dif_indexed_row(const struct dif_program *program, uint32_t variable, uint32_t rows);

/* Whether some aggregation is keyed by a stack or a symbol, which the consumer has to name. */
bool dif_has_addresses_in_keys(const struct dif_program *program);

#endif
