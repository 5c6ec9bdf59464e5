#include "engine/kernel/processes.h"

#include <fcntl.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dif/usage.h"
#include "engine/kernel/guard_server.h"
#include "engine/kernel/guards.h"
#include "engine/kernel/registers.h"
#include "runtime/clock.h"
#include "target/procfs/procfs.h"
#include "target/target.h"

static const struct engine_setup *setup_of(const struct processes *processes)
{
    return processes->attacher->setup;
}

static int guard(const struct processes *processes, const struct member *member, unsigned what,
                 struct error *err)
{
    if (!setup_of(processes)->options->follow)
        what &= GUARD_LIBRARIES;
    return guards_attach(processes->attacher, member->space, member->named_pid, what, err);
}

/* Takes the member's descriptor, also on failure. */
static int add_member(struct processes *processes, struct member member, struct error *err)
{
    if (member.descriptor < 0)
        return error_errno(err, "cannot watch pid %d", member.pid);
    member.program = procfs_auxiliary(member.pid, AT_RANDOM);
    if (vector_push(&processes->members, member) == 0)
        return 0;
    close(member.descriptor);
    return error_no_memory(err);
}

static void remove_member(struct processes *processes, struct member *member)
{
    close(member->descriptor);
    if (processes->guard_server)
        catalog_remove_process(setup_of(processes)->catalog, member->space);
    for (size_t i = 0; i < processes->owned_spaces.count; i++)
        if (processes->owned_spaces.items[i] == member->space)
            space_close(member->space);
    *member = processes->members.items[--processes->members.count];
}

static struct member *find_member(const struct processes *processes, int pid)
{
    for (size_t i = 0; i < processes->members.count; i++)
        if (processes->members.items[i].pid == pid)
            return &processes->members.items[i];
    return NULL;
}

static int attach_new_probes(struct processes *processes, struct error *err)
{
    struct script *script = setup_of(processes)->script;
    const struct dif_program *program = script_program(script);
    int rc = script_rematch(script, err);

    if (rc == 0 && processes->verified_objects < program->objects.count)
        rc = engine_verify(program, processes->verified_objects, err);
    if (rc < 0)
        return rc;
    processes->verified_objects = program->objects.count;
    return attacher_attach_later(processes->attacher, err);
}

static int arm(struct processes *processes, struct member *member, struct error *err)
{
    bool is_first = member->armed_objects == 0;

    if (member->armed_objects == space_object_count(member->space))
        return 0;
    member->armed_objects = space_object_count(member->space);

    int rc = attach_new_probes(processes, err);

    ebpf_machine_learn_space(processes->attacher->machine, member->space);
    return rc == 0 && is_first ? guard(processes, member, GUARD_CHILDREN, err) : rc;
}

static int offer(struct processes *processes, const struct member *member, struct error *err)
{
    return catalog_add_child(setup_of(processes)->catalog, member->space, member->named_pid, err);
}

static int serve_loader(struct processes *processes, struct member *member, struct error *err)
{
    uint64_t address = space_find_symbol(member->space, "_r_debug");
    struct r_debug loader = {.r_state = RT_CONSISTENT};

    /* Both tell of an exec, as a space's memory stays with the program that it was opened on. */
    if (procfs_auxiliary(member->pid, AT_RANDOM) != member->program ||
        (address && space_read(member->space, address, &loader, sizeof(loader)) < 0)) {
        attacher_detach_process(processes->attacher, member->space, true);
        return procfs_is_gone(member->pid)
                   ? 0
                   : error_set(err, -ESTALE,
                               "it has executed another program, and its user probes "
                               "end there; -x follow traces the new program");
    }
    if (loader.r_state != RT_CONSISTENT)
        return 0;

    /* Keys get their names as they are collected, which must be before a library goes. */
    int rc = dif_has_addresses_in_keys(script_program(setup_of(processes)->script))
                 ? ebpf_machine_collect(processes->attacher->machine, err)
                 : 0;

    if (rc == 0)
        rc = space_refresh(member->space, err);
    attacher_detach_unloaded(processes->attacher, member->space);
    if (rc == 0 && member->awaits_loader)
        rc = offer(processes, member, err);
    member->awaits_loader = false;
    return rc < 0 ? rc : arm(processes, member, err);
}

static int open_space(struct processes *processes, struct member *member, struct error *err)
{
    if (vector_reserve(&processes->owned_spaces, processes->owned_spaces.count + 1) < 0)
        return error_no_memory(err);

    int rc = space_create(member->pid, &member->space, err);

    if (rc < 0)
        return rc;
    processes->owned_spaces.items[processes->owned_spaces.count++] = member->space;
    return spaces_borrow(processes->spaces, member->space) < 0 ? error_no_memory(err) : 0;
}

/* A uprobe outlasts an exec, and would fire in the new program beside that one's own. */
static int serve_new_process(struct processes *processes, const struct arrival *arrival,
                             struct error *err)
{
    struct member *old = find_member(processes, arrival->pid);
    struct member member = {.pid = arrival->pid,
                            .named_pid = arrival->named_pid,
                            .awaits_loader = arrival->guard == EBPF_GUARD_EXEC &&
                                             procfs_auxiliary(arrival->pid, AT_BASE) != 0};
    int rc = open_space(processes, &member, err);

