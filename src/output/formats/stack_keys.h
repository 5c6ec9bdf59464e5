/*
 * stack_keys.h - finds the stacks among aggregations' keys, for the formats that show profiles.
 */
#ifndef DOWSE_OUTPUT_FORMATS_STACK_KEYS_H
#define DOWSE_OUTPUT_FORMATS_STACK_KEYS_H

#include "output/value.h"

/* What stands for the outer frames of a stack that was kept as a string, and lost its end. */
#define STACK_KEYS_CUT "[cut to strsize]"

/* A profile shows the aggregations that have a stack for a key, or all of them if none has. */
bool stack_keys_shows(const struct dif_program *program, const struct dif_aggregation *aggregation);
size_t stack_keys_count_shown(const struct dif_program *program);

/* A stack, or a string that holds one, as in a recording: a line for each module`function. */
bool stack_keys_is_stack(const struct value *key);

/* A frame's length without its offset, so that the calls which one function makes share a frame. */
size_t stack_keys_trim_offset(const char *frame, size_t length);

/* What a profile has been able to show. Zero it first. */
struct profile_notes {
    bool has_stacks;
    bool has_rounded;
    bool left_out_negatives;
    bool left_out_aggregations;
};

/* What to tell the user at the end, or NULL. */
const char *stack_keys_remark(const struct profile_notes *notes);

#endif
