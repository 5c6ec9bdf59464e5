/*
 * guard.h - sees the system calls and the loading of libraries that change what is safe for the
 * agent to do, or what dowse has to trace.
 */
#ifndef DOWSE_AGENT_GUARD_H
#define DOWSE_AGENT_GUARD_H

#include <sys/syscall.h>

#include "agent/agent.h"

/* The calls that need a hook before them. */
#ifdef SYS_arch_prctl
#define GUARD_OLDER_CALLS , SYS_fork, SYS_vfork, SYS_arch_prctl
#else
#define GUARD_OLDER_CALLS
#endif
#define GUARD_CALLS \
    SYS_clone, SYS_clone3, SYS_execve, SYS_execveat, SYS_prctl, SYS_seccomp GUARD_OLDER_CALLS

/* The thread is at a SITE_SYSTEM_CALL or a SITE_SYSTEM_RETURN. */
void guard_system_call(struct agent_process *process, const struct site *site,
                       const struct cpu_registers *cpu);

/* The loader is about to change, or has changed, its libraries. `firing` is NULL with no slot. */
void guard_loader(struct agent_process *process, struct firing *firing);

#endif
