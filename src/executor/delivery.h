/*
 * delivery.h - hands what firings have produced to a sink, wherever they ran.
 */
#ifndef DOWSE_EXECUTOR_DELIVERY_H
#define DOWSE_EXECUTOR_DELIVERY_H

#include "executor/sink.h"
#include "runtime/ring.h"

/* The header's size and epid have been checked. `execname` may be NULL. */
int engine_deliver(const struct engine_sink *sink, const struct record_header *header,
                   const void *body, const char *execname);

/* Reports what is in `totals` beyond `reported`, and brings that up to date. */
void engine_report_drops(const struct engine_sink *sink, const uint64_t totals[DROP_COUNT],
                         uint64_t reported[DROP_COUNT]);

/* `stop` is an enum stop_reason << 32 | the exit status. */
enum engine_state engine_state_of(uint64_t stop, int *exit_status);

#endif
