/*
 * The built-ins that operators and casts call for floating-point values, which are held as bits.
 */
#include "builtins/call.h"
#include "runtime/real.h"

#define UNARY(name)                                                     \
    uint64_t builtin_##name##_1(struct dowse_call *call, uint64_t bits) \
    {                                                                   \
        (void)call;                                                     \
        return name(bits);                                              \
    }

#define BINARY(name)                                                                    \
    uint64_t builtin_##name##_2(struct dowse_call *call, uint64_t left, uint64_t right) \
    {                                                                                   \
        (void)call;                                                                     \
        return name(left, right);                                                       \
    }

BINARY(real_add)
BINARY(real_multiply)
BINARY(real_divide)
BINARY(real_compare)
BINARY(real_from_integer)
BINARY(real_float_from_integer)
BINARY(real_to_integer)
BINARY(real_from_long_double)
UNARY(real_from_float)
UNARY(real_to_float)

#undef UNARY
#undef BINARY
