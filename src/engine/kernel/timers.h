/*
 * timers.h - runs a program on one of the kernel's software events.
 */
#ifndef DOWSE_ENGINE_KERNEL_TIMERS_H
#define DOWSE_ENGINE_KERNEL_TIMERS_H

#include "engine/kernel/attacher.h"

/* On each CPU that is online, once in every `period` counts of the event. */
int link_software_event(struct attacher *attacher, enum perf_sw_ids kind, uint64_t period,
                        int program, struct error *err);

#endif
