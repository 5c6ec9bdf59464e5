/*
 * traced.h - a process, running one program, that the engine traces.
 */
#ifndef DOWSE_ENGINE_PROCESS_TRACED_H
#define DOWSE_ENGINE_PROCESS_TRACED_H

#include "codegen/native/jit.h"
#include "engine/process/hooks/plans.h"
#include "engine/process/ledger/ledger.h"
#include "engine/process/requests/listener.h"
#include "executor/native/machine.h"

/* What all of an engine's processes share. */
struct tracing {
    struct engine_setup setup;
    struct machine *machine;
    struct forks *forks;
    struct plans plans;
    struct listener *listener; /* NULL until some process has the agent */
    bool has_probed;           /* some probe of some process has not been skipped */
};

/* What a forked child has just as its parent does. */
struct installation {
    struct jit_agent agent; /* zeros until it is injected */
    struct ledger_mapping ledger;
    uint64_t room; /* unused memory for images and tables */
    uint64_t room_size;
    uint64_t memory_map; /* 0 if its probes read through the kernel */
    unsigned usage;      /* of every clause so far */
};

/* An image or a table that a process has been given. */
struct stored {
    uint64_t hash;
    size_t size;
    uint64_t address;
};

struct traced {
    struct tracing *tracing;
    struct target *target;
    int pid;
    uint32_t space_number;
    bool is_new;        /* it has run nothing of its own: spawned, or held at an exec */
    bool is_guest;      /* another dowse was there first, so this one may use only TRACE_EVENTs */
    bool awaits_loader; /* only the loader is hooked, until the libraries are there */
    struct installation installed;
    VECTOR(struct stored) stored;
};

static inline struct ledger traced_ledger(struct traced *traced)
{
    return (struct ledger){target_tracee(traced->target), traced->pid, &traced->installed.ledger};
}

/* A line for standard error. */
static inline void traced_notice(const struct tracing *tracing, const char *message)
{
    tracing->setup.sink.notice(tracing->setup.sink.context, message);
}

/* The agent (agent_setup.c). These leave the process held. */

/* Maps the agent, its state and the shared memory. */
int traced_inject(struct traced *traced, struct error *err);

/* Tells the agent again about its process, which has been forked or has loaded its libraries. */
int traced_describe_child(struct traced *traced, struct error *err);
int traced_describe_loaded(struct traced *traced, struct error *err);
int traced_renumber_space(struct traced *traced, struct error *err);

/* Finds room for code or read-only data. */
int traced_reserve(struct traced *traced, size_t size, uint64_t *address, struct error *err);

/*
 * The same, but returns 1; or 0 if the process already has the bytes with this hash, as it does
 * when a library comes back (arming.c).
 */
int traced_reserve_once(struct traced *traced, uint64_t hash, size_t size, uint64_t *address,
                        struct error *err);

/* Gives the process unwind tables for the objects that it has now, if it needs them (unwinding.c).
 */
int traced_add_unwinding(struct traced *traced, struct error *err);

/* Patches in the probes of the target's new objects (arming.c). May leave it held. */
int traced_arm(struct traced *traced, struct error *err);

#endif
