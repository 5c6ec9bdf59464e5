/*
 * layout.h - sizes the shared memory for a program. Only pages that are used take memory.
 */
#ifndef DOWSE_EXECUTOR_NATIVE_LAYOUT_H
#define DOWSE_EXECUTOR_NATIVE_LAYOUT_H

#include "base/error.h"
#include "base/options.h"
#include "dif/program.h"
#include "runtime/shared.h"

int layout_plan(const struct dif_program *program, const struct options *options,
                struct layout *layout, struct error *err);

/* Whether a program that has grown since still fits. */
int layout_fits(const struct layout *layout, const struct dif_program *program, struct error *err);

/* The capacity of a ring that does not grow. */
uint64_t layout_fixed_ring(const struct options *options);

/* The same slot, but with tables and a ring that have their full sizes and do not grow. */
void layout_fix_buffers(struct layout *layout, const struct options *options, uint64_t ring);

/* Up to the end of that many slots. The pool follows the last. */
static inline uint64_t layout_size(const struct layout *layout, uint32_t slot_count)
{
    return layout->first_slot + slot_count * layout->slot_size;
}

#endif
