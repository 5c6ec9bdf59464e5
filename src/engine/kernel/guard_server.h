/*
 * guard_server.h - a thread of dowse's that answers guards, and holds each process while it is
 * armed.
 *
 * The kernel attaches no uprobe where a guard is waiting, so the thread that attaches cannot be
 * the one that answers. It also lets a process go on in time, though dowse's output is blocked.
 */
#ifndef DOWSE_ENGINE_KERNEL_GUARD_SERVER_H
#define DOWSE_ENGINE_KERNEL_GUARD_SERVER_H

#include "executor/bpf/machine.h"

struct guard_server;

/* A process that has something new to arm. */
struct arrival {
    uint64_t ticket;
    enum ebpf_guard guard;
    int pid; /* for a fork, the child's */
    int named_pid;
    bool has_failed; /* it is not held, for the reason in `why` */
    struct error why;
};

int guard_server_create(struct ebpf_machine *machine, struct guard_server **out, struct error *err);

/* Lets go of every process. */
void guard_server_destroy(struct guard_server *server);

/* Polls readable when there may be an arrival. */
int guard_server_descriptor(const struct guard_server *server);

/* Whether no process is held, or on its way to be. */
bool guard_server_is_idle(struct guard_server *server);

/* Takes the oldest arrival, if there is one. Its process is held until it is dismissed. */
bool guard_server_next(struct guard_server *server, struct arrival *out);
void guard_server_dismiss(struct guard_server *server, const struct arrival *arrival);

#endif
