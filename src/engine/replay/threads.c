#include "engine/replay/threads.h"

#include <string.h>

#include "base/vector.h"

struct thread {
    uint64_t serial;
    uint32_t recorded_serials[2]; /* as the process engine and the kernel engine gave them, or 0 */
    struct firing_mark mark;
    VECTOR(struct call *) calls; /* by time */
    uint8_t variables[];
};

static void renew_if_replaced(struct threads *threads, struct thread *thread, uint32_t serial,
                              size_t variables_size)
{
    uint32_t *known = &thread->recorded_serials[(serial & EVENT_KERNEL_SERIAL) != 0];

    if (serial && *known && *known != serial) {
        for (size_t i = 0; i < thread->calls.count; i++)
            free(thread->calls.items[i]);
        vector_release(&thread->calls);
        memset(thread, 0, sizeof(*thread) + variables_size);
        thread->serial = ++threads->count;
    }
    if (serial)
        *known = serial;
}

int threads_load(struct threads *threads, uint32_t pid, uint32_t tid, uint32_t serial)
{
    struct firing *firing = threads->firing;
    struct extent extent = firing_layout(firing)->thread_variables;
    uint64_t id = (uint64_t)pid << 32 | tid;
    struct thread *thread = map_get(&threads->all, &id, sizeof(id));

    if (!thread) {
        thread = calloc(1, sizeof(*thread) + extent.size);
        if (!thread || map_put(&threads->all, &id, sizeof(id), thread) < 0) {
            free(thread);
            return -ENOMEM;
        }
        thread->serial = ++threads->count;
    }
    if (threads->current)
        memcpy(threads->current->variables, firing_slot_part(firing, extent), extent.size);
    renew_if_replaced(threads, thread, serial, extent.size);
    memcpy(firing_slot_part(firing, extent), thread->variables, extent.size);
    firing->pid = pid;
    firing->tid = tid;
    firing->serial = thread->serial;
    threads->current = thread;
    threads->current_id = id;
    threads->current_serial = serial;
    return 0;
}

struct firing_mark *threads_mark(struct threads *threads)
{
    return &threads->current->mark;
}

static void remove_calls(struct thread *thread, size_t first, size_t count)
{
    thread->calls.count -= count;
    memmove((void *)(thread->calls.items + first), (void *)(thread->calls.items + first + count),
            (thread->calls.count - first) * sizeof(struct call *));
}

/* Calls that never return pile up, so the older half goes when there are too many. */
struct call *threads_enter(struct threads *threads, const void *function, int64_t time, size_t size)
{
    struct thread *thread = threads->current;
    size_t depth = firing_layout(threads->firing)->call_depth;
    struct call *call = malloc(sizeof(*call) + size);

    if (thread->calls.count >= 2 * depth) {
        for (size_t i = 0; i < depth; i++)
            free(thread->calls.items[i]);
        remove_calls(thread, 0, depth);
    }
    if (!call || vector_push(&thread->calls, call) < 0) {
        free(call);
        return NULL;
    }
    call->function = function;
    call->time = time;
    return call;
}

struct call *threads_leave(struct threads *threads, const void *function, const int64_t *time)
{
    struct thread *thread = threads->current;

    for (size_t i = thread->calls.count; i--;) {
        struct call *call = thread->calls.items[i];

        if (time && call->time < *time)
            break;
        if (call->function == function && (!time || call->time == *time)) {
            remove_calls(thread, i, 1);
            return call;
        }
    }
    return NULL;
}

void threads_release(struct threads *threads)
{
    size_t cursor = 0;

    for (struct thread *thread; (thread = map_next(&threads->all, &cursor));) {
        for (size_t i = 0; i < thread->calls.count; i++)
            free(thread->calls.items[i]);
        vector_release(&thread->calls);
        free(thread);
    }
    map_release(&threads->all);
}
