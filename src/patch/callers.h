/*
 * callers.h - the direct calls in an object's code, and what each does with its result.
 *
 * Calls are found by their bytes alone, so none is missed, but a few may be imagined.
 */
#ifndef DOWSE_PATCH_CALLERS_H
#define DOWSE_PATCH_CALLERS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

struct object;

/* A call, or a jump that may be a tail call. */
struct call_site {
    uint64_t target;
    uint64_t address;
};

/* Set `object` in a zeroed one. */
struct callers {
    const struct object *object;
    VECTOR(struct call_site) sites; /* by target */
    bool is_loaded;
};

enum result_use {
    RESULT_UNCLEAR, /* or ignored */
    RESULT_READ,
    RESULT_RETURNED, /* it is still in its register when the caller returns */
};

/* Scans the code, the first time. Returns 0 or -ENOMEM. */
int callers_load(struct callers *callers);

static inline void callers_release(struct callers *callers)
{
    vector_release(&callers->sites);
}

const struct call_site *callers_of(const struct callers *callers, uint64_t function, size_t *count);

/* Whether the site is a whole instruction, and one that always calls or jumps. */
bool callers_confirm(const struct callers *callers, const struct call_site *site);

/* Where a function goes if all that it does is jump; or 0. */
uint64_t function_only_jumps_to(const struct object *object, uint64_t function);

/* The first instruction at or after the address that is not padding. */
uint64_t code_skip_padding(const struct object *object, uint64_t address);

/* Whether some instruction from `start` up to `end` jumps or branches to the target. */
bool code_jumps_to(const struct object *object, uint64_t start, uint64_t end, uint64_t target);

/* Follows the first integer result register, or the first floating-point one, after the call. */
enum result_use callers_result_use(const struct callers *callers, const struct call_site *site,
                                   bool is_float);

/* Whether a function is seen to read an argument register, counted among those of its kind. */
bool function_reads_argument(const struct object *object, uint64_t function, bool is_float,
                             uint32_t index);

#endif
