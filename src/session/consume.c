#include "session/consume.h"

#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/replay/needs.h"
#include "output/event_output.h"
#include "output/text/formatter.h"
#include "session/report.h"
#include "symbols/space.h"

enum {
    MOST_POSTPONED = 64 << 20 /* bytes */
};

/* One action of one record. */
struct step {
    const struct dif_action *action;
    const struct value *values;
    uint32_t epid;
};

/* The program gains aggregations as late probes are matched. Growing moves the totals. */
static int grow_totals(struct session *session)
{
    const struct dif_program *program = session->values.program;

    if (session->totals.count == program->aggregations.count)
        return 0;
    if (vector_reserve(&session->totals, program->aggregations.count) < 0)
        return -ENOMEM;
    for (size_t i = session->totals.count; i < program->aggregations.count; i++)
        totals_init(&session->totals.items[session->totals.count++],
                    &program->aggregations.items[i]);
    return 0;
}

/* What cannot be decoded is counted, and tracing goes on. */
static int settle(struct session *session, int rc)
{
    if (rc == -EBADMSG) {
        report_add_drops(session, DROP_CORRUPT, 1);
        return 0;
    }
    return rc == -ENOMEM ? error_no_memory(&session->failure) : rc;
}

static void advise_of_perf_map(struct session *session, struct decoder *decoder)
{
    struct space *space = decoder->namer.unmapped;
    struct error message;

    decoder->namer.unmapped = NULL;
    if (!space || session->has_advised || !space_perf_map_advice(space))
        return;
    session->has_advised = true;
    error_format(&message, "pid %d has no perf map, so its JIT frames have no names; %s",
                 space_pid(space), space_perf_map_advice(space));
    report_notice(session, message.message);
}

/* Java can write its map as it exits, and a key that is named before then stays in hexadecimal. */
static bool postpone(struct session *session, const struct aggregation_delta *delta)
{
    struct stack_namer *namer = &session->key_decoder.namer;

    if (!namer->unmapped || namer->unmapped != session->values.target ||
        session->postponed.length > MOST_POSTPONED)
        return false;
    namer->unmapped = NULL;
    text_append(&session->postponed, delta, sizeof(*delta));
    text_append(&session->postponed, delta->key, delta->key_size);
    return true;
}

static int add_delta(struct session *session, const struct aggregation_delta *delta, bool may_wait)
{
    const struct dif_update *update = &session->values.program->updates.items[delta->update];
    const uint8_t *key = delta->key_size ? delta->key : (const uint8_t *)"";
    int rc = grow_totals(session);

    if (rc == 0)
        rc = decoder_read(&session->key_decoder, &update->keys, &key, key + delta->key_size);
    if (rc == 0 && may_wait && postpone(session, delta))
        return session->postponed.failed ? settle(session, -ENOMEM) : 0;
    advise_of_perf_map(session, &session->key_decoder);
    if (rc == 0)
        rc = totals_add(&session->totals.items[update->aggregation],
                        session->key_decoder.values.items, delta->bucket, delta->words);
    return settle(session, rc);
}

int consume_delta(void *context, const struct aggregation_delta *delta)
{
    return add_delta(context, delta, true);
}

int consume_postponed(struct session *session)
{
    struct text *postponed = &session->postponed;
    struct aggregation_delta delta;
    int rc = 0;

    for (size_t at = 0; rc == 0 && !postponed->failed && at < postponed->length;
         at += sizeof(delta) + delta.key_size) {
        memcpy(&delta, postponed->data + at, sizeof(delta));
        delta.key = (const uint8_t *)postponed->data + at + sizeof(delta);
        rc = add_delta(session, &delta, false);
    }
    text_release(postponed);
    return rc;
}

/*
 * One collection serves a whole drain. Another between printa() and clear() would bring in updates
 * that are cleared without ever being printed.
 */
static int choose_columns(struct session *session, const struct dif_action *action)
{
    if (!session->is_collected) {
        int rc = session->engine->operations->collect(session->engine, &session->failure);

        if (rc < 0)
            return rc;
        session->is_collected = !session->is_replay; /* A replay fires between records. */
    }
    if (consume_postponed(session) < 0 || grow_totals(session) < 0 ||
        vector_reserve(&session->columns, action->aggregation_count) < 0)
        return -ENOMEM;
    for (uint32_t i = 0; i < action->aggregation_count; i++)
        session->columns.items[i] = &session->totals.items[action->aggregations[i]];
    return 0;
}

struct table_order consume_order(const struct options *options)
{
    return (struct table_order){
        .by_key = options->aggsortkey,
        .descending = options->aggsortrev,
        .first_key = (size_t)options->aggsortkeypos,
        .first_column = (size_t)options->aggsortpos,
    };
}

static int run_printa(struct session *session, const struct dif_action *action)
{
    const struct output_operations *operations = session->output->operations;
    struct table table;

    if (table_init(&table, session->columns.items, action->aggregation_count,
                   consume_order(&session->options)) < 0)
        return -ENOMEM;
    if (operations->printa)
        operations->printa(session->output, &table, action->format);
    else
        operations->summary(session->output, &table);
    table_release(&table);
    for (uint32_t i = 0; i < action->aggregation_count; i++)
        session->columns.items[i]->was_printed = true;
    return 0;
}

static int run_on_aggregations(struct session *session, const struct step *step)
{
    int64_t number = step->action->fields.count ? (int64_t)step->values[0].integer : 0;
    int rc = choose_columns(session, step->action);

    if (rc < 0)
        return rc;

    struct totals *totals = session->columns.items[0];
    switch (step->action->kind) {
    case DIF_ACTION_CLEAR:
        totals_clear(totals);
        return 0;
    case DIF_ACTION_TRUNC:
        return table_truncate(totals, number);
    case DIF_ACTION_NORMALIZE:
        if (number)
            totals->divisor = number;
        else
            report_failed_action(session, step->epid, "normalize() cannot divide by zero");
        return 0;
    case DIF_ACTION_DENORMALIZE:
        totals->divisor = 1;
        return 0;
    default:
        return run_printa(session, step->action);
    }
}

