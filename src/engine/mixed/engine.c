#include "engine/mixed/engine.h"

#include "engine/kernel/engine.h"
#include "engine/mixed/plan.h"
#include "engine/mixed/timeline.h"
#include "engine/process/engine.h"
#include "runtime/system.h"
#include "target/tree.h"

/* One of the two engines, with the sink that it is given. */
struct part {
    struct mixed_engine *mixed;
    struct engine *engine;
    struct timeline_queue queue;
};

struct mixed_engine {
    struct engine base;
    struct engine_setup setup;
    struct split split;
    struct part process;
    struct part kernel;
    uint64_t horizon;      /* the process engine has handed over all its records up to this time */
    bool is_out_of_memory; /* a queue could not grow */

    /* For each of the program's updates, whether a clause in the process engine makes it. */
    VECTOR(bool) is_process_update;
    size_t surveyed_enablings;
};

static struct mixed_engine *self_of(struct engine *engine)
{
    return (struct mixed_engine *)engine;
}

/* What the engines deliver. A process can write anything, but speaks only for its own clauses. */

static const struct engine_sink *sink_of(const struct part *part)
{
    return &part->mixed->setup.sink;
}

static bool is_forged(const struct part *part, uint32_t epid)
{
    const struct mixed_engine *self = part->mixed;
    size_t count;
    const struct enabling *enablings = script_enablings(self->setup.script, &count);

    return part == &self->process &&
           !split_gives(&self->split, enablings[epid - 1].probe, ATTACH_IN_PROCESS);
}

static int count_forgery(const struct part *part)
{
    sink_of(part)->drops(sink_of(part)->context, DROP_CORRUPT, 1);
    return 0;
}

static int note_memory(struct part *part, int rc)
{
    part->mixed->is_out_of_memory |= rc < 0;
    return rc;
}

static int take_record(void *context, const struct record *record)
{
    struct part *part = context;

    return is_forged(part, record->epid)
               ? count_forgery(part)
               : note_memory(part, timeline_add_record(&part->queue, record));
}

static int take_fault(void *context, const struct fault_report *report)
{
    struct part *part = context;

    return is_forged(part, report->epid)
               ? count_forgery(part)
               : note_memory(part, timeline_add_fault(&part->queue, report));
}

/* The script gains enablings and updates as libraries are loaded. */
static int survey_updates(struct mixed_engine *self)
{
    size_t count;
    const struct enabling *enablings = script_enablings(self->setup.script, &count);

    while (self->is_process_update.count < script_program(self->setup.script)->updates.count)
        if (vector_push(&self->is_process_update, false) < 0)
            return -ENOMEM;
    for (; self->surveyed_enablings < count; self->surveyed_enablings++) {
        const struct enabling *enabling = &enablings[self->surveyed_enablings];
        const struct dif_object *object = enabling->object;

        if (!split_gives(&self->split, enabling->probe, ATTACH_IN_PROCESS))
            continue;
        for (uint32_t at = 0; at < object->length; at++)
            if (dif_opcode(object->code[at]) == DIF_AGG)
                self->is_process_update.items[dif_label(object->code[at])] = true;
    }
    return 0;
}

static int take_delta(void *context, const struct aggregation_delta *delta)
{
    struct part *part = context;
    struct mixed_engine *self = part->mixed;

    if (part == &self->process) {
        if (note_memory(part, survey_updates(self)) < 0)
            return -ENOMEM;
        if (!self->is_process_update.items[delta->update])
            return count_forgery(part);
    }
    return sink_of(part)->delta(sink_of(part)->context, delta);
}

static void take_drops(void *context, enum drop kind, uint64_t count)
{
    sink_of(context)->drops(sink_of(context)->context, kind, count);
}

static void take_notice(void *context, const char *message)
{
    sink_of(context)->notice(sink_of(context)->context, message);
}

static void take_horizon(void *context, uint64_t time)
{
    ((struct part *)context)->mixed->horizon = time;
}

/* The operations. */

#define CALL(part, operation, ...) (part).engine->operations->operation((part).engine, __VA_ARGS__)

static int explain(const struct mixed_engine *self, int rc, struct error *err)
{
    return self->is_out_of_memory ? error_no_memory(err) : rc;
}

