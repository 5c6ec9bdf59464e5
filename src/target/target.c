#include <link.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbols/space.h"
#include "target/private.h"
#include "target/procfs/procfs.h"
#include "target/ptrace/private.h"

enum {
    MOST_LINK_NAMESPACES = 16
};

int target_adopt(struct tracee *tracee, struct target **out, struct error *err)
{
    struct target *target = malloc(sizeof(*target));

    if (!target) {
        tracee_destroy(tracee);
        return error_no_memory(err);
    }
    *target = (struct target){
        .tracee = tracee,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .named_pid = tracee->pid,
        .stage = tracee->never_ran ? TARGET_UNSTARTED : TARGET_RUNNING,
        .was_spawned = tracee->never_ran,
        .is_callers_child = !tracee->never_ran && tracee->parent == getpid(),
    };
    *out = target;
    return 0;
}

/* Takes the tracee, also on failure. */
static int target_create(struct tracee *tracee, struct file_cache *files, struct target **out,
                         struct error *err)
{
    struct target *target = NULL;
    int rc = target_adopt(tracee, &target, err);

    if (rc == 0)
        rc = space_create_cached(tracee->pid, files, &target->space, err);
    if (rc < 0) {
        target_destroy(target);
        return rc;
    }
    target->first_child_faults = procfs_child_faults(tracee->pid);
    *out = target;
    return 0;
}

int target_spawn(char *const *argv, struct file_cache *files, struct target **out,
                 struct error *err)
{
    struct tracee *tracee;
    int rc = tracee_spawn(argv, &tracee, err);

    return rc < 0 ? rc : target_create(tracee, files, out, err);
}

int target_open(int pid, struct file_cache *files, struct target **out, struct error *err)
{
    struct tracee *tracee;
    int rc = tracee_open(pid, &tracee, err);

    return rc < 0 ? rc : target_create(tracee, files, out, err);
}

void target_replace_program(struct target *target, struct tracee *tracee)
{
    tracee_destroy(target->tracee);
    space_destroy(target->space);
    target->tracee = tracee;
    target->space = NULL;
    target->first_new_object = 0;
    target->has_made_exec = true;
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
    return target->was_spawned;
}

bool target_has_made_exec(const struct target *target)
{
    return target->has_made_exec;
}

struct space *target_space(const struct target *target)
{
    return target->space;
}

struct tracee *target_tracee(const struct target *target)
{
    return target->tracee;
}

enum target_stage target_stage(const struct target *target)
{
    return target->stage;
}

static bool runs_one_of(const struct target *target, const char *const *names, size_t count)
{
    for (size_t i = 0; i < space_object_count(target->space); i++) {
        const struct object *object = space_object(target->space, i);

        for (size_t k = 0; object->is_executable && k < count; k++)
            if (strcmp(object->name, names[k]) == 0)
                return true;
    }
    return false;
}

bool target_is_wrapper(const struct target *target)
{
    static const char *const shells[] = {"sh",  "ash",   "bash", "busybox", "dash",
                                         "ksh", "ksh93", "mksh", "zsh"};
    static const char *const launchers[] = {"choom",   "chroot", "chrt",    "env",     "ionice",
                                            "nice",    "nohup",  "numactl", "prlimit", "setarch",
                                            "setpriv", "stdbuf", "taskset"};

    return target->was_spawned &&
           (runs_one_of(target, launchers, ARRAY_LENGTH(launchers)) ||
            (target->tracee->is_script && runs_one_of(target, shells, ARRAY_LENGTH(shells))));
}

int target_named_pid(const struct target *target)
{
    return target->named_pid;
}

uint32_t target_space_number(const struct target *target)
{
    return target->space_number;
}

size_t target_first_new_object(const struct target *target)
{
    return target->first_new_object;
}

int target_exit_descriptor(const struct target *target)
{
    return target->tracee->descriptor;
}

bool target_has_ended(struct target *target, int *status)
{
    struct pollfd end = {.fd = target->tracee->descriptor, .events = POLLIN};

    if (!target->has_ended && poll(&end, 1, 0) > 0) {
        /* A command's entry in /proc stays until it is waited for. */
        if (target->was_spawned)
            target_has_reaped_child(target);
        target->has_ended = true;
        /* If it died while it was held, its own parent hears of that only after this. */
        if (!target->is_callers_child)
            waitpid(target_pid(target), &target->status, WNOHANG | __WALL);
    }
    if (status)
        *status = target->was_spawned ? target->status : 0;
    return target->has_ended;
}

bool target_has_reaped_child(struct target *target)
{
    if (!target->has_reaped_child && !target->has_ended)
        target->has_reaped_child =
            procfs_child_faults(target_pid(target)) > target->first_child_faults;
    return target->has_reaped_child;
}

bool target_try_lock(struct target *target)
{
    return pthread_mutex_trylock(&target->lock) == 0;
}

void target_unlock(struct target *target)
{
    pthread_mutex_unlock(&target->lock);
}

/* An executable that names _r_debug has a copy of it, which the loader never updates. */
static uint64_t find_loader_state(struct space *space)
{
    for (size_t i = 0; i < space_object_count(space); i++)
        if (space_object(space, i)->is_loader)
            return object_find_symbol(space_object(space, i), "_r_debug");
    return space_find_symbol(space, "_r_debug");
}

/* From version 2 on, each namespace of dlmopen has a state of its own, and they form a list. */
bool target_loader_is_at_rest(const struct target *target)
{
    uint64_t address = find_loader_state(target->space);
    struct error ignored;

    for (int i = 0; address && i < MOST_LINK_NAMESPACES; i++) {
        struct r_debug state;

        if (tracee_read(target->tracee, address, &state, sizeof(state), &ignored) < 0)
            break;
        if (state.r_state != RT_CONSISTENT)
            return false;
        if (state.r_version < 2 || tracee_read(target->tracee, address + sizeof(state), &address,
                                               sizeof(address), &ignored) < 0)
            break;
    }
    return true;
}
