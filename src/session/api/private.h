/*
 * private.h - what the command and the Babeltrace plugin need beyond <dowse/dowse.h>.
 *
 * These pass dowse's own structs, so their symbols' version changes with every release.
 */
#ifndef DOWSE_SESSION_API_PRIVATE_H
#define DOWSE_SESSION_API_PRIVATE_H

#include <dowse/dowse.h>

#include "trace/event.h"
#include "trace/foreign.h"

#pragma GCC visibility push(default)

/*
 * After any source is added: records become events, as for a recording, or with `every_firing`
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

/* In place of a folder: replays a source, and lends the trace that it is then part of. */
int dowse_private_add_source(struct dowse *dowse, struct trace_source *source, struct trace **out);

/* As foreign_declare, shape_number, shape_load_begin and shape_load_item. */
struct foreign_class *dowse_private_declare(struct trace *trace,
                                            const struct foreign_description *description);
struct trace_item dowse_private_number(const struct shape *shape, const char *name, uint64_t bits,
                                       struct text *scratch);
void dowse_private_load_begin(struct shape_loader *loader, const struct type *type, uint8_t *to);
void dowse_private_load_item(void *loader, const struct trace_item *item);

/* Passes over the source's next event. Returns 1, or 0 at the end, or -EAGAIN. */
int dowse_private_skip_event(struct dowse *dowse);

#pragma GCC visibility pop

#endif
