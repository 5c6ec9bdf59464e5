/*
 * arch.h - describes the architecture that dowse is built for.
 *
 * Code outside arch/ names no register. It asks for one by its role, such as ARCH_STACK_POINTER,
 * and gets the number that DWARF gives it. The description is only constants and tables, so the
 * agent and the BPF runtime use it too. x86_64/description.h explains each name.
 */
#ifndef DOWSE_ARCH_ARCH_H
#define DOWSE_ARCH_ARCH_H

/* Code that is compiled for BPF is told the architecture by the build. */
#if defined(__x86_64__) || defined(BPF_FOR_x86_64)
#include "arch/x86_64/description.h"
#include "arch/x86_64/marks.h"
#else
#include "arch/generic/description.h"
#include "arch/generic/marks.h"
#endif

#endif
