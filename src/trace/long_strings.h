/*
 * long_strings.h - finds how long the strings in other tracers' traces can be.
 *
 * A script is compiled for one strsize, so a replay has to know that before it reads any event.
 */
#ifndef DOWSE_TRACE_LONG_STRINGS_H
#define DOWSE_TRACE_LONG_STRINGS_H

#include "trace/trace.h"

/* Whether it is another tracer's, and has a string of no fixed length. */
bool long_strings_may_be_in(const struct trace_class *class);

/*
 * The longest run of bytes with no NUL in the trace's stream files. It reads them all, but does not
 * decode them. A result under 2 KiB may be too small.
 */
uint64_t long_strings_measure(const struct trace *trace);

#endif
