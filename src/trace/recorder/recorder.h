/*
 * recorder.h - writes events into a CTF 1.8 trace, with stream files for each CPU.
 *
 * The trace is whole at every moment: the metadata is replaced atomically before any packet that
 * needs it is written, and a write that fails is taken back to the last whole packet.
 */
#ifndef DOWSE_TRACE_RECORDER_RECORDER_H
#define DOWSE_TRACE_RECORDER_RECORDER_H

#include "base/error.h"
#include "trace/event.h"

/* The folder must be empty or absent. It is not made until the sink begins. */
int recorder_create(const char *path, struct event_sink **out, struct error *err);

void recorder_destroy(struct event_sink *sink);

#endif
