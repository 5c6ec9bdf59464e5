#include "session/api/private.h"

#include "session/api/handle.h"
#include "trace/recording/reader_class.h"

void dowse_private_send_events(struct dowse *dowse, struct event_sink *sink, bool every_firing)
{
    session_record(dowse->session, sink,
                   every_firing ? SESSION_RECORD_FIRINGS : SESSION_RECORD_FIELDS);
    dowse->session->replay.plays_repeats = every_firing;
}

bool dowse_private_holds_records(const struct dowse *dowse)
{
    int64_t policy = dowse->session->options.bufpolicy;

    return policy == BUFFER_RING || policy == BUFFER_FILL;
}

int64_t dowse_private_clock_offset(uint64_t *now)
{
    return event_clock_offset(now);
}

void dowse_private_visit_fields(const struct recorded_field *fields, size_t count,
                                const char *payload, trace_visitor *visit, void *context)
{
    recorded_fields_visit(fields, count, payload, visit, context);
}

static int add_source(struct dowse *dowse, struct trace_source *source, struct trace **out,
                      struct error *err)
{
    *out = session_replay(dowse->session, -1);
    return trace_add_source(*out, source) < 0 ? error_no_memory(err) : 0;
}

int dowse_private_add_source(struct dowse *dowse, struct trace_source *source, struct trace **out)
{
    HANDLE_CALL(dowse, PHASE_OPEN, add_source(dowse, source, out, &err));
}

struct foreign_class *dowse_private_declare(struct trace *trace,
                                            const struct foreign_description *description)
{
    return foreign_declare(trace, description);
}

struct trace_item dowse_private_number(const struct shape *shape, const char *name, uint64_t bits,
                                       struct text *scratch)
{
    return shape_number(shape, name, bits, scratch);
}

void dowse_private_load_begin(struct shape_loader *loader, const struct type *type, uint8_t *to)
{
    shape_load_begin(loader, type, to);
}

void dowse_private_load_item(void *loader, const struct trace_item *item)
{
    shape_load_item(loader, item);
}

static int skip_event(struct trace *trace, struct error *err)
{
    struct trace_source *source;
    int rc = trace_peek(trace, &source, err);

    if (rc > 0)
        trace_take(trace);
    return rc;
}

int dowse_private_skip_event(struct dowse *dowse)
{
    HANDLE_CALL(dowse, PHASE_FINISHED, skip_event(&dowse->session->replay.trace, &err));
}
