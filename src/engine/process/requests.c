/*
 * requests.c - what dowse does when a traced thread is about to load a library, fork or exec.
 */
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/process/family.h"
#include "symbols/space.h"
#include "target/procfs/procfs.h"
#include "target/target.h"

static bool loader_is_at_rest(struct space *space)
{
    uint64_t address = space_find_symbol(space, "_r_debug");
    struct r_debug state;

    return !address || space_read(space, address, &state, sizeof(state)) < 0 ||
           state.r_state == RT_CONSISTENT;
}

/* Until it loads or unloads something, a forked child shares its parent's space and probes. */
static int separate_from_parent(struct family *family, struct traced *member, struct error *err)
{
    int rc = family_offer_space(family, member, err);

    if (rc < 0)
        return rc;
    member->armed_objects = space_object_count(target_space(member->target));
    if (member->installed.newest_unwind_set)
        member->unwound_objects = member->armed_objects;
    return traced_renumber_space(member, err);
}

/* The hook that was waiting for this comes out, so that all the code can be planned as one. */
static int finish_loading(struct traced *member, struct error *err)
{
    struct ledger ledger = traced_ledger(member);
    int rc = ledger_restore(&ledger, err);

    member->awaits_loader = false;
    member->is_new = true;
    if (rc == 0)
        rc = space_refresh(target_space(member->target), err);
    return rc < 0 ? rc : traced_describe_loaded(member, err);
}

static int serve_loader(struct family *family, struct traced *member, struct error *err)
{
    int rc = member->is_copy ? separate_from_parent(family, member, err) : 0;

    if (rc < 0 || !loader_is_at_rest(target_space(member->target)))
        return rc;
    if (member->awaits_loader)
        rc = finish_loading(member, err);
    if (rc == 0)
        return family_update(family, member, err);
    tracee_release(target_tracee(member->target));
    return rc;
}

static void go_ahead(void *visit)
{
    listener_answer(visit);
}

static int adopt(struct family *family, const struct traced *like, struct tracee *tracee,
                 struct traced **out, struct error *err)
{
    struct target *target;
    int rc = target_adopt(tracee, &target, err);

    return rc < 0 ? rc : family_add(family, like, target, out, err);
}

static int serve_fork(struct family *family, struct traced *parent, int tid, struct visit *visit,
                      struct error *err)
{
    struct traced *child = NULL;
    struct tracee *tracee;
    int rc = tracee_watch_fork(target_tracee(parent->target), tid, go_ahead, visit, &tracee, err);

    if (rc < 0 || !tracee)
        return rc;
    rc = adopt(family, parent, tracee, &child, err);
    if (rc < 0)
        return rc;
    rc = traced_describe_child(child, err);
    tracee_release(tracee);
    return rc;
}

static int trace_new_program(struct family *family, struct traced *member, struct error *err)
{
    int rc;

    member->installed = (struct installation){0};
    member->is_new = true;
    member->awaits_loader = procfs_auxiliary(target_pid(member->target), AT_BASE) != 0;
    rc = family_offer_space(family, member, err);
    if (rc == 0 && !member->awaits_loader)
        return family_update(family, member, err);
    if (rc == 0)
        rc = traced_arm(member, err);
    tracee_release(target_tracee(member->target));
    member->is_new = false;
    return rc;
}

/* Reads the name that the thread has given, and makes a path by which dowse can see that file. */
static void find_program(struct traced *member, int tid, const struct request *request,
                         char name[PATH_MAX], struct text *path)
{
    struct error ignored;
    size_t length = 0;

    while (length + 1 < PATH_MAX &&
           tracee_read(target_tracee(member->target), request->path + length, &name[length], 1,
                       &ignored) == 0 &&
           name[length])
        length++;
    name[length] = '\0';
    if (name[0] == '/')
        text_printf(path, "/proc/%d/root%s", tid, name);
    else if (request->directory == AT_FDCWD)
        text_printf(path, "/proc/%d/cwd/%s", tid, name);
    else
        text_printf(path, "/proc/%d/fd/%d%s%s", tid, request->directory, length ? "/" : "", name);
}

static int follow_exec(struct family *family, struct traced *member, int pid, int tid,
                       struct visit *visit, struct error *err)
{
    struct tracee *tracee;
    int rc = tracee_watch_exec(pid, tid, go_ahead, visit, &tracee, err);

