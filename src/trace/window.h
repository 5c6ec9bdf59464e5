/*
 * window.h - the bounds of a window of time, as --begin and --end spell them.
 */
#ifndef DOWSE_TRACE_WINDOW_H
#define DOWSE_TRACE_WINDOW_H

#include <stdint.h>

#include "base/error.h"

/*
 * Reads one of these, where `first` is the time of the trace's first event:
 *
 *   2026-03-01 12:00:05.25   local time, as a replay prints it; a Z after it means UTC
 *   12:00:05.25              that time on the day of the first event
 *   +1.5                     seconds after the first event
 */
int window_parse_time(const char *text, int64_t first, int64_t *time, struct error *err);

#endif
