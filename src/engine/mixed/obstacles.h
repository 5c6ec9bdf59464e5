/*
 * obstacles.h - what keeps a script from being split, apart from its variables.
 *
 * Each check returns 0, or -ENOTSUP with the reason.
 */
#ifndef DOWSE_ENGINE_MIXED_OBSTACLES_H
#define DOWSE_ENGINE_MIXED_OBSTACLES_H

#include "engine/engine.h"
#include "engine/mixed/flow.h"

/* In the options, the probes and the processes. */
int obstacles_in_setup(const struct engine_setup *setup, struct error *why);

/* In what the clauses of each engine do. */
int obstacles_in_clauses(const struct engine_setup *setup, const struct flow_clause *clauses,
                         size_t count, struct error *why);

bool obstacles_has_opcode(const struct dif_object *object, enum dif_opcode opcode);

#endif
