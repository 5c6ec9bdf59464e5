#include "target/target.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbols/space.h"
#include "target/procfs/procfs.h"
#include "target/ptrace/private.h"

struct target {
    struct tracee *tracee;
    struct space *space;
    bool spawned;
    bool status_is_anothers; /* a spawned command after an exec: its first target waits for it */
    bool ended;
    int status;
};

int target_adopt(struct tracee *tracee, struct target **out, struct error *err)
{
    struct target *target = calloc(1, sizeof(*target));
    struct procfs_status status;

    if (!target) {
        tracee_destroy(tracee);
        return error_no_memory(err);
    }
    target->tracee = tracee;
    target->spawned = tracee->never_ran;
    target->status_is_anothers =
        !target->spawned && procfs_status(tracee->pid, &status) == 0 && status.parent == getpid();
    *out = target;
    return 0;
}

int target_read_space(struct target *target, struct error *err)
{
    return space_create(target->tracee->pid, &target->space, err);
}

struct space *target_take_space(struct target *target)
{
    struct space *space = target->space;

    target->space = NULL;
    return space;
}

/* Takes the tracee, also on failure. */
static int target_create(struct tracee *tracee, struct target **out, struct error *err)
{
    struct target *target = NULL;
    int rc = target_adopt(tracee, &target, err);

    if (rc == 0)
        rc = target_read_space(target, err);
    if (rc < 0)
        target_destroy(target);
    else
        *out = target;
    return rc;
}

int target_spawn(char *const *argv, struct target **out, struct error *err)
{
    struct tracee *tracee;
    int rc = tracee_spawn(argv, &tracee, err);

    return rc < 0 ? rc : target_create(tracee, out, err);
}

int target_open(int pid, struct target **out, struct error *err)
{
    struct tracee *tracee = NULL;
    int rc = tracee_create(pid, &tracee, err);

    if (rc == 0)
        rc = tracee_open_memory(tracee, err);
    if (rc == 0)
        return target_create(tracee, out, err);
    tracee_destroy(tracee);
    return rc;
}

void target_destroy(struct target *target)
{
    if (!target)
        return;
    tracee_destroy(target->tracee);
    space_destroy(target->space);
    free(target);
}

int target_pid(const struct target *target)
{
    return target->tracee->pid;
}

bool target_was_spawned(const struct target *target)
{
    return target->spawned;
}

struct space *target_space(struct target *target)
{
    return target->space;
}

struct tracee *target_tracee(struct target *target)
{
    return target->tracee;
}

int target_exit_descriptor(const struct target *target)
{
    return target->tracee->descriptor;
}

bool target_has_ended(struct target *target, int *status)
{
    struct pollfd end = {.fd = target->tracee->descriptor, .events = POLLIN};

    if (!target->ended && poll(&end, 1, 0) > 0) {
        target->ended = true;
        /* If it died while it was held, its own parent hears of that only after this. */
        if (!target->status_is_anothers)
            waitpid(target->tracee->pid, &target->status, WNOHANG | __WALL);
    }
    if (status)
        *status = target->spawned ? target->status : 0;
    return target->ended;
}
