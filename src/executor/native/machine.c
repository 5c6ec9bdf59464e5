#include "executor/native/machine.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "builtins/builtin.h"
#include "dif/compact.h"
#include "dif/interpret.h"
#include "dif/run.h"
#include "executor/delivery.h"
#include "executor/native/identity.h"
#include "executor/native/image.h"
#include "executor/native/layout.h"
#include "executor/native/state.h"
#include "runtime/clock.h"

enum {
    END_RESERVE = 1 << 20,
    STOP_PATIENCE = NANOSECONDS_PER_SECOND,
    STOP_POLL = 50
};

/* Under a limit on address space or file size, fewer threads and a smaller pool are better than no
 * trace. */
static int map_shared(struct machine *machine, struct error *err)
{
    struct layout *layout = &machine->layout;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

    machine->descriptor = memfd_create(SHARED_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (machine->descriptor < 0)
        return error_errno(err, "cannot create shared memory");
    getrlimit(RLIMIT_FSIZE, &limit);
    for (; layout->slot_count;
         layout->slot_count /= 2,
         layout->pool.size = layout->pool.size / 2 / POOL_LEAST_BUFFER * POOL_LEAST_BUFFER) {
        layout->pool.offset = layout_size(layout, layout->slot_count);

        uint64_t size = layout->pool.offset + layout->pool.size;
        uint64_t file_size = size > SHARED_LEAST_SIZE ? size : SHARED_LEAST_SIZE;
        void *memory = MAP_FAILED;

        if (file_size <= limit.rlim_cur)
            memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, machine->descriptor, 0);
        if (memory == MAP_FAILED)
            continue;
        machine->control = memory;
        madvise(memory, size, MADV_DONTDUMP);
        /* Sealed, so that neither side can make the other's accesses fault. */
        if (ftruncate(machine->descriptor, (off_t)file_size) < 0 ||
            fcntl(machine->descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) < 0)
            return error_errno(err, "cannot size shared memory");
        return 0;
    }
    return error_set(err, -ENOMEM,
                     "cannot map buffers of %llu MiB; lower -x bufsize, aggsize, dynvarsize or "
                     "specsize, or raise ulimit -v and -f",
                     (unsigned long long)(layout_size(layout, 1) >> 20));
}

