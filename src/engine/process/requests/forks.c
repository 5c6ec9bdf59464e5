#include "engine/process/requests/forks.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/helper_thread.h"
#include "engine/process/requests/requests.h"

enum {
    RETRY_MICROSECONDS = 500 /* while the main thread is working on the process that forks */
};

/* A fork that the main thread has yet to hear of. */
struct birth {
    const struct target *parent; /* the tree hands its children over before it lets go of it */
    struct target *child;        /* NULL if it could not be followed */
    int failure;
    char *why;
};

typedef VECTOR(struct birth) birth_list;

struct forks {
    struct tracing *tracing;
    pthread_t thread;
    bool has_thread;
    bool is_ending;

    pthread_mutex_t lock; /* for the lists; nobody waits for a target's lock while holding it */
    VECTOR(struct traced *) processes;
    birth_list births;
};

int forks_create(struct tracing *tracing, struct forks **out, struct error *err)
{
    *out = malloc(sizeof(**out));
    if (!*out)
        return error_no_memory(err);
    **out = (struct forks){tracing, .lock = PTHREAD_MUTEX_INITIALIZER};
    return 0;
}

static void destroy_traced(struct traced *traced)
{
    vector_release(&traced->stored);
    free(traced);
}

void forks_destroy(struct forks *forks)
{
    if (!forks)
        return;
    forks_stop(forks);
    for (size_t i = 0; i < forks->processes.count; i++)
        destroy_traced(forks->processes.items[i]);
    vector_release(&forks->processes);
    free(forks);
}

static int add_copy(struct forks *forks, struct traced traced, struct traced **out,
                    struct error *err)
{
    struct traced *copy = malloc(sizeof(*copy));

    if (!copy)
        return error_no_memory(err);
    *copy = traced;
    pthread_mutex_lock(&forks->lock);

    int rc = vector_push(&forks->processes, copy);

    pthread_mutex_unlock(&forks->lock);
    if (rc < 0) {
        free(copy);
        return error_no_memory(err);
    }
    *out = copy;
    return 0;
}

int forks_add(struct forks *forks, struct target *target, struct traced **out, struct error *err)
{
    return add_copy(forks,
                    (struct traced){forks->tracing, target, target_pid(target),
                                    .space_number = target_space_number(target)},
                    out, err);
}

void forks_remove(struct forks *forks, struct traced *traced)
{
    size_t kept = 0;

    pthread_mutex_lock(&forks->lock);
    for (size_t i = 0; i < forks->processes.count; i++)
        if (forks->processes.items[i] != traced)
            forks->processes.items[kept++] = forks->processes.items[i];
    forks->processes.count = kept;
    pthread_mutex_unlock(&forks->lock);
    destroy_traced(traced);
}

struct traced *forks_find(struct forks *forks, const struct target *target)
{
    struct traced *found = NULL;

    pthread_mutex_lock(&forks->lock);
    for (size_t i = forks->processes.count; !found && i--;)
        if (forks->processes.items[i]->target == target)
            found = forks->processes.items[i];
    pthread_mutex_unlock(&forks->lock);
    return found;
}

/* Locks the newest process with this pid. Returns -ESRCH if there is none, or -EBUSY. */
static int lock_process(struct forks *forks, uint32_t pid, struct traced **out)
{
    int rc = -ESRCH;

    pthread_mutex_lock(&forks->lock);
    for (size_t i = forks->processes.count; rc == -ESRCH && i--;) {
        *out = forks->processes.items[i];
        if ((uint32_t)(*out)->pid == pid)
            rc = target_try_lock((*out)->target) ? 0 : -EBUSY;
    }
    pthread_mutex_unlock(&forks->lock);
    return rc;
}

static int add_birth(struct forks *forks, struct birth birth)
{
    pthread_mutex_lock(&forks->lock);

    int rc = vector_push(&forks->births, birth);

    pthread_mutex_unlock(&forks->lock);
    return rc;
}

/* Takes the tracee. The child is listed before it runs, since it may fork at once. */
static int adopt_child(struct forks *forks, const struct traced *parent, struct tracee *tracee,
                       struct error *err)
{
    struct traced *child = NULL;
    struct target *target;
    int rc = target_adopt(tracee, &target, err);

