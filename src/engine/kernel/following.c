#include "engine/kernel/following.h"

#include <unistd.h>

#include "engine/kernel/guard_server.h"
#include "engine/kernel/guards.h"
#include "engine/kernel/registers.h"
#include "target/procfs/procfs.h"

static const struct engine_setup *setup_of(const struct following *following)
{
    return following->attacher->setup;
}

static void serve(void *context)
{
    struct following *following = context;
    struct tree *tree = setup_of(following)->tree;
    struct arrival arrival;

    if (!following->server || !guard_server_next(following->server, &arrival))
        return;

    struct target *target = tree_find(tree, arrival.pid);

    if (arrival.guard == EBPF_GUARD_LOADER && target)
        tree_note_loader(tree, target);
    else if (arrival.guard == EBPF_GUARD_EXEC && !arrival.has_failed)
        tree_note_exec(tree, arrival.pid, arrival.named_pid, NULL);
    else if (arrival.guard == EBPF_GUARD_FORK && !arrival.has_failed)
        tree_note_child(tree, arrival.pid, arrival.named_pid);
    guard_server_dismiss(following->server, &arrival);
    tree_report(tree, arrival.pid, arrival.has_failed ? -EPERM : 0, &arrival.why);
}

/* Any tracer but root would take a set-uid program's privilege away at its exec. */
static unsigned choose_guards(const struct following *following, const struct target *target)
{
    unsigned guards = target_stage(target) == TARGET_LOADED ? 0 : GUARD_LIBRARIES;

    if (target_stage(target) != TARGET_LOADING && geteuid() == 0)
        guards |= setup_of(following)->options->follow ? GUARD_EXECS | GUARD_FORKS : GUARD_EXECS;
    return guards;
}

/* In a split script, the kernel has to know the processes that the other engine traces. */
static int admit(const struct following *following, const struct target *target, struct error *err)
{
    return setup_of(following)->split
               ? ebpf_machine_admit(following->attacher->machine, target_pid(target), err)
               : 0;
}

static int arm(void *context, struct target *target, struct error *err)
{
    struct following *following = context;
    struct attacher *attacher = following->attacher;
    struct placement placement = {0};
    int rc = admit(following, target, err);

    if (rc == 0 && following->has_user_probes)
        rc = matcher_place(setup_of(following)->matcher, target, &placement, err);
    if (rc == 0 && placement.probes.count)
        rc = attacher_attach_placed(attacher, &placement, err);
    placement_release(&placement);
    /* The first clause that takes a stack makes the map for unwind tables. */
    ebpf_machine_learn_space(attacher->machine, target_space(target));
    if (rc < 0 || !following->server || target_first_new_object(target) > 0)
        return rc;
    rc = guards_attach(attacher, target_space(target), target_named_pid(target),
                       choose_guards(following, target), err);
    if (rc == 0 || rc == -ENOMEM || setup_of(following)->options->follow)
        return rc;
    error_prefix(err, "libraries that are loaded later will not be probed");
    attacher_notice(attacher, err->message);
    return 0;
}

/* Keys get their names as they are collected, which must be before the addresses are used again. */
static int unload(void *context, struct target *target, const struct object *object,
                  struct error *err)
{
    struct following *following = context;

    (void)object;
    attacher_detach_unloaded(following->attacher, target_space(target));
    return dif_has_addresses_in_keys(script_program(setup_of(following)->script))
               ? ebpf_machine_collect(following->attacher->machine, err)
               : 0;
}

/* A uprobe outlasts an exec, and would fire in the new program beside that one's own. */
static void forget(void *context, struct target *target, enum tree_departure why)
{
    struct following *following = context;

    attacher_detach_process(following->attacher, target_space(target), why == TREE_REPLACED);
    if (setup_of(following)->split && why != TREE_REPLACED)
        ebpf_machine_dismiss(following->attacher->machine, target_pid(target));
}

/* A guard needs ptrace, and would swallow a debugger's own breakpoint in the loader. */
static int check_debuggers(const struct engine_setup *setup, struct error *err)
{
    for (size_t i = 0; i < setup->target_count; i++) {
        struct procfs_status status;
        int pid = target_pid(setup->targets[i]);

        if (procfs_status(pid, &status) == 0 && status.tracer && status.tracer != getpid())
            return error_set(err, -EBUSY, "pid %d is under a debugger", pid);
    }
    return 0;
}

static int start_server(struct following *following, struct error *err)
{
    const struct engine_setup *setup = setup_of(following);

    if (setup->options->follow && geteuid() != 0)
        return error_set(err, -EPERM, "-x follow needs root in the kernel engine");

    int rc = check_debuggers(setup, err);

    if (rc == 0)
        rc = guard_server_create(following->attacher->machine, &following->server, err);
    if (rc == 0)
        following->observer.descriptors[1] = guard_server_descriptor(following->server);
    if (rc == 0 || rc == -ENOMEM || setup->options->follow)
        return rc;
    error_prefix(err, "libraries that are loaded later will not be probed");
    attacher_notice(following->attacher, err->message);
    return 0;
}

int following_start(struct following *following, struct attacher *attacher, struct error *err)
{
    const struct engine_setup *setup = attacher->setup;

    *following = (struct following){
        .attacher = attacher,
        .has_user_probes = REGISTERS_ARE_KNOWN && setup->target_count > 0 &&
                           (attacher->demands[KERNEL_NONE].count > 0 || setup->options->zdefs),
        .observer = {following,
                     {ebpf_machine_descriptor(attacher->machine), -1},
                     .serve = serve,
                     .arm = arm,
                     .unload = unload,
                     .forget = forget},
    };

    int rc = tree_observe(setup->tree, &following->observer, err);

    for (size_t i = 0; rc == 0 && i < tree_count(setup->tree); i++) {
        rc = admit(following, tree_member(setup->tree, i), err);
        rc = rc == -ESRCH ? 0 : rc;
    }
    return rc == 0 && following->has_user_probes ? start_server(following, err) : rc;
}

bool following_expects_child(const struct following *following)
{
    return following->server && !guard_server_is_idle(following->server);
}

void following_stop(struct following *following)
{
    if (following->attacher)
        tree_ignore(setup_of(following)->tree, &following->observer);
    guard_server_destroy(following->server);
    following->server = NULL;
}
