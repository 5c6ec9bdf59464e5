#include "engine/process/listener.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "runtime/system.h"

struct listener {
    struct post_office *post;
    int descriptor;
    pthread_t thread;
    sem_t started;
    bool closing;

    /* A pthread mutex would keep these links in the shared memory, where they can be forged. */
    struct robust_list_head held;
    struct robust_list link;
};

static void *listen_for_rings(void *argument)
{
    /* A traced process could undo a change of the bell, and so hide the one that ends this. */
    const struct timespec longest = {.tv_sec = 1};
    struct listener *listener = argument;
    struct post_office *post = listener->post;
    uint32_t heard = load_acquire(&post->wakeups);

    listener->link.next = &listener->held.list;
    listener->held.list.next = &listener->link;
    listener->held.futex_offset = (long)((uintptr_t)&post->owner - (uintptr_t)&listener->link);
    syscall(SYS_set_robust_list, &listener->held, sizeof(listener->held));
    store_release(&post->owner, (uint32_t)gettid());
    sem_post(&listener->started);

    while (!load_acquire(&listener->closing)) {
        syscall(SYS_futex, &post->wakeups, FUTEX_WAIT, heard, &longest);
        heard = load_acquire(&post->wakeups);
        eventfd_write(listener->descriptor, 1);
    }
    return NULL;
}

static int start_thread(struct listener *listener)
{
    sigset_t all;
    sigset_t saved;

    sem_init(&listener->started, 0, 0);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);

    int rc = pthread_create(&listener->thread, NULL, listen_for_rings, listener);

    if (rc == 0)
        sem_wait(&listener->started);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return -rc;
}

int listener_create(struct post_office *post, struct listener **out, struct error *err)
{
    struct listener *listener = calloc(1, sizeof(*listener));
    int rc;

    if (!listener)
        return error_no_memory(err);
    listener->post = post;
    listener->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (listener->descriptor < 0) {
        rc = error_errno(err, "cannot create an event descriptor");
        goto free_listener;
    }
    rc = start_thread(listener);
    if (rc == 0) {
        *out = listener;
        return 0;
    }
    error_format(err, "cannot start a thread");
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
    __atomic_fetch_add(&listener->post->wakeups, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &listener->post->wakeups, FUTEX_WAKE, INT32_MAX);
    pthread_join(listener->thread, NULL);
    sem_destroy(&listener->started);
    close(listener->descriptor);
    free(listener);
}

int listener_descriptor(const struct listener *listener)
{
    return listener->descriptor;
}

void listener_answer(struct visit *visit)
{
    (void)compare_and_swap(&visit->box->state, visit->state, 0);
}

bool listener_serve(struct listener *listener, void (*serve)(void *context, struct visit *visit),
                    void *context)
{
    struct post_office *post = listener->post;
    eventfd_t rings;

    eventfd_read(listener->descriptor, &rings);
    for (struct request_slot *box = post->slots; box < post->slots + REQUEST_SLOTS; box++) {
        uint32_t posted = load_acquire(&box->state);
        struct visit visit = {.box = box, .state = posted - REQUEST_POSTED + REQUEST_SERVING};

        if (posted % REQUEST_PHASES != REQUEST_POSTED ||
            !compare_and_swap(&box->state, posted, visit.state))
            continue;
        visit.request = box->request;
        serve(context, &visit);
        listener_answer(&visit);
    }
    return load_relaxed(&post->unanswered) &&
           __atomic_exchange_n(&post->unanswered, false, __ATOMIC_ACQUIRE);
}
