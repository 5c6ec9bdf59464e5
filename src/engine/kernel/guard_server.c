#include "engine/kernel/guard_server.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "base/helper_thread.h"
#include "runtime/clock.h"
#include "runtime/system.h"
#include "target/ptrace/private.h"

enum {
    CHECK_MILLISECONDS = 100,
    STOP_MILLISECONDS = 10000,
    PATIENCE_SECONDS = 2, /* in which dowse takes no arrival and dismisses none */
    ARMING_SECONDS = 60,  /* for one that it has taken: old kernels attach slowly */
};

/* A process that is held: at a loader's guard by one thread, and otherwise as a tracee. */
struct held {
    struct arrival arrival;
    struct tracee *tracee;
    int tid;
    bool was_taken;
    bool was_dismissed;
};

struct guard_server {
    struct ebpf_control *control;
    struct ring_buffer *requests;
    int arrivals; /* these two are eventfds */
    int dismissals;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* for the rest; only the guard_server's thread adds and removes held */
    VECTOR(struct held) held;
    uint64_t deadline;
    bool is_ending;
    bool is_receiving;
};

struct visit {
    uint64_t *place;
    uint64_t ticket;
};

static uint64_t seconds_from_now(uint64_t seconds)
{
    return clock_from_kernel(CLOCK_MONOTONIC) + seconds * NANOSECONDS_PER_SECOND;
}

