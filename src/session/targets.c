#include "session/targets.h"

#include <stdio.h>

#include "executor/native/clock.h"
#include "providers/provider.h"
#include "session/report.h"

enum {
    PROGRESS_DELAY = 500000000,
    PROGRESS_INTERVAL = 100000000,
};

static int add_target(struct session *session, struct target *target, struct error *err)
{
    for (size_t i = 0; i < session->targets.count; i++)
        if (session->targets.items[i] == target)
            return 0;
    if (vector_push(&session->announced, false) < 0 || vector_push(&session->targets, target) < 0)
        return error_no_memory(err);
    return matcher_offer(session->matcher, target, err);
}

int session_spawn(struct session *session, char *const *argv, struct error *err)
{
    struct target *target;
    int rc = tree_spawn(session->tree, argv, &target, err);

    return rc < 0 ? rc : add_target(session, target, err);
}

int session_attach(struct session *session, int pid, struct error *err)
{
    struct target *target;
    int rc = tree_attach(session->tree, pid, &target, err);

    return rc < 0 ? rc : add_target(session, target, err);
}

int session_only_check(struct session *session)
{
    session->only_checks = true;
    return 0;
}

static int open_named_process(void *context, int pid, struct error *err)
{
    struct session *session = context;

    if (!session->only_checks)
        return session_attach(session, pid, err);
    return vector_push(&session->unopened, pid) < 0 ? error_no_memory(err) : 0;
}

static int show_progress(void *context, const char *unit, size_t done, size_t total,
                         struct error *err)
{
    struct session *session = context;
    char status[80];

    if (session->is_stopped && *session->is_stopped)
        return error_set(err, -EINTR, "interrupted");
    if (session->progress_fd < 0)
        return 0;
    if (!session->progress_due)
        session->progress_due = clock_monotonic() + PROGRESS_DELAY;
    if (clock_monotonic() < session->progress_due)
        return 0;
    session->progress_due = clock_monotonic() + PROGRESS_INTERVAL;
    snprintf(status, sizeof(status), "dowse: arming, %zu of %zu %s", done, total, unit);
    writer_show_status(&session->writer, session->progress_fd, status);
    return 0;
}

void targets_end_progress(struct session *session)
{
    if (session->is_replay)
        return;
    session->progress_due = 0;
    writer_erase_status(&session->writer);
}

int targets_create(struct session *session, struct error *err)
{
    const struct tree_owner owner = {session, report_notice, show_progress};
    int rc = matcher_create(session->catalog, &session->matcher, err);

    catalog_set_opener(session->catalog, open_named_process, session);
    return rc < 0 ? rc : tree_create(&session->options, owner, &session->tree, err);
}

static bool has_wrapper(const struct session *session)
{
    for (size_t i = 0; i < session->targets.count; i++)
        if (target_is_wrapper(session->targets.items[i]))
            return true;
    return false;
}

/* The opener has just been asked for the process, if this description names one. */
static bool may_match_later(void *context, const struct probe_description *description,
                            bool names_target)
{
    struct session *session = context;

    for (size_t i = 0; i < session->unopened.count; i++)
        if (session->unopened.items[i] == provider_pid(description->provider))
            return true;
    return names_target && has_wrapper(session);
}

int targets_compile(struct session *session, struct script_setup *setup, struct error *err)
{
    int rc = 0;

    tree_find_descendants(session->tree);
    for (size_t i = 0; rc == 0 && i < tree_count(session->tree); i++)
        rc = matcher_offer(session->matcher, tree_member(session->tree, i), err);
    setup->may_match_later = may_match_later;
    setup->context = session;
    if (rc == 0)
        rc = script_compile(setup, &session->script, err);
    if (rc < 0)
        return rc;
    /* The engines must watch for the program, as they do for a library under -Z. */
    if (script_unmatched(session->script))
        session->options.zdefs = true;
    catalog_set_opener(session->catalog, NULL, NULL);
    return matcher_start(session->matcher, session->script, err);
}

int targets_start(struct session *session, struct error *err)
{
    int rc = tree_start(session->tree, err);

    targets_end_progress(session);
    if (rc == 0)
        targets_report_children(session);
    return rc == -EINTR ? 0 : rc;
}

static bool has_user_probes(const struct session *session)
{
    size_t count;
    const struct enabling *matches = script_matches(session->script, &count);

    for (size_t i = 0; i < count; i++)
        if (matches[i].probe->space)
            return true;
    return script_unmatched(session->script) != NULL;
}

void targets_report_children(struct session *session)
{
    if (session->options.follow || session->told_of_children || !has_user_probes(session))
        return;
    for (size_t i = 0; !session->told_of_children && i < session->targets.count; i++) {
        struct target *target = session->targets.items[i];

        session->told_of_children = tree_has_untraced_children(session->tree, target);
        if (session->told_of_children)
            report(session,
                   "pid %d has child processes, which are not traced; add -x follow for them",
                   target_pid(target));
    }
}

int targets_check_matched(const struct session *session, struct error *err)
{
    const char *description = script_unmatched(session->script);

    if (!description || tree_count(session->tree))
        return 0;
    return error_set(err, -ENOENT,
                     "the probe description %s matched no probe, in the command or in any program "
                     "that it executed",
                     description);
}
