#include "engine/process/requests/listener.h"

#include <semaphore.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/helper_thread.h"
#include "runtime/system.h"

struct listener {
    struct request_queue *queue;
    int descriptor;
    sem_t requests;
    pthread_t thread;
    sem_t started;
    bool closing;

    /* A pthread mutex would keep these links in the shared memory, where they can be forged. */
    struct robust_list_head held;
    struct robust_list link;
};

static void become_owner(struct listener *listener)
{
    struct request_queue *queue = listener->queue;

    listener->link.next = &listener->held.list;
    listener->held.list.next = &listener->link;
    listener->held.futex_offset = (long)((uintptr_t)&queue->owner - (uintptr_t)&listener->link);
    syscall(SYS_set_robust_list, &listener->held, sizeof(listener->held));
    store_release(&queue->owner, (uint32_t)gettid());
}

/* A thread that may make no system call cannot wake this one, which looks at each heartbeat. */
static void *listen_for_requests(void *argument)
{
    const struct timespec interval = {.tv_nsec = REQUEST_HEARTBEAT_NANOSECONDS};
    struct listener *listener = argument;
    struct request_queue *queue = listener->queue;
    uint32_t heard = load_acquire(&queue->wakeups);

    become_owner(listener);
    __atomic_fetch_add(&queue->heartbeat, 1, __ATOMIC_RELAXED);
    sem_post(&listener->started);
    while (!load_acquire(&listener->closing)) {
        syscall(SYS_futex, &queue->wakeups, FUTEX_WAIT, heard, &interval);
        __atomic_fetch_add(&queue->heartbeat, 1, __ATOMIC_RELAXED);
        if (load_acquire(&queue->wakeups) == heard)
            continue;
        heard = load_acquire(&queue->wakeups);
        for (struct visit visit = {0}; listener_next(listener, &visit);) {
            if (visit.request.kind != REQUEST_LOADER)
                sem_post(&listener->requests);
            if (visit.request.kind != REQUEST_FORK)
                eventfd_write(listener->descriptor, 1);
        }
    }
    return NULL;
}

int listener_create(struct request_queue *queue, struct listener **out, struct error *err)
{
    struct listener *listener = calloc(1, sizeof(*listener));
    int rc;

    if (!listener)
        return error_no_memory(err);
    listener->queue = queue;
    sem_init(&listener->started, 0, 0);
    sem_init(&listener->requests, 0, 0);
    listener->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (listener->descriptor < 0) {
        rc = error_errno(err, "cannot create an event descriptor");
        goto free_listener;
    }
    rc = helper_thread_start(&listener->thread, listen_for_requests, listener, err);
    if (rc == 0) {
        TEMP_FAILURE_RETRY(sem_wait(&listener->started));
        *out = listener;
        return 0;
    }
    close(listener->descriptor);
free_listener:
    free(listener);
    return rc;
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    store_release(&listener->closing, true);
    __atomic_fetch_add(&listener->queue->wakeups, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &listener->queue->wakeups, FUTEX_WAKE, INT32_MAX);
    pthread_join(listener->thread, NULL);
    sem_destroy(&listener->started);
    sem_destroy(&listener->requests);
    close(listener->descriptor);
    free(listener);
}

int listener_descriptor(const struct listener *listener)
{
    return listener->descriptor;
}

void listener_reset(struct listener *listener)
{
    eventfd_t count;

    eventfd_read(listener->descriptor, &count);
}

void listener_await(struct listener *listener)
{
    sem_wait(&listener->requests);
    while (sem_trywait(&listener->requests) == 0) {
    }
}

void listener_end_await(struct listener *listener)
{
    sem_post(&listener->requests);
}

bool listener_next(struct listener *listener, struct visit *visit)
{
    struct request_slot *slots = listener->queue->slots;

    for (visit->slot = visit->slot ? visit->slot + 1 : slots; visit->slot < slots + REQUEST_SLOTS;
         visit->slot++) {
        visit->state = load_acquire(&visit->slot->state);
        if (visit->state % REQUEST_PHASES == REQUEST_POSTED) {
            visit->request = visit->slot->request;
            return true;
        }
    }
    return false;
}

/* The state has a ticket, so if it is unchanged then so is the request that was copied. */
bool listener_take(struct visit *visit)
{
    uint32_t posted = visit->state;

    visit->state = posted - REQUEST_POSTED + REQUEST_SERVING;
    return compare_and_swap(&visit->slot->state, posted, visit->state);
}

void listener_answer(void *visit)
{
    const struct visit *taken = visit;

    (void)compare_and_swap(&taken->slot->state, taken->state, 0);
}

bool listener_has_missed(struct listener *listener)
{
    bool *unanswered = &listener->queue->unanswered;

    return load_relaxed(unanswered) && __atomic_exchange_n(unanswered, false, __ATOMIC_ACQUIRE);
}
