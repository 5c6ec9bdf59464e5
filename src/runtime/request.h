/*
 * request.h - how a traced thread has dowse attend to something before it goes on.
 *
 * The thread fills in a free slot, wakes dowse, and waits until the slot's state is no longer its
 * own. It waits only so long, and not at all for a dowse that has died or is known not to answer.
 * A dowse that runs keeps up a heartbeat, so one that has been stopped is noticed within a second.
 */
#ifndef DOWSE_RUNTIME_REQUEST_H
#define DOWSE_RUNTIME_REQUEST_H

#include <linux/futex.h>
#include <stdbool.h>
#include <stdint.h>

enum request_kind {
    REQUEST_LOADER, /* the dynamic loader is about to change, or has changed, its libraries */
    REQUEST_FORK,
    REQUEST_EXEC,
};

/* A state is 0 when free, and otherwise a ticket times REQUEST_PHASES, plus a phase. */
enum request_phase {
    REQUEST_WRITING = 1,
    REQUEST_POSTED,
    REQUEST_SERVING,
    REQUEST_PHASES
};

enum {
    REQUEST_SLOTS = 64,
    REQUEST_HEARTBEAT_NANOSECONDS = 50000000,
};

struct request {
    uint32_t kind;
    uint32_t pid;      /* as dowse sees it */
    uint32_t tid;      /* as the thread itself does; it may be a vfork child's */
    int32_t directory; /* for an exec, as execveat takes them */
    uint64_t path;
};

struct request_slot {
    uint32_t state;
    struct request request;
};

struct request_queue {
    uint32_t owner;   /* a robust futex that dowse holds, so the kernel marks it when dowse dies */
    uint32_t wakeups; /* a futex that dowse waits on */
    uint32_t tickets;
    uint32_t heartbeat;
    uint32_t last_heartbeat; /* where a waiting thread saw it stop */
    bool unanswered; /* a thread has given up; dowse clears it, and looks for what it missed */
    struct request_slot slots[REQUEST_SLOTS];
};

static inline bool request_owner_lives(uint32_t owner)
{
    return owner && !(owner & FUTEX_OWNER_DIED);
}

#endif
