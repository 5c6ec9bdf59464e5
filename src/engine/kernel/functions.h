/*
 * functions.h - attaches to the kernel's functions.
 */
#ifndef DOWSE_ENGINE_KERNEL_FUNCTIONS_H
#define DOWSE_ENGINE_KERNEL_FUNCTIONS_H

#include "engine/kernel/attacher.h"

/* `run_counts` is that of the program's site. */
int link_kprobe(struct attacher *attacher, const char *function, bool is_return, int program,
                uint64_t cookie, uint32_t run_counts, struct error *err);

/* Returns 0 for the kernel itself; for a module, a descriptor or a negative errno. */
int open_module_btf(const char *module);

#endif
