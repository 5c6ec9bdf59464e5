/*
 * agent_setup.c - puts the agent into a process, and tells it about that process.
 */
#include <linux/membarrier.h>

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "agent/agent.h"
#include "arch/arch.h"
#include "dif/usage.h"
#include "engine/process/traced.h"
#include "executor/native/identity.h"
#include "executor/native/layout.h"
#include "patch/scan.h"
#include "symbols/space.h"
#include "target/procfs/procfs.h"
#include "target/ptrace/tracee.h"
#include "target/target.h"

/* The agent maps further slots as threads need them, if it may make system calls. */
enum {
    ROOM_SIZE = 1 << 20,
    ROOM_ALIGNMENT = 64,
    FIRST_SLOTS = 2,
    FIRST_SLOTS_WITHOUT_CALLS = 256
};

enum {
    MAP_BLOB,
    MAP_PROCESS,
    MAP_THREADS,
    MAP_CONTROL,
    MAP_LEDGER,
    MAPPING_COUNT
};

/* Returns -EPERM, with the reason, unless the agent may make every call that it can. */
static int check_system_calls(struct tracee *tracee, struct error *err)
{
#define CALL(name)        \
    {                     \
        SYS_##name, #name \
    }
    static const struct {
        long number;
        const char *name;
    } calls[] = {
        CALL(process_vm_readv),
        CALL(getpid),
        CALL(gettid),
        CALL(tgkill),
        CALL(mremap),
        CALL(munmap),
        CALL(nanosleep),
        CALL(clock_gettime),
        CALL(getppid),
        CALL(getuid),
        CALL(getgid),
        CALL(kill),
        CALL(futex),
        CALL(madvise),
        CALL(remap_file_pages),
    };
#undef CALL
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < ARRAY_LENGTH(calls); i++)
        rc = tracee_permits(tracee, calls[i].number, calls[i].name, err);
    return rc;
}

/* The agent checks this against the kernel's answer before it relies on it. */
static uint32_t find_tid_offset(struct space *space)
{
    uint64_t description = space_find_symbol(space, "_thread_db_pthread_tid");
    uint32_t field[3]; /* bits, count, offset */

    if (description && space_read(space, description, field, sizeof(field)) == 0)
        return field[2];
    for (size_t i = 0; i < space_object_count(space); i++)
        if (strstr(space_object(space, i)->path, "ld-musl"))
            return ARCH_MUSL_TID_OFFSET;
    return ARCH_GLIBC_TID_OFFSET;
}

static struct mapped_range find_main_stack(int pid)
{
    struct mapped_range stack = {0};
    procfs_regions regions = {0};

    procfs_memory_map(pid, &regions);
    for (size_t i = 0; i < regions.count; i++)
        if (regions.items[i].is_stack)
            stack = (struct mapped_range){regions.items[i].start, regions.items[i].end};
    vector_release(&regions);
    return stack;
}

/* The guards see the C library change a thread pointer, but perhaps not the program's own code. */
static bool may_trust_tls(struct traced *traced)
{
    /* A static program sets up its first thread itself. */
    size_t first_setups = !procfs_auxiliary(target_pid(traced->target), AT_BASE);
    struct tracee *tracee = target_tracee(traced->target);
    struct space *space = target_space(traced->target);

    for (size_t i = 0; !traced->is_new && i < tracee_thread_count(tracee); i++) {
        uint64_t base = tracee_thread(tracee, i).thread_pointer;
        uint64_t held = 0;

        if (space_read(space, base, &held, sizeof(held)) < 0 || held != base)
            return false;
    }
    for (size_t i = 0; i < space_object_count(space); i++) {
        const struct object *object = space_object(space, i);

        if (object->is_go ||
            (object->is_executable && scan_thread_pointer_changes(object) > first_setups))
            return false;
    }
    return true;
}

/* A probe in the vDSO would fire inside the firing that reads the clock. */
static uint64_t find_clock(const struct traced *traced)
{
    size_t count;
    const struct enabling *enablings = script_enablings(traced->tracing->setup.script, &count);

    if (!machine_uses_vdso_clock(traced->tracing->machine))
        return 0;
    for (size_t i = 0; i < count; i++)
        if (enablings[i].probe->object && enablings[i].probe->object->is_vdso)
            return 0;
    return space_find_symbol(target_space(traced->target), "__vdso_clock_gettime");
}

static void describe(struct traced *traced, bool system_calls, struct agent_process *process)
{
    struct environment *environment = &process->environment;
    int pid = target_pid(traced->target);
    uint8_t *pool = environment->pool;

    machine_describe_process(traced->tracing->machine, pid, environment);
    environment->pool = pool;
    environment->control = (void *)traced->installed.agent.control;
    environment->exchange = (void *)traced->installed.agent.exchange;
    environment->read_clock = (clock_reader *)find_clock(traced);
    environment->space = traced->space_number;
    environment->system_calls = system_calls;
    environment->main_stack = find_main_stack(pid);
    process->threads = (void *)traced->installed.agent.threads;
    process->inner_pid = (uint32_t)tracee_inner_pid(target_tracee(traced->target));
    process->tid_offset = traced->installed.agent.tid_offset;
    process->may_read_pointer = getauxval(AT_HWCAP2) & ARCH_HWCAP2_READS_THREAD_POINTER;
    process->may_trust_tls = may_trust_tls(traced);
    process->may_call_membarrier = tracee_permits(target_tracee(traced->target), SYS_membarrier,
                                                  "membarrier", &(struct error){0}) == 0;
    process->follows = traced->tracing->setup.options->follow;
    process->trusts_seccomp = traced->tracing->setup.options->syscalls;
}

