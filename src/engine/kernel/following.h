/*
 * following.h - the kernel engine as an observer of the tree of processes. It gives uprobes to
 * children, to new programs and to libraries that are loaded later.
 */
#ifndef DOWSE_ENGINE_KERNEL_FOLLOWING_H
#define DOWSE_ENGINE_KERNEL_FOLLOWING_H

#include "engine/kernel/attacher.h"

struct following {
    struct attacher *attacher;
    bool has_user_probes;        /* or may get some later */
    struct guard_server *server; /* NULL if the script has no use for guards */
    struct tree_observer observer;
};

/* Follows attacher_attach. Stop it after a failure too. */
int following_start(struct following *following, struct attacher *attacher, struct error *err);

/* Whether a child may be about to join the tree, though its parent has ended. */
bool following_expects_child(const struct following *following);

/* Once the machine has stopped: no process is held after this. A zeroed one may be stopped. */
void following_stop(struct following *following);

#endif
