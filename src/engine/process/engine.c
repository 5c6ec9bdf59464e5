#include "engine/process/engine.h"

#include "dif/usage.h"
#include "engine/process/requests/forks.h"
#include "engine/process/requests/requests.h"
#include "symbols/space.h"

/* Under bufpolicy=block a thread may be waiting for the next drain. */
enum {
    LONGEST_BLOCKING_WAIT = 500000
};

struct process_engine {
    struct engine base;
    struct tracing tracing;
    struct tree_observer observer;
};

static struct process_engine *self_of(struct engine *engine)
{
    return (struct process_engine *)engine;
}

static struct machine *machine_of(struct engine *engine)
{
    return self_of(engine)->tracing.machine;
}

/* The tree's observer. */

static void serve(void *context)
{
    requests_serve(&self_of(context)->tracing);
}

static void hand_over(void *context)
{
    forks_hand_over(self_of(context)->tracing.forks);
}

static int arm(void *context, struct target *target, struct error *err)
{
    struct process_engine *self = context;
    struct tracing *tracing = &self->tracing;
    struct traced *traced = forks_find(tracing->forks, target);
    int rc = traced ? 0 : forks_add(tracing->forks, target, &traced, err);

    if (rc == 0)
        rc = traced_arm(traced, err);
    if (tracing->listener && self->observer.descriptors[0] < 0) {
        struct error why;

        self->observer.descriptors[0] = listener_descriptor(tracing->listener);
        if (forks_start(tracing->forks, &why) < 0)
            traced_notice(tracing, why.message);
    }
    return rc;
}

/* The thread that followed the fork has done all that the child needs. */
static void inherit(void *context, struct target *child)
{
    (void)context;
    (void)child;
}

/* Keys get their names as they are collected, which must be before the addresses are used again. */
static int unload(void *context, struct target *target, const struct object *object,
                  struct error *err)
{
    struct tracing *tracing = &self_of(context)->tracing;
    struct traced *traced = forks_find(tracing->forks, target);

    if (!traced || !traced->installed.ledger.address)
        return 0;

    struct ledger ledger = traced_ledger(traced);
    int rc = ledger_forget(&ledger, object->start, object->end, err);

    if (rc == 0 && dif_has_addresses_in_keys(script_program(tracing->setup.script)))
        rc = machine_collect(tracing->machine, err);
    return rc;
}

static void detach(struct traced *traced)
{
    struct ledger ledger = traced_ledger(traced);
    struct error why;

    if (!ledger.mapping->address || tracee_never_ran(ledger.tracee))
        return;

    int rc = ledger_close(&ledger, &why);

    traced->installed.ledger.address = 0;
    if (rc < 0 && rc != -ESRCH && rc != -ESTALE) {
        error_prefix(&why, "pid %d keeps its probes, which now do nothing", ledger.pid);
        traced_notice(traced->tracing, why.message);
    }
}

static void forget(void *context, struct target *target, enum tree_departure why)
{
    struct tracing *tracing = &self_of(context)->tracing;
    struct traced *traced = forks_find(tracing->forks, target);

    if (!traced)
        return;
    if (why == TREE_ABANDONED)
        detach(traced);
    machine_forget_process(tracing->machine, target_pid(target));
    forks_remove(tracing->forks, traced);
}

/* The engine. */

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
    const struct engine_setup *setup = &self_of(engine)->tracing.setup;
    enum engine_state state = machine_state(machine_of(engine), exit_status);

    return state == ENGINE_RUNNING && setup->target_count && !tree_count(setup->tree)
               ? ENGINE_FINISHED
               : state;
}

static int wait_for_events(struct engine *engine, int64_t nanoseconds, struct error *err)
{
    const struct engine_setup *setup = &self_of(engine)->tracing.setup;

    plans_trim(&self_of(engine)->tracing.plans);
    if (machine_is_behind(machine_of(engine)))
        nanoseconds = 0;
    if (setup->options->bufpolicy == BUFFER_BLOCK && nanoseconds > LONGEST_BLOCKING_WAIT)
        nanoseconds = LONGEST_BLOCKING_WAIT;
    return tree_wait(setup->tree, nanoseconds, err);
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
    struct tracing *tracing = &self_of(engine)->tracing;
    struct tree *tree = tracing->setup.tree;
    bool has_threads = false;

    forks_stop(tracing->forks);
    for (size_t i = 0; i < tree_count(tree); i++) {
        struct target *target = tree_member(tree, i);

        if (target_has_ended(target, NULL))
            forget(engine, target, TREE_ENDED);
        else
            has_threads = true;
    }

    int rc = machine_stop(tracing->machine, has_threads, err);

    for (size_t i = 0; i < tree_count(tree); i++) {
        struct traced *traced = forks_find(tracing->forks, tree_member(tree, i));

        if (traced)
            detach(traced);
    }
    return rc;
}

static struct space *space(struct engine *engine, uint32_t number)
{
    return tree_space(self_of(engine)->tracing.setup.tree, number);
}

static void destroy(struct engine *engine)
{
    struct process_engine *self = self_of(engine);

    forks_destroy(self->tracing.forks);
    tree_ignore(self->tracing.setup.tree, &self->observer);
    plans_release(&self->tracing.plans);
    listener_destroy(self->tracing.listener);
    machine_destroy(self->tracing.machine);
    free(self);
}

static const struct engine_operations operations = {
    .fire = fire,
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
    self->observer =
        (struct tree_observer){self, {-1, -1}, serve, hand_over, arm, inherit, unload, forget};

    int rc = machine_create(script_program(setup->script), setup->options,
                            &self->tracing.setup.sink, &self->tracing.machine, err);

    if (rc == 0 && setup->split)
        machine_share(self->tracing.machine, setup->split);
    if (rc == 0)
        rc = machine_enable(self->tracing.machine, enablings, count, err);
    if (rc == 0)
        rc = forks_create(&self->tracing, &self->tracing.forks, err);
    if (rc == 0)
        rc = tree_observe(setup->tree, &self->observer, err);
    if (rc < 0) {
        destroy(&self->base);
        return rc;
    }
    *out = &self->base;
    return 0;
}
