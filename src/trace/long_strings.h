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
 * After the first peek: the longest run of bytes with no NUL in the CTF packets of the trace's
 * window, which are read but not decoded; or the page size of a trace-cmd file, if that is more.
 * A result under 2 KiB may be too small.
 */
uint64_t long_strings_measure(struct trace *trace);

#endif
