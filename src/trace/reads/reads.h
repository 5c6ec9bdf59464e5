/*
 * reads.h - the events that hold what a firing's clauses read (dif/reads.h).
 *
 * The fields are the variables, under their names in D with an underscore for "->" and no "%". Then
 * come those of the following that the probe needs, in this order.
 */
#ifndef DOWSE_TRACE_READS_READS_H
#define DOWSE_TRACE_READS_READS_H

#include "base/arena.h"
#include "dif/reads.h"
#include "trace/event.h"

#define READS_HAS_ENTRY "has_entry" /* a byte */
#define READS_EVENT "event"         /* a sequence of bytes */
#define READS_JOURNAL "journal"     /* a sequence of words */
#define READS_TEXT "text"           /* a string */

/* Sets the class's fields. Returns 0 or -ENOMEM. */
int reads_describe(struct event_class *class, const struct dif_inputs *inputs, struct arena *arena);

/* The other way. Returns false if the fields are not such as reads_describe gives. */
bool reads_recognise(const struct recorded_field *fields, size_t count, struct dif_inputs *out);

/* The size of the fields before the event's bytes. */
uint32_t reads_fixed_size(const struct dif_inputs *inputs);

#endif
