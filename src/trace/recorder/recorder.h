/*
 * recorder.h - writes events into a CTF 1.8 trace, and what clauses read into another inside it.
 */
#ifndef DOWSE_TRACE_RECORDER_RECORDER_H
#define DOWSE_TRACE_RECORDER_RECORDER_H

#include "base/error.h"
#include "trace/event.h"

/* The folder must be empty or absent. It is not made until the sink begins. */
int recorder_create(const char *path, struct event_sink **out, struct error *err);

void recorder_destroy(struct event_sink *sink);

#endif
