#include "output/event_output.h"

#include <string.h>

#include "base/map.h"
#include "dif/compact.h"
#include "output/event_classes.h"
#include "output/reads_output.h"
#include "output/text/formatter.h"
#include "symbols/space.h"
#include "target/procfs/procfs.h"
#include "trace/recorder/tracepoints.h"

/* A class, and the run of actions that makes it. */
struct shape {
    struct event_class class;
    const uint32_t *key; /* the epid, then each action's index */
    size_t key_count;
};

/* A process has a new name, and a new space, after each exec. */
struct process_key {
    uint64_t pid;
    const struct space *space;
};

struct event_output {
    struct output base;
    struct output *inner;
    struct event_output_setup setup;
    int failure;
    struct arena arena;
    struct map shapes;
    VECTOR(const struct shape *) latest; /* for each enabling that has been seen; may be NULL */
    VECTOR(struct event_copy) copies;    /* by epid */
    struct reads_output reads;
    struct map execnames;
    struct process_key process; /* whose name the event has */

    /* The record in hand. */
    const struct record *record;
    const struct enabling *enabling;
    VECTOR(uint32_t) key;
    struct text payload;
    bool is_whole; /* a corrupt record may hold only part of an event */
    struct recorded_event event;
};

static struct event_output *self_of(struct output *output)
{
    return (struct event_output *)output;
}

static void check(struct event_output *self, int rc)
{
    if (rc < 0 && !self->failure)
        self->failure = rc;
}

#define TELL_SINK(self, operation, ...)                                          \
    do {                                                                         \
        if (!(self)->failure && (self)->setup.sink->operations->operation)       \
            check(self, (self)->setup.sink->operations->operation(__VA_ARGS__)); \
    } while (0)

static bool is_event(const struct event_output *self)
{
    if (self->enabling->object->kept_inputs)
        return false;
    return self->key.count > 1 || self->enabling->object->is_filled || self->setup.keeps_empty;
}

/* Declares the class of the record in hand if it is new. Returns NULL on failure. */
static const struct shape *find_shape(struct event_output *self)
{
    size_t size = self->key.count * sizeof(uint32_t);
    struct shape *shape = map_get(&self->shapes, self->key.items, size);

    if (shape)
        return shape;
    shape = arena_alloc(&self->arena, sizeof(*shape));
    if (!shape || !(shape->key = arena_copy(&self->arena, self->key.items, size))) {
        check(self, -ENOMEM);
        return NULL;
    }
    shape->key_count = self->key.count;
    shape->class.id = (uint32_t)self->shapes.count;
    check(self, event_class_describe(&shape->class, self->enabling, shape->key + 1,
                                     shape->key_count - 1, &self->arena));
    check(self, map_put(&self->shapes, shape->key, size, shape));
    TELL_SINK(self, declare, self->setup.sink, &shape->class);
    return self->failure ? NULL : shape;
}

/* A process that has ended can no longer be asked, so ask as soon as it has a probe. */
static void name_process(struct event_output *self, struct process_key process)
{
    char *name = map_get(&self->execnames, &process, sizeof(process));
    struct text read = {0};

    if (!name && (name = arena_alloc(&self->arena, EVENT_EXECNAME_SIZE))) {
        procfs_read((int)process.pid, "comm", &read);
        strncpy(name, text_string(&read), EVENT_EXECNAME_SIZE - 1);
        name[strcspn(name, "\n")] = '\0';
        text_release(&read);
        check(self, map_put(&self->execnames, &process, sizeof(process), name));
    }
    if (name)
        memcpy(self->event.thread.execname, name, EVENT_EXECNAME_SIZE);
    else
        check(self, -ENOMEM);
    self->process = process;
}

static void start_key(struct event_output *self, const struct enabling *enabling, uint32_t epid)
{
    self->enabling = enabling;
    self->key.count = 0;
    self->payload.length = 0;
    self->is_whole = true;
    check(self, vector_push(&self->key, epid));
}

/* Whether a compact record of this clause is an event's payload as it stands. */
static bool is_verbatim(const struct dif_object *object)
{
    for (uint32_t index = 0; index < object->action_count; index++) {
        const struct dif_action *action = &object->actions[index];

        if (!event_class_takes(action))
            return false;
        for (uint32_t i = 0; i < action->fields.count; i++)
            if (action->fields.items[i].kind > DIF_FIELD_FLOAT)
                return false;
    }
    return true;
}

static void note_copy(struct event_output *self, const struct shape *shape)
{
    int32_t size = dif_compact_size(self->enabling->object);
    struct event_copy copy = {0};

    if (!self->copies.count)
        check(self, vector_push(&self->copies, copy));
    if (shape && size >= 0 && is_verbatim(self->enabling->object))
        copy = (struct event_copy){shape->class.id, EVENT_HEADER_SIZE + (uint32_t)size};
    check(self, vector_push(&self->copies, copy));
}

