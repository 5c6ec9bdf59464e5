/*
 * mappings.h - keeps the memory map true as the program maps, unmaps and protects memory.
 *
 * Before a call, whatever it might take away is removed from the map. After it, what it has added
 * is listed. No lock is held in between, so a signal handler may run there, and may never return.
 * Instead each call in progress is noted, and one that overlaps another adds nothing.
 */
#ifndef DOWSE_AGENT_MAPPINGS_H
#define DOWSE_AGENT_MAPPINGS_H

#include <sys/syscall.h>

#include "agent/agent.h"

/* The calls that need both hooks, and those that need only the first. */
#define MAPPINGS_CALLS_AROUND SYS_mmap, SYS_munmap, SYS_mprotect, SYS_mremap, SYS_brk
#define MAPPINGS_CALLS_BEFORE                                                             \
    SYS_pkey_mprotect, SYS_madvise, SYS_process_madvise, SYS_shmat, SYS_remap_file_pages, \
        SYS_ioctl, SYS_rseq, SYS_rt_sigaction

/* These do nothing if the process has no map. */
void mappings_before_call(struct agent_process *process, const struct system_call *call);
void mappings_after_call(struct agent_process *process, const struct system_call *call,
                         int64_t result);

#endif
