#include "agent/request.h"

#include "runtime/clock.h"
#include "runtime/patience.h"

#define PATIENCE_FOR_ATTENTION (UINT64_C(2) * NANOSECONDS_PER_SECOND)
#define PATIENCE_FOR_SERVICE (UINT64_C(10) * NANOSECONDS_PER_SECOND)

enum {
    MOST_MISSED_BEATS = 12
};

static bool is_listening(const struct control *control)
{
    return load_relaxed(&control->table) &&
           request_owner_lives(load_relaxed(&control->requests.owner));
}

static struct request_slot *take_slot(struct request_queue *queue, uint32_t state)
{
    for (struct request_slot *slot = queue->slots; slot < queue->slots + REQUEST_SLOTS; slot++)
        if (!load_relaxed(&slot->state) && compare_and_swap(&slot->state, 0, state))
            return slot;
    return NULL;
}

/*
 * Returns false if the state is still there when patience runs out, or dowse has stopped. Time is
 * counted in beats, so that a pause of the whole machine counts as just one.
 */
static bool wait_while(const struct environment *environment, const struct request_slot *slot,
                       uint32_t state, uint64_t nanoseconds)
{
    struct request_queue *queue = &environment->control->requests;
    unsigned missed = 0;

    for (uint64_t waited = 0; waited < nanoseconds; waited += REQUEST_HEARTBEAT_NANOSECONDS) {
        uint32_t heartbeat = load_relaxed(&queue->heartbeat);
        struct patience patience = {0};

        do {
            if (load_acquire(&slot->state) != state || !is_listening(environment->control))
                return true;
        } while (patience_wait(&patience, environment, REQUEST_HEARTBEAT_NANOSECONDS));
        missed = load_relaxed(&queue->heartbeat) == heartbeat ? missed + 1 : 0;
        if (missed == MOST_MISSED_BEATS) {
            store_relaxed(&queue->last_heartbeat, heartbeat);
            break;
        }
    }
    return false;
}

/* Forks have a thread of their own in dowse, which answers even while the main one does not. */
static bool is_worth_asking(const struct request_queue *queue, const struct request *request)
{
    return load_relaxed(&queue->heartbeat) != load_relaxed(&queue->last_heartbeat) &&
           (request->kind == REQUEST_FORK || !load_relaxed(&queue->unanswered));
}

static bool deliver(const struct environment *environment, const struct request *request)
{
    struct request_queue *queue = &environment->control->requests;
    uint32_t ticket = __atomic_fetch_add(&queue->tickets, 1, __ATOMIC_RELAXED) * REQUEST_PHASES;
    struct patience patience = {0};
    struct request_slot *slot;

    while (!(slot = take_slot(queue, ticket + REQUEST_WRITING)))
        if (!patience_wait(&patience, environment, PATIENCE_FOR_ATTENTION))
            return false;
    slot->request = *request;
    store_release(&slot->state, ticket + REQUEST_POSTED);
    __atomic_fetch_add(&queue->wakeups, 1, __ATOMIC_SEQ_CST);
    if (environment->system_calls)
        system_call(SYS_futex, (uintptr_t)&queue->wakeups, FUTEX_WAKE, 1);

    if (!wait_while(environment, slot, ticket + REQUEST_POSTED, PATIENCE_FOR_ATTENTION) &&
        compare_and_swap(&slot->state, ticket + REQUEST_POSTED, 0))
        return false;
    return wait_while(environment, slot, ticket + REQUEST_SERVING, PATIENCE_FOR_SERVICE);
}

bool request_send(struct firing *firing, struct request request)
{
    const struct environment *environment = firing->environment;
    struct request_queue *queue = &environment->control->requests;

    if (!is_listening(environment->control))
        return false;
    request.pid = environment->pid;
    request.tid = firing->tid;
    if (!is_worth_asking(queue, &request) || !deliver(environment, &request)) {
        store_release(&queue->unanswered, true);
        firing_drop(firing, DROP_REQUEST);
        return false;
    }
    return is_listening(environment->control);
}