static int open_gate(struct traced *traced, struct error *err)
{
    const bool is_traced = true;

    return tracee_write(target_tracee(traced->target),
                        traced->installed.agent.threads + offsetof(struct agent_threads, traced),
                        &is_traced, sizeof(is_traced), err);
}

/* A process that may make no system calls cannot map a buffer later, so it gets them all now. */
static uint8_t *map_pool(struct traced *traced)
{
    struct machine *machine = traced->tracing->machine;
    struct tracee_mapping mapping = {.size = machine_layout(machine)->pool.size,
                                     .protection = PROT_READ | PROT_WRITE,
                                     .shared = true,
                                     .descriptor = machine_descriptor(machine),
                                     .offset = machine_layout(machine)->pool.offset};

    if (!mapping.size ||
        tracee_map(target_tracee(traced->target), &mapping, 1, &(struct error){0}) < 0)
        return NULL;
    return (uint8_t *)mapping.address;
}

static int write_agent(struct traced *traced, bool system_calls, uint32_t slot_count,
                       struct error *err)
{
    struct tracee *tracee = target_tracee(traced->target);
    size_t size = sizeof(struct agent_process) + slot_count * sizeof(struct firing *);
    struct agent_process *process = calloc(1, size);
    if (!process)
        return error_no_memory(err);
    if (!system_calls)
        process->environment.pool = map_pool(traced);
    describe(traced, system_calls, process);
    for (uint32_t i = 0; i < slot_count; i++)
        process->slots[i] = (void *)(traced->installed.agent.control +
                                     layout_size(machine_layout(traced->tracing->machine), i));

    int rc = tracee_write(tracee, traced->installed.agent.process, process, size, err);

    free(process);
    if (rc == 0)
        rc = tracee_write(tracee, traced->installed.agent.blob, agent_blob, agent_blob_size, err);
    return rc < 0 ? rc : open_gate(traced, err);
}

static int map_agent(struct traced *traced, bool system_calls, uint32_t slot_count,
                     struct error *err)
{
    const struct layout *layout = machine_layout(traced->tracing->machine);
    const int read_write = PROT_READ | PROT_WRITE;
    struct tracee_mapping mappings[MAPPING_COUNT] = {
        [MAP_BLOB] = {.size = agent_blob_size + ROOM_SIZE, .protection = PROT_READ | PROT_EXEC},
        [MAP_PROCESS] = {.size = sizeof(struct agent_process) +
                                 layout->slot_count * sizeof(struct firing *),
                         .protection = read_write},
        [MAP_THREADS] = {.size = sizeof(struct agent_threads),
                         .protection = read_write,
                         .wipe_on_fork = true},
        [MAP_CONTROL] = {.size = layout_size(layout, slot_count),
                         .protection = read_write,
                         .shared = true,
                         .descriptor = machine_descriptor(traced->tracing->machine)},
        [MAP_LEDGER] = {.size = system_calls ? LEDGER_FIRST_SIZE : SHARED_LEAST_SIZE,
                        .shared = true,
                        .copy_on_write = true,
                        .descriptor = machine_descriptor(traced->tracing->machine)},
    };
    int rc = tracee_map(target_tracee(traced->target), mappings, MAPPING_COUNT, err);

    if (rc < 0)
        return rc;
    traced->installed.agent = (struct jit_agent){
        .blob = mappings[MAP_BLOB].address,
        .process = mappings[MAP_PROCESS].address,
        .threads = mappings[MAP_THREADS].address,
        .control = mappings[MAP_CONTROL].address,
        .counts_cycles = machine_counts_cycles(traced->tracing->machine),
        .has_fast_cpu_number = identity_has_fast_cpu_number(),
        .tid_offset = find_tid_offset(target_space(traced->target)),
    };
    traced->installed.room = mappings[MAP_BLOB].address + agent_blob_size;
    traced->installed.room_size = ROOM_SIZE;
    traced->installed.ledger =
        (struct ledger_mapping){mappings[MAP_LEDGER].address, mappings[MAP_LEDGER].size};

    struct ledger ledger = traced_ledger(traced);

    rc = ledger_start(&ledger, traced->installed.agent.control, err);
    return rc < 0 ? rc : ledger_note_mappings(&ledger, mappings, MAPPING_COUNT, err);
}

