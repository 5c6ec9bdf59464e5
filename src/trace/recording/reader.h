/*
 * reader.h - reads dowse's own recordings, which may be cut short or damaged anywhere.
 */
#ifndef DOWSE_TRACE_RECORDING_READER_H
#define DOWSE_TRACE_RECORDING_READER_H

#include "trace/trace.h"

/* Adds the recording's classes to the trace, and a source for each of its streams. */
int reader_open(struct trace *trace, const char *path, struct error *err);

#endif