static int run_shell(char *command, struct error *err)
{
    char *argv[] = {"sh", "-c", command, NULL};
    pid_t pid;

    errno = posix_spawn(&pid, "/bin/sh", NULL, NULL, argv, environ);
    if (errno)
        return error_errno(err, "cannot run /bin/sh");
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    return 0;
}

/* system() and freopen() both act on the text that their format makes. */
static int run_formatted(struct session *session, const struct step *step)
{
    struct text text = {0};
    const struct formatter formatter = {.out = &text, .context = &session->values};
    struct error err;
    int rc;

    formatter_printf(&formatter, step->action->format, step->values, step->action->fields.count);
    text_append(&text, "", 1);
    writer_flush(&session->writer);
    if (text.failed)
        rc = error_no_memory(&err);
    else if (step->action->kind == DIF_ACTION_SYSTEM)
        rc = run_shell(text.data, &err);
    else
        rc = writer_redirect(&session->writer, text.data, &err);
    if (rc < 0)
        report_failed_action(session, step->epid, err.message);
    text_release(&text);
    return 0;
}

static int run_setopt(struct session *session, const struct step *step)
{
    const struct value *values = step->values;
    bool has_value = step->action->fields.count > 1;
    char *name = strndup(values[0].bytes, values[0].size);
    char *value = has_value ? strndup(values[1].bytes, values[1].size) : strdup("1");
    int rc = name && value ? 0 : -ENOMEM;
    struct error err;

    if (rc == 0 && options_set(&session->options, name, value, OPTION_FROM_SETOPT, &err) < 0) {
        error_prefix(&err, "couldn't set option \"%s\" to \"%s\"", name, value);
        report_failed_action(session, step->epid, err.message);
    }
    free(name);
    free(value);
    return rc;
}

static int run_step(struct session *session, const struct step *step)
{
    switch (step->action->kind) {
    case DIF_ACTION_TRACE:
    case DIF_ACTION_TRACEMEM:
    case DIF_ACTION_PRINT:
    case DIF_ACTION_PRINTF:
        session->output->operations->action(session->output, step->action, step->values);
        return 0;
    case DIF_ACTION_SYSTEM:
    case DIF_ACTION_FREOPEN:
        return run_formatted(session, step);
    case DIF_ACTION_FTRUNCATE:
        writer_truncate(&session->writer);
        return 0;
    case DIF_ACTION_SETOPT:
        return run_setopt(session, step);
    case DIF_ACTION_EXIT:
        return 0;
    default:
        return run_on_aggregations(session, step);
    }
}

/* Returns -1 if the record ends first. */
static int64_t take_index(const uint8_t **cursor, const uint8_t *end)
{
    uint16_t index;

    if ((size_t)(end - *cursor) < sizeof(index))
        return -1;
    memcpy(&index, *cursor, sizeof(index));
    *cursor += sizeof(index);
    return index;
}

static int run_actions(struct session *session, const struct record *record,
                       const struct dif_object *object)
{
    const uint8_t *cursor = record->data;
    const uint8_t *end = record->size ? cursor + record->size : cursor;
    int rc = 0;

    for (uint32_t done = 0;
         rc == 0 && (record->is_compact ? done < object->action_count : cursor < end); done++) {
        int64_t index = record->is_compact ? done : take_index(&cursor, end);

        if (index < 0 || index >= object->action_count)
            return -EBADMSG;

        const struct dif_action *action = &object->actions[index];
        rc = decoder_read(&session->record_decoder, &action->fields, &cursor, end);
        advise_of_perf_map(session, &session->record_decoder);
        if (rc == 0)
            rc = run_step(session, &(struct step){action, session->record_decoder.values.items,
                                                  record->epid});
    }
    return rc;
}

int consume_record(void *context, const struct record *record)
{
    struct session *session = context;
    struct output *output = session->output;
    size_t count;
    const struct enabling *enabling = &script_enablings(session->script, &count)[record->epid - 1];

    if (output->operations->begin_record)
        output->operations->begin_record(output, record, enabling->probe);

    int rc = enabling->object->kept_inputs ? event_output_keep_reads(output)
                                           : run_actions(session, record, enabling->object);
    /* A replay holds no record back, so the trace still stands at the event. */
    if (session->is_replay && output->operations->event && needs_whole_event(enabling))
        output->operations->event(output, merge_first(&session->replay.trace.due));
    if (output->operations->end_record)
        output->operations->end_record(output);
    writer_flush_if_full(&session->writer);
    if (session->writer.failure)
        return writer_check(&session->writer, &session->failure);
    return rc < 0 ? settle(session, rc) : 0;
}

int consume_run(void *context, struct event_run *run)
{
    const struct session *session = context;

    event_output_copy(session->output, run);
    return 0;
}

int consume_summary(struct session *session)
{
    struct table_order order = consume_order(&session->options);
    int rc = consume_postponed(session);
    size_t count = session->totals.count;

    if (rc < 0)
        return rc;
    if (session->output->operations->end_trace)
        session->output->operations->end_trace(session->output);
    for (size_t i = 0; i < count; i++) {
        struct totals *totals = &session->totals.items[order.descending ? count - 1 - i : i];
        struct table table;

        if (totals->was_printed)
            continue;
        if (table_init(&table, &totals, 1, order) < 0)
            return error_no_memory(&session->failure);
        session->output->operations->summary(session->output, &table);
        table_release(&table);
    }
    return 0;
}
