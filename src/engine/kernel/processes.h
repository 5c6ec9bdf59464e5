/*
 * processes.h - the processes that the kernel engine waits for: its targets and, with -x follow,
 * their children. It gives user probes to those children, and to libraries that are loaded later.
 */
#ifndef DOWSE_ENGINE_KERNEL_PROCESSES_H
#define DOWSE_ENGINE_KERNEL_PROCESSES_H

#include <poll.h>

#include "engine/kernel/attacher.h"
#include "engine/kernel/spaces.h"

struct member {
    int pid;
    int named_pid;
    int descriptor; /* a pidfd */
    struct space *space;
    size_t armed_objects;
    bool awaits_loader;
    uint64_t program; /* an address that each exec chooses anew */
};

struct processes {
    struct attacher *attacher;
    struct spaces *spaces;
    struct guard_server *guard_server;   /* NULL if the script has no use for guards */
    VECTOR(struct member) members;       /* those that are running */
    VECTOR(struct space *) owned_spaces; /* probes point at them, so they stay */
    VECTOR(struct pollfd) events;
    size_t verified_objects;
};

/* Follows attacher_attach. Release it after a failure too. */
int processes_start(struct processes *processes, struct attacher *attacher, struct spaces *spaces,
                    struct error *err);

/* Waits for at most this long, or until `descriptor` is readable, and attends to the processes. */
int processes_wait(struct processes *processes, int descriptor, int64_t nanoseconds,
                   struct error *err);

/* Once the machine has stopped: no process is held after this. */
void processes_stop(struct processes *processes);

/* A zeroed one may be released. */
void processes_release(struct processes *processes);

#endif
