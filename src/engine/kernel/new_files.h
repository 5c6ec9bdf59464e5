/*
 * new_files.h - puts the probes for every process into files that turn up while dowse traces.
 *
 * The kernel reports each mapping of code, and does not wait. So a process may run such a file for
 * a moment before it is probed, and dowse says so. See providers/kernel/everywhere.h.
 */
#ifndef DOWSE_ENGINE_KERNEL_NEW_FILES_H
#define DOWSE_ENGINE_KERNEL_NEW_FILES_H

#include "engine/kernel/attacher.h"
#include "target/tree.h"

struct mapping_ring {
    int event;
    struct perf_event_mmap_page *header;
};

struct new_files {
    struct attacher *attacher; /* NULL if the script has no probes for every process */
    struct tree_observer observer;
    VECTOR(struct mapping_ring) rings; /* one for each CPU */
    size_t probed_files;
    bool must_scan; /* some reports were lost */
};

/* Follows attacher_attach. Stop it after a failure too. */
int new_files_start(struct new_files *files, struct attacher *attacher, struct error *err);

/* A zeroed one may be stopped. */
void new_files_stop(struct new_files *files);

#endif
