#include "engine/process/engine.h"

#include <poll.h>

#include "engine/process/family.h"
#include "runtime/clock.h"
#include "target/target.h"

/* Under bufpolicy=block a thread may be waiting for the next drain. */
enum {
    LONGEST_BLOCKING_WAIT = 500000
};

struct process_engine {
    struct engine base;
    struct tracing tracing;
    struct family family;
    VECTOR(struct pollfd) watched;
};

static struct process_engine *self_of(struct engine *engine)
{
    return (struct process_engine *)engine;
}

static struct machine *machine_of(struct engine *engine)
{
    return self_of(engine)->tracing.machine;
}

static int fire(struct engine *engine, const struct probe *probe, struct error *err)
{
    (void)err;
    /* A tick's arg0 is where the kernel was, and its arg1 where user code was: here. */
    const uint64_t tick[FIRING_ARGUMENTS] = {[1] = (uintptr_t)__builtin_return_address(0)};

    machine_fire(machine_of(engine), probe, probe->kind == PROBE_TICK ? tick : NULL);
    return 0;
}

static enum engine_state state(struct engine *engine, int *exit_status)
{
    struct process_engine *self = self_of(engine);
    enum engine_state state = machine_state(machine_of(engine), exit_status);

    if (state == ENGINE_RUNNING && self->tracing.setup.target_count && !self->family.members.count)
        return ENGINE_FINISHED;
    return state;
}

static int start(struct engine *engine, struct error *err)
{
    int status;

    return state(engine, &status) == ENGINE_RUNNING ? family_start(&self_of(engine)->family, err)
                                                    : 0;
}

/* The listener comes first, then each member's end. */
static int list_descriptors(struct process_engine *self)
{
    const struct listener *listener = self->tracing.listener;
    struct pollfd watch = {listener ? listener_descriptor(listener) : -1, POLLIN, 0};

    self->watched.count = 0;

    int rc = vector_push(&self->watched, watch);

    for (size_t i = 0; rc == 0 && i < self->family.members.count; i++) {
        watch.fd = target_exit_descriptor(self->family.members.items[i]->target);
        rc = vector_push(&self->watched, watch);
    }
    return rc;
}

static int wait_for_events(struct engine *engine, int64_t nanoseconds, struct error *err)
{
    struct process_engine *self = self_of(engine);

    if (list_descriptors(self) < 0)
        return error_no_memory(err);
    if (machine_is_behind(machine_of(engine)))
        nanoseconds = 0;
    if (self->tracing.setup.options->bufpolicy == BUFFER_BLOCK &&
        nanoseconds > LONGEST_BLOCKING_WAIT)
        nanoseconds = LONGEST_BLOCKING_WAIT;

    struct timespec timeout = {nanoseconds / NANOSECONDS_PER_SECOND,
                               nanoseconds % NANOSECONDS_PER_SECOND};
    int ready = ppoll(self->watched.items, self->watched.count, &timeout, NULL);

    if (ready < 0 && errno != EINTR)
        return error_errno(err, "cannot wait for the traced processes");
    if (ready > (self->watched.items[0].revents != 0))
        family_reap(&self->family);
    /* A thread that may make no system call cannot ring. */
    family_serve(&self->family);
    return 0;
}

static int drain(struct engine *engine, struct error *err)
{
    return machine_drain(machine_of(engine), err);
}

static int snapshot(struct engine *engine, struct error *err)
{
    return machine_snapshot(machine_of(engine), err);
}

static int collect(struct engine *engine, struct error *err)
{
    return machine_collect(machine_of(engine), err);
}

static int stop(struct engine *engine, struct error *err)
{
    struct family *family = &self_of(engine)->family;

    family_reap(family);

    int rc = machine_stop(machine_of(engine), family->members.count > 0, err);

    family_detach(family);
    return rc;
}

static struct space *space(struct engine *engine, uint32_t number)
{
    const struct family *family = &self_of(engine)->family;

    return number - 1 < family->spaces.count ? family->spaces.items[number - 1] : NULL;
}

static void destroy(struct engine *engine)
{
    struct process_engine *self = self_of(engine);

    family_release(&self->family);
    listener_destroy(self->tracing.listener);
    machine_destroy(self->tracing.machine);
    vector_release(&self->watched);
    free(self);
}

static const struct engine_operations operations = {
    .fire = fire,
    .start = start,
    .wait = wait_for_events,
    .drain = drain,
    .snapshot = snapshot,
    .collect = collect,
    .state = state,
    .stop = stop,
    .space = space,
    .destroy = destroy,
};

int process_engine_create(const struct engine_setup *setup, struct engine **out, struct error *err)
{
    struct process_engine *self = calloc(1, sizeof(*self));
    size_t count;
    const struct enabling *enablings = script_enablings(setup->script, &count);

    if (!self)
        return error_no_memory(err);
    self->base.operations = &operations;
    self->tracing.setup = *setup;

    int rc = machine_create(script_program(setup->script), setup->options,
                            &self->tracing.setup.sink, &self->tracing.machine, err);

    if (rc == 0)
        rc = machine_enable(self->tracing.machine, enablings, count, err);
    if (rc == 0)
        rc = family_init(&self->family, &self->tracing, err);
    if (rc < 0) {
        destroy(&self->base);
        return rc;
    }
    *out = &self->base;
    return 0;
}
