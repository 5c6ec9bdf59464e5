/*
 * greeter.h - a thread of dowse's that answers guards, and holds each process while it is armed.
 *
 * The kernel attaches no uprobe where a guard is waiting, so the thread that attaches cannot be
 * the one that answers. It also lets a process go on in time, though dowse's output is blocked.
 */
#ifndef DOWSE_ENGINE_KERNEL_GREETER_H
#define DOWSE_ENGINE_KERNEL_GREETER_H

#include "executor/bpf/machine.h"

struct greeter;

/* A process that has something new to arm. */
struct arrival {
    uint64_t ticket;
    enum ebpf_guard guard;
    int pid; /* for a fork, the child's */
    int named_pid;
    bool has_failed; /* it is not held, for the reason in `why` */
    struct error why;
};

int greeter_create(struct ebpf_machine *machine, struct greeter **out, struct error *err);

/* Lets go of every process. */
void greeter_destroy(struct greeter *greeter);

/* Polls readable when there may be an arrival. */
int greeter_descriptor(const struct greeter *greeter);

/* Whether no process is held, or on its way to be. */
bool greeter_is_idle(struct greeter *greeter);

/* Takes the oldest arrival, if there is one. Its process is held until it is dismissed. */
bool greeter_next(struct greeter *greeter, struct arrival *out);
void greeter_dismiss(struct greeter *greeter, const struct arrival *arrival);

#endif
