/*
 * tree.h - all the traced processes, and the one loop that waits for what happens to them.
 *
 * The tree holds the targets that the user named and, with -x follow, their descendants. Each live
 * engine observes it. An engine learns of a fork, an exec or a library through its own guards and
 * tells the tree, which then has every observer arm the process before it goes on.
 *
 * All calls come from one thread, unless they say otherwise.
 */
#ifndef DOWSE_TARGET_TREE_H
#define DOWSE_TARGET_TREE_H

#include "base/options.h"
#include "target/target.h"

struct object;
struct tree;

enum {
    /* Spaces are numbered from here, which no pid reaches, since the kernel's stacks use pids. */
    TREE_FIRST_SPACE = 1 << 24
};

enum tree_departure {
    TREE_ENDED,
    TREE_REPLACED,  /* it has executed another program, for which `arm` follows */
    TREE_ABANDONED, /* it runs on, but could not be armed */
};

/* Any callback may be NULL. */
struct tree_observer {
    void *context;
    /* tree_wait returns early once one of these is readable. -1 stands for none. */
    int descriptors[2];
    /* Attends to the engine's guards. It must not block. */
    void (*serve)(void *context);
    /* Passes to tree_add_forked the children that another thread has followed. */
    void (*hand_over)(void *context);
    /* Puts probes into the target's new objects. It may leave the process held. */
    int (*arm)(void *context, struct target *target, struct error *err);
    /* Takes over a child that tree_add_forked has added. Without this, `arm` gets all of it. */
    void (*inherit)(void *context, struct target *child);
    /* The object has been unmapped. Its addresses still have their names during this call. */
    int (*unload)(void *context, struct target *target, const struct object *object,
                  struct error *err);
    void (*forget)(void *context, struct target *target, enum tree_departure why);
};

struct tree_owner {
    void *context;
    /* Receives a line for standard error. */
    void (*notice)(void *context, const char *message);
    /* Hears how far a long arming has come, and returns -EINTR to end it. */
    int (*progress)(void *context, const char *unit, size_t done, size_t total, struct error *err);
};

/* The options must outlive the tree. */
int tree_create(const struct options *options, struct tree_owner owner, struct tree **out,
                struct error *err);
void tree_destroy(struct tree *tree);

/* Each adds a named target, which lives as long as the tree. */
int tree_spawn(struct tree *tree, char *const *argv, struct target **out, struct error *err);
int tree_attach(struct tree *tree, int pid, struct target **out, struct error *err);

/* With -x follow, adds the descendants that are running now, without touching them. */
void tree_find_descendants(struct tree *tree);

/* Whether a target has a child that is no member, or is known to have had one. */
bool tree_has_untraced_children(struct tree *tree, struct target *target);

/* The running processes. A parent comes before its children. */
size_t tree_count(const struct tree *tree);
struct target *tree_member(const struct tree *tree, size_t index);

/* Finds the newest with this pid, once the observers have handed over their children; or NULL. */
struct target *tree_find(struct tree *tree, int pid);

/* The observer is borrowed until tree_ignore, and its owner may change it meanwhile. */
int tree_observe(struct tree *tree, const struct tree_observer *observer, struct error *err);
void tree_ignore(struct tree *tree, const struct tree_observer *observer);

/*
 * Arms every process, and lets the commands run. A running process that has ended or refuses is
 * reported and left out, unless that leaves none.
 */
int tree_start(struct tree *tree, struct error *err);

/* For an observer that is arming: as the owner's `progress`. */
int tree_progress(const struct tree *tree, const char *unit, size_t done, size_t total,
                  struct error *err);

/* Waits for at most this long, serves the observers, and drops the processes that have ended. */
int tree_wait(struct tree *tree, int64_t nanoseconds, struct error *err);

/* Stacks name their space by a number. These return NULL for a space that has been freed. */
struct space *tree_space(const struct tree *tree, uint32_t number);
struct space *tree_space_of_pid(const struct tree *tree, int pid);

/* How many spaces belong to programs that have ended. */
size_t tree_count_ended(const struct tree *tree);

/* Every earlier record and key has been named: frees the spaces of programs that ended before. */
void tree_free_ended(struct tree *tree);

/* What the guards have seen. Each reports its own failures. */

/* The process is waiting at the loader's hook for debuggers. */
void tree_note_loader(struct tree *tree, struct target *target);

/*
 * Process `pid`, a target or the vfork child of one, is held at the end of an exec. Takes `held`,
 * which is NULL if another thread is holding the process.
 */
void tree_note_exec(struct tree *tree, int pid, int named_pid, struct tracee *held);

/* A child that has none of its parent's probes. */
void tree_note_child(struct tree *tree, int pid, int named_pid);

/* Gives a child from target_adopt the number of its space. Any thread may call this. */
void tree_number_child(struct tree *tree, struct target *child);

/* Takes such a child, which is running with a copy of its parent's probes. */
void tree_add_forked(struct tree *tree, const struct target *parent, struct target *child);

/* Some guard did not wait for dowse: looks for the libraries, execs and children that it missed. */
void tree_catch_up(struct tree *tree);

/* Says that a process is not fully traced and why, unless `rc` is 0 or says that it has ended. */
void tree_report(const struct tree *tree, int pid, int rc, struct error *why);

#endif
