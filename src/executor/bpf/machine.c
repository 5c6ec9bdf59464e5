#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <unistd.h>

#include "executor/bpf/state.h"
#include "executor/delivery.h"
#include "runtime/clock.h"
#include "runtime/system.h"

enum {
    PROBES_SIZE = 7 << 19, /* some 40,000 probes, and a small script's memory is still 4 MiB */
};

int ebpf_machine_create(const struct dif_program *program, const struct options *options,
                        const struct engine_sink *sink, uint32_t event_size,
                        struct ebpf_machine **out, struct error *err)
{
    struct ebpf_machine *machine;
    int cpu_count;
    int rc;

    libbpf_set_print(NULL);
    cpu_count = libbpf_num_possible_cpus();
    if (cpu_count <= 0)
        return error_set(err, -ENOENT, "cannot count the CPUs; is /sys mounted?");
    machine = calloc(1, sizeof(*machine));
    if (!machine)
        return error_no_memory(err);
    *machine = (struct ebpf_machine){.program = program, .options = options, .sink = sink};
    rc = ebpf_layout_plan(program, options, (uint32_t)cpu_count, event_size, PROBES_SIZE,
                          &machine->layout, err);
    if (rc == 0)
        rc = ebpf_machine_make_maps(machine, err);
    if (rc < 0) {
        ebpf_machine_destroy(machine);
        return rc;
    }
    *out = machine;
    return 0;
}

void ebpf_machine_destroy(struct ebpf_machine *machine)
{
    if (!machine)
        return;
    for (size_t id = 0; id < machine->probes.count; id++) {
        if (machine->probes.items[id].program > 0)
            close(machine->probes.items[id].program);
        vector_release(&machine->probes.items[id].epids);
    }
    ebpf_machine_close_services(machine);
    ebpf_machine_close_exchange(machine);
    ebpf_machine_close_maps(machine);
    map_release(&machine->files);
    ebpf_layout_release(&machine->layout);
    vector_release(&machine->enablings);
    vector_release(&machine->probes);
    text_release(&machine->held);
    free(machine);
}

static int add_enabling(struct ebpf_machine *machine, const struct enabling *enabling)
{
    struct ebpf_enabled *enabled;

    while (machine->probes.count <= enabling->probe->id) {
        if (vector_push(&machine->probes, (struct ebpf_enabled){0}) < 0)
            return -ENOMEM;
    }
    enabled = &machine->probes.items[enabling->probe->id];
    enabled->probe = enabling->probe;
    if (vector_push(&machine->enablings, *enabling) < 0)
        return -ENOMEM;
    if (!split_gives(machine->split, enabling->probe, ATTACH_IN_KERNEL))
        return 0;
    return vector_push(&enabled->epids, (uint32_t)machine->enablings.count);
}

/* The table only grows, so firings can go on reading it. */
static int copy_strings(struct ebpf_machine *machine, struct error *err)
{
    const struct text *strings = &machine->program->strings;

    if (strings->length > machine->layout.strings.size)
        return error_set(err, -E2BIG, "the clauses for new probes have too many new strings");
    if (strings->length > 0)
        memcpy(machine->memory.bytes + machine->layout.strings.offset, strings->data,
               strings->length);
    for (uint32_t i = 0; i < machine->layout.slot_count; i++)
        store_release(&ebpf_machine_slot(machine, i)->regions[REGION_STRINGS].size,
                      (uint32_t)strings->length);
    return 0;
}

static void describe_own(struct ebpf_code *code, unsigned usage, void *context)
{
    (void)usage;
    (void)context;
    for (int16_t at = 0; at < (int16_t)(EBPF_ARGUMENTS * sizeof(uint64_t));
         at += (int16_t)sizeof(uint64_t)) {
        ebpf_load(code, sizeof(uint64_t), BPF_REG_0, EBPF_CONTEXT, at);
        ebpf_store(code, sizeof(uint64_t), EBPF_FIRING, (int16_t)(EBPF_AT(arguments) + at),
                   BPF_REG_0);
    }
}

/* Nothing attaches these programs: dowse has the kernel run them. */
static int load_own_probes(struct ebpf_machine *machine, struct error *err)
{
    const struct ebpf_site site = {"dowse_own", BPF_PROG_TYPE_RAW_TRACEPOINT,
                                   .describe = describe_own};

    for (size_t id = 0; id < machine->probes.count; id++) {
        struct ebpf_enabled *enabled = &machine->probes.items[id];

        if (!enabled->epids.count || enabled->program || !ebpf_is_own_probe(enabled->probe))
            continue;
        enabled->program = ebpf_machine_load(machine, &site, &enabled->probe, 1, err);
        if (enabled->program < 0)
            return enabled->program;
    }
    return 0;
}

int ebpf_machine_enable(struct ebpf_machine *machine, const struct enabling *enablings,
                        size_t count, struct error *err)
{
    int rc = copy_strings(machine, err);

    while (rc == 0 && machine->enablings.count < count) {
        if (add_enabling(machine, &enablings[machine->enablings.count]) < 0)
            rc = error_no_memory(err);
    }
    return rc < 0 ? rc : load_own_probes(machine, err);
}

int ebpf_machine_fire(struct ebpf_machine *machine, const struct probe *probe,
                      const uint64_t arguments[EBPF_ARGUMENTS], struct error *err)
{
    static const uint64_t zeros[EBPF_ARGUMENTS];
    struct bpf_test_run_opts options = {.sz = sizeof(options),
                                        .ctx_in = arguments ? arguments : zeros,
                                        .ctx_size_in = sizeof(zeros)};

    if (probe->kind == PROBE_BEGIN)
        machine->control->start = clock_from_kernel(CLOCK_MONOTONIC);
    if (probe->id >= machine->probes.count || machine->probes.items[probe->id].program <= 0)
        return 0;
    if (bpf_prog_test_run_opts(machine->probes.items[probe->id].program, &options) < 0)
        return error_errno(err, "cannot run %s in the kernel", probe->name);
    return 0;
}

void ebpf_machine_start(struct ebpf_machine *machine)
{
    store_release(&machine->control->started, true);
}

int ebpf_machine_descriptor(const struct ebpf_machine *machine)
{
    return ring_buffer__epoll_fd(machine->ring);
}

enum engine_state ebpf_machine_state(const struct ebpf_machine *machine, int *exit_status)
{
    return engine_state_of(load_acquire(&machine->control->stop), exit_status);
}

void ebpf_machine_stop(struct ebpf_machine *machine)
{
    __atomic_store_n(&machine->control->halted, true, __ATOMIC_SEQ_CST);
    ebpf_machine_await_firings(machine, -1);
    machine->control->drops[DROP_PARKED] = machine->control->parked_firings;
}
