#include "engine/kernel/engine.h"

#include "engine/kernel/following.h"
#include "engine/kernel/misses.h"
#include "engine/kernel/new_files.h"
#include "engine/kernel/spaces.h"
#include "providers/kernel/everywhere.h"

struct kernel_engine {
    struct engine base;
    struct engine_setup setup;
    struct attacher attacher;
    struct ebpf_machine *machine;
    struct spaces spaces;
    struct following following;
    struct new_files new_files;
    bool told_of_32_bit_calls;
};

static bool reads_current_thread(const struct dif_object *object)
{
    for (uint32_t i = 0; i < object->length; i++)
        if (dif_opcode(object->code[i]) == DIF_LDGS &&
            dif_index(object->code[i]) == VARIABLE_CURTHREAD)
            return true;
    return false;
}

bool kernel_engine_is_wanted(const struct engine_setup *setup)
{
    const struct dif_program *program = script_program(setup->script);

    for (size_t i = 0; i < program->objects.count; i++)
        if (reads_current_thread(program->objects.items[i]))
            return kernel_is_permitted();
    return catalog_kernel(setup->catalog)->has_lent_symbol ||
           catalog_everywhere(setup->catalog)->descriptions.count > 0;
}

static struct kernel_engine *self_of(struct engine *engine)
{
    return (struct kernel_engine *)engine;
}

static enum engine_state state(struct engine *engine, int *exit_status)
{
    struct kernel_engine *self = self_of(engine);
    enum engine_state state = ebpf_machine_state(self->machine, exit_status);

    return state == ENGINE_RUNNING && self->setup.target_count && !tree_count(self->setup.tree) &&
                   !following_expects_child(&self->following)
               ? ENGINE_FINISHED
               : state;
}

/* The probes begin straight after BEGIN, so that they see what its system() does. */
static int fire(struct engine *engine, const struct probe *probe, struct error *err)
{
    struct kernel_engine *self = self_of(engine);
    int rc = ebpf_machine_fire(self->machine, probe, NULL, err);

    if (rc == 0 && probe->kind == PROBE_BEGIN) {
        misses_start(&self->attacher);
        ebpf_machine_start(self->machine);
    }
    return rc;
}

static int wait_for_events(struct engine *engine, int64_t nanoseconds, struct error *err)
{
    return tree_wait(self_of(engine)->setup.tree, nanoseconds, err);
}

static int drain(struct engine *engine, struct error *err)
{
    spaces_grow_stale(&self_of(engine)->spaces);
    return ebpf_machine_drain(self_of(engine)->machine, err);
}

static int snapshot(struct engine *engine, struct error *err)
{
    spaces_grow_stale(&self_of(engine)->spaces);
    return ebpf_machine_snapshot(self_of(engine)->machine, err);
}

static void report_32_bit_calls(struct kernel_engine *self)
{
    if (self->told_of_32_bit_calls || !ebpf_machine_control(self->machine)->saw_32_bit_call)
        return;
    self->told_of_32_bit_calls = true;
    attacher_notice(&self->attacher, "some program makes 32-bit system calls, which fire syscall32 "
                                     "probes and not syscall ones");
}

static int collect(struct engine *engine, struct error *err)
{
    struct kernel_engine *self = self_of(engine);

    misses_report(&self->attacher);
    report_32_bit_calls(self);
    spaces_grow_stale(&self->spaces);
    return ebpf_machine_collect(self->machine, err);
}

/* Detaching can be slow, so it waits until the results are out. */
static int stop(struct engine *engine, struct error *err)
{
    (void)err;
    ebpf_machine_stop(self_of(engine)->machine);
    following_stop(&self_of(engine)->following);
    new_files_stop(&self_of(engine)->new_files);
    misses_end(&self_of(engine)->attacher);
    return 0;
}

static struct space *space(struct engine *engine, uint32_t number)
{
    struct kernel_engine *self = self_of(engine);

    if (!number)
        return kernel_space(self->attacher.kernel);
    return spaces_find(&self->spaces, (int)number,
                       tree_space_of_pid(self->setup.tree, (int)number));
}

static void destroy(struct engine *engine)
{
    struct kernel_engine *self = self_of(engine);

    if (self->machine)
        ebpf_machine_stop(self->machine);
    following_stop(&self->following);
    new_files_stop(&self->new_files);
    attacher_release(&self->attacher);
    misses_release(&self->attacher.misses);
    ebpf_machine_destroy(self->machine);
    spaces_release(&self->spaces);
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

static int prepare(struct kernel_engine *self, struct error *err)
{
    const struct engine_setup *setup = &self->setup;
    size_t count;
    const struct enabling *enablings = script_enablings(setup->script, &count);
    int rc = attacher_plan(&self->attacher, setup, err);

    if (rc < 0)
        return rc;
    rc = ebpf_machine_create(script_program(setup->script), setup->options, &setup->sink,
                             self->attacher.event_size, &self->machine, err);
    if (rc == -EPERM)
        return error_set(err, rc,
                         "the kernel does not let this process use BPF; " KERNEL_STILL_WORKS);
    if (rc == 0 && setup->split)
        rc = ebpf_machine_share(self->machine, setup->split, err);
    if (rc == 0)
        rc = ebpf_machine_enable(self->machine, enablings, count, err);
    if (rc == 0)
        rc = attacher_attach(&self->attacher, self->machine, err);
    if (rc == 0)
        rc = following_start(&self->following, &self->attacher, err);
    if (rc == 0)
        rc = new_files_start(&self->new_files, &self->attacher, err);
    if (rc < 0)
        return rc;
    if (setup->options->bufpolicy == BUFFER_BLOCK)
        attacher_notice(&self->attacher,
                        "bufpolicy=block has no effect in the kernel, where a probe cannot wait: "
                        "a full buffer drops records, and they are counted");
    for (size_t i = 0; i < setup->target_count; i++)
        ebpf_machine_learn_space(self->machine, target_space(setup->targets[i]));
    if (setup->target_count == 0)
        ebpf_machine_learn_system(self->machine);
    return 0;
}

int kernel_engine_create(const struct engine_setup *setup, struct engine **out, struct error *err)
{
    if (!kernel_is_permitted())
        return error_set(err, -EPERM,
                         "the kernel engine needs root, or CAP_BPF and CAP_PERFMON; without "
                         "them, " KERNEL_STILL_WORKS);

    struct kernel_engine *self = calloc(1, sizeof(*self));

    if (!self)
        return error_no_memory(err);
    self->base.operations = &operations;
    self->setup = *setup;

    int rc = prepare(self, err);

    if (rc < 0) {
        destroy(&self->base);
        return rc;
    }
    *out = &self->base;
    return 0;
}
