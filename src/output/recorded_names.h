/*
 * recorded_names.h - a recording keeps the text of each stack and symbol that its script names, and
 * a replay, which has no program to ask, prints that.
 */
#ifndef DOWSE_OUTPUT_RECORDED_NAMES_H
#define DOWSE_OUTPUT_RECORDED_NAMES_H

#include "output/value_context.h"
#include "trace/reads/programs.h"

/* In a replay whose recording has the text, appends it and returns true. */
bool recorded_names_append(const struct value_context *context, struct named_value value,
                           struct text *out);

/* While recording, keeps the text from `start` on. */
void recorded_names_keep(const struct value_context *context, struct named_value value,
                         const struct text *text, size_t start);

#endif
