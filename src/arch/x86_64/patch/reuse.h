/*
 * reuse.h - lets a finished plan serve another process that has the same files.
 *
 * Every plan keeps a list of what it was asked, with the answers. A plan that repeats a model
 * analyses nothing. It checks that it is asked the same, gives the same answers, and moves the
 * model's hooks, areas and patches by the difference between the two processes' biases.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_REUSE_H
#define DOWSE_ARCH_X86_64_PATCH_REUSE_H

#include "base/vector.h"
#include "patch/plan.h"

enum request_type {
    ASKED_ENTRY,
    ASKED_RETURN,
    ASKED_POINT,
    ASKED_SYSTEM_CALLS,
};

struct plan_request {
    enum request_type type;
    int result;
    uint64_t address;
    uint32_t detail; /* whatever else tells two requests apart */
    struct return_summary summary;
    const char *why; /* it failed */
};

struct reuse {
    VECTOR(const struct object *) objects; /* all that were mapped, in the space's order */
    size_t new_objects;                    /* the last of them, which the plan is for */
    VECTOR(struct plan_request) requests;
    bool is_kept;

    /* In a plan that repeats another. */
    struct plan *model;
    size_t answered;
    bool has_strayed;
};

/* Returns 0 or -ENOMEM. */
int reuse_start(struct plan *plan);
void reuse_release(struct plan *plan);

/* Notes a request that has been carried out, and returns its result. */
int reuse_note(struct plan *plan, struct plan_request request, struct error *err);

/* These stand in for the work of a plan that has a model. `summary` may be NULL. */
int reuse_answer(struct plan *plan, struct plan_request request, struct return_summary *summary,
                 struct error *err);
int reuse_finish(struct plan *plan, struct error *err);
int reuse_emit(struct plan *plan, struct error *err);
uint64_t reuse_convert_pc(const struct plan *plan, uint64_t pc,
                          uint64_t (*convert)(const struct plan *plan, uint64_t pc));

#endif
