#include "agent/request.h"

#include "runtime/clock.h"
#include "runtime/patience.h"

#define PATIENCE_FOR_ATTENTION (UINT64_C(2) * NANOSECONDS_PER_SECOND)
#define PATIENCE_FOR_SERVICE (UINT64_C(10) * NANOSECONDS_PER_SECOND)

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

/* Returns false if the state is still there when patience runs out. */
static bool wait_while(const struct environment *environment, const struct request_slot *box,
                       uint32_t state, uint64_t nanoseconds)
{
    struct patience patience = {0};

    while (load_acquire(&box->state) == state && is_listening(environment->control))
        if (!patience_wait(&patience, environment, nanoseconds))
            return false;
    return true;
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

void request_send(struct firing *firing, struct request request)
{
    const struct environment *environment = firing->environment;
    struct post_office *post = &environment->control->post;

    if (!is_listening(environment->control))
        return;
    request.pid = environment->pid;
    request.tid = firing->tid;
    if (load_relaxed(&post->unanswered) || !deliver(environment, &request)) {
        store_release(&post->unanswered, true);
        firing_drop(firing, DROP_REQUEST);
    }
}
