/*
 * call.h - what dowse's own built-ins have beyond <dowse/builtin.h>.
 *
 * Row NAME/ARITY of builtins.def is `RESULT builtin_NAME_ARITY(struct dowse_call *, PARAMETERS)`.
 */
#ifndef DOWSE_BUILTINS_CALL_H
#define DOWSE_BUILTINS_CALL_H

#include <dowse/builtin.h>

#include "builtins/signature.h"

/* One word, zero at first, and one string last for a firing. A NULL `fresh` keeps the old string.
 */
uint64_t dowse_kept_word(struct dowse_call *call);
void dowse_keep_word(struct dowse_call *call, uint64_t word);
const struct dowse_string *dowse_keep_string(struct dowse_call *call,
                                             const struct dowse_string *fresh);

/* Lets the clause go on after a fault. */
void dowse_forget_fault(struct dowse_call *call);

/* The epid of the clause that is running. */
uint32_t dowse_clause(struct dowse_call *call);

/* What both engines' own built-ins share. */

enum {
    BUILTIN_LONGEST_CHILL = 500000000
};

/* Faults unless `size` bytes at `to` lie in the `used` bytes of scratch space. */
bool builtin_fits_scratch(struct dowse_call *call, uint64_t to, uint64_t size, uint64_t used);

/* The BPF runtime is one unit, where each built-in is inlined; it need keep no second copy. */
#ifdef __bpf__
#define BUILTIN_LINKAGE static
#else
#define BUILTIN_LINKAGE
#endif

#define BUILTIN_C_PARAMETER(kind, d_type, parameter, result) parameter
#define BUILTIN_C_RESULT(kind, d_type, parameter, result) result
#define BUILTIN_DECLARE(position, type) , BUILTIN_TYPE_##type(BUILTIN_C_PARAMETER)
#define FAMILY(title)
#define BUILTIN(name, arity, result, parameters, flags, help)                         \
    BUILTIN_LINKAGE BUILTIN_TYPE_##result(BUILTIN_C_RESULT) builtin_##name##_##arity( \
        struct dowse_call *call BUILTIN_EACH(BUILTIN_DECLARE, arity, parameters));
#include "builtins/builtins.def"
#undef BUILTIN
#undef FAMILY

#endif
