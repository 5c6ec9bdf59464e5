/*
 * Sets up the kernel's side of a split script: the exchange, the map of traced processes, and the
 * programs that keep both true as threads come and go.
 */
#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "arch/arch.h"
#include "executor/bpf/state.h"
#include "target/procfs/procfs.h"

enum {
    KERNEL_MINOR_BITS = 20,
    MEMBERS_PER_THREAD = 2, /* a process and a thread that is ending or interrupted */
};

static int make_maps(struct ebpf_machine *machine, struct split *split, struct error *err)
{
    int32_t *bindings = machine->layout.bindings;
    uint32_t reach = 1U << (32 - __builtin_clz(split->layout.size - 1));

    bindings[EBPF_EXCHANGE_MASK] = (int32_t)reach - 1;
    bindings[EBPF_EXCHANGE] =
        ebpf_make_map(BPF_MAP_TYPE_ARRAY, "dowse_exchange", sizeof(uint32_t),
                      reach + EXCHANGE_LARGEST_VARIABLE + 1, 1, BPF_F_MMAPABLE, err);
    if (bindings[EBPF_EXCHANGE] < 0)
        return bindings[EBPF_EXCHANGE];
    bindings[EBPF_MEMBERS] = ebpf_make_map(
        BPF_MAP_TYPE_HASH, "dowse_members", sizeof(uint64_t), sizeof(struct ebpf_member),
        MEMBERS_PER_THREAD * (uint64_t)machine->options->maxthreads + split->layout.bucket_count, 0,
        err);
    if (bindings[EBPF_MEMBERS] < 0)
        return bindings[EBPF_MEMBERS];

    void *memory = mmap(NULL, split->layout.size, PROT_READ | PROT_WRITE, MAP_SHARED,
                        bindings[EBPF_EXCHANGE], 0);

    if (memory == MAP_FAILED)
        return error_errno(err, "cannot map the BPF map dowse_exchange");
    split->descriptor = bindings[EBPF_EXCHANGE];
    split->memory = memory;
    return 0;
}

static void fill_control(struct ebpf_machine *machine)
{
    static const uint32_t agent_calls[] = {SYS_brk,
                                           SYS_clock_gettime,
                                           SYS_futex,
                                           SYS_getcwd,
                                           SYS_getgid,
                                           SYS_getpid,
                                           SYS_getppid,
                                           SYS_gettid,
                                           SYS_getuid,
                                           SYS_madvise,
                                           SYS_membarrier,
                                           SYS_remap_file_pages,
                                           SYS_mremap,
                                           SYS_munmap,
                                           SYS_nanosleep,
                                           SYS_process_vm_readv,
                                           SYS_process_vm_writev,
                                           SYS_tgkill,
                                           ARCH_THREAD_POINTER_CALL};
    struct ebpf_control *control = machine->control;

    control->exchange = machine->layout.exchange;
    control->dowse_pid = (uint32_t)getpid();
    control->restart_call = SYS_restart_syscall;
    for (size_t i = 0; i < ARRAY_LENGTH(agent_calls); i++)
        control->agent_calls[agent_calls[i] / 64] |= UINT64_C(1) << agent_calls[i] % 64;
}

static int watch_threads(struct ebpf_machine *machine, struct error *err)
{
    static const struct {
        const char *tracepoint, *function;
        int words;
    } watchers[EBPF_WATCHERS] = {
        {"sched_process_free", "note_free", 1},
        {"sched_process_exit", "note_exit", 1},
        {"sched_process_exec", "note_exec", 3},
        {"sched_process_fork", "note_fork", 2},
    };
    size_t count = EBPF_WATCHERS - !machine->options->follow;

    for (size_t i = 0; i < count; i++) {
        machine->watchers[i] = ebpf_machine_watch(machine, watchers[i].tracepoint,
                                                  watchers[i].function, watchers[i].words, err);
        if (machine->watchers[i] < 0)
            return machine->watchers[i];
    }
    return 0;
}

/* Sends the firings' addresses of globals to a copy in the slot. */
static void redirect_globals(struct ebpf_machine *machine)
{
    const struct ebpf_layout *layout = &machine->layout;

    for (uint32_t i = 0; i < layout->slot_count; i++) {
        struct ebpf_firing *firing = ebpf_machine_slot(machine, i);

        firing->regions[REGION_GLOBAL].offset = firing->slot + layout->global_copy.offset;
    }
}

int ebpf_machine_share(struct ebpf_machine *machine, struct split *split, struct error *err)
{
    machine->split = split;
    machine->layout.exchange = split->layout;
    machine->layout.shared = split->variables.items;
    machine->layout.shared_count = split->variables.count;
    for (size_t i = 0; i < split->variables.count; i++) {
        const struct exchange_variable *shared = &split->variables.items[i];

        if (shared->is_copied &&
            machine->program->variables.items[shared->id - VARIABLE_FIRST_USER].scope ==
                DIF_SCOPE_GLOBAL)
            redirect_globals(machine);
    }
    fill_control(machine);

    int rc = make_maps(machine, split, err);

    if (rc == 0)
        rc = ebpf_machine_need_offsets(machine, err);
    return rc < 0 ? rc : watch_threads(machine, err);
}

int ebpf_machine_admit(struct ebpf_machine *machine, int pid, struct error *err)
{
    char path[PROCFS_PATH_SIZE];
    uint64_t key = (uint64_t)pid;
    struct stat namespace;

    if (stat(procfs_path(path, pid, "ns/pid"), &namespace) < 0)
        return errno == ENOENT ? error_set(err, -ESRCH, "pid %d has ended", pid)
                               : error_errno(err, "cannot read %s", path);

    struct ebpf_member member = {
        .process = {(uint64_t)major(namespace.st_dev) << KERNEL_MINOR_BITS |
                        minor(namespace.st_dev),
                    namespace.st_ino}};

    if (bpf_map_update_elem(machine->layout.bindings[EBPF_MEMBERS], &key, &member, BPF_ANY) < 0)
        return error_errno(err, "cannot tell the kernel of pid %d; raise -x maxthreads", pid);
    return 0;
}

void ebpf_machine_dismiss(struct ebpf_machine *machine, int pid)
{
    uint64_t key = (uint64_t)pid;

    bpf_map_delete_elem(machine->layout.bindings[EBPF_MEMBERS], &key);
}

void ebpf_machine_close_exchange(struct ebpf_machine *machine)
{
    for (size_t i = 0; i < EBPF_WATCHERS; i++)
        if (machine->watchers[i] > 0)
            close(machine->watchers[i]);
    if (machine->split && machine->split->memory)
        munmap(machine->split->memory, machine->split->layout.size);
}
