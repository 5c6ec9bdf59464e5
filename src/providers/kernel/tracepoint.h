/*
 * tracepoint.h - the format of a kernel tracepoint's events.
 */
#ifndef DOWSE_PROVIDERS_KERNEL_TRACEPOINT_H
#define DOWSE_PROVIDERS_KERNEL_TRACEPOINT_H

#include "providers/kernel/kernel.h"
#include "types/signature.h"

/* Its events have a word for each argument of a system call, whatever the argument's type. */
#define SYSTEM_CALL_EVENTS "syscalls"

struct tracepoint {
    /* The fields, in the event. Its event_size allows for those of varying length. */
    struct signature signature;
    struct kernel *kernel;
    struct tep_event *event;
    uint32_t id;
    uint32_t size; /* how much of an event to copy */
};

/* Reads no more than the number by which perf_event_open knows it. Returns it, or an error. */
int tracepoint_find_id(struct kernel *kernel, const char *system, const char *name,
                       struct error *err);

/* -ENOENT if the kernel has no such tracepoint. */
int tracepoint_find(struct kernel *kernel, const char *system, const char *name,
                    const struct tracepoint **out, struct error *err);

#endif
