#include "session/api/records.h"

#include "session/api/handle.h"
#include "session/api/rows.h"
#include "session/api/values.h"

/* Prints a record's actions as -q would, when a callback asks. */
struct renderer {
    struct options options;
    struct value_context context;
    struct writer writer;
    struct output *output;
};

struct dowse_record {
    const struct record *firing;
    const struct probe *probe;
    VECTOR(const struct dif_action *) actions;
    struct value_list values;
    struct trace_source *event; /* a replayed one that the record shows whole, or NULL */
    struct renderer *renderer;
};

struct relay {
    struct output base;
    struct dowse *dowse;
    struct output *printer; /* may be NULL */
    struct dowse_record record;
    struct renderer renderer;
};

static struct relay *relay_of(struct output *output)
{
    return (struct relay *)output;
}

#define PRINTER_HAS(relay, operation) ((relay)->printer && (relay)->printer->operations->operation)

#define PASS_ON(relay, operation, ...)                                                \
    do {                                                                              \
        if (PRINTER_HAS(relay, operation))                                            \
            (relay)->printer->operations->operation((relay)->printer, ##__VA_ARGS__); \
    } while (0)

static void heed(struct relay *relay, int rc, int verdict)
{
    relay->base.writer->pending.failed |= rc < 0;
    if (verdict)
        dowse_stop(relay->dowse);
}

static void begin_record(struct output *output, const struct record *firing,
                         const struct probe *probe)
{
    struct dowse_record *record = &relay_of(output)->record;

    record->firing = firing;
    record->probe = probe;
    record->actions.count = 0;
    record->event = NULL;
    value_list_clear(&record->values);
    PASS_ON(relay_of(output), begin_record, firing, probe);
}

static void add_action(struct output *output, const struct dif_action *action,
                       const struct value *values)
{
    struct relay *relay = relay_of(output);

    if (relay->dowse->on_record) {
        relay->record.values.bytes.failed |= vector_push(&relay->record.actions, action) < 0;
        value_list_add(&relay->record.values, values, action->fields.count);
    }
    PASS_ON(relay, action, action, values);
}

static void add_event(struct output *output, struct trace_source *source)
{
    struct relay *relay = relay_of(output);

    relay->record.event = source;
    if (relay->dowse->on_record)
        value_list_add_event(&relay->record.values, source);
    PASS_ON(relay, event, source);
}

static void end_record(struct output *output)
{
    struct relay *relay = relay_of(output);
    const struct dowse *dowse = relay->dowse;
    int rc = value_list_seal(&relay->record.values);

    PASS_ON(relay, end_record);
    heed(relay, rc,
         rc == 0 && dowse->on_record ? dowse->on_record(dowse->record_context, &relay->record) : 0);
}

static void summary(struct output *output, const struct table *table)
{
    PASS_ON(relay_of(output), summary, table);
}

static void printa(struct output *output, const struct table *table, const struct format *format)
{
    struct relay *relay = relay_of(output);
    const struct dowse *dowse = relay->dowse;
    int verdict = 0;
    int rc =
        dowse->on_printa ? rows_visit(table, dowse->on_printa, dowse->printa_context, &verdict) : 0;

    heed(relay, rc, verdict);
    if (PRINTER_HAS(relay, printa))
        relay->printer->operations->printa(relay->printer, table, format);
    else
        summary(output, table);
}

static void end_trace(struct output *output)
{
    PASS_ON(relay_of(output), end_trace);
}

static const char *finish(struct output *output)
{
    struct relay *relay = relay_of(output);

    return PRINTER_HAS(relay, finish) ? relay->printer->operations->finish(relay->printer) : NULL;
}

static void pass_problem(struct output *output, const struct problem *problem)
{
    PASS_ON(relay_of(output), problem, problem);
}

static void destroy(struct output *output)
{
    struct relay *relay = relay_of(output);
    struct output *renderer = relay->renderer.output;

    PASS_ON(relay, destroy);
    if (renderer)
        renderer->operations->destroy(renderer);
    text_release(&relay->renderer.writer.pending);
    vector_release(&relay->record.actions);
    value_list_release(&relay->record.values);
    free(relay);
}

struct output *records_wrap_output(void *context, struct output *printer)
{
    static const struct output_operations operations = {
        .begin_record = begin_record,
        .action = add_action,
        .event = add_event,
        .printa = printa,
        .end_record = end_record,
        .end_trace = end_trace,
        .summary = summary,
        .finish = finish,
        .problem = pass_problem,
        .destroy = destroy,
    };
    struct dowse *dowse = context;
    struct session *session = dowse->session;

    if (printer && !dowse->on_record && !dowse->on_printa)
        return printer;

    struct relay *relay =
        relay_of(output_allocate(sizeof(*relay), &operations, &session->writer, &session->values));
    if (!relay) {
        if (printer)
            printer->operations->destroy(printer);
        return NULL;
    }

    struct renderer *renderer = &relay->renderer;
    relay->dowse = dowse;
    relay->printer = printer;
    relay->record.renderer = renderer;
    renderer->options = session->options;
    renderer->options.quiet = true;
    renderer->context = session->values;
    renderer->context.options = &renderer->options;
    renderer->output = text_output_create(&renderer->writer, &renderer->context);
    if (renderer->output)
        return &relay->base;
    destroy(&relay->base);
    return NULL;
}

static int check_unrecorded(const struct dowse *dowse, struct error *err)
{
    return dowse->session->sink ? error_set(err, -EINVAL, "the records go to a recording") : 0;
}

static int set_record_handler(struct dowse *dowse, dowse_record_handler *handler, void *context)
{
    dowse->on_record = handler;
    dowse->record_context = context;
    return 0;
}

int dowse_on_record(struct dowse *dowse, dowse_record_handler *handler, void *context)
{
    HANDLE_CALL(dowse, PHASE_BEFORE_TRACING,
                check_unrecorded(dowse, &err) ?: set_record_handler(dowse, handler, context));
}

static int set_printa_handler(struct dowse *dowse, dowse_row_handler *handler, void *context)
{
    dowse->on_printa = handler;
    dowse->printa_context = context;
    return 0;
}

int dowse_on_printa(struct dowse *dowse, dowse_row_handler *handler, void *context)
{
    HANDLE_CALL(dowse, PHASE_BEFORE_TRACING,
                check_unrecorded(dowse, &err) ?: set_printa_handler(dowse, handler, context));
}

const char *dowse_record_probe(const struct dowse_record *record, enum dowse_probe_part part)
{
    const char *const parts[] = {
        [DOWSE_PROBE_NAME] = record->probe->name,
        [DOWSE_PROBE_FUNCTION] = record->probe->function,
        [DOWSE_PROBE_MODULE] = record->probe->module,
        [DOWSE_PROBE_PROVIDER] = record->probe->provider,
    };

    return (size_t)part < ARRAY_LENGTH(parts) ? parts[part] : "";
}

uint64_t dowse_record_timestamp(const struct dowse_record *record)
{
    return record->firing->timestamp;
}

int dowse_record_cpu(const struct dowse_record *record)
{
    return (int)record->firing->cpu;
}

int dowse_record_pid(const struct dowse_record *record)
{
    return (int)record->firing->pid;
}

int dowse_record_tid(const struct dowse_record *record)
{
    return (int)record->firing->tid;
}

size_t dowse_record_value_count(const struct dowse_record *record)
{
    return record->values.values.count;
}

const struct dowse_value *dowse_record_value(const struct dowse_record *record, size_t index)
{
    return value_list_borrow(&record->values, index);
}

const char *dowse_record_text(const struct dowse_record *record)
{
    struct output *output = record->renderer->output;
    struct text *text = &record->renderer->writer.pending;
    size_t first = 0;

    text->length = 0;
    for (size_t i = 0; i < record->actions.count; i++) {
        const struct dif_action *action = record->actions.items[i];

        output->operations->action(
            output, action, action->fields.count ? &record->values.values.items[first] : NULL);
        first += action->fields.count;
    }
    if (record->event)
        output->operations->event(output, record->event);

    const char *string = text_string(text);
    return text->failed ? NULL : string;
}