static bool advance_ticket(const struct visit *visit, uint64_t from, uint64_t to)
{
    uint64_t expected = visit->ticket + from;

    return __atomic_compare_exchange_n(visit->place, &expected, visit->ticket + to, false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static void go_ahead(void *visit)
{
    advance_ticket(visit, EBPF_TICKET_TAKEN, EBPF_TICKET_DONE);
}

/* The thread stops as it leaves the guard. */
static int hold_thread(struct held *held, int tid)
{
    if (tracee_request(PTRACE_SEIZE, tid, 0, 0) < 0)
        return tracee_explain_denial(held->arrival.pid, tid, &held->arrival.why);
    tracee_request(PTRACE_INTERRUPT, tid, 0, 0);
    held->tid = tid;
    return 0;
}

static void let_go(struct held *held)
{
    if (held->tid) {
        int stop =
            tracee_wait(&(struct tracee){.pid = held->arrival.pid}, held->tid, STOP_MILLISECONDS);

        tracee_request(PTRACE_DETACH, held->tid, 0, stop > 0 ? (uint64_t)stop_signal(stop) : 0);
    }
    tracee_destroy(held->tracee);
    held->tid = 0;
    held->tracee = NULL;
}

static int hold_child(struct held *held, int tid, struct visit *visit)
{
    struct arrival *arrival = &held->arrival;
    struct tracee *parent = NULL;
    int rc = tracee_create(arrival->pid, &parent, &arrival->why);

    if (rc == 0)
        rc = tracee_watch_fork(parent, tid, go_ahead, visit, &held->tracee, &arrival->why);
    tracee_destroy(parent);
    if (held->tracee)
        arrival->pid = held->tracee->pid;
    /* A guard that cannot see the call's flags stops for a new thread too. */
    return rc == -EINVAL ? 0 : rc;
}

/* Returns whether there is anything to tell. A library can be armed late, if not waited for. */
static bool receive(struct guard_server *server, const struct ebpf_guard_request *request,
                    struct held *held)
{
    struct visit visit = {&server->control->waiting.places[ebpf_place_of(request->ticket)],
                          request->ticket};
    int rc;

    if (!advance_ticket(&visit, EBPF_TICKET_WAITING, EBPF_TICKET_TAKEN))
        return request->guard == EBPF_GUARD_LOADER;
    if (request->guard == EBPF_GUARD_LOADER)
        rc = hold_thread(held, request->tid);
    else if (request->guard == EBPF_GUARD_FORK)
        rc = hold_child(held, request->tid, &visit);
    else
        rc = tracee_watch_exec(request->pid, request->tid, go_ahead, &visit, &held->tracee,
                               &held->arrival.why);
    go_ahead(&visit);
    held->arrival.has_failed = rc < 0 && rc != -ESRCH;
    return held->tid || held->tracee || held->arrival.has_failed;
}

static void count_miss(struct guard_server *server)
{
    __atomic_fetch_add(&server->control->drops[DROP_REQUEST], 1, __ATOMIC_RELAXED);
}

static int take_request(void *context, void *data, size_t size)
{
    struct guard_server *server = context;
    const struct ebpf_guard_request *request = data;
    struct held held = {.arrival = {request->ticket,
                                    (enum ebpf_guard)request->guard,
                                    request->pid,
                                    request->named_pid,
                                    false,
                                    {{0}}}};

    (void)size;
    if (!receive(server, request, &held))
        return 0;
    pthread_mutex_lock(&server->lock);
    if (server->held.count == 0)
        server->deadline = seconds_from_now(PATIENCE_SECONDS);

    int rc = vector_push(&server->held, held);

    pthread_mutex_unlock(&server->lock);
    if (rc < 0) {
        let_go(&held);
        count_miss(server);
    }
    eventfd_write(server->arrivals, 1);
    return 0;
}

/* One that goes before it is armed is counted, and stays in the list to be armed late. */
static bool release_finished(struct guard_server *server)
{
    size_t kept = 0;

    pthread_mutex_lock(&server->lock);

    bool is_ending = server->is_ending;
    bool is_overdue = clock_from_kernel(CLOCK_MONOTONIC) > server->deadline;

    for (size_t i = 0; i < server->held.count; i++) {
        struct held *held = &server->held.items[i];

        if (is_overdue && !held->was_dismissed && (held->tid || held->tracee))
            count_miss(server);
        if (is_overdue || is_ending || held->was_dismissed)
            let_go(held);
        if (!held->was_dismissed)
            server->held.items[kept++] = *held;
    }
    server->held.count = kept;
    pthread_mutex_unlock(&server->lock);
    return !is_ending;
}

static void set_receiving(struct guard_server *server, bool is_receiving)
{
    pthread_mutex_lock(&server->lock);
    server->is_receiving = is_receiving;
    pthread_mutex_unlock(&server->lock);
}

static void *attend(void *context)
{
    struct guard_server *server = context;
    struct pollfd events[] = {{ring_buffer__epoll_fd(server->requests), POLLIN, 0},
                              {server->dismissals, POLLIN, 0}};
    eventfd_t count;

    do {
        store_release(&server->control->waiting.is_unattended, false);
        poll(events, ARRAY_LENGTH(events), CHECK_MILLISECONDS);
        eventfd_read(server->dismissals, &count);
        set_receiving(server, true);
        ring_buffer__consume(server->requests);
        set_receiving(server, false);
    } while (release_finished(server));
    return NULL;
}

int guard_server_create(struct ebpf_machine *machine, struct guard_server **out, struct error *err)
{
    struct guard_server *server = malloc(sizeof(*server));
    int ring = ebpf_machine_requests(machine, err);

    if (!server)
        return error_no_memory(err);
    *server = (struct guard_server){
        .control = ebpf_machine_control(machine),
        .requests = ring < 0 ? NULL : ring_buffer__new(ring, take_request, server, NULL),
        .arrivals = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .dismissals = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };

    int rc = ring;

    if (rc >= 0 && (!server->requests || server->arrivals < 0 || server->dismissals < 0))
        rc = error_errno(err, "cannot listen for new libraries and children");
    if (rc >= 0)
        rc = helper_thread_start(&server->thread, attend, server, err);
    server->has_thread = rc == 0;
    if (rc < 0)
        guard_server_destroy(server);
    else
        *out = server;
    return rc;
}

void guard_server_destroy(struct guard_server *server)
{
    if (!server)
        return;
    if (server->has_thread) {
        pthread_mutex_lock(&server->lock);
        server->is_ending = true;
        pthread_mutex_unlock(&server->lock);
        eventfd_write(server->dismissals, 1);
        pthread_join(server->thread, NULL);
    }
    ring_buffer__free(server->requests);
    if (server->arrivals >= 0)
        close(server->arrivals);
    if (server->dismissals >= 0)
        close(server->dismissals);
    vector_release(&server->held);
    free(server);
}

int guard_server_descriptor(const struct guard_server *server)
{
    return server->arrivals;
}

bool guard_server_is_idle(struct guard_server *server)
{
    pthread_mutex_lock(&server->lock);

    bool is_idle = !server->is_receiving && server->held.count == 0;

    pthread_mutex_unlock(&server->lock);
    return is_idle;
}

bool guard_server_next(struct guard_server *server, struct arrival *out)
{
    bool found = false;
    eventfd_t count;

    eventfd_read(server->arrivals, &count);
    pthread_mutex_lock(&server->lock);
    for (size_t i = 0; !found && i < server->held.count; i++) {
        struct held *held = &server->held.items[i];

        found = !held->was_taken;
        if (found) {
            held->was_taken = true;
            *out = held->arrival;
            server->deadline = seconds_from_now(ARMING_SECONDS);
        }
    }
    pthread_mutex_unlock(&server->lock);
    /* There may be more. */
    if (found)
        eventfd_write(server->arrivals, 1);
    return found;
}

void guard_server_dismiss(struct guard_server *server, const struct arrival *arrival)
{
    pthread_mutex_lock(&server->lock);
    for (size_t i = 0; i < server->held.count; i++)
        if (server->held.items[i].arrival.ticket == arrival->ticket)
            server->held.items[i].was_dismissed = true;
    server->deadline = seconds_from_now(PATIENCE_SECONDS);
    pthread_mutex_unlock(&server->lock);
    eventfd_write(server->dismissals, 1);
}
