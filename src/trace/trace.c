#include "trace/trace.h"

#include <stdio.h>

#include "trace/window.h"

int trace_add_source(struct trace *trace, struct trace_source *source)
{
    if (vector_push(&trace->sources, source) == 0)
        return 0;
    source->operations->destroy(source);
    return -ENOMEM;
}

int trace_add_class(struct trace *trace, struct trace_class *class)
{
    class->index = trace->classes.count;
    return vector_push(&trace->classes, class);
}

void trace_note_damage(struct trace *trace, int code, const struct error *damage)
{
    static const char more[] = "; and there is more damage";
    char *all = trace->damage.message;
    size_t length = strlen(all);

    if (!trace->damage_code)
        error_format(&trace->damage, "%s", damage->message);
    else if (length + strlen("; ") + strlen(damage->message) + sizeof(more) < ERROR_MESSAGE_SIZE)
        snprintf(all + length, ERROR_MESSAGE_SIZE - length, "; %s", damage->message);
    else if (!strstr(all, more))
        snprintf(all + length, ERROR_MESSAGE_SIZE - length, "%s", more);
    trace->damage_code = trace->damage_code ?: code;
}

int trace_set_window(struct trace *trace, const char *begin, const char *end, struct error *err)
{
    const char *const bounds[] = {begin, end};
    int64_t ignored;

    for (size_t i = 0; i < ARRAY_LENGTH(bounds); i++) {
        if (bounds[i] && window_parse_time(bounds[i], 0, &ignored, err) < 0)
            return -EINVAL;
        trace->bounds[i] = bounds[i] ? arena_strdup(&trace->arena, bounds[i]) : NULL;
        if (bounds[i] && !trace->bounds[i])
            return error_no_memory(err);
    }
    return 0;
}

int trace_settle_first(struct trace *trace, int rc, const struct error *err)
{
    const struct trace_source *source = merge_first(&trace->due);

    if (rc == -EAGAIN)
        return rc;
    if (rc < 0)
        trace_note_damage(trace, rc, err);
    if (rc > 0 && source->event.time <= trace->end)
        merge_advance_first(&trace->due, source->event.time);
    else
        merge_remove_first(&trace->due);
    trace->is_taken = false;
    return 0;
}

/* Every source stands at its first event. From here on, they skip what is before the window. */
static int enter_window(struct trace *trace, const struct trace_event *first, struct error *err)
{
    int64_t *const times[] = {&trace->begin, &trace->end};

    if (!(first->class->contexts & TRACE_TIME))
        return error_set(err, -EINVAL, "the event %s has no clock, so it is in no window of time",
                         first->class->title);
    for (size_t i = 0; i < ARRAY_LENGTH(times); i++)
        if (trace->bounds[i] && window_parse_time(trace->bounds[i], first->time, times[i], err) < 0)
            return -EINVAL;
    if (trace->end < trace->begin)
        return error_set(err, -EINVAL, "the window ends before it begins");
    if (first->time < trace->begin)
        trace->losses = (struct trace_losses){0};
    for (struct trace_source *source;
         (source = merge_first(&trace->due)) && source->event.time < trace->begin;) {
        int rc;

        do
            rc = source->operations->next(source, err);
        while (rc > 0 && source->event.time < trace->begin);
        trace_settle_first(trace, rc, err);
    }
    return 0;
}

static int start_sources(struct trace *trace, struct error *err)
{
    trace->begin = INT64_MIN;
    trace->end = INT64_MAX;
    for (; trace->started < trace->sources.count; trace->started++) {
        struct trace_source *source = trace->sources.items[trace->started];
        int rc = source->operations->next(source, err);

        if (rc == -EAGAIN)
            return rc;
        if (rc > 0 && merge_add(&trace->due, source, source->event.time, trace->started) < 0)
            rc = error_no_memory(err);
        if (rc < 0)
            trace_note_damage(trace, rc, err);
    }

    struct trace_source *first = merge_first(&trace->due);
    if (!first)
        return 0;
    trace_identify(first);
    if (!trace->targets.count && trace_add_target(trace, (int)(first->event.pid & INT32_MAX)) < 0)
        return error_no_memory(err);
    return trace->bounds[0] || trace->bounds[1] ? enter_window(trace, &first->event, err) : 0;
}

int trace_peek(struct trace *trace, struct trace_source **out, struct error *err)
{
    struct trace_source *source = merge_first(&trace->due);
    int rc = 0;

    if (trace->is_taken)
        rc = trace_settle_first(trace, source->operations->next(source, err), err);
    else if (trace->started < trace->sources.count)
        rc = start_sources(trace, err);
    if (rc < 0)
        return rc;
    source = merge_first(&trace->due);
    if (source && source->event.time <= trace->end) {
        trace_identify(source);
        *out = source;
        return 1;
    }
    if (trace->damage_code)
        *err = trace->damage;
    return trace->damage_code;
}

void trace_release(struct trace *trace)
{
    for (size_t i = 0; i < trace->sources.count; i++)
        trace->sources.items[i]->operations->destroy(trace->sources.items[i]);
    vector_release(&trace->sources);
    merge_release(&trace->due);
    vector_release(&trace->classes);
    vector_release(&trace->targets);
    map_release(&trace->foreign_classes);
    map_release(&trace->shared);
    arena_release(&trace->arena);
}
