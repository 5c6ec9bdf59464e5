/*
 * guards.h - puts the guards of runtime/bpf/guard.h into a process.
 */
#ifndef DOWSE_ENGINE_KERNEL_GUARDS_H
#define DOWSE_ENGINE_KERNEL_GUARDS_H

#include "engine/kernel/attacher.h"

enum guarded {
    GUARD_LIBRARIES = 1 << 0, /* before the loader maps or unmaps one, and after */
    GUARD_EXECS = 1 << 1,     /* before each exec of the C library or the executable */
    GUARD_FORKS = 1 << 2,     /* likewise; it needs GUARD_EXECS */
};

/* `what` is a set of those. */
int guards_attach(struct attacher *attacher, struct space *space, int named_pid, unsigned what,
                  struct error *err);

#endif
