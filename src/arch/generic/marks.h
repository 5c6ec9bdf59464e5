/*
 * marks.h - with no agent there are no system calls to mark, so these only let the code compile.
 */
#ifndef DOWSE_ARCH_GENERIC_MARKS_H
#define DOWSE_ARCH_GENERIC_MARKS_H

#include <stdint.h>

enum {
    ARCH_AGENT_MARK_REGISTER,
    ARCH_AGENT_MARK,
    ARCH_INJECTION_MARK_OFFSET,
};
#define ARCH_INJECTION_MARK UINT64_MAX
#define ARCH_THREAD_POINTER_CALL SYS_gettid

#endif
