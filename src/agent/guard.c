#include "agent/guard.h"

#include <asm/prctl.h>
#include <linux/fcntl.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>

#include "agent/mappings.h"
#include "agent/request.h"
#include "agent/threads.h"
#include "agent/windows.h"
#include "arch/arch.h"

static void before_clone(struct agent_process *process, struct firing *firing, uint64_t flags,
                         uint64_t tls)
{
    if (flags & CLONE_VM && flags & CLONE_SETTLS)
        threads_check_pointer(process, firing, tls);
    else if (flags & CLONE_VM)
        threads_distrust(firing, !(flags & CLONE_VFORK));
    else if (process->follows)
        request_send(firing, (struct request){.kind = REQUEST_FORK});
}

/* Fused handlers read the counter without asking, so they go out of use. */
static void forbid_cycles(struct agent_process *process)
{
    process->environment.cycles_forbidden = true;
    threads_stop_trusting(process);
}

static void before_filter(struct agent_process *process, bool strict)
{
    /* Strict mode also makes reading the cycle counter a fault. */
    if (strict)
        forbid_cycles(process);
    if (strict || !process->trusts_seccomp) {
        threads_map_ahead(process);
        process->environment.system_calls = false;
    }
}

static void before_prctl(struct agent_process *process, const uint64_t *arguments)
{
    int option = (int)arguments[0];

    if (option == PR_SET_TSC && arguments[1] == PR_TSC_SIGSEGV)
        forbid_cycles(process);
    if (option == PR_SET_SECCOMP && (arguments[1] == SECCOMP_MODE_STRICT || arguments[2]))
        before_filter(process, arguments[1] == SECCOMP_MODE_STRICT);
}

/* Libraries learn what the kernel supports by calls that must fail; those change nothing. */
static void before_seccomp(struct agent_process *process, const uint64_t *arguments)
{
    uint32_t operation = (uint32_t)arguments[0];

    if (operation == SECCOMP_SET_MODE_STRICT && !(uint32_t)arguments[1])
        before_filter(process, true);
    if (operation == SECCOMP_SET_MODE_FILTER && arguments[2])
        before_filter(process, false);
}

static void before_call(struct agent_process *process, struct firing *firing,
                        const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    struct clone_args clone = {.flags = CLONE_VM | CLONE_VFORK};

    switch (call->number) {
    case SYS_clone:
        before_clone(process, firing, arguments[0], arguments[4]);
        break;
    case SYS_clone3:
        if (process->environment.system_calls)
            read_through_kernel(0, &clone, arguments[0], CLONE_ARGS_SIZE_VER0);
        before_clone(process, firing, clone.flags, clone.tls);
        break;
    case SYS_fork:
        before_clone(process, firing, 0, 0);
        break;
    case SYS_execve:
        request_send(firing, (struct request){REQUEST_EXEC, .directory = AT_FDCWD, arguments[0]});
        break;
    case SYS_execveat:
        request_send(firing, (struct request){REQUEST_EXEC, .directory = (int32_t)arguments[0],
                                              arguments[1]});
        break;
    case SYS_vfork:
        before_clone(process, firing, clone.flags, 0);
        break;
    case SYS_arch_prctl:
        /* With no base yet, the C library is starting up, and nothing is trusted so far. */
        if ((int)arguments[0] == ARCH_SET_FS && firing->thread_pointer)
            threads_check_pointer(process, firing, arguments[1]);
        break;
    case SYS_prctl:
        before_prctl(process, arguments);
        break;
    case SYS_seccomp:
        before_seccomp(process, arguments);
        break;
    default:
        break;
    }
}

static bool is_guarded(uint32_t number)
{
    static const uint32_t numbers[] = {GUARD_CALLS};

    for (unsigned i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
        if (numbers[i] == number)
            return true;
    return false;
}

void guard_system_call(struct agent_process *process, const struct site *site,
                       const struct cpu_registers *cpu)
{
    const uint8_t argument_registers[] = ARCH_SYSTEM_CALL_ARGUMENTS;
    const uint64_t *saved = (const uint64_t *)cpu;
    struct system_call call = {(uint32_t)saved[arch_saved_index(ARCH_SYSTEM_CALL_NUMBER)],
                               site->paired, site->address, .stack_pointer = (uintptr_t)cpu};
    bool full = false;

    if (!process->threads->traced)
        return;
#pragma GCC unroll 6
    for (unsigned i = 0; i < sizeof(argument_registers); i++)
        call.arguments[i] = saved[arch_saved_index(argument_registers[i])];
    if (site->kind == SITE_SYSTEM_RETURN) {
        mappings_after_call(process, &call, (int64_t)saved[arch_saved_index(ARCH_RESULT)]);
    } else if (!is_guarded(call.number)) {
        mappings_before_call(process, &call);
    } else {
        struct firing *firing = threads_find(process, &full);

        if (firing)
            before_call(process, firing, &call);
    }
}

/* A library that dowse has not seen may unmap memory by a system call that has no hook. */
void guard_loader(struct agent_process *process, struct firing *firing)
{
    const struct memory_map *map = process->environment.memory_map;
    struct control *control = process->environment.control;

    if (!firing) {
        __atomic_fetch_add(&control->drops[DROP_REQUEST], 1, __ATOMIC_RELAXED);
        store_release(&control->requests.unanswered, true);
    }
    if (!firing || !request_send(firing, (struct request){.kind = REQUEST_LOADER}) ||
        (map && load_relaxed(&map->is_closed)))
        windows_close_for_good(process);
}
