/*
 * guards.h - puts the guards of runtime/bpf/guard.h into a process.
 */
#ifndef DOWSE_ENGINE_KERNEL_GUARDS_H
#define DOWSE_ENGINE_KERNEL_GUARDS_H

#include "engine/kernel/attacher.h"

enum guarded {
    GUARD_LIBRARIES = 1 << 0, /* before the loader maps or unmaps one, and after */
    GUARD_CHILDREN = 1 << 1,  /* before each fork and exec of the C library or the executable */
};

/* `what` is a set of those. */
int guards_attach(struct attacher *attacher, struct space *space, int named_pid, unsigned what,
                  struct error *err);

#endif
