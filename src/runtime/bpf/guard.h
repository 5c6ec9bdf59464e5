/*
 * guard.h - how a thread that is about to load a library, fork or exec waits for dowse. Built for
 * both sides.
 *
 * A guard is a uprobe. It sends a request, and waits until dowse has attached to the thread by
 * ptrace, or has not come in time. It sends no signal, so a killed dowse leaves nothing stopped.
 */
#ifndef DOWSE_RUNTIME_BPF_GUARD_H
#define DOWSE_RUNTIME_BPF_GUARD_H

#include <stdint.h>

/* The low half of a guard's cookie. The high half is the pid by which its probes are named. */
enum ebpf_guard {
    EBPF_GUARD_LOADER,
    EBPF_GUARD_FORK,
    EBPF_GUARD_EXEC,
    /* These become one of those, or nothing, by their arguments. */
    EBPF_GUARD_VFORK,
    EBPF_GUARD_CLONE,
    EBPF_GUARD_CLONE3,
    EBPF_GUARD_SYSCALL_FUNCTION,
};

enum {
    EBPF_WAITING_PLACES = 64
};

/* A place holds a ticket, which is a multiple of EBPF_TICKET_STEP, plus one of these. */
enum {
    EBPF_TICKET_WAITING,
    EBPF_TICKET_TAKEN, /* by dowse, which is attaching */
    EBPF_TICKET_DONE,
    EBPF_TICKET_STEP = 4,
};

struct ebpf_waiting_room {
    uint64_t last_ticket;
    uint64_t is_unattended; /* a thread has waited in vain, so no other does until dowse is back */
    uint64_t places[EBPF_WAITING_PLACES];
};

static inline uint64_t ebpf_place_of(uint64_t ticket)
{
    return ticket / EBPF_TICKET_STEP % EBPF_WAITING_PLACES;
}

struct ebpf_guard_request {
    uint64_t ticket;
    uint32_t guard; /* one of the first three */
    int32_t named_pid;
    int32_t pid;
    int32_t tid;
};

#endif
