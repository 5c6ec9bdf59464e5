/*
 * private.h - what the Babeltrace plugin needs beyond <dowse/dowse.h>.
 *
 * These pass dowse's own structs, so their symbols' version changes with every release.
 */
#ifndef DOWSE_SESSION_API_PRIVATE_H
#define DOWSE_SESSION_API_PRIVATE_H

#include <dowse/dowse.h>

#include "trace/ctf/foreign.h"
#include "trace/event.h"

#pragma GCC visibility push(default)

/*
 * After any feed is added: records become events, as for a recording, or with `every_firing`
 * whenever a clause runs. The sink outlives the handle.
 */
void dowse_private_send_events(struct dowse *dowse, struct event_sink *sink, bool every_firing);

/* Whether the script has its records kept until the end, so that old events may yet come. */
bool dowse_private_holds_records(const struct dowse *dowse);

/* As event_clock_offset. */
int64_t dowse_private_clock_offset(uint64_t *now);

/* Shows the fields of an event, or of its thread. */
void dowse_private_visit_fields(const struct recorded_field *fields, size_t count,
                                const char *payload, trace_visitor *visit, void *context);

/* In place of a trace: replays messages. dowse_compile returns -EAGAIN until an event has come. */
int dowse_private_add_feed(struct dowse *dowse, const struct foreign_feed *feed);

/* As foreign_pull. */
int dowse_private_pull(bt_message_iterator *iterator, bt_message_array_const *messages,
                       uint64_t *count, struct error *err);

/* Passes over the feed's next event. Returns 1, or 0 at the end, or -EAGAIN. */
int dowse_private_skip_event(struct dowse *dowse);

#pragma GCC visibility pop

#endif
