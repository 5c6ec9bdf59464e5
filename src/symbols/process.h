/*
 * process.h - what /proc tells of a process: its mappings, its memory and its mapped files.
 */
#ifndef DOWSE_SYMBOLS_PROCESS_H
#define DOWSE_SYMBOLS_PROCESS_H

#include "base/error.h"
#include "base/text.h"
#include "base/vector.h"
#include "symbols/tables.h"

/* A private mapping of a file, or the vDSO. */
struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    dev_t device;
    ino_t inode; /* 0 for the vDSO */
    bool executable;
    const char *path;
};

/* A snapshot. Before the first, set `pid`, and `memory` to -1. */
struct process {
    int pid;
    int memory;
    int tid; /* the thread through which the snapshot was taken */
    struct text maps;
    VECTOR(struct mapping) mappings; /* in address order; none once the process has ended */
    uint64_t program_headers;        /* of the file that the kernel ran */
    uint64_t loader_base;
};

int process_snapshot(struct process *process, struct error *err);
void process_release(struct process *process);

int process_read(const struct process *process, uint64_t address, void *buffer, size_t size);

/*
 * Finds the file that an executable mapping shows: in the cache, which may be NULL; or on disk; or
 * failing that, by rebuilding it from the process's memory. The caller becomes one of its users.
 * Returns 0, or a negative errno if the mapping is not of a loaded object.
 */
int process_open_file(const struct process *process, const struct mapping *mapping,
                      struct file_cache *cache, struct shared_file **out, uint64_t *bias);
void shared_file_release(struct shared_file *file);

#endif
