/*
 * clock.h - keeps the probes' clock, which counts cycles, in step with CLOCK_MONOTONIC.
 */
#ifndef DOWSE_EXECUTOR_NATIVE_CLOCK_H
#define DOWSE_EXECUTOR_NATIVE_CLOCK_H

#include "runtime/shared.h"

struct clock_keeper {
    struct clock *shared;
    struct clock_rate origin; /* the first measurement */
    struct clock_rate rate;   /* a copy of the one in force */
    uint64_t next_adjustment;
};

uint64_t clock_monotonic(void);

void clock_start(struct clock_keeper *keeper, struct clock *shared);

/*
 * Has probes ask the kernel from now on. A count of cycles can be a few microseconds out, and that
 * would show beside the times of the kernel's probes. Returns whether the vDSO can answer.
 */
bool clock_follow_kernel(struct clock_keeper *keeper);

/* Refines the rate if that is due. The probes' time never jumps. */
void clock_adjust(struct clock_keeper *keeper);

#endif