/* So that a replay may name a probe that never fired. */
static void declare_enablings(struct event_output *self)
{
    size_t count;
    const struct enabling *enablings = script_enablings(self->setup.script, &count);

    while (self->latest.count < count && !self->failure) {
        const struct enabling *enabling = &enablings[self->latest.count];

        start_key(self, enabling, (uint32_t)self->latest.count + 1);
        for (uint32_t i = 0; i < enabling->object->action_count; i++)
            if (event_class_takes(&enabling->object->actions[i]))
                check(self, vector_push(&self->key, i));
        if (enabling->probe->space && enabling->probe->space != self->process.space)
            name_process(self, (struct process_key){(uint64_t)space_pid(enabling->probe->space),
                                                    enabling->probe->space});

        const struct shape *shape = !self->failure && is_event(self) ? find_shape(self) : NULL;
        check(self, vector_push(&self->latest, shape));
        note_copy(self, shape);
    }
    if (self->reads.programs && !self->failure)
        check(self, reads_output_declare(&self->reads));
}

static void begin_record(struct output *output, const struct record *record,
                         const struct probe *probe)
{
    struct event_output *self = self_of(output);
    size_t count;

    if (record->epid > self->latest.count)
        declare_enablings(self);
    start_key(self, &script_enablings(self->setup.script, &count)[record->epid - 1], record->epid);
    if (record->execname) {
        memcpy(self->event.thread.execname, record->execname, EVENT_EXECNAME_SIZE);
        self->process.pid = UINT64_MAX;
    } else if (record->pid != self->process.pid || probe->space != self->process.space) {
        name_process(self, (struct process_key){record->pid, probe->space});
    }
    self->record = record;
    self->event.time = record->timestamp;
    self->event.thread.serial = record->serial;
    self->event.thread.cpu = record->cpu;
    self->event.thread.pid = record->pid;
    self->event.thread.tid = record->tid;
}

/* A replay of the script will ask for the names of the addresses that a format names. */
static void note_names(const struct event_output *self, const struct dif_action *action,
                       const struct value *values)
{
    for (size_t i = 0; self->reads.programs && action->format && i < action->format->part_count;
         i++) {
        char conversion = action->format->parts[i].conversion;
        struct text unused = {0};

        if (conversion != 'a' && conversion != 'A')
            continue;
        formatter_printf(&(struct formatter){.out = &unused, .context = self->base.context},
                         action->format, values, action->fields.count);
        text_release(&unused);
        return;
    }
}

static void add_action(struct output *output, const struct dif_action *action,
                       const struct value *values)
{
    struct event_output *self = self_of(output);
    struct text *payload = &self->payload;

    if (event_class_names_process(action)) {
        memset(self->event.thread.execname, 0, EVENT_EXECNAME_SIZE);
        memcpy(self->event.thread.execname, values->bytes,
               values->size < EVENT_EXECNAME_SIZE ? values->size : EVENT_EXECNAME_SIZE - 1);
        self->process.pid = UINT64_MAX;
        return;
    }
    note_names(self, action, values);
    check(self, vector_push(&self->key, (uint32_t)(action - self->enabling->object->actions)));
    for (const struct value *value = values; value < values + action->fields.count; value++) {
        if (!value->bytes) {
            char *room = text_extend(payload, sizeof(value->integer));

            if (!room)
                break;
            memcpy(room, &value->integer, sizeof(value->integer));
            payload->length -= sizeof(value->integer) - value->field->size;
        } else if (value->field->printer) {
            self->is_whole &=
                self->setup.keeps_empty ||
                (self->enabling->probe->is_event &&
                 tracepoint_pack(self->enabling->probe, value->bytes, value->size, payload));
        } else if (value->field->kind == DIF_FIELD_BYTES) {
            text_append(payload, value->bytes, value->size);
        } else {
            text_append(payload, value->bytes, strnlen(value->bytes, value->size));
            text_append(payload, "", 1);
        }
    }
}

static bool fits(const struct shape *shape, const struct event_output *self)
{
    if (!shape || shape->key_count != self->key.count)
        return false;
    for (size_t i = 1; i < shape->key_count; i++)
        if (shape->key[i] != self->key.items[i])
            return false;
    return true;
}

static void end_record(struct output *output)
{
    struct event_output *self = self_of(output);

    check(self, self->payload.failed ? -ENOMEM : 0);
    if (self->failure || !is_event(self))
        return;
    if (!self->is_whole || (self->key.count == 1 && self->enabling->probe->is_event &&
                            self->enabling->object->is_filled)) {
        TELL_SINK(self, discard, self->setup.sink, 1);
        return;
    }

    const struct shape **shape = &self->latest.items[self->key.items[0] - 1];
    if (!fits(*shape, self) && !(*shape = find_shape(self)))
        return;
    self->event.class = &(*shape)->class;
    self->event.payload = self->payload.data ? self->payload.data : "";
    self->event.size = self->payload.length;
    TELL_SINK(self, write, self->setup.sink, &self->event);
}

