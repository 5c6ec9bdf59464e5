/*
 * file.h - opens a file that trace-cmd wrote, through libtracecmd.
 */
#ifndef DOWSE_TRACE_FTRACE_FILE_H
#define DOWSE_TRACE_FTRACE_FILE_H

#include "trace/trace.h"

/* The first bytes of such a file. */
#define FTRACE_MAGIC "\x17\x08\x44tracing"

/* Adds a source for each CPU of each of the file's buffers. The path outlives the trace. */
int ftrace_open(struct trace *trace, const char *path, struct error *err);

#endif
