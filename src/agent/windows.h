/*
 * windows.h - takes back threads' windows onto memory that is about to go (runtime/window.h).
 */
#ifndef DOWSE_AGENT_WINDOWS_H
#define DOWSE_AGENT_WINDOWS_H

#include "agent/agent.h"

/*
 * The map must no longer list the range as readable. On return no probe is loading from it, and
 * none will. It makes a system call only if another thread has a window onto the range.
 */
void windows_take_back(struct agent_process *process, struct mapped_range range);

/* From now on, probes read all of the process's memory through the kernel. */
void windows_close_for_good(struct agent_process *process);

#endif