static bool is_text(const struct output *output)
{
    return output->context->options->oformat == OUTPUT_TEXT;
}

/* Text has no use for the record, whose columns it would print. */
static void pass_printa(struct output *output, const struct table *table,
                        const struct format *format)
{
    const struct event_output *self = self_of(output);
    const struct output_operations *inner = self->inner->operations;

    if (!inner->printa) {
        inner->summary(self->inner, table);
        return;
    }
    if (!is_text(output) && inner->begin_record)
        inner->begin_record(self->inner, self->record, self->enabling->probe);
    inner->printa(self->inner, table, format);
    if (!is_text(output) && inner->end_record)
        inner->end_record(self->inner);
}

static void pass_summary(struct output *output, const struct table *table)
{
    struct output *inner = self_of(output)->inner;

    if (!is_text(output))
        inner->operations->summary(inner, table);
    else if (table->row_count)
        inner->operations->printa(inner, table, NULL);
}

static void end_trace(struct output *output)
{
    struct event_output *self = self_of(output);

    declare_enablings(self);
    TELL_SINK(self, end, self->setup.sink);
    if (!is_text(output) && self->inner->operations->end_trace)
        self->inner->operations->end_trace(self->inner);
}

static const char *pass_finish(struct output *output)
{
    struct output *inner = self_of(output)->inner;

    return !is_text(output) && inner->operations->finish ? inner->operations->finish(inner) : NULL;
}

static void pass_problem(struct output *output, const struct problem *problem)
{
    struct output *inner = self_of(output)->inner;

    if (inner->operations->problem)
        inner->operations->problem(inner, problem);
}

static void destroy(struct output *output)
{
    struct event_output *self = self_of(output);

    self->inner->operations->destroy(self->inner);
    reads_output_release(&self->reads);
    map_release(&self->shapes);
    map_release(&self->execnames);
    vector_release(&self->latest);
    vector_release(&self->copies);
    vector_release(&self->key);
    text_release(&self->payload);
    arena_release(&self->arena);
    free(self);
}

struct output *event_output_create(struct output *inner, const struct event_output_setup *setup)
{
    static const struct output_operations operations = {
        .begin_record = begin_record,
        .action = add_action,
        .printa = pass_printa,
        .end_record = end_record,
        .end_trace = end_trace,
        .summary = pass_summary,
        .finish = pass_finish,
        .problem = pass_problem,
        .destroy = destroy,
    };
    struct event_output *self = inner ? calloc(1, sizeof(*self)) : NULL;

    if (!self) {
        if (inner)
            inner->operations->destroy(inner);
        return NULL;
    }
    self->base = *inner;
    self->base.operations = &operations;
    self->inner = inner;
    self->setup = *setup;
    self->reads = (struct reads_output){setup->sink, setup->script, .programs = setup->programs};
    TELL_SINK(self, plan, setup->sink,
              &(struct event_plan){script_program(setup->script)->strsize,
                                   (uint64_t)inner->context->options->recordsize});
    TELL_SINK(self, begin, setup->sink, setup->target);
    return &self->base;
}

void event_output_copy(struct output *output, struct event_run *run)
{
    struct event_output *self = self_of(output);

    if (!reads_output_takes(&self->reads, run))
        TELL_SINK(self, copy, self->setup.sink, run, self->copies.items, self->copies.count);
    else if (!self->failure)
        check(self, reads_output_copy(&self->reads, run));
}

int event_output_keep_reads(struct output *output)
{
    struct event_output *self = self_of(output);
    int rc = self->failure ? 0 : reads_output_write(&self->reads, self->record, self->event);

    if (rc == -EBADMSG)
        return rc;
    check(self, rc);
    return 0;
}

uint64_t event_output_take_overflows(struct output *output)
{
    uint64_t count = self_of(output)->reads.overflows;

    self_of(output)->reads.overflows = 0;
    return count;
}

void event_output_discard(struct output *output, uint64_t count)
{
    struct event_output *self = self_of(output);

    TELL_SINK(self, discard, self->setup.sink, count);
}

int event_output_flush(struct output *output, struct error *err)
{
    struct event_output *self = self_of(output);

    declare_enablings(self);
    TELL_SINK(self, flush, self->setup.sink);
    if (!self->failure)
        return 0;
    return error_set(err, self->failure, "cannot write the recording: %s",
                     strerror(-self->failure));
}
