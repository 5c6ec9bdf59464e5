#include "engine/process/requests/requests.h"

#include <fcntl.h>
#include <limits.h>

#include "target/procfs/procfs.h"

static bool has_inner_id(int tid, uint32_t inner_tid, struct procfs_status *status)
{
    return procfs_status(tid, status) == 0 && (uint32_t)status->inner_tid == inner_tid;
}

static int find_among(const procfs_tids *tids, uint32_t inner_tid, struct procfs_status *status)
{
    for (size_t i = tids->count; i--;)
        if (has_inner_id(tids->items[i], inner_tid, status))
            return tids->items[i];
    return 0;
}

int requests_find_thread(const struct target *target, uint32_t inner_tid, int *pid)
{
    int process = target_pid(target);
    struct procfs_status status;
    procfs_tids tids = {0};
    int found = (int)inner_tid;

    if (tracee_inner_pid(target_tracee(target)) != process ||
        !has_inner_id(found, inner_tid, &status) ||
        (status.process != process && status.parent != process)) {
        procfs_threads(process, &tids);
        found = find_among(&tids, inner_tid, &status);
        if (!found && procfs_children(process, &tids) == 0)
            found = find_among(&tids, inner_tid, &status);
    }
    vector_release(&tids);
    if (found)
        *pid = status.process;
    return found;
}

/* Reads the name that the thread has given, and makes a path by which dowse can see that file. */
static void find_program(const struct target *target, int tid, const struct request *request,
                         char name[PATH_MAX], struct text *path)
{
    struct error ignored;
    size_t length = 0;

    while (length + 1 < PATH_MAX &&
           tracee_read(target_tracee(target), request->path + length, &name[length], 1, &ignored) ==
               0 &&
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

static void serve_exec(const struct engine_setup *setup, const struct target *target,
                       struct visit *visit)
{
    struct tracee *tracee = NULL;
    struct text path = {0};
    struct error why;
    char name[PATH_MAX];
    int pid = 0;
    int tid = requests_find_thread(target, visit->request.tid, &pid);

    if (!tid || (pid != target_pid(target) && !setup->options->follow))
        return;
    find_program(target, tid, &visit->request, name, &path);

    int rc = tracee_check_privilege(text_string(&path), &why);

    text_release(&path);
    if (rc == 0)
        rc = tracee_watch_exec(pid, tid, listener_answer, visit, &tracee, &why);
    if (tracee)
        tree_note_exec(setup->tree, pid, target_named_pid(target), tracee);
    if (rc == 0)
        return;
    for (char *at = name; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = '?';
    error_prefix(&why, "it executes %s", name);
    tree_report(setup->tree, pid, rc, &why);
}

void requests_serve(struct tracing *tracing)
{
    struct tree *tree = tracing->setup.tree;

    if (!tracing->listener)
        return;
    listener_reset(tracing->listener);
    for (struct visit visit = {0}; listener_next(tracing->listener, &visit);) {
        if (visit.request.kind == REQUEST_FORK || !listener_take(&visit))
            continue;

        struct target *target = tree_find(tree, (int)visit.request.pid);

        if (target && visit.request.kind == REQUEST_LOADER)
            tree_note_loader(tree, target);
        else if (target)
            serve_exec(&tracing->setup, target, &visit);
        listener_answer(&visit);
    }
    if (listener_has_missed(tracing->listener))
        tree_catch_up(tree);
}