/* Only one of them has the probe's clauses, but the kernel's probes start with its BEGIN. */
static int fire(struct engine *engine, const struct probe *probe, struct error *err)
{
    int rc = CALL(self_of(engine)->process, fire, probe, err);

    return rc < 0 ? rc : CALL(self_of(engine)->kernel, fire, probe, err);
}

/* Both wait in the tree's loop, and the process engine knows when a wait must be short. */
static int wait_for_events(struct engine *engine, int64_t nanoseconds, struct error *err)
{
    return CALL(self_of(engine)->process, wait, nanoseconds, err);
}

/* The kernel is drained last, so it too has handed over all that is before the horizon. */
static int drain(struct engine *engine, struct error *err)
{
    struct mixed_engine *self = self_of(engine);
    int rc = CALL(self->process, drain, err);

    if (rc == 0)
        rc = CALL(self->kernel, drain, err);
    if (rc == 0)
        rc = timeline_deliver(&self->process.queue, &self->kernel.queue, self->horizon,
                              &self->setup.sink);
    return explain(self, rc, err);
}

static int collect(struct engine *engine, struct error *err)
{
    struct mixed_engine *self = self_of(engine);
    int rc = CALL(self->process, collect, err);

    return explain(self, rc < 0 ? rc : CALL(self->kernel, collect, err), err);
}

static enum engine_state state(struct engine *engine, int *exit_status)
{
    enum engine_state process = CALL(self_of(engine)->process, state, exit_status);
    enum engine_state kernel = CALL(self_of(engine)->kernel, state, exit_status);

    return kernel == ENGINE_EXITED ? kernel : process;
}

/* Both stop at one moment, or the kernel's probes would go on seeing a self-> that is stale. */
static int stop(struct engine *engine, struct error *err)
{
    struct mixed_engine *self = self_of(engine);

    store_release(&((struct exchange *)self->split.memory)->has_stopped, true);

    int rc = CALL(self->kernel, stop, err);
    int process_rc = CALL(self->process, stop, err);

    return explain(self, process_rc < 0 ? process_rc : rc, err);
}

static struct space *space(struct engine *engine, uint32_t number)
{
    return number >= TREE_FIRST_SPACE ? CALL(self_of(engine)->process, space, number)
                                      : CALL(self_of(engine)->kernel, space, number);
}

static void release_part(struct part *part)
{
    if (part->engine)
        part->engine->operations->destroy(part->engine);
    timeline_release(&part->queue);
}

static void destroy(struct engine *engine)
{
    struct mixed_engine *self = self_of(engine);

    release_part(&self->process);
    release_part(&self->kernel);
    vector_release(&self->split.variables);
    vector_release(&self->is_process_update);
    free(self);
}

static const struct engine_operations operations = {
    .fire = fire,
    .wait = wait_for_events,
    .drain = drain,
    .collect = collect,
    .state = state,
    .stop = stop,
    .space = space,
    .destroy = destroy,
};

static int create_part(struct mixed_engine *self, struct part *part,
                       int (*create)(const struct engine_setup *, struct engine **, struct error *),
                       struct error *err)
{
    struct engine_setup setup = self->setup;

    part->mixed = self;
    setup.split = &self->split;
    setup.sink = (struct engine_sink){.context = part,
                                      .record = take_record,
                                      .fault = take_fault,
                                      .delta = take_delta,
                                      .drops = take_drops,
                                      .notice = take_notice,
                                      .horizon = take_horizon};
    return create(&setup, &part->engine, err);
}

int mixed_engine_create(const struct engine_setup *setup, struct engine **out, struct error *err)
{
    struct mixed_engine *self = calloc(1, sizeof(*self));

    *out = NULL;
    if (!self)
        return error_no_memory(err);
    self->base.operations = &operations;
    self->setup = *setup;

    int rc = plan_split(setup, &self->split, err);

    if (rc < 0) {
        destroy(&self->base);
        return rc == -ENOTSUP ? 0 : rc;
    }
    rc = create_part(self, &self->kernel, kernel_engine_create, err);
    if (rc == 0)
        rc = create_part(self, &self->process, process_engine_create, err);
    if (rc < 0)
        destroy(&self->base);
    else
        *out = &self->base;
    return rc;
}
