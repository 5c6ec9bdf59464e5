/*
 * values.h - copies of decoded values, for a caller's callback. A zeroed list is empty and ready.
 */
#ifndef DOWSE_SESSION_API_VALUES_H
#define DOWSE_SESSION_API_VALUES_H

#include <dowse/dowse.h>

#include "output/value.h"
#include "trace/trace.h"

struct value_list {
    VECTOR(struct value) values;
    struct text bytes; /* each value's in turn, and a NUL after it; `failed` serves the list */
    struct arena names;
};

void value_list_clear(struct value_list *list);
void value_list_add(struct value_list *list, const struct value *values, size_t count);

/* Adds each number and string of the event that the source stands at, named as in a.b[2]. */
void value_list_add_event(struct value_list *list, struct trace_source *source);

/* Makes the values readable, until the next change. Returns 0 or -ENOMEM. */
int value_list_seal(struct value_list *list);

/* NULL past the last. */
const struct dowse_value *value_list_borrow(const struct value_list *list, size_t index);

void value_list_release(struct value_list *list);

#endif
