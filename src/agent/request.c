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
    return load_relaxed(&control->table) && request_owner_lives(load_relaxed(&control->post.owner));
}

static struct request_slot *take_slot(struct post_office *post, uint32_t state)
{
    for (struct request_slot *box = post->slots; box < post->slots + REQUEST_SLOTS; box++)
        if (!load_relaxed(&box->state) && compare_and_swap(&box->state, 0, state))
            return box;
    return NULL;
}

/*
 * Returns false if the state is still there when patience runs out, or dowse has stopped. Time is
 * counted in beats, so that a pause of the whole machine counts as just one.
 */
static bool wait_while(const struct environment *environment, const struct request_slot *box,
                       uint32_t state, uint64_t nanoseconds)
{
    struct post_office *post = &environment->control->post;
    unsigned missed = 0;

    for (uint64_t waited = 0; waited < nanoseconds; waited += REQUEST_HEARTBEAT_NANOSECONDS) {
        uint32_t heartbeat = load_relaxed(&post->heartbeat);
        struct patience patience = {0};

        do {
            if (load_acquire(&box->state) != state || !is_listening(environment->control))
                return true;
        } while (patience_wait(&patience, environment, REQUEST_HEARTBEAT_NANOSECONDS));
        missed = load_relaxed(&post->heartbeat) == heartbeat ? missed + 1 : 0;
        if (missed == MOST_MISSED_BEATS) {
            store_relaxed(&post->last_heartbeat, heartbeat);
            break;
        }
    }
    return false;
}

/* Forks have a thread of their own in dowse, which answers even while the main one does not. */
static bool is_worth_asking(const struct post_office *post, const struct request *request)
{
    return load_relaxed(&post->heartbeat) != load_relaxed(&post->last_heartbeat) &&
           (request->kind == REQUEST_FORK || !load_relaxed(&post->unanswered));
}

static bool deliver(const struct environment *environment, const struct request *request)
{
    struct post_office *post = &environment->control->post;
    uint32_t ticket = __atomic_fetch_add(&post->tickets, 1, __ATOMIC_RELAXED) * REQUEST_PHASES;
    struct patience patience = {0};
    struct request_slot *box;

    while (!(box = take_slot(post, ticket + REQUEST_WRITING)))
        if (!patience_wait(&patience, environment, PATIENCE_FOR_ATTENTION))
            return false;
    box->request = *request;
    store_release(&box->state, ticket + REQUEST_POSTED);
    __atomic_fetch_add(&post->wakeups, 1, __ATOMIC_SEQ_CST);
    if (environment->system_calls)
        system_call(SYS_futex, (uintptr_t)&post->wakeups, FUTEX_WAKE, 1);

    if (!wait_while(environment, box, ticket + REQUEST_POSTED, PATIENCE_FOR_ATTENTION) &&
        compare_and_swap(&box->state, ticket + REQUEST_POSTED, 0))
        return false;
    return wait_while(environment, box, ticket + REQUEST_SERVING, PATIENCE_FOR_SERVICE);
}

bool request_send(struct firing *firing, struct request request)
{
    const struct environment *environment = firing->environment;
    struct post_office *post = &environment->control->post;

    if (!is_listening(environment->control))
        return false;
    request.pid = environment->pid;
    request.tid = firing->tid;
    if (!is_worth_asking(post, &request) || !deliver(environment, &request)) {
        store_release(&post->unanswered, true);
        firing_drop(firing, DROP_REQUEST);
        return false;
    }
    return is_listening(environment->control);
}
