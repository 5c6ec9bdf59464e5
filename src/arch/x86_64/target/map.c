/*
 * map.c - maps memory in a process, privately or shared with dowse.
 */
#include <assert.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/x86_64/target/injection.h"
#include "target/procfs/gaps.h"

enum {
    MAP_ATTEMPTS = 8,
    MMAP_DESCRIPTOR_ARGUMENT = 4,
    CALLS_TO_SHARE = 5,
    BATCH_SIZE = INJECTION_MAX_CALLS - CALLS_TO_SHARE,
};

/* What recvmsg needs, in the process. */
struct request_slot {
    int sockets[2];
    struct msghdr message;
    struct iovec vector;
    uint64_t byte;
    alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(int))];
};

static_assert(sizeof(struct request_slot) <= INJECTION_DATA_SIZE, "a slot fits in a frame");

/* Mappings that one injection makes. Those that are shared have the same descriptor. */
struct batch {
    struct injection injection;
    struct tracee_mapping *mappings;
    size_t count;
    int descriptor; /* or -1 */
    int send_error;
};

static int first_tid(const struct tracee *tracee)
{
    return tracee->threads.items[0].tid;
}

/* Appends the mmap calls. `descriptor` is where the frame will have the process's descriptor. */
static size_t add_mappings(struct batch *batch, const void *descriptor)
{
    struct injection *injection = &batch->injection;
    size_t first = injection->count;

    for (const struct tracee_mapping *m = batch->mappings; m < batch->mappings + batch->count;
         m++) {
        int flags = m->shared && !m->copy_on_write ? MAP_SHARED : MAP_PRIVATE;
        uint64_t place = 0;

        if (!m->shared)
            flags |= MAP_ANONYMOUS;
        if (m->highest) {
            flags |= MAP_FIXED_NOREPLACE;
            place = m->address;
        }
        INJECT(injection, mmap, place, m->size, (uint64_t)m->protection,
               (uint64_t)(flags | MAP_NORESERVE), UINT64_MAX, m->shared ? m->offset : 0);
        if (m->shared)
            injection_pass(injection, MMAP_DESCRIPTOR_ARGUMENT, descriptor);
    }
    return first;
}

static void add_close(struct injection *injection, const void *descriptor)
{
    INJECT(injection, close, 0);
    injection_pass(injection, 0, descriptor);
}

static bool is_same_file(const char *ours, int tid, const char *theirs)
{
    char path[PROCFS_PATH_SIZE];
    struct stat our_file;
    struct stat their_file;

    return stat(ours, &our_file) == 0 && stat(procfs_path(path, tid, theirs), &their_file) == 0 &&
           our_file.st_dev == their_file.st_dev && our_file.st_ino == their_file.st_ino;
}

/* The short way to share: the process opens dowse's descriptor by name, if it has the same /proc.
 */
static bool can_open_by_name(int tid)
{
    struct procfs_status status;

    return procfs_status(tid, &status) == 0 && status.uids[1] == geteuid() &&
           is_same_file("/proc", tid, "root/proc");
}

static size_t add_sharing_by_name(struct batch *batch)
{
    struct injection *injection = &batch->injection;
    char *path = (char *)injection->frame.data;
    const int64_t *descriptor = &injection->frame.calls[0].result;
    size_t first;

    snprintf(path, INJECTION_DATA_SIZE, "/proc/%d/fd/%d", getpid(), batch->descriptor);
    INJECT(injection, openat, (uint64_t)AT_FDCWD, injection_address(injection, path),
           O_RDWR | O_CLOEXEC | O_NOCTTY);
    first = add_mappings(batch, descriptor);
    add_close(injection, descriptor);
    return first;
}