    if (old) {
        attacher_detach_process(processes->attacher, old->space, true);
        remove_member(processes, old);
    }
    if (rc < 0)
        return rc;
    member.descriptor = (int)syscall(SYS_pidfd_open, member.pid, 0);
    rc = add_member(processes, member, err);
    if (rc == 0)
        rc = guard(processes, &member, GUARD_LIBRARIES, err);
    if (rc < 0 || member.awaits_loader)
        return rc;
    rc = offer(processes, &member, err);
    return rc < 0 ? rc : arm(processes, find_member(processes, member.pid), err);
}

static void report(const struct processes *processes, int pid, int rc, struct error *why)
{
    if (rc >= 0 || rc == -ESRCH)
        return;
    error_prefix(why, "pid %d is not fully traced", pid);
    attacher_notice(processes->attacher, why->message);
}

static void serve_arrival(struct processes *processes)
{
    struct arrival arrival;
    struct error why;
    int rc = 0;

    if (!processes->guard_server || !guard_server_next(processes->guard_server, &arrival))
        return;

    struct member *member = find_member(processes, arrival.pid);

    if (arrival.guard == EBPF_GUARD_LOADER)
        rc = member ? serve_loader(processes, member, &why) : 0;
    else if (!arrival.has_failed)
        rc = serve_new_process(processes, &arrival, &why);
    guard_server_dismiss(processes->guard_server, &arrival);
    report(processes, arrival.pid, rc, &why);
    report(processes, arrival.pid, arrival.has_failed ? -EPERM : 0, &arrival.why);
}

static int add_event(struct processes *processes, int descriptor)
{
    return vector_push(&processes->events, (struct pollfd){descriptor, POLLIN, 0});
}

/* A parent may end before its child is a member, so the last one stays until none can come. */
static void remove_ended(struct processes *processes)
{
    for (size_t i = processes->members.count; i--;) {
        struct member *member = &processes->members.items[i];
        bool is_last = processes->members.count == 1;

        if (!processes->events.items[i].revents ||
            (is_last && processes->guard_server && !guard_server_is_idle(processes->guard_server)))
            continue;
        if (!is_last)
            attacher_detach_process(processes->attacher, member->space, false);
        remove_member(processes, member);
    }
}

int processes_wait(struct processes *processes, int descriptor, int64_t nanoseconds,
                   struct error *err)
{
    struct timespec timeout = {nanoseconds / NANOSECONDS_PER_SECOND,
                               nanoseconds % NANOSECONDS_PER_SECOND};
    int rc = 0;

    processes->events.count = 0;
    for (size_t i = 0; rc == 0 && i < processes->members.count; i++)
        rc = add_event(processes, processes->members.items[i].descriptor);
    if (rc < 0 || add_event(processes, descriptor) < 0 ||
        (processes->guard_server &&
         add_event(processes, guard_server_descriptor(processes->guard_server)) < 0))
        return error_no_memory(err);
    if (ppoll(processes->events.items, processes->events.count, &timeout, NULL) < 0)
        return errno == EINTR ? 0 : error_errno(err, "cannot wait for events");
    remove_ended(processes);
    serve_arrival(processes);
    return 0;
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

static int start_guards(struct processes *processes, struct error *err)
{
    int rc = check_debuggers(setup_of(processes), err);

    if (rc == 0)
        rc = guard_server_create(processes->attacher->machine, &processes->guard_server, err);
    for (size_t i = 0; rc == 0 && i < processes->members.count; i++)
        rc = guard(processes, &processes->members.items[i], GUARD_LIBRARIES | GUARD_CHILDREN, err);
    return rc;
}

int processes_start(struct processes *processes, struct attacher *attacher, struct spaces *spaces,
                    struct error *err)
{
    const struct engine_setup *setup = attacher->setup;
    int rc = 0;

    *processes = (struct processes){
        attacher, spaces, .verified_objects = script_program(setup->script)->objects.count};
    for (size_t i = 0; rc == 0 && i < setup->target_count; i++) {
        struct target *target = setup->targets[i];
        struct member member = {target_pid(target),
                                target_pid(target),
                                fcntl(target_exit_descriptor(target), F_DUPFD_CLOEXEC, 0),
                                target_space(target),
                                space_object_count(target_space(target)),
                                false,
                                0};

        rc = add_member(processes, member, err);
        if (rc == 0 && spaces_borrow(spaces, member.space) < 0)
            rc = error_no_memory(err);
    }
    if (rc < 0 || !REGISTERS_ARE_KNOWN || setup->target_count == 0 ||
        (attacher->demands[KERNEL_NONE].count == 0 && !setup->options->zdefs))
        return rc;
    /* Any other tracer would take a set-uid child's privilege away. */
    if (setup->options->follow && geteuid() != 0)
        return error_set(err, -EPERM, "-x follow needs root in the kernel engine");
    rc = start_guards(processes, err);
    if (rc >= 0 || rc == -ENOMEM || setup->options->follow)
        return rc < 0 ? rc : 0;
    error_prefix(err, "libraries that are loaded later will not be probed");
    attacher_notice(attacher, err->message);
    return 0;
}

void processes_stop(struct processes *processes)
{
    guard_server_destroy(processes->guard_server);
    processes->guard_server = NULL;
}

void processes_release(struct processes *processes)
{
    processes_stop(processes);
    while (processes->members.count > 0)
        remove_member(processes, processes->members.items);
    for (size_t i = 0; i < processes->owned_spaces.count; i++)
        space_destroy(processes->owned_spaces.items[i]);
    vector_release(&processes->members);
    vector_release(&processes->owned_spaces);
    vector_release(&processes->events);
}
