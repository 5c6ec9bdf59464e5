/*
 * private.h - what target.c and the tree share.
 */
#ifndef DOWSE_TARGET_PRIVATE_H
#define DOWSE_TARGET_PRIVATE_H

#include <pthread.h>
#include <stdint.h>

#include "target/target.h"

struct target {
    struct tracee *tracee;
    struct space *space;
    pthread_mutex_t lock;
    int named_pid;
    uint32_t space_number;
    enum target_stage stage;
    size_t first_new_object;

    bool is_named; /* by -c, -p or the script */
    bool was_spawned;
    bool has_made_exec;
    bool is_callers_child; /* a program that uses libdowse started it, and will wait for it */
    bool has_ended;
    int status;

    bool has_reaped_child;
    uint64_t first_child_faults; /* see procfs_child_faults */
};

/* The process runs another program, which `tracee` is bound to. Takes it. There is no space yet. */
void target_replace_program(struct target *target, struct tracee *tracee);

/* Whether it has waited for a child since it became a target. */
bool target_has_reaped_child(struct target *target);

/* Whether the dynamic loader is between two changes of its libraries. */
bool target_loader_is_at_rest(const struct target *target);

#endif
