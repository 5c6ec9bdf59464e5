/*
 * The built-ins that ask about, or act on, the current process and the tracing itself.
 */
#include <errno.h>
#include <signal.h>

#include "builtins/builtin.h"
#include "builtins/call.h"
#include "runtime/clock.h"
#include "runtime/firing.h"

enum {
    LAST_SIGNAL = 64,
    LONGEST_PATH = 4096,
};

int32_t builtin_rand_0(struct dowse_call *call)
{
    return (int32_t)(firing_random(call->firing) & INT32_MAX);
}

int32_t builtin_speculation_0(struct dowse_call *call)
{
    return (int32_t)speculation_open(call->firing);
}

int32_t builtin_progenyof_1(struct dowse_call *call, int32_t pid)
{
    const struct environment *environment = call->firing->environment;
    const size_t count = sizeof(environment->ancestors) / sizeof(environment->ancestors[0]);

    for (size_t i = 0; i < count && environment->ancestors[i]; i++) {
        if (environment->ancestors[i] == (uint32_t)pid)
            return 1;
    }
    return call->firing->pid == (uint32_t)pid;
}

/* A path that is longer than the result goes by way of scratch space, to be cut there. */
bool builtin_working_directory_0(struct dowse_call *call)
{
    if (!firing_may_call_system(call->firing))
        return false;

    int64_t size = system_call(SYS_getcwd, (uintptr_t)call->result, call->room + 1);

    if (size > 0) {
        call->length = (uint32_t)size - 1;
        return true;
    }

    uint64_t scratch = size == -ERANGE ? firing_allocate(call->firing, LONGEST_PATH) : 0;
    char *path = scratch ? firing_borrow(call->firing, scratch, LONGEST_PATH, ACCESS_WRITE) : NULL;

    if (!path || system_call(SYS_getcwd, (uintptr_t)path, LONGEST_PATH) < 0)
        return dowse_fault(call, FAULT_ILLEGAL_OPERATION, (uint64_t)size);
    return builtin_copyinstr_1(call, scratch);
}

uint64_t builtin_cgroup_id_0(struct dowse_call *call)
{
    return firing_is_live(call->firing) ? call->firing->environment->cgroup_id : 0;
}

bool builtin_cgroup_path_0(struct dowse_call *call)
{
    for (const char *next = call->firing->environment->cgroup_path; *next; next++)
        dowse_put(call, *next);
    return firing_is_live(call->firing);
}

uint64_t builtin_since_start_1(struct dowse_call *call, uint64_t timestamp)
{
    uint64_t start = call->firing->environment->control->clock.start;

    return timestamp > start ? timestamp - start : 0;
}

/* Sent at once, the signal could stop or end the thread before its clause's record is made. */
bool builtin_raise_1(struct dowse_call *call, int32_t number)
{
    if (number < 1 || number > LAST_SIGNAL)
        return dowse_fault(call, FAULT_ILLEGAL_OPERATION, (uint64_t)number);
    if (!firing_may_call_system(call->firing))
        return false;
    call->firing->pending_signals |= UINT64_C(1) << (number - 1);
    return true;
}

bool builtin_stop_0(struct dowse_call *call)
{
    return builtin_raise_1(call, SIGSTOP);
}

void builtin_send_signals(uint64_t signals)
{
    for (uint64_t number = 1; signals; number++, signals >>= 1) {
        if (signals & 1)
            system_call(SYS_tgkill, (uint64_t)system_call(SYS_getpid, 0),
                        (uint64_t)system_call(SYS_gettid, 0), number);
    }
}

bool builtin_chill_1(struct dowse_call *call, int64_t nanoseconds)
{
    struct timespec left = {.tv_nsec = nanoseconds};

    if (nanoseconds < 0 || nanoseconds > BUILTIN_LONGEST_CHILL)
        return dowse_fault(call, FAULT_ILLEGAL_OPERATION, (uint64_t)nanoseconds);
    if (!firing_may_call_system(call->firing))
        return false;
    while (system_call(SYS_nanosleep, (uintptr_t)&left, (uintptr_t)&left) == -EINTR)
        continue;
    call->firing->timestamp = 0; /* so that the rest of the firing sees that time has passed */
    return true;
}
