/*
 * tracing.c - drives the engine, from BEGIN to END.
 */
#include <time.h>

#include "output/event_output.h"
#include "session/choice.h"
#include "session/consume.h"
#include "session/replaying.h"
#include "session/report.h"
#include "session/targets.h"

enum {
    SECOND = 1000000000,
    DROP_REPORT_INTERVAL = SECOND,
    /* A signal that lands just before a wait does not end it. This bounds the delay. */
    LONGEST_WAIT = SECOND / 10
};

static int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static int64_t earlier(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

/* Everything here, engine calls included, leaves its message in the session's `failure`. */
static int conclude(struct session *session, int rc, struct error *err)
{
    writer_flush(&session->writer);
    if (rc >= 0 && session->sink)
        rc = event_output_flush(session->output, &session->failure);
    if (rc >= 0)
        return writer_check(&session->writer, err);
    *err = session->failure;
    return rc;
}

static int drain(struct session *session)
{
    session->is_collected = false;
    session->last_drain = now();
    return session->engine->operations->drain(session->engine, &session->failure);
}

static int collect(struct session *session)
{
    session->last_collection = now();
    return session->engine->operations->collect(session->engine, &session->failure);
}

static int fire(struct session *session, const struct probe *probe)
{
    int rc = session->engine->operations->fire(session->engine, probe, &session->failure);

    return rc < 0 ? rc : drain(session);
}

static bool is_running(struct session *session)
{
    int status;

    return session->engine->operations->state(session->engine, &status) == ENGINE_RUNNING;
}

/* Beside a recording, aggregations are printed as text. */
static struct output *create_printer(struct session *session)
{
    struct output *printer = NULL;

    if (session->writer.fd >= 0 && !(printer = output_create(&session->writer, &session->values)))
        return NULL;
    return session->wrap_output(session->wrapper_context, printer);
}

static int create_engine(struct session *session)
{
    const struct engine_setup setup = {
        .script = session->script,
        .catalog = session->catalog,
        .options = &session->options,
        .tree = session->tree,
        .matcher = session->matcher,
        .targets = session->targets.items,
        .target_count = session->targets.count,
        .replay = session->is_replay ? &session->replay : NULL,
        .sink = {.context = session,
                 .record = consume_record,
                 .fault = report_fault,
                 .delta = consume_delta,
                 .drops = report_add_drops,
                 .notice = report_notice,
                 .run = session->sink ? consume_run : NULL},
    };
    int rc = choice_create_engine(&setup, &session->engine, &session->failure);

    if (rc < 0) {
        error_prefix(&session->failure, "could not enable tracing");
        return rc;
    }
    session->values = (struct value_context){
        .program = script_program(session->script),
        .options = &session->options,
        .catalog = session->catalog,
        .engine = session->engine,
        .script = session->script,
        .trace = session->is_replay ? &session->replay.trace : NULL,
        .replay = session->is_replay ? &session->replay : NULL,
        .programs = session->keeps_reads ? &session->programs : NULL,
        .keeps_events = session->sink != NULL,
        .target = setup.target_count ? target_space(setup.targets[0]) : NULL,
    };
    session->record_decoder.context = &session->values;
    session->key_decoder.context = &session->values;
    if (session->sink)
        session->output = event_output_create(
            create_printer(session),
            &(struct event_output_setup){session->sink, session->script, session_target(session),
                                         session->recording == SESSION_RECORD_FIRINGS,
                                         session->values.programs});
    else
        session->output = create_printer(session);
    return session->output ? 0 : error_no_memory(&session->failure);
}

static bool has_command(const struct session *session)
{
    for (size_t i = 0; i < session->targets.count; i++)
        if (target_was_spawned(session->targets.items[i]))
            return true;
    return false;
}

/* Whether a record with a stack in it may stay in the buffers for longer than a collection. */
static bool holds_records_back(const struct session *session)
{
    const struct dif_program *program = script_program(session->script);

    for (size_t i = 0; i < program->objects.count; i++)
        for (uint32_t k = 0; k < program->objects.items[i]->length; k++)
            if (dif_opcode(program->objects.items[i]->code[k]) == DIF_SPECULATE)
                return true;
    return session->options.bufpolicy == BUFFER_RING || session->options.bufpolicy == BUFFER_FILL;
}

static int begin(struct session *session)
{
    int rc = create_engine(session);

    if (rc == 0)
        rc = fire(session, catalog_find(session->catalog, PROBE_ID_BEGIN));
    if (rc < 0)
        return rc;

    /*
     * What BEGIN printed comes before anything that a command does. With no command it waits for
     * the first poll, so that whoever sees it knows that the probes are armed.
     */
    if (has_command(session))
        rc = conclude(session, 0, &session->failure);
    if (rc < 0)
        return rc;
    session->is_armed = true;
    if (session->engine->operations->start)
        rc = session->engine->operations->start(session->engine, &session->failure);
    if (rc == 0 && is_running(session))
        rc = targets_start(session, &session->failure);
    if (rc < 0)
        return rc;
    session->last_collection = now();
    if (!session->is_replay && ticks_start(&session->ticks, session->script, now()) < 0)
        return error_no_memory(&session->failure);
    return 0;
}

int session_enable(struct session *session, int fd, const volatile sig_atomic_t *impatient,
                   struct error *err)
{
    size_t count;

    script_matches(session->script, &count);
    if (count == 0 && !session->options.zdefs)
        return error_set(err, -ENOENT, "no probes matched");
    /* A replay holds nothing back, and maps no room for threads for a leak checker to scan. */
    if (session->is_replay) {
        session->options.bufpolicy = BUFFER_SWITCH;
        session->options.maxthreads = 1;
    }
    writer_init(&session->writer, fd, impatient);
    int rc = begin(session);

    return rc < 0 ? conclude(session, rc, err) : 0;
}

/* Waits for the next thing to do, and does it. */
static int advance(struct session *session, int64_t patience)
{
    int64_t drain_due = ticks_after(session->last_drain, session->options.switchrate);
    int64_t collection_due = ticks_after(session->last_collection, session->options.aggrate);
    int64_t start = now();
    int64_t wake = earlier(earlier(drain_due, collection_due),
                           earlier(ticks_next_due(&session->ticks), start + LONGEST_WAIT));
    int64_t wait = earlier(wake > start ? wake - start : 0, patience);
    int rc = session->engine->operations->wait(session->engine, wait, &session->failure);

    targets_end_progress(session);
    if (rc < 0 || !is_running(session))
        return rc;

    int64_t time = now();
    const struct probe *tick = ticks_take(&session->ticks, time);
    if (tick)
        rc = fire(session, tick);
    else if (time < wake || time >= drain_due)
        rc = drain(session);
    if (rc >= 0 && time >= collection_due) {
        rc = tree_count_ended(session->tree) ? drain(session) : 0;
        if (rc >= 0)
            rc = collect(session);
        if (tree_count_ended(session->tree) && !holds_records_back(session))
            tree_free_ended(session->tree);
        targets_report_children(session);
    }
    if (time - session->last_drop_report >= DROP_REPORT_INTERVAL && report_drops(session))
        session->last_drop_report = time;
    replaying_show_progress(session);
    if (session->targets.count > 1)
        report_ended_targets(session);
    return rc;
}

int session_poll(struct session *session, int64_t patience, struct error *err)
{
    int rc = conclude(session, 0, err);

    if (rc == 0 && is_running(session))
        rc = conclude(session, advance(session, patience), err);

    return rc < 0 ? rc : is_running(session);
}

int session_collect(struct session *session, struct error *err)
{
    return conclude(session, collect(session) ?: consume_postponed(session), err);
}

int session_snapshot(struct session *session, struct error *err)
{
    const struct engine_operations *operations = session->engine->operations;

    session->is_collected = false;
    return conclude(
        session,
        operations->snapshot ? operations->snapshot(session->engine, &session->failure) : 0, err);
}

static int end(struct session *session)
{
    session->is_armed = false;

    int rc = session->engine->operations->stop(session->engine, &session->failure);
    if (rc >= 0)
        rc = drain(session);
    targets_report_children(session);
    report_ended_targets(session);
    if (rc >= 0)
        rc = fire(session, catalog_find(session->catalog, PROBE_ID_END));
    if (rc >= 0)
        rc = collect(session);
    if (rc >= 0)
        rc = consume_summary(session);
    report_hidden_faults(session);
    report_trace_losses(session);
    report_drops(session);

    const struct output_operations *operations = session->output->operations;
    const char *remark = operations->finish ? operations->finish(session->output) : NULL;
    if (remark)
        report_notice(session, remark);
    return rc;
}

int session_finish(struct session *session, int *exit_status, struct error *err)
{
    int rc = conclude(session, end(session), err);

    if (session->engine->operations->state(session->engine, exit_status) != ENGINE_EXITED)
        *exit_status = 0;
    return rc < 0 ? rc : targets_check_matched(session, err);
}
