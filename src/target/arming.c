/*
 * arming.c - has the observers arm each process: at the start, and at each library, fork and exec.
 */
#include <elf.h>

#include "runtime/clock.h"
#include "target/ptrace/private.h"
#include "target/tree_private.h"

/*
 * A thread that dowse stops just past a guard makes its fork unseen once it is released. So the
 * tree looks for descendants once more, this long after it has armed them all.
 */
enum {
    SECOND_LOOK_NANOSECONDS = 100000000
};

static int announce_unloaded(struct tree *tree, struct target *target, struct error *err)
{
    const struct object *object;
    int rc = 0;

    while (rc == 0 && (object = space_next_unloaded(target->space)))
        for (size_t i = 0; rc == 0 && i < tree->observer_count; i++)
            if (tree->observers[i]->unload)
                rc = tree->observers[i]->unload(tree->observers[i]->context, target, object, err);
    return rc;
}

/* Brings the space up to date, and arms what is new in it. May leave the process held. */
static int update(struct tree *tree, struct target *target, struct error *err)
{
    int rc = tracee_check_alive(target->tracee, err);

    if (rc == 0)
        rc = space_refresh(target->space, err);
    if (rc == 0)
        rc = announce_unloaded(tree, target, err);
    if (rc < 0)
        return rc;
    space_drop_replaced(target->space, &target->first_new_object);
    if (target->first_new_object == space_object_count(target->space))
        return 0;
    for (size_t i = 0; rc == 0 && i < tree->observer_count; i++)
        if (tree->observers[i]->arm)
            rc = tree->observers[i]->arm(tree->observers[i]->context, target, err);
    if (target->stage != TARGET_LOADING) {
        target->first_new_object = space_object_count(target->space);
        target->stage = TARGET_RUNNING;
    }
    return rc;
}

static enum target_stage stage_at_exec(int pid)
{
    return procfs_auxiliary(pid, AT_BASE) ? TARGET_LOADING : TARGET_UNSTARTED;
}

/* Takes the tracee, or opens one if it is NULL. After a failure no observer knows the program. */
static int change_program(struct tree *tree, struct target *target, struct tracee *tracee,
                          enum target_stage stage, struct error *err)
{
    struct space *space = NULL;
    int rc = tracee ? 0 : tracee_open(target_pid(target), &tracee, err);

    if (rc == 0)
        rc = space_create_cached(target_pid(target), &tree->files, &space, err);
    if (rc < 0) {
        tracee_destroy(tracee);
        return rc;
    }
    tree_leave_program(tree, target, TREE_REPLACED);
    target_replace_program(target, tracee);
    target->space = space;
    target->stage = stage;
    return tree_enter_program(tree, target, err);
}

/* Until its guards are in place, a running process may load more, or make an exec. */
static int update_running(struct tree *tree, struct target *target, struct error *err)
{
    int rc = -ESTALE;

    for (int attempt = 0; rc == -ESTALE && attempt < 3; attempt++) {
        rc = tracee_check_alive(target->tracee, err);
        if (rc == -ESTALE)
            rc = change_program(tree, target, NULL, TARGET_RUNNING, err);
        if (rc < 0)
            break;

        bool is_first = target->first_new_object == 0;

        rc = update(tree, target, err);
        tracee_release(target->tracee);
        if (rc == 0 && is_first)
            rc = update(tree, target, err);
        tracee_release(target->tracee);
    }
    return rc;
}

static void finish(struct tree *tree, struct target *target, int rc, struct error *why)
{
    tracee_release(target->tracee);
    tree_report(tree, target_pid(target), rc, why);
    target_unlock(target);
}

void tree_note_loader(struct tree *tree, struct target *target)
{
    struct error why;

    tree_lock(tree, target);

    /* A uprobe outlasts an exec, so the loader's guard can be the first news of one. */
    int rc = tracee_check_alive(target->tracee, &why);

    if (rc == -ESTALE) {
        rc = change_program(tree, target, NULL, stage_at_exec(target_pid(target)), &why);
        if (rc == 0)
            rc = update(tree, target, &why);
    } else if (rc == 0 && target_loader_is_at_rest(target)) {
        if (target->stage == TARGET_LOADING)
            target->stage = TARGET_LOADED;
        rc = update(tree, target, &why);
    }
    finish(tree, target, rc, &why);
}

/* Takes `held`. */
static int add_at_exec(struct tree *tree, int pid, int named_pid, struct tracee *held,
                       struct target **out, struct error *err)
{
    int rc = held ? 0 : tracee_open(pid, &held, err);

