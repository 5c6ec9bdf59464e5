/*
 * uprobe_link.h - attaches one program to places in a process.
 */
#ifndef DOWSE_ENGINE_KERNEL_UPROBE_LINK_H
#define DOWSE_ENGINE_KERNEL_UPROBE_LINK_H

#include "engine/kernel/attacher.h"

struct uprobe {
    const struct probe *probe; /* whose object holds the place, and which a failure names */
    uint64_t address;
    uint64_t semaphore; /* or 0 */
    uint64_t cookie;
};

/* Places that run one program. A zeroed one is empty. */
struct uprobe_batch {
    struct ebpf_site site; /* but for its name, its types and `select` */
    bool is_return;        /* on uretprobes */
    bool is_guard;         /* it runs the guard of runtime/bpf/guard.h, and no clause */
    probe_vector probes;   /* by the index in a cookie */
    VECTOR(struct uprobe) places;
};

/* Adds a place that runs the clauses of `runs`. Returns 0 or -ENOMEM. */
int uprobe_batch_add(struct uprobe_batch *batch, struct uprobe place, const struct probe *runs);

/* A place that the kernel refuses is reported as skipped. */
int uprobe_batch_attach(struct attacher *attacher, struct uprobe_batch *batch, struct error *err);

void uprobe_batch_release(struct uprobe_batch *batch);

#endif
