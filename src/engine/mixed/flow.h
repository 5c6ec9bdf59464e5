/*
 * flow.h - follows values through a script's clauses, without running them.
 *
 * When a script is split between the engines, a traced process can read and write the variables
 * that both sides use. This analysis finds out which those are, whether the kernel's clauses may
 * put a secret in one, and whether they may act on what the process wrote in one. It errs only
 * towards saying that they may.
 */
#ifndef DOWSE_ENGINE_MIXED_FLOW_H
#define DOWSE_ENGINE_MIXED_FLOW_H

#include "dif/program.h"
#include "providers/probe.h"

/* What a value may depend on. */
enum flow_mark {
    FLOW_SECRET = 1 << 0,    /* the kernel's memory, or what another process has done */
    FLOW_UNTRUSTED = 1 << 1, /* a variable that a traced process can write */
};

/* Which thread a clause runs in, and so what its arguments are. */
enum flow_context {
    FLOW_IN_PROCESS,     /* in the process engine */
    FLOW_IN_DOWSE,       /* in the kernel, for BEGIN, END or a tick */
    FLOW_IN_SYSTEM_CALL, /* in the kernel, with arguments that are the thread's own */
    FLOW_IN_KERNEL,
    FLOW_CONTEXTS
};

struct flow_clause {
    const struct dif_object *object;
    enum flow_context context;
};

struct flow_variable {
    unsigned readers; /* these two are sets of enum attachment_way */
    unsigned writers;
    bool is_addressed; /* some clause uses its address, as for a string or a struct */
    unsigned marks;    /* of what clauses in the kernel store in it */
};

struct flow {
    /* The caller fills in these. */
    const struct dif_program *program;
    const struct flow_clause *clauses;
    size_t clause_count;
    const int *targets; /* the pids of the traced processes */
    size_t target_count;

    /* The results. */
    struct flow_variable *variables; /* by index in the program; the caller frees them */
    /* A clause in the kernel that is destructive, or reads memory, as an untrusted value says. */
    const struct dif_object *steered;
};

/* The objects have been verified. Returns 0, -ENOMEM, or -E2BIG for too many strings and structs.
 */
int flow_analyse(struct flow *flow);

#endif
