/*
 * session.c - a session's life up to its compiled script, and its end.
 */
#include <string.h>

#include "dif/disassemble.h"
#include "output/own_fields.h"
#include "session/oracle.h"
#include "session/replaying.h"
#include "session/targets.h"

enum {
    LEAST_RECORDSIZE = 64 << 10,
    RECORDING_BUFSIZE = 16 << 20 /* lasts through a write that stalls */
};

int session_create(session_listener *listen, void *context, struct session **out, struct error *err)
{
    struct session *session = calloc(1, sizeof(*session));

    if (!session)
        return error_no_memory(err);
    session->listen = listen;
    session->listener_context = context;
    session->progress_fd = -1;
    options_init(&session->options);

    int rc = catalog_create(&session->catalog, err);
    if (rc == 0)
        rc = targets_create(session, err);
    if (rc < 0) {
        session_close(session);
        return rc;
    }
    *out = session;
    return 0;
}

void session_close(struct session *session)
{
    if (!session)
        return;
    if (session->is_armed)
        session->engine->operations->stop(session->engine, &session->failure);
    if (session->engine)
        session->engine->operations->destroy(session->engine);
    if (session->output)
        session->output->operations->destroy(session->output);
    writer_release(&session->writer);
    for (size_t i = 0; i < session->totals.count; i++)
        totals_release(&session->totals.items[i]);
    vector_release(&session->totals);
    vector_release(&session->columns);
    vector_release(&session->faults);
    decoder_release(&session->record_decoder);
    decoder_release(&session->key_decoder);
    text_release(&session->postponed);
    ticks_release(&session->ticks);
    script_destroy(session->script);
    catalog_destroy(session->catalog);
    matcher_destroy(session->matcher);
    tree_destroy(session->tree);
    vector_release(&session->targets);
    vector_release(&session->announced);
    vector_release(&session->unopened);
    program_writer_release(&session->programs);
    replay_release(&session->replay);
    options_release(&session->options);
    free(session);
}

int session_set_option(struct session *session, const char *name, const char *value,
                       struct error *err)
{
    int rc = options_set(&session->options, name, value, OPTION_FROM_COMMAND_LINE, err);

    if (rc < 0)
        error_prefix(err, "failed to set -x %s", name);
    return rc;
}

void session_wrap_output(struct session *session, session_output_wrapper *wrap, void *context)
{
    session->wrap_output = wrap;
    session->wrapper_context = context;
}

int session_target(const struct session *session)
{
    return session->targets.count ? target_pid(session->targets.items[0])
                                  : session->replay.trace.target;
}

void session_record(struct session *session, struct event_sink *sink, enum session_recording what)
{
    session->sink = sink;
    session->recording = what;
    if (!session->options.from_command_line[OPTION_ID_bufsize])
        session->options.bufsize = RECORDING_BUFSIZE;
}

int session_compile(struct session *session, const struct script_source *sources,
                    size_t source_count, const char *const *arguments, size_t argument_count,
                    struct error *err)
{
    int rc = session->is_replay ? replaying_prepare(session, err) : 0;

    if (rc < 0)
        return rc;

    bool records_fields = session->sink && session->recording == SESSION_RECORD_FIELDS;
    size_t later = session->replay.trace.targets.count - (session->replay.trace.target != 0);
    session->keeps_reads =
        records_fields && !session->is_replay && session->sink->operations->open_reads;

    struct script_setup setup = {
        .sources = sources,
        .source_count = source_count,
        .arguments = arguments,
        .argument_count = argument_count,
        .target = session_target(session),
        .later_targets = later ? session->replay.trace.targets.items + 1 : NULL,
        .later_target_count = later,
        .options = &session->options,
        .catalog = session->catalog,
        .oracle = oracle_for(session),
        .fill_body = records_fields ? own_fields_write_recorded : NULL,
        .fill_table_body = session->sink || session->is_replay ? NULL : own_fields_write,
        .always_records = session->sink && !records_fields,
        .keeps_reads = session->keeps_reads,
    };

    if (session->is_replay)
        return replaying_compile(session, &setup, err);
    rc = targets_compile(session, &setup, err);
    if (rc == 0 && session->options.recordsize && session->options.recordsize < LEAST_RECORDSIZE)
        return error_set(err, -EINVAL, "-x recordsize must be at least %dk",
                         LEAST_RECORDSIZE >> 10);
    return rc;
}

size_t session_matches(const struct session *session, size_t source)
{
    size_t count;
    const struct enabling *enablings = script_matches(session->script, &count);
    size_t matches = 0;

    for (size_t i = 0; i < count; i++)
        matches += enablings[i].source == source && !enablings[i].probe->first_site;
    return matches;
}

int session_disassemble(const struct session *session, struct text *out, struct error *err)
{
    const struct dif_program *program = script_program(session->script);
    int rc = engine_verify(program, 0, err);

    for (size_t i = 0; rc == 0 && i < program->objects.count; i++)
        dif_disassemble(program, program->objects.items[i], out);
    return out->failed ? error_no_memory(err) : rc;
}
