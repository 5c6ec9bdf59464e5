/*
 * run.c - where a handle's results go, and its life from dowse_enable to dowse_finish.
 */
#include <fcntl.h>

#include "session/api/handle.h"
#include "session/api/records.h"
#include "target/target.h"

enum {
    MILLISECOND = 1000000
};

static int set_descriptor(int *place, int fd, struct error *err)
{
    if (fd != -1 && fcntl(fd, F_GETFD) < 0)
        return error_errno(err, "cannot use descriptor %d", fd);
    *place = fd;
    return 0;
}

int dowse_set_output(struct dowse *dowse, int fd)
{
    HANDLE_CALL(dowse, PHASE_BEFORE_TRACING, set_descriptor(&dowse->output_fd, fd, &err));
}

int dowse_set_progress(struct dowse *dowse, int fd)
{
    HANDLE_CALL(dowse, PHASE_BEFORE_TRACING,
                set_descriptor(&dowse->session->progress_fd, fd, &err));
}

static int check_output(const struct dowse *dowse, struct error *err)
{
    return dowse->output_fd < 0 ? error_set(err, -EBADF, "no output has been set") : 0;
}

static int list_probes(struct dowse *dowse, unsigned flags, struct error *err)
{
    if (flags & ~(unsigned)DOWSE_LIST_ARGUMENTS)
        return error_set(err, -EINVAL, "unknown flags for a listing: %#x", flags);
    return check_output(dowse, err)
               ?: session_list(dowse->session, dowse->output_fd, flags & DOWSE_LIST_ARGUMENTS, err);
}

int dowse_list_probes(struct dowse *dowse, unsigned flags)
{
    HANDLE_CALL(dowse, PHASE_BEFORE_TRACING, list_probes(dowse, flags, &err));
}

static int print_events(struct dowse *dowse, struct error *err)
{
    if (!dowse->session->is_replay)
        return error_set(err, -EINVAL, "there is no trace to print");
    if (check_output(dowse, err) < 0)
        return -EBADF;
    dowse->phase = PHASE_PRINTED;
    return session_print_events(dowse->session, dowse->output_fd, err);
}

int dowse_print_events(struct dowse *dowse)
{
    HANDLE_CALL(dowse, PHASE_OPEN, print_events(dowse, &err));
}

static int enable(struct dowse *dowse, struct error *err)
{
    session_wrap_output(dowse->session, records_wrap_output, dowse);

    dowse->session->is_stopped = &dowse->is_stopped;

    int rc = session_enable(dowse->session, dowse->output_fd, &dowse->is_impatient, err);

    dowse->phase = rc < 0 ? PHASE_FAILED : PHASE_TRACING;
    return rc;
}

int dowse_enable(struct dowse *dowse)
{
    HANDLE_CALL(dowse, PHASE_COMPILED, enable(dowse, &err));
}

static int poll_once(struct dowse *dowse, int milliseconds, struct error *err)
{
    int64_t patience = milliseconds < 0 ? INT64_MAX : (int64_t)milliseconds * MILLISECOND;
    int rc = dowse->is_stopped ? 0 : session_poll(dowse->session, patience, err);

    return rc > 0 && dowse->is_stopped ? 0 : rc;
}

int dowse_poll(struct dowse *dowse, int milliseconds)
{
    HANDLE_CALL(dowse, PHASE_TRACING, poll_once(dowse, milliseconds, &err));
}

int dowse_snapshot(struct dowse *dowse)
{
    HANDLE_CALL(dowse, PHASE_TRACING, session_snapshot(dowse->session, &err));
}

static int finish(struct dowse *dowse, int *status, struct error *err)
{
    int unwanted;

    dowse->phase = PHASE_FINISHED;
    return session_finish(dowse->session, status ?: &unwanted, err);
}

int dowse_finish(struct dowse *dowse, int *status)
{
    HANDLE_CALL(dowse, PHASE_TRACING, finish(dowse, status, &err));
}

static int has_ended(const struct session *session, int pid, int *status, struct error *err)
{
    for (size_t i = 0; i < session->targets.count; i++)
        if (target_pid(session->targets.items[i]) == pid)
            return target_has_ended(session->targets.items[i], status);
    return error_set(err, -ESRCH, "process %d is not a target", pid);
}

int dowse_has_ended(struct dowse *dowse, int pid, int *status)
{
    HANDLE_CALL(dowse, PHASE_ANY, has_ended(dowse->session, pid, status, &err));
}

void dowse_stop(struct dowse *dowse)
{
    dowse->is_stopped = true;
}

void dowse_abandon_output(struct dowse *dowse)
{
    dowse->is_impatient = true;
}
