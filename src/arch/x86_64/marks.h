/*
 * marks.h - how the kernel's probes know the system calls that dowse makes in a process.
 *
 * Include it through arch/arch.h.
 */
#ifndef DOWSE_ARCH_X86_64_MARKS_H
#define DOWSE_ARCH_X86_64_MARKS_H

#include <stdint.h>

enum {
    /* In the agent's calls, r15 holds the stack pointer plus this. */
    ARCH_AGENT_MARK_REGISTER = 15,
    ARCH_AGENT_MARK = 0x0d05e5c1,
    /* In a call that dowse makes by ptrace, the other mark is this far above the stack pointer. */
    ARCH_INJECTION_MARK_OFFSET = 1272,
};
#define ARCH_INJECTION_MARK UINT64_C(0x9d1e5f0ce2b7a46d)

/* The call by which the agent may read the thread pointer. It needs <sys/syscall.h>. */
#define ARCH_THREAD_POINTER_CALL SYS_arch_prctl

#endif
