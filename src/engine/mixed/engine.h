/*
 * engine.h - runs a script in the process engine and the kernel engine at once, and looks like one.
 */
#ifndef DOWSE_ENGINE_MIXED_ENGINE_H
#define DOWSE_ENGINE_MIXED_ENGINE_H

#include "engine/engine.h"

/* If the script cannot be split, *out is NULL, `err` says why, and the result is 0. */
int mixed_engine_create(const struct engine_setup *setup, struct engine **out, struct error *err);

#endif
