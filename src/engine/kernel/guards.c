#include "engine/kernel/guards.h"

#include <sys/syscall.h>

#include "engine/kernel/uprobe_link.h"
#include "patch/scan.h"
#include "symbols/space.h"

#ifndef SYS_fork
#define SYS_fork SYS_clone
#define SYS_vfork SYS_clone
#endif

/* The guards of one object. */
struct search {
    struct probe probe; /* stands for them in a message */
    int named_pid;
    unsigned what;
    struct uprobe_batch batch;
};

static int add_guard(struct search *search, uint64_t address, enum ebpf_guard guard)
{
    struct uprobe place = {&search->probe, address, 0, (uint64_t)search->named_pid << 32 | guard};

    return address ? vector_push(&search->batch.places, place) : 0;
}

static int add_instruction(void *search, uint64_t address, uint32_t number, bool arguments_ready)
{
    if (number == SYS_execve || number == SYS_execveat)
        return add_guard(search, address, EBPF_GUARD_EXEC);
    if (!(((struct search *)search)->what & GUARD_FORKS))
        return 0;
    if (number == SYS_vfork)
        return add_guard(search, address, EBPF_GUARD_VFORK);
    if (!arguments_ready || number == SYS_fork)
        return add_guard(search, address, EBPF_GUARD_FORK);
    return add_guard(search, address, number == SYS_clone ? EBPF_GUARD_CLONE : EBPF_GUARD_CLONE3);
}

static int add_system_calls(struct search *search)
{
    static const uint32_t numbers[] = {SYS_clone, SYS_clone3, SYS_fork,
                                       SYS_vfork, SYS_execve, SYS_execveat};
    const struct object *object = search->probe.object;
    int rc = scan_system_calls(object, numbers, ARRAY_LENGTH(numbers), add_instruction, search);

    /* A trap in syscall() slows every futex of some runtimes, so only -x follow pays for one. */
    return rc < 0 || !(search->what & GUARD_FORKS)
               ? rc
               : add_guard(search, object_find_symbol(object, "syscall"),
                           EBPF_GUARD_SYSCALL_FUNCTION);
}

int guards_attach(struct attacher *attacher, struct space *space, int named_pid, unsigned what,
                  struct error *err)
{
    const struct object *library = space_object_at(space, space_find_symbol(space, "syscall"));
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < space_object_count(space); i++) {
        const struct object *object = space_object(space, i);
        struct search search = {.probe = {.provider = "dowse",
                                          .module = object->name,
                                          .function = "",
                                          .name = "guard",
                                          .space = space,
                                          .object = object},
                                .named_pid = named_pid,
                                .what = what,
                                .batch.is_guard = true};

        if (what & GUARD_LIBRARIES && (object->is_loader || object->is_executable))
            rc = add_guard(&search, object_find_symbol(object, "_dl_debug_state"),
                           EBPF_GUARD_LOADER);
        if (what & GUARD_FORKS && object->is_go)
            attacher_notice(attacher, "the children of Go code are not followed");
        else if (rc == 0 && what & GUARD_EXECS && !object->is_go &&
                 (object == library || object->is_executable))
            rc = add_system_calls(&search);
        rc = rc < 0 ? error_no_memory(err) : uprobe_batch_attach(attacher, &search.batch, err);
        uprobe_batch_release(&search.batch);
    }
    return rc;
}
