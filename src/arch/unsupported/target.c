/*
 * tracee_unsupported.c - for an architecture with no patcher.
 *
 * A command can be started and held at its exec, for the kernel engine, but nothing can be changed.
 */
#include "target/ptrace/private.h"

static int refuse(struct error *err)
{
    return error_set(err, -ENOTSUP, "probes run in a process only on x86-64; use -x engine=kernel");
}

int tracee_check_machine(const char *path, struct error *err)
{
    (void)path, (void)err;
    return 0;
}

int tracee_run_loader(struct tracee *tracee, struct error *err)
{
    (void)tracee, (void)err;
    return 0;
}

int tracee_arrange_restart(struct tracee *tracee, struct held_thread *thread)
{
    (void)tracee, (void)thread;
    return 0;
}

struct tracee_thread tracee_thread(const struct tracee *tracee, size_t index)
{
    return (struct tracee_thread){.tid = tracee->threads.items[index].tid};
}

int tracee_move_pcs(struct tracee *tracee, uint64_t (*move)(void *context, uint64_t pc),
                    void *context, struct error *err)
{
    (void)tracee, (void)move, (void)context;
    return refuse(err);
}

int tracee_syscall(struct tracee *tracee, long number, const char *name,
                   const uint64_t arguments[6], int64_t *result, struct error *err)
{
    (void)tracee, (void)number, (void)name, (void)arguments, (void)result;
    return refuse(err);
}

int tracee_map(struct tracee *tracee, struct tracee_mapping *mappings, size_t count,
               struct error *err)
{
    (void)tracee, (void)mappings, (void)count;
    return refuse(err);
}

int tracee_unmap(struct tracee *tracee, uint64_t address, size_t size, struct error *err)
{
    (void)tracee, (void)address, (void)size;
    return refuse(err);
}

int tracee_watch_fork(struct tracee *parent, int tid, tracee_go_ahead *go, void *context,
                      struct tracee **out, struct error *err)
{
    return tracee_watch_exec(parent->pid, tid, go, context, out, err);
}

int tracee_watch_exec(int pid, int tid, tracee_go_ahead *go, void *context, struct tracee **out,
                      struct error *err)
{
    (void)pid, (void)tid, (void)go, (void)context;
    *out = NULL;
    return refuse(err);
}
