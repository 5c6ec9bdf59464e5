/*
 * plan.h - decides whether a script can run in both engines at once, and what they must share.
 *
 * A script is split only if it then gives the answers that it would give in the kernel alone, and
 * a traced process gains no view of other processes' data and no hold on the kernel's programs.
 */
#ifndef DOWSE_ENGINE_MIXED_PLAN_H
#define DOWSE_ENGINE_MIXED_PLAN_H

#include "engine/engine.h"
#include "executor/split.h"

/*
 * Returns 0; -ENOMEM; or -ENOTSUP, with the reason why the script cannot be split. Either way the
 * caller releases the split's variables.
 */
int plan_split(const struct engine_setup *setup, struct split *split, struct error *why);

#endif
