/*
 * tree_private.h - what the files behind tree.h share.
 */
#ifndef DOWSE_TARGET_TREE_PRIVATE_H
#define DOWSE_TARGET_TREE_PRIVATE_H

#include <sys/resource.h>

#include "base/vector.h"
#include "symbols/space.h"
#include "target/private.h"
#include "target/procfs/procfs.h"
#include "target/tree.h"

enum {
    TREE_MOST_OBSERVERS = 4
};

struct numbered_space {
    uint32_t number;
    unsigned age; /* 0 while its program runs; then 1, and one more at each tree_free_ended */
    struct space *space;
};

struct tree {
    const struct options *options;
    struct tree_owner owner;
    const struct tree_observer *observers[TREE_MOST_OBSERVERS];
    size_t observer_count;

    VECTOR(struct target *) members;
    VECTOR(struct target *) named; /* running or not */
    procfs_tids refused;           /* descendants that have been reported */
    int endings;                   /* an epoll descriptor that watches each member's pidfd */
    uint64_t second_look;          /* when to look for descendants once more, or 0 */

    VECTOR(struct numbered_space) spaces; /* in order of number */
    uint32_t last_space_number;           /* atomic */
    struct file_cache files;
    struct rlimit first_descriptor_limit;
};

/* tree.c */

/* Adds a target that has a space. Takes it, also on failure. */
int tree_insert(struct tree *tree, struct target *target, struct error *err);

/* Enters a member's space and pidfd in the tree's lists, and takes them out. */
int tree_enter_program(struct tree *tree, struct target *target, struct error *err);
void tree_leave_program(struct tree *tree, struct target *target, enum tree_departure why);

/* Takes the target's lock, and then hears of the children that it forked before. */
void tree_lock(struct tree *tree, struct target *target);

/* Takes out a locked member. It is freed unless the user named it. */
void tree_remove(struct tree *tree, struct target *target, enum tree_departure why);

/* Adds a running process that the user did not name. */
int tree_open_descendant(struct tree *tree, int pid, int named_pid, struct target **out,
                         struct error *err);

/* Adds the children of a member that are not members yet. */
void tree_find_children(struct tree *tree, const struct target *parent);

void tree_hand_over(struct tree *tree);
void tree_serve(struct tree *tree);

#endif