static int send_descriptor(int socket, int descriptor)
{
    struct request_slot mail = {0};
    struct cmsghdr header = {CMSG_LEN(sizeof(descriptor)), SOL_SOCKET, SCM_RIGHTS};

    memcpy(mail.control, &header, sizeof(header));
    memcpy(mail.control + CMSG_LEN(0), &descriptor, sizeof(descriptor));
    mail.vector = (struct iovec){&mail.byte, 1};
    mail.message = (struct msghdr){.msg_iov = &mail.vector,
                                   .msg_iovlen = 1,
                                   .msg_control = mail.control,
                                   .msg_controllen = sizeof(mail.control)};
    return sendmsg(socket, &mail.message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? errno : 0;
}

/* Borrows one end of the process's new socket pair, and posts the descriptor through it. */
static void post_descriptor(struct injection *injection, size_t index, void *context)
{
    struct batch *batch = context;
    struct error ignored;
    int theirs = -1;
    int ours;

    if (index > 0)
        return;
    tracee_read(injection->tracee, injection_address(injection, injection->frame.data), &theirs,
                sizeof(theirs), &ignored);
    ours = (int)syscall(SYS_pidfd_getfd, injection->tracee->descriptor, theirs, 0);
    batch->send_error = ours < 0 ? errno : send_descriptor(ours, batch->descriptor);
    if (ours >= 0)
        close(ours);
}

/* The way that works across users and namespaces. If nothing is posted, the descriptor stays -1. */
static size_t add_sharing_by_socket(struct batch *batch)
{
    struct injection *injection = &batch->injection;
    const uint8_t *data = injection->frame.data;
    const uint8_t *received = data + offsetof(struct request_slot, control) + CMSG_LEN(0);
    uint64_t base = injection_address(injection, data);
    struct request_slot mail = {
        .sockets = {-1, -1},
        .message = {.msg_iov = (struct iovec *)(base + offsetof(struct request_slot, vector)),
                    .msg_iovlen = 1,
                    .msg_control = (void *)(base + offsetof(struct request_slot, control)),
                    .msg_controllen = sizeof(mail.control)},
        .vector = {(void *)(base + offsetof(struct request_slot, byte)), 1},
    };
    size_t first;

    memset(mail.control, 0xff, sizeof(mail.control));
    memcpy(injection->frame.data, &mail, sizeof(mail));
    injection->after_call = post_descriptor;
    injection->context = batch;

    INJECT(injection, socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, base);
    INJECT(injection, recvmsg, 0, base + offsetof(struct request_slot, message),
           MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    injection_pass(injection, 0, data + sizeof(int));
    first = add_mappings(batch, received);
    add_close(injection, received);
    add_close(injection, data);
    add_close(injection, data + sizeof(int));
    return first;
}

static size_t add_private(struct batch *batch)
{
    return add_mappings(batch, NULL);
}

static int explain_failure(const struct batch *batch, const struct tracee_mapping *mapping,
                           int code, struct error *err)
{
    int64_t opened = batch->injection.frame.calls[0].result;
    int pid = batch->injection.tracee->pid;

    if (!mapping->shared || code != -EBADF)
        return error_set(err, code, "cannot map %zu bytes in process %d: %s", mapping->size, pid,
                         strerror(-code));
    code = opened < 0 ? (int)-opened : batch->send_error;
    return error_set(err, -EBADF, "cannot share memory with process %d: %s", pid,
                     strerror(code ? code : EMFILE));
}

/* Leaves an address in just the mappings that were made. */
static int run_batch(struct tracee *tracee, struct batch *batch, size_t (*add)(struct batch *),
                     struct error *err)
{
    int rc = injection_begin(&batch->injection, tracee, err);
    const struct injected_call *calls = batch->injection.frame.calls + add(batch);

    if (rc == 0)
        rc = injection_run(&batch->injection, err);
    for (size_t i = 0; i < batch->count; i++) {
        batch->mappings[i].address = calls[i].result < 0 ? 0 : (uint64_t)calls[i].result;
        if (rc == 0 && calls[i].result < 0)
            rc = explain_failure(batch, &batch->mappings[i], (int)calls[i].result, err);
    }
    return rc;
}

static int map_batches(struct tracee *tracee, struct tracee_mapping *mappings, size_t count,
                       size_t (*share)(struct batch *), struct error *err)
{
    size_t done = 0;
    int rc = 0;

    while (rc == 0 && done < count) {
        struct batch batch = {.mappings = mappings + done, .descriptor = -1};

        for (; done < count && batch.count < BATCH_SIZE; done++, batch.count++) {
            if (!mappings[done].shared)
                continue;
            if (batch.descriptor >= 0 && batch.descriptor != mappings[done].descriptor)
                break;
            batch.descriptor = mappings[done].descriptor;
        }
        rc = run_batch(tracee, &batch, batch.descriptor < 0 ? add_private : share, err);
    }
    while (done < count)
        mappings[done++].address = 0;
    return rc;
}

static int choose_addresses(struct tracee *tracee, struct tracee_mapping *mappings, size_t count,
                            struct error *err)
{
    struct gaps gaps = {0};
    int rc = 0;

    for (struct tracee_mapping *m = mappings; rc == 0 && m < mappings + count; m++) {
        if (m->highest && gaps.regions.count == 0)
            rc = gaps_read(&gaps, first_tid(tracee));
        if (m->highest && rc == 0)
            rc = gaps_take(&gaps, m->lowest, m->highest, m->size, &m->address);
        if (rc == -EEXIST)
            error_format(
                err, "process %d has no room for %zu bytes between 0x%" PRIx64 " and 0x%" PRIx64,
                tracee->pid, m->size, m->lowest, m->highest);
        else if (rc < 0)
            error_format(err, "cannot read the memory map of process %d: %s", tracee->pid,
                         strerror(-rc));
    }
    gaps_release(&gaps);
    return rc;
}

static int call_on_range(struct tracee *tracee, long number, const char *name,
                         const uint64_t arguments[6], struct error *err)
{
    int64_t result = 0;
    int rc = tracee_syscall(tracee, number, name, arguments, &result, err);

    if (rc < 0 || result == 0)
        return rc;
    return error_set(err, (int)result, "%s failed at 0x%" PRIx64 " in process %d: %s", name,
                     arguments[0], tracee->pid, strerror((int)-result));
}

int tracee_unmap(struct tracee *tracee, uint64_t address, size_t size, struct error *err)
{
    return call_on_range(tracee, SYS_munmap, "munmap", (const uint64_t[6]){address, size}, err);
}

static int map_or_undo(struct tracee *tracee, struct tracee_mapping *mappings, size_t count,
                       size_t (*share)(struct batch *), struct error *err)
{
    int rc = map_batches(tracee, mappings, count, share, err);
    struct error ignored;

    for (const struct tracee_mapping *m = mappings; rc == 0 && m < mappings + count; m++) {
        if (m->wipe_on_fork)
            rc = call_on_range(tracee, SYS_madvise, "madvise",
                               (const uint64_t[6]){m->address, m->size, MADV_WIPEONFORK}, err);
        else if (m->shared) /* Buffers are of no use in a core, and one that fails to hide is
                               harmless. */
            call_on_range(tracee, SYS_madvise, "madvise",
                          (const uint64_t[6]){m->address, m->size, MADV_DONTDUMP}, &ignored);
    }
    for (const struct tracee_mapping *m = mappings; rc < 0 && m < mappings + count; m++) {
        if (m->address)
            tracee_unmap(tracee, m->address, m->size, &ignored);
    }
    return rc;
}

int tracee_map(struct tracee *tracee, struct tracee_mapping *mappings, size_t count,
               struct error *err)
{
    bool sharing = false;
    bool by_name;
    int rc;

    for (size_t i = 0; i < count; i++)
        sharing |= mappings[i].shared;
    rc = sharing ? tracee_hold(tracee, err) : tracee_hold_one(tracee, err);
    if (rc < 0)
        return rc;
    by_name = sharing && can_open_by_name(first_tid(tracee));
    for (int attempt = 0; attempt < MAP_ATTEMPTS; attempt++) {
        rc = choose_addresses(tracee, mappings, count, err);
        if (rc < 0)
            return rc;
        rc = map_or_undo(tracee, mappings, count,
                         by_name ? add_sharing_by_name : add_sharing_by_socket, err);
        if (by_name && (rc == -EBADF || rc == -EPERM))
            by_name = false;
        else if (rc != -EEXIST) /* a running thread may take a place first */
            break;
    }
    return rc;
}
