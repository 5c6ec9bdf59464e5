/*
 * guards.h - the hooks that the agent needs for its own sake: on the loader, and on system calls.
 */
#ifndef DOWSE_ENGINE_PROCESS_GUARDS_H
#define DOWSE_ENGINE_PROCESS_GUARDS_H

#include "engine/process/hooks/sites.h"

/*
 * Adds the guards of the objects that are not armed yet to the plan. If the memory map needs a hook
 * that cannot be placed, it says so, and clears `keeps_map`.
 */
int guards_plan(struct sites *sites, struct error *err);

#endif
