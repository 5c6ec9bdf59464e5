/*
 * planner.h - the state of a plan, and the steps that hook a function's entry and exits.
 *
 * A step that fails returns -ENOTSUP and leaves its caller to roll the layout back.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_PLANNER_H
#define DOWSE_ARCH_X86_64_PATCH_PLANNER_H

#include "arch/x86_64/patch/layout.h"
#include "arch/x86_64/patch/reuse.h"
#include "patch/plan.h"

#define PLAN_PAGE UINT64_C(4096)

struct plan {
    struct space *space;
    size_t first_object;
    VECTOR(struct code *) codes;
    struct layout layout;
    struct map imports; /* a struct import for each word that has been looked up */
    unsigned walks;     /* over tail calls, so far */

    /* From plan_finish. Hooks are in the order of the layout's sites, which is by address. */
    VECTOR(struct hook) hooks;
    VECTOR(struct placed_detour) placed;
    VECTOR(struct placed_detour) islands;     /* each at the address of its island */
    VECTOR(struct placed_detour) far_islands; /* likewise, and with the area that holds it */
    VECTOR(struct plan_area) areas;
    size_t island_areas; /* the first areas hold far islands, and the rest trampolines */
    VECTOR(struct plan_patch) patches;
    struct arena emitted; /* the bytes of the areas and the patches */

    struct reuse reuse;
};

struct placed_detour {
    uint64_t address;
    struct detour *detour;
    size_t area;
};

/* The routine at an address in an object that this plan may patch, or NULL. */
struct routine *plan_routine_at(struct plan *plan, uint64_t address);

/* Captures an instruction and gives it a site. `what` names it in the message. */
int plan_site(struct plan *plan, struct site site, const char *what, struct error *err);

int plan_entry(struct plan *plan, struct routine *function, struct error *err);

/* Hooks the entry and exits of a function, and as far as it can, of those that it jumps to. */
int plan_exits(struct plan *plan, struct routine *function, struct return_summary *summary,
               struct error *err);

/* Whether plan_exits has hooked this function. */
bool plan_has_exits(const struct routine *function);

/* Sizes the areas, before their addresses and the hooks' handlers are known. */
void plan_measure(struct plan *plan);

/* Where a detour's jump, or its island's, goes. Known once the trampolines have been emitted. */
uint64_t plan_landing(const struct plan *plan, const struct detour *detour);

#endif
