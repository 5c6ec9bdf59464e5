/*
 * consume.h - carries out the actions in records, and gathers aggregations.
 *
 * Each function that fails leaves its message in the session's `failure`.
 */
#ifndef DOWSE_SESSION_CONSUME_H
#define DOWSE_SESSION_CONSUME_H

#include "session/state.h"

/* The engine's callbacks. Their context is the session. */
int consume_record(void *context, const struct record *record);
int consume_run(void *context, struct event_run *run); /* only with an event sink */
int consume_delta(void *context, const struct aggregation_delta *delta);

/* Adds the updates that consume_delta has put off. Call it before the totals are used. */
int consume_postponed(struct session *session);

/* The order in which rows are printed. */
struct table_order consume_order(const struct options *options);

/* Prints each aggregation that printa() never has. */
int consume_summary(struct session *session);

#endif
