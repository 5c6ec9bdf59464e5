/*
 * The maps, and what is in them before any probe fires.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "arch/arch.h"
#include "codegen/bpf/loops.h"
#include "executor/bpf/state.h"
#include "runtime/clock.h"

#define LARGEST_RING (UINT64_C(1) << 30)

enum {
    SMALLEST_RING = 256 << 10,
    ELEMENT_OVERHEAD = 64, /* the kernel's header and bucket */
    CALLS_IN_PROGRESS = 16 << 10,
    MOST_NOTES = 16 << 10,
    PARKED_FIRINGS_SIZE = 4 << 20, /* but there is room for as many as there are slots */
    REQUESTS_SIZE = 64 << 10,
    MOST_CHUNKS = 256 << 10,
    KERNEL_MINOR_BITS = 20,
};

int ebpf_make_map(enum bpf_map_type type, const char *name, uint32_t key_size, uint32_t value_size,
                  uint64_t count, uint32_t flags, struct error *err)
{
    struct bpf_map_create_opts options = {.sz = sizeof(options), .map_flags = flags};
    int descriptor = bpf_map_create(type, name, key_size, value_size,
                                    count < INT32_MAX ? (uint32_t)count : INT32_MAX, &options);

    if (descriptor == -EPERM)
        return error_set(err, -EPERM, "not allowed to use BPF");
    if (descriptor < 0)
        return error_set(err, descriptor, "cannot make the BPF map %s: %s", name,
                         strerror(-descriptor));
    return descriptor;
}

static int make_shared(struct ebpf_machine *machine, const char *name, enum ebpf_binding map,
                       enum ebpf_binding mask, struct mapping *mapping, struct error *err)
{
    int32_t *bindings = machine->layout.bindings;
    uint32_t size = (uint32_t)bindings[mask] + 1 + 2 * ((uint32_t)bindings[EBPF_SIZE_MASK] + 1);
    void *bytes;

    bindings[map] =
        ebpf_make_map(BPF_MAP_TYPE_ARRAY, name, sizeof(uint32_t), size, 1, BPF_F_MMAPABLE, err);
    if (bindings[map] < 0)
        return bindings[map];
    bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bindings[map], 0);
    if (bytes == MAP_FAILED)
        return error_errno(err, "cannot map the BPF map %s", name);
    *mapping = (struct mapping){bytes, size};
    return 0;
}

static int make_ring(struct ebpf_machine *machine, struct error *err)
{
    int32_t *descriptor = &machine->layout.bindings[EBPF_RECORDS];
    uint64_t wanted = (uint64_t)machine->options->bufsize;
    uint64_t size = SMALLEST_RING;

    while (size < wanted && size < LARGEST_RING)
        size *= 2;
    machine->control->record_limit = wanted < size - size / 8 ? wanted : size - size / 8;
    *descriptor = ebpf_make_map(BPF_MAP_TYPE_RINGBUF, "dowse_records", 0, 0, size, 0, err);
    if (*descriptor < 0)
        return *descriptor;
    machine->ring = ring_buffer__new(*descriptor, ebpf_machine_take_record, machine, NULL);
    return machine->ring ? 0 : error_errno(err, "cannot map the record buffer");
}

/* Allocated at once, as the kernel cannot always allocate where a probe fires. */
static int make_elements(struct ebpf_machine *machine, struct error *err)
{
    for (size_t i = 0; i < machine->layout.elements.count; i++) {
        struct ebpf_elements *elements = &machine->layout.elements.items[i];
        uint64_t count = (uint64_t)machine->options->dynvarsize / machine->layout.elements.count /
                         (ELEMENT_OVERHEAD + (uint64_t)elements->key_size + elements->value_size);

        elements->descriptor =
            ebpf_make_map(BPF_MAP_TYPE_HASH, "dowse_elements", elements->key_size,
                          elements->value_size, count ? count : 1, 0, err);
        if (elements->descriptor < 0)
            return elements->descriptor;
    }
    return 0;
}

static void fill_control(struct ebpf_machine *machine)
{
    const struct ebpf_layout *layout = &machine->layout;
    const struct options *options = machine->options;
    struct stat namespace;

    *machine->control = (struct ebpf_control){
        .cpus = layout->cpus,
        .slot_size = layout->slot_size,
        .spare_slot = layout->first_slot + layout->slot_count * layout->slot_size,
        .strsize = machine->program->strsize,
        .scratch_size = layout->scratch.size,
        /* An iteration may take more than one turn of bpf_loop. */
        .loop_limit = (uint32_t)(options->loopmax < EBPF_MAX_TURNS / 8 ? options->loopmax
                                                                       : EBPF_MAX_TURNS / 8),
        .table_size = layout->table_size,
        .chain_shift = layout->chain_shift,
        .speculations = layout->speculations.offset,
        .speculation_count = (uint32_t)options->nspec,
        .speculation_size = layout->speculation_size,
        .fills = options->bufpolicy == BUFFER_FILL,
        .wall_offset =
            (int64_t)(clock_from_kernel(CLOCK_REALTIME) - clock_from_kernel(CLOCK_MONOTONIC)),
    };
    if (stat("/proc/self/ns/pid", &namespace) == 0 &&
        namespace.st_ino != EBPF_FIRST_PID_NAMESPACE) {
        machine->layout.has_pid_namespace = true;
        machine->control->pid_namespace_inode = namespace.st_ino;
        machine->control->pid_namespace_device =
            (uint64_t)major(namespace.st_dev) << KERNEL_MINOR_BITS | minor(namespace.st_dev);
    }
}

static struct ebpf_span in_slot(uint32_t slot, struct ebpf_span part)
{
    return (struct ebpf_span){slot + part.offset, part.size};
}

