#include "session/api/private.h"

#include "session/api/handle.h"
#include "trace/ctf/reader_class.h"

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

int dowse_private_add_feed(struct dowse *dowse, const struct foreign_feed *feed)
{
    HANDLE_CALL(dowse, PHASE_OPEN, foreign_add(session_replay(dowse->session, -1), feed, &err));
}

int dowse_private_pull(bt_message_iterator *iterator, bt_message_array_const *messages,
                       uint64_t *count, struct error *err)
{
    return foreign_pull(iterator, messages, count, err);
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
