/*
 * perfetto_output.c - Chrome's trace-event JSON, which Perfetto and chrome://tracing show.
 *
 * An entry waits for its return, and the two become one slice. So a call that never returns, or
 * whose return is not probed, leaves nothing open: it becomes an instant, like any other record.
 */
#include <inttypes.h>
#include <string.h>

#include "base/map.h"
#include "output/formats/json.h"

enum {
    MOST_OPEN_CALLS = 1024, /* of one thread; past that, the oldest half is given up */
    NANOSECONDS_IN_MICROSECOND = 1000,
    SECOND = 1000000000
};

/* Readers take microseconds as doubles, which past this lose nanoseconds and misplace slices. */
#define LATEST_EXACT_TIME (UINT64_C(1) << 52)

struct timeline_item {
    const struct probe *probe;
    uint64_t timestamp;
    size_t actions; /* where they start in its thread's text */
};

struct thread {
    uint32_t pid;
    uint32_t tid;
    VECTOR(struct timeline_item) calls; /* that are open */
    struct text actions;                /* of each call in turn, each with a NUL */
    const struct probe *last_probe;
    uint32_t last_epid;
};

struct perfetto_output {
    struct output base;
    bool has_events;
    struct map threads;
    struct arena arena;
    const struct record *record;
    const struct probe *probe;
    bool has_records;
    int64_t origin; /* the seconds that are taken off every time */
    uint64_t latest;
    struct text actions;
    struct text scratch;
};

static void put_time(struct text *out, const char *name, uint64_t nanoseconds)
{
    text_printf(out, ",\"%s\":%" PRIu64 ".%03u", name, nanoseconds / NANOSECONDS_IN_MICROSECOND,
                (unsigned)(nanoseconds % NANOSECONDS_IN_MICROSECOND));
}

/* Leaves the event's object open. */
static struct text *begin_event(struct perfetto_output *perfetto, const char *name,
                                const char *category, uint64_t timestamp)
{
    struct text *out = &perfetto->base.writer->pending;

    writer_flush_if_full(perfetto->base.writer);
    text_puts(out, perfetto->has_events ? ",\n{\"name\":" : "{\"name\":");
    perfetto->has_events = true;
    json_c_string(out, name);
    text_puts(out, ",\"cat\":");
    json_c_string(out, category);

    int64_t since = (int64_t)(timestamp - (uint64_t)perfetto->origin * SECOND);
    put_time(out, "ts", since < 0 ? 0 : (uint64_t)since);
    return out;
}

static struct text *begin_thread_event(struct perfetto_output *perfetto,
                                       const struct thread *thread,
                                       const struct timeline_item *event, const char *name)
{
    const struct probe *probe = event->probe;
    struct text *out = begin_event(perfetto, name, *probe->module ? probe->module : probe->provider,
                                   event->timestamp);

    text_printf(out, ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32, thread->pid, thread->tid);
    return out;
}

static void write_instant(struct perfetto_output *perfetto, const struct thread *thread,
                          const struct timeline_item *event, const char *actions)
{
    const struct probe *probe = event->probe;
    struct text *name = &perfetto->scratch;

    name->length = 0;
    text_printf(name, "%s%s%s", probe->function, *probe->function ? ":" : "", probe->name);
    text_printf(begin_thread_event(perfetto, thread, event, text_string(name)),
                ",\"ph\":\"i\",\"s\":\"t\",\"args\":{\"actions\":[%s]}}", actions);
}

static const char *actions_of(struct thread *thread, size_t call)
{
    return thread->actions.failed ? "" : thread->actions.data + thread->calls.items[call].actions;
}

static void abandon_calls(struct perfetto_output *perfetto, struct thread *thread, size_t first,
                          size_t end)
{
    for (size_t i = first; i < end; i++)
        write_instant(perfetto, thread, &thread->calls.items[i], actions_of(thread, i));
}

static void abandon_oldest_calls(struct perfetto_output *perfetto, struct thread *thread)
{
    size_t count = thread->calls.count / 2;
    size_t size = thread->calls.items[count].actions;

    abandon_calls(perfetto, thread, 0, count);
    thread->calls.count -= count;
    for (size_t i = 0; i < thread->calls.count; i++) {
        thread->calls.items[i] = thread->calls.items[i + count];
        thread->calls.items[i].actions -= size;
    }
    thread->actions.length -= size;
    memmove(thread->actions.data, thread->actions.data + size, thread->actions.length);
}

static void open_call(struct perfetto_output *perfetto, struct thread *thread,
                      struct timeline_item event)
{
    if (thread->calls.count == MOST_OPEN_CALLS && !thread->actions.failed)
        abandon_oldest_calls(perfetto, thread);
    event.actions = thread->actions.length;
    text_append(&thread->actions, text_string(&perfetto->actions), perfetto->actions.length + 1);
    if (thread->actions.failed || vector_push(&thread->calls, event) < 0)
        perfetto->base.writer->pending.failed = true;
}

static bool is_same_function(const struct probe *a, const struct probe *b)
{
    return strcmp(a->function, b->function) == 0 && strcmp(a->module, b->module) == 0;
}

/* Returns false if no such call is open. */
static bool close_call(struct perfetto_output *perfetto, struct thread *thread,
                       struct timeline_item event)
{
    size_t count = thread->calls.count;
    const struct timeline_item *entry;
    struct text *out;