static int map_exchange(struct traced *traced, const struct split *split, struct error *err)
{
    struct ledger ledger = traced_ledger(traced);
    struct tracee_mapping mapping = {.size = split->layout.size,
                                     .protection = PROT_READ | PROT_WRITE,
                                     .shared = true,
                                     .descriptor = split->descriptor};
    int rc = tracee_map(ledger.tracee, &mapping, 1, err);

    if (rc < 0)
        return rc;
    traced->installed.agent.exchange = mapping.address;
    mapping.shared = false; /* The ledger has to list it, as no file of dowse's leads to it. */
    return ledger_note_mappings(&ledger, &mapping, 1, err);
}

/* With several threads this would block for a grace period, so only a new process does it. */
static bool register_for_barriers(struct traced *traced)
{
    const uint64_t arguments[6] = {MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED};
    struct error ignored;
    int64_t result = -1;

    return traced->is_new &&
           tracee_syscall(target_tracee(traced->target), SYS_membarrier, "membarrier", arguments,
                          &result, &ignored) == 0 &&
           result == 0;
}

int traced_inject(struct traced *traced, struct error *err)
{
    struct tracee *tracee = target_tracee(traced->target);
    uint32_t slot_limit = machine_layout(traced->tracing->machine)->slot_count;
    struct tracing *tracing = traced->tracing;
    int rc = 0;

    if (!tracing->listener)
        rc = listener_create(machine_request_queue(tracing->machine), &tracing->listener, err);
    if (rc == 0)
        rc = tracee_hold(tracee, err);
    if (rc < 0)
        return rc;

    bool system_calls =
        traced->tracing->setup.options->syscalls || check_system_calls(tracee, err) == 0;
    uint32_t slot_count = system_calls ? FIRST_SLOTS : FIRST_SLOTS_WITHOUT_CALLS;

    if (!system_calls && traced->installed.usage & DIF_USES_SYSTEM_CALLS) {
        error_prefix(err, "the script needs system calls in pid %d (-x syscalls makes them anyway)",
                     target_pid(traced->target));
        return -EPERM;
    }
    if (slot_count > slot_limit)
        slot_count = slot_limit;

    rc = map_agent(traced, system_calls, slot_count, err);
    if (rc == 0 && tracing->setup.split)
        rc = map_exchange(traced, tracing->setup.split, err);
    if (rc == 0)
        rc = write_agent(traced, system_calls, slot_count, err);
    if (rc == 0)
        machine_add_process(traced->tracing->machine, register_for_barriers(traced));
    return rc;
}

/* No thread is running the agent's code, or dowse would overwrite what that stores. */
static int redescribe(struct traced *traced,
                      void (*change)(struct traced *, struct agent_process *), struct error *err)
{
    struct tracee *tracee = target_tracee(traced->target);
    uint64_t address = traced->installed.agent.process;
    struct agent_process process;
    int rc = tracee_read(tracee, address, &process, sizeof(process), err);

    if (rc < 0)
        return rc;
    change(traced, &process);
    return tracee_write(tracee, address, &process, offsetof(struct agent_process, slots), err);
}

static void change_identity(struct traced *traced, struct agent_process *process)
{
    process->environment.pid = (uint32_t)target_pid(traced->target);
    process->inner_pid = (uint32_t)tracee_inner_pid(target_tracee(traced->target));
    identity_read(target_pid(traced->target), &process->environment);
}

static void change_libraries(struct traced *traced, struct agent_process *process)
{
    describe(traced, process->environment.system_calls, process);
}

int traced_describe_child(struct traced *traced, struct error *err)
{
    struct ledger ledger = traced_ledger(traced);
    int rc = redescribe(traced, change_identity, err);

    if (rc == 0)
        rc = ledger_inherit(&ledger, err);
    return rc < 0 ? rc : open_gate(traced, err);
}

int traced_describe_loaded(struct traced *traced, struct error *err)
{
    return redescribe(traced, change_libraries, err);
}

int traced_renumber_space(struct traced *traced, struct error *err)
{
    return tracee_write(target_tracee(traced->target),
                        traced->installed.agent.process +
                            offsetof(struct agent_process, environment.space),
                        &traced->space_number, sizeof(traced->space_number), err);
}

/* What is put here stays until the end: a call in progress may point at an unloaded library's site.
 */
int traced_reserve(struct traced *traced, size_t size, uint64_t *address, struct error *err)
{
    struct installation *installed = &traced->installed;
    uint64_t padding = -installed->room % ROOM_ALIGNMENT;

    if (padding + size > installed->room_size) {
        struct tracee_mapping mapping = {.size = size + ROOM_SIZE,
                                         .protection = PROT_READ | PROT_EXEC};
        struct ledger ledger = traced_ledger(traced);
        int rc = tracee_map(ledger.tracee, &mapping, 1, err);

        if (rc == 0)
            rc = ledger_note_mappings(&ledger, &mapping, 1, err);
        if (rc < 0)
            return rc;
        installed->room = mapping.address;
        installed->room_size = mapping.size;
        padding = 0;
    }
    *address = installed->room + padding;
    installed->room += padding + size;
    installed->room_size -= padding + size;
    return 0;
}