    if (rc < 0 || !tracee)
        return rc;
    rc = adopt(family, member, tracee, &member, err);
    return rc < 0 ? rc : trace_new_program(family, member, err);
}

static int serve_exec(struct family *family, struct traced *member, int pid, int tid,
                      struct visit *visit, struct error *err)
{
    struct text path = {0};
    char name[PATH_MAX];
    int rc = 0;

    find_program(member, tid, &visit->request, name, &path);
    if (family->tracing->setup.options->follow) {
        rc = tracee_check_privilege(text_string(&path), err);
        if (rc == 0)
            rc = follow_exec(family, member, pid, tid, visit, err);
    } else if (access(text_string(&path), X_OK) == 0) {
        rc = error_set(err, -ENOTSUP, "its probes end there; -x follow traces the new program");
    }
    if (rc < 0) {
        for (char *at = name; *at; at++)
            if ((unsigned char)*at < ' ')
                *at = '?';
        error_prefix(err, "it executes %s", name);
    }
    text_release(&path);
    return rc;
}

static bool has_inner_id(int tid, uint32_t inner, struct procfs_status *status)
{
    return procfs_status(tid, status) == 0 && (uint32_t)status->inner_pid == inner;
}

static int find_vfork_child(int pid, int tid, uint32_t inner, struct procfs_status *status)
{
    char file[PROCFS_PATH_SIZE];
    struct text children = {0};
    int child = 0;

    snprintf(file, sizeof(file), "task/%d/children", tid);
    procfs_read(pid, file, &children);
    for (char *at = (char *)text_string(&children);
         (child = (int)strtol(at, &at, 10)) && !has_inner_id(child, inner, status);) {
    }
    text_release(&children);
    return child;
}

/* The asking thread's id as dowse sees it; 0 unless it is the member's, or its child's. */
static int find_thread(const struct traced *member, uint32_t inner, struct procfs_status *status)
{
    int pid = target_pid(member->target);
    procfs_tids tids = {0};
    int found = 0;

    if (tracee_inner_pid(target_tracee(member->target)) == pid &&
        has_inner_id((int)inner, inner, status) &&
        (status->process == pid || status->parent == pid))
        return (int)inner;
    procfs_threads(pid, &tids);
    for (size_t i = 0; !found && i < tids.count; i++)
        found = has_inner_id(tids.items[i], inner, status)
                    ? tids.items[i]
                    : find_vfork_child(pid, tids.items[i], inner, status);
    vector_release(&tids);
    return found;
}

static int serve_member(struct family *family, struct traced *member, struct visit *visit, int *pid,
                        struct error *err)
{
    struct procfs_status status;

    if (visit->request.kind == REQUEST_LOADER)
        return serve_loader(family, member, err);

    int tid = find_thread(member, visit->request.tid, &status);

    if (!tid)
        return 0;
    *pid = status.process;
    if (visit->request.kind == REQUEST_EXEC)
        return serve_exec(family, member, status.process, tid, visit, err);

    int rc =
        family->tracing->setup.options->follow ? serve_fork(family, member, tid, visit, err) : 0;

    if (rc < 0)
        error_prefix(err, "its child is not traced");
    return rc;
}

static void report(const struct family *family, int pid, int rc, struct error *why)
{
    if (rc >= 0 || rc == -ESRCH || rc == -ESTALE)
        return;
    error_prefix(why, "pid %d is not fully traced", pid);
    traced_notice(family->tracing, why->message);
}

static void serve(void *context, struct visit *visit)
{
    struct family *family = context;
    int pid = (int)visit->request.pid;
    struct error why;

    for (size_t i = 0; i < family->members.count; i++) {
        if (target_pid(family->members.items[i]->target) == pid) {
            int rc = serve_member(family, family->members.items[i], visit, &pid, &why);

            report(family, pid, rc, &why);
            return;
        }
    }
}

void family_serve(struct family *family)
{
    struct listener *listener = family->tracing->listener;

    if (!listener || !listener_serve(listener, serve, family))
        return;
    /* Forks and execs that did not wait are lost, but libraries can be armed late. */
    for (size_t i = 0; i < family->members.count; i++) {
        struct traced *member = family->members.items[i];
        struct error why;

        if (!member->is_copy && member->installed.ledger)
            report(family, target_pid(member->target), serve_loader(family, member, &why), &why);
    }
}
