/*
 * stack_names.h - spells a whole stack, with the frames that were inlined.
 */
#ifndef DOWSE_OUTPUT_STACK_NAMES_H
#define DOWSE_OUTPUT_STACK_NAMES_H

#include "base/map.h"
#include "base/options.h"
#include "base/text.h"
#include "base/vector.h"

struct space;

/* The last line of a stack whose walk did not reach the start of its thread. */
#define STACK_TRUNCATED "[truncated]"

/* A zeroed one is ready. */
struct stack_namer {
    /* DWARF is read through the first object of each file, however many processes map it. */
    struct map first_objects;
    VECTOR(struct space *) spaces; /* of those, retained */
    struct text identity;
    struct space *unmapped; /* set to a process that had a frame in JIT code, and no perf map */
};

struct user_stack {
    struct space *space;
    const uint8_t *addresses; /* unaligned */
    uint32_t count;
    uint32_t capacity;
};

/* Appends a line for each frame. */
void stack_names_append(struct stack_namer *namer, const struct options *options,
                        const struct user_stack *stack, struct text *out);

void stack_namer_release(struct stack_namer *namer);

#endif
