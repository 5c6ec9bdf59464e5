/*
 * system_calls.h - hooks the instructions that make system calls.
 *
 * The instruction itself stays where it is, so the kernel, a seccomp filter, a signal handler and
 * an unwinder all see the call being made from its own address. A HOOK_SYSTEM_CALL runs just before
 * it, with the number and the arguments in their registers. A HOOK_SYSTEM_RETURN runs just after.
 * An instruction whose number is only known at run time is hooked too, so a handler must look at
 * the number. A HOOK_SYSTEM_RETURN also runs for a call that was under way when the patch was
 * written, and may run when a jump arrives at the instruction after the call.
 */
#ifndef DOWSE_PATCH_SYSTEM_CALLS_H
#define DOWSE_PATCH_SYSTEM_CALLS_H

#include "patch/plan.h"

struct object;

struct call_numbers {
    const uint32_t *items;
    size_t count;
};

struct wanted_calls {
    struct call_numbers before; /* these get a HOOK_SYSTEM_CALL */
    struct call_numbers around; /* these get both hooks */
    /*
     * Decode the function round every pair of bytes that could be such an instruction. Otherwise
     * only the usual ways of setting the number are looked for, which takes a tenth of the time.
     */
    bool is_exhaustive;
};

/*
 * Hooks each instruction of the object that may make one of the wanted calls. If some cannot be
 * hooked, the others still are, and the result is -ENOTSUP with a message that names the first.
 */
int plan_add_system_calls(struct plan *plan, const struct object *object,
                          const struct wanted_calls *wanted, struct error *err);

#endif