    while (count > 0 && !is_same_function(thread->calls.items[count - 1].probe, event.probe))
        count--;
    if (count == 0)
        return false;
    entry = &thread->calls.items[count - 1];
    abandon_calls(perfetto, thread, count, thread->calls.count);
    out = begin_thread_event(perfetto, thread, entry, event.probe->function);
    put_time(out, "dur",
             event.timestamp > entry->timestamp ? event.timestamp - entry->timestamp : 0);
    text_printf(out, ",\"ph\":\"X\",\"args\":{\"entry\":[%s],\"return\":[%s]}}",
                actions_of(thread, count - 1), text_string(&perfetto->actions));
    thread->actions.length = entry->actions;
    thread->calls.count = count - 1;
    return true;
}

static struct thread *thread_of(struct perfetto_output *perfetto, const struct record *record)
{
    uint32_t key[] = {record->pid, record->tid};
    struct thread *thread = map_get(&perfetto->threads, key, sizeof(key));

    if (thread)
        return thread;
    thread = arena_alloc(&perfetto->arena, sizeof(*thread));
    if (!thread || map_put(&perfetto->threads, key, sizeof(key), thread) < 0)
        return NULL;
    thread->pid = record->pid;
    thread->tid = record->tid;
    return thread;
}

static void begin_record(struct output *output, const struct record *record,
                         const struct probe *probe)
{
    struct perfetto_output *perfetto = (struct perfetto_output *)output;

    if (!perfetto->has_records && record->timestamp > LATEST_EXACT_TIME)
        perfetto->origin = (int64_t)record->timestamp / SECOND - ((int64_t)record->timestamp < 0);
    perfetto->has_records = true;
    perfetto->record = record;
    perfetto->probe = probe;
    perfetto->latest = record->timestamp;
    perfetto->actions.length = 0;
}

static void add_action(struct output *output, const struct dif_action *action,
                       const struct value *values)
{
    struct perfetto_output *perfetto = (struct perfetto_output *)output;

    json_add_action(&perfetto->actions, &perfetto->scratch, output->context, action, values);
}

static void add_event(struct output *output, struct trace_source *source)
{
    struct perfetto_output *perfetto = (struct perfetto_output *)output;

    json_add_event(&perfetto->actions, &perfetto->scratch, source);
}

static void end_record(struct output *output)
{
    struct perfetto_output *perfetto = (struct perfetto_output *)output;
    const struct record *record = perfetto->record;
    struct timeline_item event = {perfetto->probe, record->timestamp, 0};
    struct thread *thread = thread_of(perfetto, record);
    bool is_first_clause;

    if (!thread || perfetto->actions.failed) {
        output->writer->pending.failed = true;
        return;
    }
    is_first_clause = event.probe != thread->last_probe || record->epid <= thread->last_epid;
    thread->last_probe = event.probe;
    thread->last_epid = record->epid;
    if (is_first_clause && strcmp(event.probe->name, "entry") == 0)
        open_call(perfetto, thread, event);
    else if (!is_first_clause || strcmp(event.probe->name, "return") != 0 ||
             !close_call(perfetto, thread, event))
        write_instant(perfetto, thread, &event, text_string(&perfetto->actions));
}

/* Leaves the event's arguments open. */
static struct text *begin_global_event(struct output *output, const char *name)
{
    struct perfetto_output *perfetto = (struct perfetto_output *)output;
    struct text *out = begin_event(perfetto, name, "dowse", perfetto->latest);

    text_puts(out, ",\"pid\":0,\"tid\":0,\"ph\":\"i\",\"s\":\"g\",\"args\":{");
    return out;
}

static void write_rows(struct output *output, const struct table *table)
{
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            struct text *out = begin_global_event(output, "aggregation");

            json_row_members(out, table, row, column);
            text_puts(out, "}}");
        }
    }
}

static void write_problem(struct output *output, const struct problem *problem)
{
    struct text *out = begin_global_event(output, problem->type);

    text_printf(out, "\"count\":%" PRIu64 ",\"message\":", problem->count);
    json_c_string(out, problem->message);
    text_puts(out, "}}");
}

static const char *finish(struct output *output)
{
    struct perfetto_output *perfetto = (struct perfetto_output *)output;
    size_t cursor = 0;

    for (struct thread *thread; (thread = map_next(&perfetto->threads, &cursor));)
        abandon_calls(perfetto, thread, 0, thread->calls.count);
    text_printf(&output->writer->pending, "\n],\"otherData\":{\"origin_seconds\":%" PRId64 "}}\n",
                perfetto->origin);
    return NULL;
}

static void destroy(struct output *output)
{
    struct perfetto_output *perfetto = (struct perfetto_output *)output;
    size_t cursor = 0;

    for (struct thread *thread; (thread = map_next(&perfetto->threads, &cursor));) {
        vector_release(&thread->calls);
        text_release(&thread->actions);
    }
    map_release(&perfetto->threads);
    arena_release(&perfetto->arena);
    text_release(&perfetto->actions);
    text_release(&perfetto->scratch);
    free(perfetto);
}

struct output *perfetto_output_create(struct writer *writer, const struct value_context *context)
{
    static const struct output_operations operations = {
        .begin_record = begin_record,
        .action = add_action,
        .event = add_event,
        .end_record = end_record,
        .summary = write_rows,
        .problem = write_problem,
        .finish = finish,
        .destroy = destroy,
    };

    text_puts(&writer->pending, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
    writer_replace_file(writer);
    return output_allocate(sizeof(struct perfetto_output), &operations, writer, context);
}
