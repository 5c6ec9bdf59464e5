#include "output/output.h"

#include <string.h>
#include <unistd.h>

struct output *output_create(struct writer *writer, const struct value_context *context)
{
    static output_creator *const creators[] = {
#define OUTPUT_FORMAT(NAME, name) name##_output_create,
        OUTPUT_FORMATS(OUTPUT_FORMAT)
#undef OUTPUT_FORMAT
    };

    return creators[context->options->oformat](writer, context);
}

struct output *output_allocate(size_t size, const struct output_operations *operations,
                               struct writer *writer, const struct value_context *context)
{
    struct output *output = calloc(1, size);
    uint64_t now;

    if (!output)
        return NULL;
    *output =
        (struct output){operations, writer, context, .clock_offset = event_clock_offset(&now)};
    gethostname(output->own_host, sizeof(output->own_host) - 1);
    return output;
}

/* Traces from several hosts have none in common. A trace may gain classes with any event. */
static const char *common_host(struct output *output, const struct trace *trace)
{
    for (; output->classes_seen < trace->classes.count; output->classes_seen++) {
        const char *host = trace->classes.items[output->classes_seen]->host;

        if (output->classes_seen == 0)
            output->common_host = host;
        else if (!host || (output->common_host && strcmp(host, output->common_host) != 0))
            output->common_host = NULL;
    }
    return output->common_host;
}

const char *output_host(struct output *output, const struct trace_source *source)
{
    const struct option_list *chosen = &output->context->options->host;

    if (chosen->count)
        return chosen->items[chosen->count - 1];
    if (source)
        return source->event.class->host;
    return output->context->trace ? common_host(output, output->context->trace) : output->own_host;
}

/* A replayed record's time is a date already. */
int64_t output_wall_time(const struct output *output, const struct record *record)
{
    return (int64_t)(record->timestamp +
                     (uint64_t)(output->context->trace ? 0 : output->clock_offset));
}

void output_event(struct output *output, struct trace_source *source)
{
    const struct trace_event *event = &source->event;
    const struct record record = {.epid = 1,
                                  .cpu = event->cpu,
                                  .pid = event->pid,
                                  .tid = event->tid,
                                  .timestamp = (uint64_t)event->time};

    output->operations->begin_record(output, &record, &event->class->probe);
    output->operations->event(output, source);
    output->operations->end_record(output);
}
