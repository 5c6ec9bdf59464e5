/*
 * identity.h - what a firing knows of its process and the processor without asking the kernel.
 */
#ifndef DOWSE_EXECUTOR_NATIVE_IDENTITY_H
#define DOWSE_EXECUTOR_NATIVE_IDENTITY_H

#include "runtime/firing.h"

/* Fills in the name, the ids and the ancestors. What cannot be read stays zero. */
void identity_read(int pid, struct environment *environment);

bool identity_has_fast_cpu_number(void);

#endif
