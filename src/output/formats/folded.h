/*
 * folded.h - stacks as lines of "outer;inner;innermost COUNT".
 */
#ifndef DOWSE_OUTPUT_FORMATS_FOLDED_H
#define DOWSE_OUTPUT_FORMATS_FOLDED_H

#include "base/text.h"
#include "base/vector.h"
#include "output/aggregations/table.h"
#include "output/formats/stack_keys.h"

/*
 * Appends a line for each row of one aggregation whose value is positive. Keys that are no stacks
 * come first, as outer frames.
 */
void folded_append(struct text *out, const struct dif_program *program, const struct table *table,
                   size_t column, struct profile_notes *notes);

struct folded_stack {
    const char *frames; /* parted by semicolons; with no NUL */
    size_t size;
    uint64_t count;
};

struct folded_stacks {
    VECTOR(struct folded_stack) stacks;
};

/* Adds the lines of a text, which must outlive the list. Returns 0 or -ENOMEM. */
int folded_read(struct folded_stacks *list, struct text *lines);

/* Sorts by frames, a caller before its callees, and adds up equal stacks. */
void folded_merge(struct folded_stacks *list);

#endif
