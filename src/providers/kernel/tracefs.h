/*
 * tracefs.h - reads the kernel's tracing file system. dowse writes nothing there.
 *
 * Where it is not mounted, dowse makes a mount that is attached to no folder, so that no other
 * process sees it, and it ends with dowse. Each function returns 0 or a negative errno.
 */
#ifndef DOWSE_PROVIDERS_KERNEL_TRACEFS_H
#define DOWSE_PROVIDERS_KERNEL_TRACEFS_H

#include "providers/kernel/kernel.h"

/* Appends a file. */
int tracefs_read(struct kernel *kernel, const char *path, struct text *out);

/* These fill kernel->events and kernel->functions, unless that was done before. */
int tracefs_list_events(struct kernel *kernel);
int tracefs_list_functions(struct kernel *kernel);

#endif
