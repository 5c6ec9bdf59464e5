/*
 * procfs.h - what /proc says about a process or a thread.
 *
 * Each function returns 0 or a negative errno: -ESRCH once the thread has gone.
 */
#ifndef DOWSE_TARGET_PROCFS_PROCFS_H
#define DOWSE_TARGET_PROCFS_PROCFS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"
#include "base/vector.h"

enum {
    PROCFS_PATH_SIZE = 64
};

struct procfs_status {
    char name[32];
    char state;
    int process;
    int inner_pid; /* in its own pid namespace */
    int inner_tid;
    int parent;
    int tracer;
    unsigned uids[3]; /* real, effective and saved */
    unsigned gids[3];
    size_t thread_count;
    bool has_memory; /* false for a kernel thread and a zombie */
    bool has_signal_handlers;
    int seccomp_mode;
    int seccomp_filters; /* -1 if the kernel does not say */
};

struct procfs_region {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
    bool is_readable;
    bool is_executable;
    bool is_anonymous; /* no file that can be opened lies behind it */
    bool is_stack;
    bool is_shared;
    bool is_dowses; /* it shows the memory that some dowse shares with the process */
};

typedef VECTOR(int) procfs_tids;
typedef VECTOR(struct procfs_region) procfs_regions;

/* Fills `path` with /proc/TID/FILE, and returns it. */
const char *procfs_path(char path[PROCFS_PATH_SIZE], int tid, const char *file);

/* Appends the whole of /proc/TID/FILE. */
int procfs_read(int tid, const char *file, struct text *out);

int procfs_status(int tid, struct procfs_status *out);

/* True too for a thread that has exited but has not been reaped. */
bool procfs_is_gone(int tid);

/*
 * Parses one line of a maps file, without its newline. Returns the region's name, which is the end
 * of that line, less any " (deleted)".
 */
const char *procfs_parse_region(char *line, struct procfs_region *out);

/* These replace the vector's items. The main thread comes first, and regions are in order. */
int procfs_threads(int pid, procfs_tids *out);
int procfs_memory_map(int tid, procfs_regions *out);

/* Replaces the vector's items with the children of all of a process's threads. */
int procfs_children(int pid, procfs_tids *out);

/* The page faults of the children that it has waited for. Each has some, so each raises this. */
uint64_t procfs_child_faults(int pid);

/* The main thread, unless it has exited before the others and so shows no memory. 0 if none. */
int procfs_thread_with_memory(int pid);

/* Where brk starts, and how far the main stack may grow. */
int procfs_growth(int tid, uint64_t *heap_start, uint64_t *stack_limit);

/* A value of the auxiliary vector, or 0. */
uint64_t procfs_auxiliary(int tid, uint64_t type);

#endif
