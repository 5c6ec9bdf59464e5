/*
 * threads.h - what each recorded thread keeps between its events: self-> variables, and its calls.
 */
#ifndef DOWSE_ENGINE_REPLAY_THREADS_H
#define DOWSE_ENGINE_REPLAY_THREADS_H

#include "base/map.h"
#include "runtime/firing.h"

/* Zero it, then set the firing, which stands in for each thread in turn. */
struct threads {
    struct firing *firing;
    struct thread *current;
    uint64_t current_id;
    uint32_t current_serial;
    uint64_t count; /* of threads so far */
    struct map all;
};

/* Tells when two of a thread's events are two clauses' records of one firing. */
struct firing_mark {
    const struct replay_class *class;
    int64_t time;
};

/* An entry that awaits its return. */
struct call {
    const void *function;
    int64_t time;
    uint64_t arguments[ARGUMENT_REGISTERS];
    uint8_t payload[];
};

/*
 * Gives the firing a thread's ids and variables. Those start afresh if `serial`, which is as in
 * struct event_thread, shows that the ids have passed to a new thread. Returns 0 or -ENOMEM.
 */
int threads_load(struct threads *threads, uint32_t pid, uint32_t tid, uint32_t serial);

/* The same, but quick when it is the current thread. */
static inline int threads_switch(struct threads *threads, uint32_t pid, uint32_t tid,
                                 uint32_t serial)
{
    bool is_current = threads->current && threads->current_serial == serial &&
                      threads->current_id == ((uint64_t)pid << 32 | tid);

    return is_current ? 0 : threads_load(threads, pid, tid, serial);
}

/* Borrows the current thread's mark, which starts as zeros. */
struct firing_mark *threads_mark(struct threads *threads);

/* Adds a call to the current thread, with room for a payload. Returns NULL without memory. */
struct call *threads_enter(struct threads *threads, const void *function, int64_t time,
                           size_t size);

/*
 * Takes the current thread's call of `function` that began at *time, or for NULL its latest. The
 * caller frees it. Returns NULL if there is none.
 */
struct call *threads_leave(struct threads *threads, const void *function, const int64_t *time);

void threads_release(struct threads *threads);

#endif
