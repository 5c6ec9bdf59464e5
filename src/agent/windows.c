#include "agent/windows.h"

#include <errno.h>
#include <linux/membarrier.h>

#include "agent/threads.h"
#include "runtime/clock.h"
#include "runtime/patience.h"

/* A load lasts this long only if its page fault does, or if a debugger holds the thread there. */
#define PATIENCE_FOR_A_LOAD (UINT64_C(10) * NANOSECONDS_PER_SECOND)

enum {
    SPINS_BEFORE_ASKING = 100,
    SPINS_FOR_A_BARRIER = 5000,
};

/* Makes every other thread's earlier stores visible here, and this thread's visible there. */
static void barrier(const struct agent_process *process)
{
    if (process->environment.system_calls && process->may_call_membarrier) {
        int64_t rc = system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED);

        if (rc == -EPERM &&
            system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0)
            rc = system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED);
        if (rc == 0)
            return;
    }
    /* Under a seccomp filter, wait far longer than any processor holds a store back. */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    for (unsigned i = 0; i < SPINS_FOR_A_BARRIER; i++)
        system_pause();
}

/*
 * A signal handler may have interrupted the firing, perhaps for good. The kernel has then cleared
 * the thread's current sequence. That word goes when the thread ends, so the kernel reads it here.
 */
static bool may_be_loading(const struct agent_process *process, const struct firing *firing)
{
    const uint64_t *word = load_relaxed(&firing->windows.current_sequence);
    uint64_t sequence = 0;

    if (word == &firing->windows.no_sequence)
        return load_relaxed(word);
    if (!process->environment.system_calls)
        return true;
    read_through_kernel(0, &sequence, (uintptr_t)word, sizeof(sequence));
    return sequence;
}

static void wait_for_load(const struct agent_process *process, const struct firing *firing)
{
    struct patience patience = {0};

    while (load_acquire(&firing->stack_pointer) &&
           (patience.rounds < SPINS_BEFORE_ASKING || may_be_loading(process, firing)) &&
           patience_wait(&patience, &process->environment, PATIENCE_FOR_A_LOAD)) {
    }
}

static bool looks_onto(const struct window *window, struct mapped_range range)
{
    uint64_t size = load_acquire(&window->size);
    uint64_t start = load_relaxed(&window->start);

    return size && start < range.end && range.start < start + size + WINDOW_SLACK;
}

static bool has_window_onto(const struct firing *firing, struct mapped_range range)
{
    for (unsigned i = 0; i < WINDOWS; i++)
        if (looks_onto(&firing->windows.items[i], range))
            return true;
    return false;
}

static void empty_windows(struct firing *firing, struct mapped_range range)
{
    for (unsigned i = 0; i < WINDOWS; i++)
        if (looks_onto(&firing->windows.items[i], range))
            store_relaxed(&firing->windows.items[i].size, 0);
}

void windows_take_back(struct agent_process *process, struct mapped_range range)
{
    uint32_t *in_progress = &process->threads->taking_windows_back;
    bool is_counted = false;
    struct firing *firing;

    for (uint32_t slot = 0; (firing = threads_next(process, &slot));) {
        if (!has_window_onto(firing, range))
            continue;
        if (!is_counted && !threads_is_caller(process, firing)) {
            __atomic_fetch_add(in_progress, 1, __ATOMIC_SEQ_CST);
            is_counted = true;
        }
        empty_windows(firing, range);
    }

    /* Another thread may have just emptied a window onto this range, and still be waiting. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (!load_relaxed(in_progress))
        return;
    barrier(process);
    for (uint32_t slot = 0; (firing = threads_next(process, &slot));)
        if (load_acquire(&firing->stack_pointer) && !threads_is_caller(process, firing))
            wait_for_load(process, firing);
    if (is_counted)
        __atomic_fetch_sub(in_progress, 1, __ATOMIC_RELEASE);
}

void windows_close_for_good(struct agent_process *process)
{
    struct memory_map *map = process->environment.memory_map;

    if (!map)
        return;
    __atomic_store_n(&map->is_closed, true, __ATOMIC_SEQ_CST);
    windows_take_back(process, (struct mapped_range){0, UINT64_MAX});
}