static void fill_slot(const struct ebpf_layout *layout, struct ebpf_firing *firing, uint32_t slot)
{
    firing->slot = slot;
    firing->key = slot + layout->key.offset;
    firing->record = slot + layout->record.offset;
    firing->thread_copy = slot + layout->thread_copy.offset;
    firing->kept_string = slot + layout->kept_string.offset;
    firing->cursors[EBPF_TO_KEY].end = firing->key + layout->key.size;
    firing->cursors[EBPF_TO_RECORD].end = firing->record + layout->record.size;
    firing->regions[REGION_TEMPORARY] = in_slot(slot, layout->temporaries);
    firing->regions[REGION_SCRATCH] = in_slot(slot, layout->scratch);
    firing->regions[REGION_LOCAL] = in_slot(slot, layout->locals);
    firing->regions[REGION_THREAD] = in_slot(slot, layout->thread_variables);
    firing->regions[REGION_GLOBAL] = layout->globals;
    firing->regions[REGION_STRINGS].offset = layout->strings.offset;
    firing->regions[REGION_CONTEXT] =
        in_slot(slot, (struct ebpf_span){offsetof(struct ebpf_firing, execname), EBPF_NAME_SIZE});
    if (layout->event.size > 0)
        firing->regions[REGION_EVENT] = in_slot(slot, layout->event);
}

int ebpf_machine_make_maps(struct ebpf_machine *machine, struct error *err)
{
    const struct ebpf_layout *layout = &machine->layout;
    int rc =
        make_shared(machine, "dowse_memory", EBPF_MEMORY, EBPF_MEMORY_MASK, &machine->memory, err);

    if (rc < 0)
        return rc;
    machine->control = (void *)machine->memory.bytes;
    fill_control(machine);
    for (uint32_t i = 0; i < layout->slot_count; i++)
        fill_slot(layout, ebpf_machine_slot(machine, i),
                  layout->first_slot + i * layout->slot_size);
    rc = make_shared(machine, "dowse_tables", EBPF_TABLES, EBPF_TABLES_MASK, &machine->tables, err);
    if (rc == 0)
        rc = make_ring(machine, err);
    return rc < 0 ? rc : make_elements(machine, err);
}

void ebpf_machine_close_maps(struct ebpf_machine *machine)
{
    ring_buffer__free(machine->ring);
    if (machine->memory.bytes)
        munmap(machine->memory.bytes, machine->memory.size);
    if (machine->tables.bytes)
        munmap(machine->tables.bytes, machine->tables.size);
    for (int map = EBPF_MEMORY; map < EBPF_ELEMENTS; map++) {
        if (machine->layout.bindings[map] > 0)
            close(machine->layout.bindings[map]);
    }
    for (size_t i = 0; i < machine->layout.elements.count; i++) {
        if (machine->layout.elements.items[i].descriptor >= 0)
            close(machine->layout.elements.items[i].descriptor);
    }
}

int ebpf_machine_need_calls(struct ebpf_machine *machine, struct error *err)
{
    int32_t *descriptor = &machine->layout.bindings[EBPF_CALLS];

    if (*descriptor <= 0)
        *descriptor = ebpf_make_map(BPF_MAP_TYPE_LRU_HASH, "dowse_calls", EBPF_CALL_KEY_SIZE,
                                    sizeof(struct ebpf_entry), CALLS_IN_PROGRESS, 0, err);
    return *descriptor < 0 ? *descriptor : 0;
}

int ebpf_machine_need_notes(struct ebpf_machine *machine, struct error *err)
{
    int32_t *descriptor = &machine->layout.bindings[EBPF_NOTES];

    if (*descriptor <= 0)
        *descriptor =
            ebpf_make_map(BPF_MAP_TYPE_HASH, "dowse_notes", sizeof(struct ebpf_thread_key),
                          sizeof(struct ebpf_note), MOST_NOTES, 0, err);
    return *descriptor < 0 ? *descriptor : 0;
}

int ebpf_machine_need_parking(struct ebpf_machine *machine, struct error *err)
{
    const struct ebpf_layout *layout = &machine->layout;
    int32_t *descriptor = &machine->layout.bindings[EBPF_PARKED];

    if (*descriptor <= 0)
        *descriptor = ebpf_make_map(
            BPF_MAP_TYPE_HASH, "dowse_parked", sizeof(struct ebpf_thread_key), layout->slot_size,
            layout->slot_count + PARKED_FIRINGS_SIZE / layout->slot_size, 0, err);
    return *descriptor < 0 ? *descriptor : ebpf_machine_need_offsets(machine, err);
}

int ebpf_machine_requests(struct ebpf_machine *machine, struct error *err)
{
    int32_t *descriptor = &machine->layout.bindings[EBPF_REQUESTS];

    if (*descriptor <= 0)
        *descriptor =
            ebpf_make_map(BPF_MAP_TYPE_RINGBUF, "dowse_requests", 0, 0, REQUESTS_SIZE, 0, err);
    return *descriptor;
}

/* Its elements are allocated as they are added. */
int ebpf_machine_need_chunks(struct ebpf_machine *machine, struct error *err)
{
    int32_t *descriptor = &machine->layout.bindings[EBPF_CHUNKS];

    if (*descriptor <= 0 && ARCH_IS_DESCRIBED)
        *descriptor =
            ebpf_make_map(BPF_MAP_TYPE_HASH, "dowse_unwinding", sizeof(struct ebpf_chunk_key),
                          sizeof(struct ebpf_chunk), MOST_CHUNKS, BPF_F_NO_PREALLOC, err);
    return *descriptor < 0 ? *descriptor : 0;
}
