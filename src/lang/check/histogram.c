/*
 * histogram.c - the constants that shape lquantize(), llquantize() and percentile().
 */
#include "lang/check/check.h"

#include <inttypes.h>

struct parameter {
    const char *name;
    enum tag not_constant, out_of_range, changed;
    int64_t least, most;
};

static const struct parameter linear[] = {
    {"lower bound", D_LQUANT_BASETYPE, D_LQUANT_BASEVAL, D_LQUANT_MATCHBASE, INT32_MIN, INT32_MAX},
    {"upper bound", D_LQUANT_LIMTYPE, D_LQUANT_LIMVAL, D_LQUANT_MATCHLIM, INT32_MIN, INT32_MAX},
    {"step", D_LQUANT_STEPTYPE, D_LQUANT_STEPVAL, D_LQUANT_MATCHSTEP, 1, UINT16_MAX},
};

static const struct parameter logarithmic[] = {
    {"factor", D_LLQUANT_FACTORTYPE, D_LLQUANT_FACTORVAL, D_LLQUANT_MATCHFACTOR, 2, UINT16_MAX},
    {"low magnitude", D_LLQUANT_LMAGTYPE, D_LLQUANT_LMAGVAL, D_LLQUANT_MATCHLMAG, 0, UINT16_MAX},
    {"high magnitude", D_LLQUANT_HMAGTYPE, D_LLQUANT_HMAGVAL, D_LLQUANT_MATCHHMAG, 0, UINT16_MAX},
    {"number of steps", D_LLQUANT_STEPTYPE, D_LLQUANT_STEPVAL, D_LLQUANT_MATCHSTEPS, 1, UINT16_MAX},
};

static const struct parameter fraction[] = {
    {"rank", D_PROTO_ARG, D_PROTO_ARG, D_AGG_REDEF, 0, INT32_MAX},
    {"denominator", D_PROTO_ARG, D_PROTO_ARG, D_AGG_REDEF, 1, INT32_MAX},
};

/* The parameters follow the call's first argument. */
static bool read_parameter(struct compiler *compiler, const struct node *call,
                           const struct parameter *parameters, uint32_t index, int32_t *out)
{
    const struct parameter *parameter = &parameters[index];
    const struct expr *expr = check_expression(compiler, call_argument(call, index + 1));
    int64_t value = 0;

    if (!expr)
        return false;

    /* DTrace counts a step that is not positive as being of the wrong type. */
    bool is_right_type = expr_constant(expr, &value) && (parameter->least != 1 || value > 0);
    if (!is_right_type || value < parameter->least || value > parameter->most)
        return compiler_refuse(compiler, expr->location,
                               is_right_type ? parameter->out_of_range : parameter->not_constant,
                               "the %s of %s() must be a constant from %" PRId64 " to %" PRId64,
                               parameter->name, call->text, parameter->least, parameter->most);
    *out = (int32_t)value;
    return true;
}

static bool check_linear(struct compiler *compiler, const struct node *call,
                         struct aggregating *how)
{
    int32_t limit;

    if (!read_parameter(compiler, call, linear, 0, &how->base) ||
        !read_parameter(compiler, call, linear, 1, &limit))
        return false;
    if (limit <= how->base)
        return compiler_refuse(compiler, call->location, D_LQUANT_MISMATCH,
                               "the lower bound of lquantize() must be less than its upper bound");
    how->step = 1;
    if (call->count > 3 && !read_parameter(compiler, call, linear, 2, &how->step))
        return false;

    int64_t levels = ((int64_t)limit - how->base) / how->step;
    if (levels == 0)
        return compiler_refuse(compiler, call->location, D_LQUANT_STEPLARGE,
                               "the step of lquantize() is larger than its whole range");
    if (levels > UINT16_MAX)
        return compiler_refuse(compiler, call->location, D_LQUANT_STEPSMALL,
                               "lquantize() has at most %d buckets; take a larger step",
                               UINT16_MAX);
    how->levels = (int32_t)levels;
    return true;
}

/* Returns 0 where it doesn't fit. */
static int64_t power(int64_t base, int32_t exponent)
{
    int64_t result = 1;

    while (exponent-- > 0)
        if (__builtin_mul_overflow(result, base, &result))
            return 0;
    return result;
}

static bool check_logarithmic(struct compiler *compiler, const struct node *call,
                              struct aggregating *how)
{
    if (!read_parameter(compiler, call, logarithmic, 0, &how->factor) ||
        !read_parameter(compiler, call, logarithmic, 1, &how->low) ||
        !read_parameter(compiler, call, logarithmic, 2, &how->high) ||
        !read_parameter(compiler, call, logarithmic, 3, &how->steps))
        return false;
    if (how->high < how->low || !power(how->factor, how->high + 1))
        return compiler_refuse(compiler, call->location, D_LLQUANT_HMAGVAL,
                               "the high magnitude of llquantize() %s",
                               how->high < how->low ? "is below the low one"
                                                    : "gives values that do not fit in 64 bits");

    int64_t first_end = power(how->factor, (how->low ? how->low : 1) + 1);
    if (how->steps < how->factor ? how->factor % how->steps != 0
                                 : how->steps % how->factor != 0 || first_end % how->steps != 0)
        return compiler_refuse(compiler, call->location, D_LLQUANT_STEPVAL,
                               "the number of steps of llquantize() must divide %d, or be a "
                               "multiple of it that divides %" PRId64,
                               how->factor, first_end);
    return true;
}

static bool check_fraction(struct compiler *compiler, const struct node *call,
                           struct aggregating *how)
{
    how->out_of = 100;
    if (!read_parameter(compiler, call, fraction, 0, &how->rank) ||
        (call->count > 2 && !read_parameter(compiler, call, fraction, 1, &how->out_of)))
        return false;
    if (how->rank > how->out_of)
        return compiler_refuse(compiler, call->location, D_PROTO_ARG,
                               "percentile() cannot give %d out of %d; the 99.9th is "
                               "percentile(x, 999, 1000)",
                               how->rank, how->out_of);
    return true;
}

bool check_histogram(struct compiler *compiler, const struct node *call, struct aggregating *how)
{
    if (how->function == AGGREGATE_PERCENTILE)
        return check_fraction(compiler, call, how);
    if (how->function == AGGREGATE_LQUANTIZE)
        return check_linear(compiler, call, how);
    return how->function != AGGREGATE_LLQUANTIZE || check_logarithmic(compiler, call, how);
}

bool check_same_histogram(struct compiler *compiler, const struct node *call,
                          const struct aggregating *first, const struct aggregating *now)
{
    const struct {
        const struct parameter *parameter;
        bool differs;
    } pairs[] = {
        {&linear[0], first->base != now->base},
        {&linear[2], first->step != now->step},
        {&linear[1], first->levels != now->levels},
        {&logarithmic[0], first->factor != now->factor},
        {&logarithmic[1], first->low != now->low},
        {&logarithmic[2], first->high != now->high},
        {&logarithmic[3], first->steps != now->steps},
        {&fraction[0], first->rank != now->rank},
        {&fraction[1], first->out_of != now->out_of},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++)
        if (pairs[i].differs)
            return compiler_refuse(compiler, call->location, pairs[i].parameter->changed,
                                   "the %s of %s() differs from the aggregation's first use",
                                   pairs[i].parameter->name, call->text);
    return true;
}
