/*
 * threads.h - gives each thread of the traced process a slot.
 */
#ifndef DOWSE_AGENT_THREADS_H
#define DOWSE_AGENT_THREADS_H

#include "agent/agent.h"
#include "runtime/system.h"

/*
 * Returns NULL if the thread is not traced. If that is for want of a slot, `*full` is set.
 */
struct firing *threads_find_slowly(struct agent_process *process, bool *full);

static inline uint32_t threads_held_tid(const struct agent_process *process, uint64_t pointer)
{
    return *(const uint32_t *)(pointer + process->tid_offset);
}

/* The first word of the thread's control block, which holds the thread pointer. */
static inline uint64_t threads_own_word(void)
{
    return system_thread_word();
}

static inline struct firing *threads_find(struct agent_process *process, bool *full)
{
    if (load_relaxed(&process->threads->trusts_tls)) {
        uint64_t pointer = threads_own_word();
        const struct thread_entry *entry = &process->threads->entries[thread_index(pointer)];

        if (load_acquire(&entry->pointer) == pointer &&
            threads_held_tid(process, pointer) == entry->firing->expected_tid)
            return entry->firing;
    }
    return threads_find_slowly(process, full);
}

/* The calling thread's pointer, or 0. */
uint64_t threads_pointer(const struct agent_process *process);

enum {
    THREAD_UNNAMED = 1
};

/* The same, if it can be had cheaply; or else THREAD_UNNAMED. */
static inline uint64_t threads_name_caller(const struct agent_process *process)
{
    return load_relaxed(&process->threads->trusts_tls) ? threads_own_word() : THREAD_UNNAMED;
}

/* Whether the slot is certainly the calling thread's, or that of one that has ended. */
static inline bool threads_is_caller(const struct agent_process *process,
                                     const struct firing *firing)
{
    return firing->expected_tid == firing->tid &&
           firing->thread_pointer == threads_pointer(process);
}

/* Yields the slots of this process's threads, from `*slot` on, and then NULL. */
struct firing *threads_next(const struct agent_process *process, uint32_t *slot);

/* Sends every firing from now on through the agent, and has that ask for the thread pointer. */
void threads_stop_trusting(struct agent_process *process);

/* Some thread is about to have this thread pointer. */
void threads_check_pointer(struct agent_process *process, const struct firing *firing,
                           uint64_t pointer);

/*
 * The thread is about to make a task that shares its memory and its thread pointer. Until it has
 * been seen again itself, or for good, only the kernel can tell the two apart.
 */
void threads_distrust(struct firing *firing, bool for_good);

/* Maps more slots now, as system calls are about to be forbidden. */
void threads_map_ahead(struct agent_process *process);

#endif