    if (rc == 0)
        rc = target_adopt(held, out, err);
    if (rc != 0)
        return rc;
    (*out)->named_pid = named_pid;
    (*out)->stage = stage_at_exec(pid);
    rc = space_create_cached(pid, &tree->files, &(*out)->space, err);
    if (rc == 0)
        return tree_insert(tree, *out, err);
    target_destroy(*out);
    return rc;
}

void tree_note_exec(struct tree *tree, int pid, int named_pid, struct tracee *held)
{
    struct target *target = tree_find(tree, pid);
    struct error why;
    int rc;

    if (target) {
        tree_lock(tree, target);
        rc = change_program(tree, target, held, stage_at_exec(pid), &why);
    } else if (!tree->options->follow) {
        tracee_destroy(held);
        return;
    } else if ((rc = add_at_exec(tree, pid, named_pid, held, &target, &why)) == 0) {
        tree_lock(tree, target);
    } else {
        tree_report(tree, pid, rc, &why);
        return;
    }
    finish(tree, target, rc < 0 ? rc : update(tree, target, &why), &why);
}

void tree_note_child(struct tree *tree, int pid, int named_pid)
{
    struct target *child = tree_find(tree, pid);
    struct error why;

    /* A search for descendants may have found it first. */
    int rc = child && !target_has_ended(child, NULL)
                 ? 0
                 : tree_open_descendant(tree, pid, named_pid, &child, &why);

    if (rc < 0) {
        tree_report(tree, pid, rc, &why);
        return;
    }
    tree_lock(tree, child);
    finish(tree, child, update(tree, child, &why), &why);
}

void tree_add_forked(struct tree *tree, const struct target *parent, struct target *child)
{
    struct error why;
    int pid = target_pid(child);
    int rc;

    child->named_pid = parent->named_pid;
    child->space = space_fork(parent->space, pid);
    if (!child->space || vector_push(&tree->members, child) < 0) {
        /* The observer that followed it still lists it, so it cannot be freed. */
        tree_report(tree, pid, error_no_memory(&why), &why);
        return;
    }
    rc = tree_enter_program(tree, child, &why);
    for (size_t i = 0; rc == 0 && i < tree->observer_count; i++) {
        const struct tree_observer *observer = tree->observers[i];

        if (observer->inherit)
            observer->inherit(observer->context, child);
        else if (observer->arm && space_refresh(child->space, &why) == 0)
            tree_report(tree, pid, observer->arm(observer->context, child, &why), &why);
    }
    if (rc == 0)
        child->first_new_object = parent->first_new_object;
    tree_report(tree, pid, rc, &why);
}

void tree_catch_up(struct tree *tree)
{
    for (size_t i = 0; i < tree->members.count; i++) {
        struct target *target = tree->members.items[i];
        struct error why;
        int rc = 0;

        tree_lock(tree, target);
        if (target->stage == TARGET_RUNNING && target_loader_is_at_rest(target))
            rc = update_running(tree, target, &why);
        tree_find_children(tree, target);
        finish(tree, target, rc, &why);
    }
}

/* A command that could not be armed is never run. */
static int start_member(struct tree *tree, struct target *target, struct error *err)
{
    if (!tracee_never_ran(target->tracee))
        return update_running(tree, target, err);

    int rc = update(tree, target, err);

    if (rc == 0)
        tracee_release(target->tracee);
    return rc;
}

/*
 * A parent is armed before its children are listed, so each child is either in the list or seen by
 * a guard. The guards of the processes that are done are served in between.
 */
int tree_start(struct tree *tree, struct error *err)
{
    for (size_t i = 0; i < tree->members.count;) {
        struct target *target = tree->members.items[i];
        int pid = target_pid(target);
        int rc = tree_progress(tree, "processes", i, tree->members.count, err);

        /* A guard has brought it here meanwhile. */
        if (rc == 0 && (target->first_new_object || target->stage == TARGET_LOADING)) {
            i++;
            continue;
        }
        if (rc < 0)
            return rc;
        tree_lock(tree, target);
        rc = start_member(tree, target, err);
        tree_find_children(tree, target);
        if (rc == 0) {
            target_unlock(target);
            tree_serve(tree);
            i++;
            continue;
        }
        if (rc != -EINTR)
            error_prefix(err, "cannot trace pid %d", pid);
        if (target->was_spawned || tree->members.count == 1 || rc == -EINTR) {
            target_unlock(target);
            return rc;
        }
        if (target->is_named || rc != -ESRCH)
            tree->owner.notice(tree->owner.context, err->message);
        if (vector_push(&tree->refused, pid) < 0)
            error_format(err, "out of memory");
        tree_remove(tree, target, TREE_ABANDONED);
    }
    if (tree->options->follow)
        tree->second_look = clock_from_kernel(CLOCK_MONOTONIC) + SECOND_LOOK_NANOSECONDS;
    return 0;
}
