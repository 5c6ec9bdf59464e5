/*
 * matcher.h - finds the script's probes in each process, once for each file.
 *
 * The first process that maps a file has the script matched against it. Any later one that is
 * traced under the same name gets those same probes, with their ids and their compiled clauses,
 * moved to where it has the file. So a child, an exec or a library that comes back adds nothing to
 * the catalog or the script. The exception is a clause that holds an address in the process: it
 * serves only where that address means the same.
 */
#ifndef DOWSE_ENGINE_MATCHER_H
#define DOWSE_ENGINE_MATCHER_H

#include "base/arena.h"
#include "base/vector.h"
#include "lang/script.h"
#include "target/target.h"

struct matcher;

/* Enabled probes as they are in one process, in order of id. A zeroed one is empty. */
struct placement {
    VECTOR(const struct probe *) probes;
    struct arena copies;
};

/* Destroy it after the script and the catalog, whose probes point at spaces that it keeps. */
int matcher_create(struct catalog *catalog, struct matcher **out, struct error *err);
void matcher_destroy(struct matcher *matcher);

/* Before the script is compiled: offers the catalog those of a process's files that are new. */
int matcher_offer(struct matcher *matcher, const struct target *target, struct error *err);

/* The script has been compiled. */
int matcher_start(struct matcher *matcher, struct script *script, struct error *err);

/*
 * Lists the probes in a target's new objects. This may add enablings, and verified clauses, to the
 * script. Release the placement after a failure too.
 */
int matcher_place(struct matcher *matcher, const struct target *target, struct placement *out,
                  struct error *err);
void placement_release(struct placement *placement);

/* The probe with this id, or NULL. */
const struct probe *placement_find(const struct placement *placement, uint32_t id);

#endif
