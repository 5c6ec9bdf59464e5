/*
 * plan.h - decides, from outside a process, how to hook its code.
 *
 * Add what is wanted, finish, give each hook its handler and each area an address, then emit.
 * Nothing here writes to the process.
 *
 * A hook steps over the red zone, pushes its word and calls its handler, with every other register
 * as the program left it. The program's stack pointer is the handler's plus HOOK_STACK_OFFSET.
 *
 * The handler preserves every register. Where `flags_live` is set, it preserves the arithmetic
 * flags too.
 */
#ifndef DOWSE_PATCH_PLAN_H
#define DOWSE_PATCH_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct object;
struct plan;
struct space;

enum hook_kind {
    HOOK_ENTRY,     /* once for each call of, or tail jump to, `function` */
    HOOK_RETURN,    /* at a ret that may end a call of a function given to plan_add_return */
    HOOK_TAIL_CALL, /* at a taken jump to the start of another such function, or of the same one */
    HOOK_TAIL_UNKNOWN, /* at a taken jump that ends such a call but cannot be followed */
    HOOK_POINT,        /* before the instruction at `address` */
    HOOK_SYSTEM_CALL,  /* before and after the system call at `address`; see system_calls.h */
    HOOK_SYSTEM_RETURN,
};

/* At an entry or an exit, the stack pointer points at the call's return address. */
struct hook {
    enum hook_kind kind;
    uint64_t address;
    uint64_t function; /* the start of the function whose code, cold part included, this is */
    bool is_in_cold_part;
    bool flags_live;
    bool has_return_hook; /* a HOOK_SYSTEM_CALL: its call has a HOOK_SYSTEM_RETURN too */

    /* The caller sets these before plan_emit. A hook with no handler calls nothing. */
    uint32_t word;
    uint64_t handler;
};

/* How a function's calls end. */
struct return_summary {
    /* Every exit is a hook in its own code, and no other function's code jumps into its middle. */
    bool self_contained;
    /* Some exit is a HOOK_TAIL_UNKNOWN. */
    bool result_may_be_unknown;
};

/* Code, which must lie wholly within [lowest, highest). That may leave no choice: place in order.
 */
struct plan_area {
    uint64_t lowest;
    uint64_t highest;
    size_t size;
    uint64_t address;    /* the caller sets it before plan_emit */
    const uint8_t *code; /* plan_emit sets it */

    /* The planner's own. */
    const struct object *object; /* whose code it serves; NULL if that of several */
    uint64_t shift;              /* from the addresses that it was planned for */
};

/* A change to the program's text. */
struct plan_patch {
    uint64_t address;
    size_t size;
    const uint8_t *original;
    const uint8_t *replacement;
};

/*
 * Plans for the space's objects from `first_object` on. Earlier ones may be patched already, so a
 * jump into them is not followed.
 */
int plan_create(struct space *space, size_t first_object, struct plan **out, struct error *err);
void plan_destroy(struct plan *plan);

/* Readies an emitted plan to be a model, which may outlive its process. False if it cannot be one.
 */
bool plan_keep(struct plan *plan);

/*
 * Has a new plan take its answers from a model, if both processes have the same files and code. A
 * model serves one plan at a time. If the plan is then asked for other hooks than the model was,
 * plan_finish fails with -ERESTART.
 */
bool plan_repeat(struct plan *plan, struct plan *model);

/*
 * Each adds all that is needed or nothing, and may be repeated. -ENOTSUP means that the site cannot
 * be shown safe, and the message says why. plan_add_return adds the function's entry hook too.
 */
int plan_add_entry(struct plan *plan, uint64_t function, struct error *err);
int plan_add_return(struct plan *plan, uint64_t function, struct return_summary *summary,
                    struct error *err);
int plan_add_point(struct plan *plan, uint64_t address, struct error *err);

int plan_finish(struct plan *plan, struct error *err);

/* By address; those at one address are in the order in which they run. */
struct hook *plan_hooks(struct plan *plan, size_t *count);
struct plan_area *plan_areas(struct plan *plan, size_t *count);

int plan_emit(struct plan *plan, struct error *err);

/* In an order that leaves working code after each one; undo them in reverse. */
const struct plan_patch *plan_patches(const struct plan *plan, size_t *count);

/*
 * Where a thread stopped at `pc` must resume once the patches are written, and once they are
 * undone; most often `pc`. Each result is right before the change too, so move threads first.
 * No return address ever needs to move, but the pc that a running signal handler will resume does.
 */
uint64_t plan_move_pc(const struct plan *plan, uint64_t pc);
uint64_t plan_restore_pc(const struct plan *plan, uint64_t pc);

#endif
