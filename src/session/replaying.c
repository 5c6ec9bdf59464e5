#include "session/replaying.h"

#include <inttypes.h>
#include <stdio.h>

#include "dif/usage.h"
#include "engine/replay/firings.h"
#include "executor/native/clock.h"
#include "output/text/event_text.h"
#include "session/report.h"
#include "trace/long_strings.h"

enum {
    PROGRESS_DELAY = 500000000,
    PROGRESS_INTERVAL = 100000000,
    EVENTS_AT_ONCE = 4096,
    LARGEST_STRSIZE = 1 << 20
};

struct trace *session_replay(struct session *session, int progress_fd)
{
    session->replay = (struct replay){.catalog = session->catalog, .options = &session->options};
    session->is_replay = true;
    session->progress_fd = progress_fd;
    session->progress_due = clock_monotonic() + PROGRESS_DELAY;
    catalog_set_opener(session->catalog, NULL, NULL);
    catalog_set_replay(session->catalog);
    return &session->replay.trace;
}

int replaying_prepare(struct session *session, struct error *err)
{
    struct options *options = &session->options;
    struct trace *trace = &session->replay.trace;
    struct trace_source *first;
    int rc = firings_open(&session->replay, err);

    if (!options->from_command_line[OPTION_ID_strsize] && options->strsize < trace->strsize &&
        trace->strsize <= LARGEST_STRSIZE)
        options->strsize = trace->strsize;
    if (rc == 0)
        rc = trace_peek(trace, &first, err);
    return rc < 0 ? rc : replay_offer(&session->replay, err);
}

/* A new catalog gives the probes their ids from the start. */
static int compile_again(struct session *session, struct script_setup *setup, bool for_events,
                         struct error *err)
{
    script_destroy(session->script);
    catalog_destroy(session->catalog);
    matcher_destroy(session->matcher);
    session->script = NULL;
    session->catalog = NULL;
    session->matcher = NULL;

    int rc = catalog_create(&session->catalog, err);
    if (rc == 0)
        rc = matcher_create(session->catalog, &session->matcher, err);
    if (rc < 0)
        return rc;
    catalog_set_replay(session->catalog);
    setup->catalog = session->replay.catalog = session->catalog;
    rc = replay_offer_afresh(&session->replay, for_events, err);
    return rc < 0 ? rc : script_compile(setup, &session->script, err);
}

static uint64_t measure_strings(struct session *session)
{
    struct trace *trace = &session->replay.trace;
    size_t count;
    const struct enabling *enablings = script_enablings(session->script, &count);

    if (session->options.from_command_line[OPTION_ID_strsize])
        return 0;
    for (size_t i = 0; i < count; i++) {
        const struct replay_class *class = replay_class_of(enablings[i].probe);

        if (class && dif_usage(enablings[i].object) & (DIF_USES_EVENT | DIF_USES_CALLS) &&
            long_strings_may_be_in(class->class))
            return long_strings_measure(trace);
    }
    return 0;
}

/* Compiles the script again if the trace may have strings that it would cut. */
static int widen_strings(struct session *session, struct script_setup *setup, struct error *err)
{
    uint64_t longest = measure_strings(session);

    if (longest <= (uint64_t)session->options.strsize)
        return 0;
    session->options.strsize = longest < LARGEST_STRSIZE ? (int64_t)longest : LARGEST_STRSIZE;
    for (size_t i = 0; i < session->replay.classes.count; i++)
        session->replay.classes.items[i]->is_prepared = false;
    return compile_again(session, setup, session->replay.prefers_events, err);
}

int replaying_compile(struct session *session, struct script_setup *setup, struct error *err)
{
    struct replay *replay = &session->replay;
    int rc = script_compile(setup, &session->script, err);

    if (rc < 0 ? replay->has_rivals && rc != -ENOMEM
               : firings_are_unsuited(replay, session->script)) {
        bool has_compiled = rc == 0;

        rc = compile_again(session, setup, true, err);
        if (rc < 0 && rc != -ENOMEM && has_compiled)
            rc = compile_again(session, setup, false, err);
    }
    if (rc == 0)
        rc = widen_strings(session, setup, err);
    if (rc < 0)
        return rc;
    rc = firings_need_recall(replay, session->script);
    if (rc < 0)
        return error_no_memory(err);
    /* Machine code would read this process's own memory and registers. */
    replay->needs_recall = rc;
    session->options.jit &= !replay->needs_recall;
    return 0;
}

void replaying_show_progress(struct session *session)
{
    const struct trace *trace = &session->replay.trace;
    char status[80];

    if (!session->is_replay || session->progress_fd < 0 ||
        clock_monotonic() < session->progress_due)
        return;
    session->progress_due = clock_monotonic() + PROGRESS_INTERVAL;

    int length =
        snprintf(status, sizeof(status), "dowse: replayed %" PRIu64 " events", trace->events_read);
    if (trace->bytes_read && trace->bytes_read <= trace->bytes)
        snprintf(status + length, sizeof(status) - (size_t)length, " (%.0f%%)",
                 100.0 * (double)trace->bytes_read / (double)trace->bytes);
    writer_show_status(&session->writer, session->progress_fd, status);
}

/* Returns 1 if there may be more. */
static int print_some(struct session *session, struct event_text *printer, struct error *err)
{
    struct trace *trace = &session->replay.trace;

    for (int i = 0; i < EVENTS_AT_ONCE && !session->writer.failure; i++) {
        struct trace_source *source;
        int rc = trace_peek(trace, &source, err);

        if (rc <= 0)
            return rc;
        trace_take(trace);
        if (session->output)
            output_event(session->output, source);
        else
            event_text_print(printer, source);
        writer_flush_if_full(&session->writer);
    }
    replaying_show_progress(session);
    return !session->writer.failure;
}

int session_print_events(struct session *session, int fd, struct error *err)
{
    struct event_text printer = {.out = &session->writer.pending};
    int64_t format = session->options.oformat;
    int rc;

    if (format != OUTPUT_TEXT && format != OUTPUT_JSON && format != OUTPUT_PERFETTO &&
        format != OUTPUT_SQLITE)
        return error_set(err, -EINVAL,
                         "this output format shows aggregations, so it needs a script");
    writer_init(&session->writer, fd, NULL);
    session->values.options = &session->options;
    session->values.trace = &session->replay.trace;
    if (format != OUTPUT_TEXT &&
        !(session->output = output_create(&session->writer, &session->values)))
        return error_no_memory(err);
    do
        rc = print_some(session, &printer, err);
    while (rc > 0);
    event_text_release(&printer);
    report_trace_losses(session);
    if (session->output && session->output->operations->finish)
        session->output->operations->finish(session->output);
    writer_flush(&session->writer);
    return rc < 0 ? rc : writer_check(&session->writer, err);
}
