/*
 * text_output.c - DTrace's default output, to the byte.
 */
#include <string.h>

#include "base/map.h"
#include "base/number.h"
#include "output/output.h"
#include "output/text/columns.h"
#include "output/text/dump.h"
#include "output/text/event_text.h"
#include "output/text/formatter.h"
#include "output/text/rows.h"

enum {
    PROBE_WIDTH = 32,
    FLOW_WIDTH = 41
};

/* Where one thread is in the indented flow of calls. */
struct flow {
    size_t depth;
    const struct probe *probe; /* of its last record */
    uint32_t epid;
};

struct text_output {
    struct output base;
    bool has_heading;
    struct text label;
    struct map flows; /* by thread id */
    struct arena arena;
    struct event_text events;
};

static struct formatter formatter_of(const struct output *output)
{
    return (struct formatter){&output->writer->pending, output->context,
                              output->writer->is_terminal};
}

static struct flow *flow_of(struct text_output *text, uint32_t tid)
{
    struct flow *flow = map_get(&text->flows, &tid, sizeof(tid));

    if (flow)
        return flow;
    flow = arena_alloc(&text->arena, sizeof(*flow));
    return flow && map_put(&text->flows, &tid, sizeof(tid), flow) == 0 ? flow : NULL;
}

static void label_probe(struct text *label, const struct probe *probe)
{
    text_puts(label, probe->function);
    text_append(label, ":", 1);
    text_puts(label, probe->name);
}

/* Only the first clause of a firing moves the flow. A probe's later clauses have greater ids. */
static void label_flow(struct text_output *text, const struct record *record,
                       const struct probe *probe)
{
    struct flow *flow = flow_of(text, record->tid);

    if (!flow) {
        text->label.failed = true;
        return;
    }

    bool is_first = probe != flow->probe || record->epid <= flow->epid;
    bool enters = is_first && strcmp(probe->name, "entry") == 0;
    bool returns = is_first && strcmp(probe->name, "return") == 0;
    bool is_system_call = strcmp(probe->provider, "syscall") == 0;

    flow->probe = probe;
    flow->epid = record->epid;
    flow->depth -= returns && flow->depth;
    text_fill(&text->label, ' ', 2 * flow->depth);
    flow->depth += enters;
    if (enters)
        text_puts(&text->label, is_system_call ? " => " : " -> ");
    else if (returns)
        text_puts(&text->label, is_system_call ? " <= " : " <- ");
    else
        text_puts(&text->label, " | ");
    if (enters || returns)
        text_puts(&text->label, probe->function);
    else
        label_probe(&text->label, probe);
}

static void begin_record(struct output *output, const struct record *record,
                         const struct probe *probe)
{
    struct text_output *text = (struct text_output *)output;
    const struct options *options = output->context->options;
    const struct formatter formatter = formatter_of(output);
    struct text *out = formatter.out;

    if (options->quiet && !options->flowindent)
        return;
    if (!text->has_heading && options->flowindent)
        text_printf(out, "CPU %-*s\n", FLOW_WIDTH, "FUNCTION");
    else if (!text->has_heading)
        text_printf(out, "CPU     ID %*s\n", PROBE_WIDTH, "FUNCTION:NAME");
    text->has_heading = true;
    text->label.length = 0;
    number_append_decimal(out, record->cpu, false, 3);
    text_append(out, " ", 1);
    if (options->flowindent) {
        label_flow(text, record, probe);
    } else {
        number_append_decimal(out, probe_listed_id(probe), false, 6);
        text_append(out, " ", 1);
        label_probe(&text->label, probe);
    }
    out->failed |= text->label.failed;
    formatter_string(&formatter, text_string(&text->label), text->label.length,
                     options->flowindent ? -FLOW_WIDTH : PROBE_WIDTH);
    text_append(out, " ", 1);
}

static void end_record(struct output *output)
{
    if (!output->context->options->quiet)
        text_append(&output->writer->pending, "\n", 1);
}

static void print_action(struct output *output, const struct dif_action *action,
                         const struct value *values)
{
    const struct formatter formatter = formatter_of(output);

    switch (action->kind) {
    case DIF_ACTION_PRINTF:
        formatter_printf(&formatter, action->format, values, action->fields.count);
        break;
    case DIF_ACTION_TRACEMEM:
        dump_bytes(formatter.out, values[0].bytes, values[0].size,
                   dump_traced_size(action, values));
        break;
    case DIF_ACTION_PRINT:
        dump_printed(formatter.out, values, output->context->options->printsize);
        break;
    default:
        columns_print_traced(&formatter, &values[0]);
    }
}

/* An event with a format of its own has been printed by it, as it is when tracing live. */
static void print_event(struct output *output, struct trace_source *source)
{
    struct event_text *events = &((struct text_output *)output)->events;

    if (source->event.class->has_format)
        return;
    events->out = &output->writer->pending;
    event_text_print(events, source);
    if (!output->context->options->quiet && !events->out->failed)
        events->out->length--; /* the record's end gives the newline */
}

static void print_newline(struct output *output)
{
    text_append(&output->writer->pending, "\n", 1);
}

static void print_aggregations(struct output *output, const struct table *table,
                               const struct format *format)
{
    const struct formatter formatter = formatter_of(output);

    if (!format)
        print_newline(output);
    rows_print(&formatter, output->writer, table, format);
}

static void print_summary(struct output *output, const struct table *table)
{
    const struct formatter formatter = formatter_of(output);

    rows_print(&formatter, output->writer, table, NULL);
}

static void destroy(struct output *output)
{
    struct text_output *text = (struct text_output *)output;

    event_text_release(&text->events);
    text_release(&text->label);
    map_release(&text->flows);
    arena_release(&text->arena);
    free(text);
}

struct output *text_output_create(struct writer *writer, const struct value_context *context)
{
    static const struct output_operations operations = {
        .begin_record = begin_record,
        .action = print_action,
        .event = print_event,
        .printa = print_aggregations,
        .end_record = end_record,
        .end_trace = print_newline,
        .summary = print_summary,
        .destroy = destroy,
    };

    return output_allocate(sizeof(struct text_output), &operations, writer, context);
}