static int adopt_own_thread(struct machine *machine, struct error *err)
{
    struct environment *environment = &machine->environment;
    struct layout *layout = &environment->layout;
    uint64_t limit = layout_fixed_ring(machine->options);

    machine_describe_process(machine, getpid(), environment);
    environment->control = machine->control;
    environment->pool = (uint8_t *)machine->control + layout->pool.offset;
    environment->system_calls = true;
    /* The pool is shared with the traced processes, so dowse keeps no table or ring of its own
     * there. */
    layout_fix_buffers(layout, machine->options, 2 * limit + END_RESERVE);
    if (layout->ring_policy == RING_BLOCK) { /* dowse cannot wait for itself. */
        layout->ring_policy = RING_DROP;
        limit += END_RESERVE / 2;
    }

    void *slot = mmap(NULL, layout->slot_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (slot == MAP_FAILED)
        return error_errno(err, "cannot map buffers; lower -x bufsize or aggsize");
    machine->firing = slot;
    firing_adopt(machine->firing, environment, (uint32_t)getpid(), (uint32_t)gettid());
    machine->firing->execute = dif_execute;
    machine->firing->thread_pointer = (uintptr_t)pthread_self();
    machine->firing->table = layout->tables[0].offset;
    ring_adopt(&machine->firing->ring, limit);
    return 0;
}

int machine_create(const struct dif_program *program, const struct options *options,
                   const struct engine_sink *sink, struct machine **out, struct error *err)
{
    struct machine *machine = calloc(1, sizeof(*machine));

    if (!machine)
        return error_no_memory(err);
    machine->program = program;
    machine->options = options;
    machine->sink = sink;
    machine->descriptor = -1;

    int rc = layout_plan(program, options, &machine->layout, err);

    if (rc == 0)
        rc = map_shared(machine, err);
    if (rc == 0) {
        machine->control->table = machine->layout.tables[0].offset;
        clock_start(&machine->clock, &machine->control->clock);
        rc = adopt_own_thread(machine, err);
    }
    if (rc < 0) {
        machine_destroy(machine);
        return rc;
    }
    *out = machine;
    return 0;
}

void machine_share(struct machine *machine, const struct split *split)
{
    struct environment *own = &machine->environment;

    machine->split = split;
    machine->has_quick_clock = clock_follow_kernel(&machine->clock);
    machine->layout.exchange = own->layout.exchange = split->layout;
    own->exchange = split->memory;
    own->read_clock = clock_gettime;
    machine->firing->globals = split->memory + split->layout.globals;
    /* All of dowse's own probes run in one engine, so its thread needs no row of the exchange. */
    machine->firing->shared_row = firing_slot_part(machine->firing, own->layout.thread_variables);
}

void machine_destroy(struct machine *machine)
{
    if (!machine)
        return;
    machine_unload(machine);
    if (machine->firing)
        munmap(machine->firing, machine->environment.layout.slot_size);
    if (machine->control)
        munmap(machine->control, machine->layout.pool.offset + machine->layout.pool.size);
    if (machine->descriptor >= 0)
        close(machine->descriptor);
    vector_release(&machine->probes);
    vector_release(&machine->compact_sizes);
    vector_release(&machine->cursors);
    merge_release(&machine->due);
    text_release(&machine->key);
    free(machine);
}

/* Leaves each probe's offset where its address will be. */
static int add_own_probes(struct machine *machine, struct image_builder *builder, struct error *err)
{
    for (size_t id = 0; id < builder->probes.count; id++) {
        const struct probe_clauses *clauses = &builder->probes.items[id];
        size_t offset = 0;

        if (clauses->probe && !clauses->probe->space &&
            split_gives(machine->split, clauses->probe, ATTACH_IN_PROCESS)) {
            offset = image_add(builder, NULL, sizeof(struct image_probe));

            int rc = image_put_probe(builder, offset, clauses, err);

            if (rc < 0)
                return rc;
        }
        if (vector_push(&machine->probes, (const struct image_probe *)offset) < 0)
            return error_no_memory(err);
    }
    return 0;
}

static int load_image(struct machine *machine, struct image_builder *builder, struct error *err)
{
    size_t size = builder->bytes.length;
    void *image = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (image == MAP_FAILED)
        return error_errno(err, "cannot map the compiled script");
    machine->image = image;
    machine->image_size = size;

    int rc = image_finish(builder, (uintptr_t)image, err);

    if (rc < 0)
        return rc;
    memcpy(image, builder->bytes.data, size);

    bool has_code = builder->compiles || builder->jit.program->imports.count;
    if (mprotect(image, size, PROT_READ | (has_code ? PROT_EXEC : 0)) < 0)
        return error_errno(err, "cannot run machine code here (try -x jit=off)");
    for (size_t id = 0; id < machine->probes.count; id++)
        if (machine->probes.items[id])
            machine->probes.items[id] =
                (const void *)((uint8_t *)image + (uintptr_t)machine->probes.items[id]);
    return 0;
}

static int note_enablings(struct machine *machine, const struct enabling *enablings, size_t count,
                          struct error *err)
{
    if (count >= EVENT_ID_OF_PACKET)
        return error_set(err, -E2BIG, "the script enables over %d probes", EVENT_ID_OF_PACKET - 1);
    for (size_t i = machine->compact_sizes.count; i < count; i++)
        if (vector_push(&machine->compact_sizes, dif_compact_size(enablings[i].object)) < 0)
            return error_no_memory(err);
    return 0;
}

int machine_enable(struct machine *machine, const struct enabling *enablings, size_t count,
                   struct error *err)
{
    struct jit jit = {.program = machine->program, .layout = &machine->layout};
    struct image_builder builder;

    int rc = note_enablings(machine, enablings, count, err);

    if (rc < 0 || machine->image) /* Only processes gain probes later. */
        return rc;
    rc = image_start(&builder, &jit, machine->options->jit, enablings, count, err);

    if (rc == 0)
        rc = add_own_probes(machine, &builder, err);
    if (rc == 0)
        rc = load_image(machine, &builder, err);
    if (rc < 0)
        machine->probes.count = 0;
    image_release(&builder);
    return rc;
}

void machine_unload(struct machine *machine)
{
    if (machine->image)
        munmap(machine->image, machine->image_size);
    machine->image = NULL;
    machine->probes.count = 0;
}

struct firing *machine_begin_replay(struct machine *machine, struct environment **environment)
{
    *environment = &machine->environment;
    machine->environment.is_replay = true;
    machine->environment.system_calls = false;
    machine->environment.cycles_forbidden = true;
    /* An event's time is a date already, and a clock with no rate is never adjusted. */
    machine->control->clock.wall_offset = 0;
    machine->clock.rate.scale = 0;
    return machine->firing;
}

const struct image_probe *machine_clauses(const struct machine *machine, const struct probe *probe)
{
    return probe->id < machine->probes.count ? machine->probes.items[probe->id] : NULL;
}

void machine_fire(struct machine *machine, const struct probe *probe,
                  const uint64_t arguments[FIRING_ARGUMENTS])
{
    struct firing *firing = machine->firing;

    if (probe->kind == PROBE_BEGIN)
        machine->control->clock.start = machine->environment.is_replay
                                            ? firing->timestamp
                                            : environment_now(&machine->environment);
    if (!machine_clauses(machine, probe))
        return;
    if (probe->kind == PROBE_END)
        ring_adopt(&firing->ring, machine->environment.layout.ring.size);
    else if (!load_relaxed(&machine->control->table))
        return;
    for (size_t i = 0; i < FIRING_ARGUMENTS && arguments != firing->arguments; i++)
        firing->arguments[i] = arguments ? arguments[i] : 0;
    dif_run_probe(firing, machine->probes.items[probe->id]);
    firing->timestamp = 0;
    if (firing->pending_signals)
        builtin_send_signals(__atomic_exchange_n(&firing->pending_signals, 0, __ATOMIC_RELAXED));
}

enum engine_state machine_state(const struct machine *machine, int *exit_status)
{
    return engine_state_of(load_acquire(&machine->control->stop), exit_status);
}

static bool any_thread_is_firing(const struct machine *machine)
{
    for (uint32_t i = 0; i < machine_slots_used(machine); i++)
        if (load_acquire(&machine_slot(machine, i)->stack_pointer))
            return true;
    return false;
}

int machine_stop(struct machine *machine, bool threads_alive, struct error *err)
{
    uint64_t deadline = clock_monotonic() + STOP_PATIENCE;
    int rc = 0;

    __atomic_store_n(&machine->control->table, 0, __ATOMIC_SEQ_CST);
    if (threads_alive && !machine->is_stopped) {
        machine_barrier(machine);
        while (rc == 0 && any_thread_is_firing(machine) && clock_monotonic() < deadline) {
            rc = machine_drain(machine, err); /* A thread may be waiting for room. */
            usleep(STOP_POLL);
        }
    }
    machine->is_stopped = true;
    return rc;
}

uint32_t machine_slots_used(const struct machine *machine)
{
    uint32_t used = load_acquire(&machine->control->slots_used);

    return used < machine->layout.slot_count ? used : machine->layout.slot_count;
}

struct firing *machine_slot(const struct machine *machine, uint32_t index)
{
    return (void *)((uint8_t *)machine->control + layout_size(&machine->layout, index));
}

uint8_t *machine_pool_buffer(const struct machine *machine, uint64_t place)
{
    if (!pool_has(&machine->layout, place))
        return NULL;
    return machine->environment.pool + pool_offset_of(place);
}

const struct layout *machine_layout(const struct machine *machine)
{
    return &machine->layout;
}

bool machine_counts_cycles(const struct machine *machine)
{
    return machine->clock.rate.scale != 0;
}

bool machine_uses_vdso_clock(const struct machine *machine)
{
    return machine->has_quick_clock;
}

int machine_descriptor(const struct machine *machine)
{
    return machine->descriptor;
}

struct request_queue *machine_request_queue(struct machine *machine)
{
    return &machine->control->requests;
}

void machine_describe_process(const struct machine *machine, int pid, struct environment *out)
{
    *out = (struct environment){.layout = machine->layout, .pid = (uint32_t)pid};
    identity_read(pid, out);
}

void machine_add_process(struct machine *machine, bool registered)
{
    machine->has_processes = true;
    machine->barrier_is_slow |= !registered;
    clock_adjust(&machine->clock);
}

void machine_forget_process(struct machine *machine, int pid)
{
    uint64_t *owners = (void *)((uint8_t *)machine->control + machine->layout.owners.offset);

    for (uint32_t i = 0; i < machine_slots_used(machine); i++) {
        struct firing *firing = machine_slot(machine, i);

        if (load_acquire(&owners[i]) >> 32 != (uint32_t)pid)
            continue;

        store_relaxed(&firing->stack_pointer, 0);
        store_release(&owners[i], 0);
    }
}
