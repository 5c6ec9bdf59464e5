/*
 * engine.h - the kernel engine: attaches clauses, as eBPF, to the kernel's events.
 */
#ifndef DOWSE_ENGINE_KERNEL_ENGINE_H
#define DOWSE_ENGINE_KERNEL_ENGINE_H

#include "engine/engine.h"

/* Whether the script reads the kernel's memory, and may. */
bool kernel_engine_is_wanted(const struct engine_setup *setup);

int kernel_engine_create(const struct engine_setup *setup, struct engine **out, struct error *err);

#endif