    if (rc < 0)
        return rc;
    target_try_lock(target);
    tree_number_child(forks->tracing->setup.tree, target);
    rc = add_copy(forks,
                  (struct traced){forks->tracing, target, target_pid(target),
                                  target_space_number(target), .installed = parent->installed},
                  &child, err);
    for (size_t i = 0; rc == 0 && i < parent->stored.count; i++)
        if (vector_push(&child->stored, parent->stored.items[i]) < 0)
            rc = error_no_memory(err);
    if (rc == 0)
        rc = traced_renumber_space(child, err);
    if (rc == 0)
        rc = traced_describe_child(child, err);
    if (rc == 0 && add_birth(forks, (struct birth){parent->target, .child = target}) < 0)
        rc = error_no_memory(err);
    tracee_release(tracee);
    target_unlock(target);
    if (rc == 0)
        return 0;
    if (child)
        forks_remove(forks, child);
    target_destroy(target);
    return rc;
}

static void follow_fork(struct forks *forks, const struct traced *parent, struct visit *visit)
{
    struct tracee *tracee = NULL;
    struct error why;
    int pid;
    int tid = requests_find_thread(parent->target, visit->request.tid, &pid);
    int rc = tid ? tracee_watch_fork(target_tracee(parent->target), tid, listener_answer, visit,
                                     &tracee, &why)
                 : 0;

    if (tracee)
        rc = adopt_child(forks, parent, tracee, &why);
    if (rc == 0)
        return;

    struct birth failed = {parent->target, NULL, rc, strdup(why.message)};

    if (add_birth(forks, failed) < 0)
        free(failed.why);
}

/* Without -x follow, the exec of a vfork child is of no interest, and its parent is waiting. */
static bool is_exec_of_stranger(const struct forks *forks, const struct traced *traced,
                                const struct request *request)
{
    int pid = traced->pid;

    if (request->kind == REQUEST_EXEC && !forks->tracing->setup.options->follow)
        requests_find_thread(traced->target, request->tid, &pid);
    return pid != traced->pid;
}

/* Returns whether some fork has to wait for the main thread. */
static bool serve_forks(struct forks *forks)
{
    bool is_pending = false;

    for (struct visit visit = {0}; listener_next(forks->tracing->listener, &visit);) {
        struct traced *parent = NULL;
        bool is_fork = visit.request.kind == REQUEST_FORK;
        int rc = lock_process(forks, visit.request.pid, &parent);

        is_pending |= is_fork && rc == -EBUSY;
        if (rc == -EBUSY)
            continue;
        if ((is_fork || (rc == 0 && is_exec_of_stranger(forks, parent, &visit.request))) &&
            listener_take(&visit)) {
            if (rc == 0 && is_fork && forks->tracing->setup.options->follow)
                follow_fork(forks, parent, &visit);
            listener_answer(&visit);
        }
        if (rc == 0)
            target_unlock(parent->target);
    }
    return is_pending;
}

static void *attend(void *context)
{
    struct forks *forks = context;

    while (!__atomic_load_n(&forks->is_ending, __ATOMIC_ACQUIRE)) {
        if (serve_forks(forks))
            usleep(RETRY_MICROSECONDS);
        else
            listener_await(forks->tracing->listener);
    }
    return NULL;
}

int forks_start(struct forks *forks, struct error *err)
{
    int rc = helper_thread_start(&forks->thread, attend, forks, err);

    forks->has_thread = rc == 0;
    return rc;
}

void forks_stop(struct forks *forks)
{
    if (forks->has_thread) {
        __atomic_store_n(&forks->is_ending, true, __ATOMIC_RELEASE);
        listener_end_await(forks->tracing->listener);
        pthread_join(forks->thread, NULL);
        forks->has_thread = false;
    }
    forks_hand_over(forks);
}

void forks_hand_over(struct forks *forks)
{
    struct tree *tree = forks->tracing->setup.tree;
    struct error why;

    pthread_mutex_lock(&forks->lock);

    birth_list births = forks->births;

    forks->births = (birth_list){0};
    pthread_mutex_unlock(&forks->lock);
    for (size_t i = 0; i < births.count; i++) {
        const struct birth *birth = &births.items[i];

        if (birth->child) {
            tree_add_forked(tree, birth->parent, birth->child);
            continue;
        }
        error_format(&why, "its child is not traced: %s", birth->why ?: "out of memory");
        tree_report(tree, target_pid(birth->parent), birth->failure, &why);
        free(birth->why);
    }
    vector_release(&births);
}
