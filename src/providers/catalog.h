/*
 * catalog.h - the probes that exist. Providers make them as descriptions ask for them.
 */
#ifndef DOWSE_PROVIDERS_CATALOG_H
#define DOWSE_PROVIDERS_CATALOG_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "providers/probe.h"

struct catalog;

int catalog_create(struct catalog **out, struct error *err);
void catalog_destroy(struct catalog *catalog);

/* Borrows what is known of the running kernel. */
struct kernel *catalog_kernel(struct catalog *catalog);

/* Borrows the files that have probes in every process. */
struct everywhere *catalog_everywhere(struct catalog *catalog);

/* Offers a process's probes. The space must outlive the catalog. */
int catalog_add_process(struct catalog *catalog, struct space *space, struct error *err);

struct offered_process {
    struct space *space;
    int pid; /* that its providers are named by: its own, or an ancestor's */
    /* May be NULL. A probe in an object that this refuses counts as a match, but is not made. */
    bool (*wants)(void *context, const struct object *object);
    void *context;
};

/* The same, in full. */
int catalog_offer(struct catalog *catalog, struct offered_process process, struct error *err);

/* Offers its probes no longer. Returns whether some probe points at the space, which must stay. */
bool catalog_remove_process(struct catalog *catalog, const struct space *space);

/*
 * Called when a description names a process that the catalog doesn't have, as pid1234 does. It
 * should open the process and call catalog_add_process.
 */
typedef int catalog_opener(void *context, int pid, struct error *err);
void catalog_set_opener(struct catalog *catalog, catalog_opener *open_process, void *context);

/* From now on there are only BEGIN, END, ERROR, ticks and the events of a trace. */
void catalog_set_replay(struct catalog *catalog);

/* Offers an event as a probe. What the model points at must stay. Returns 0 or -ENOMEM. */
int catalog_add_recorded(struct catalog *catalog, const struct probe *model);

/* A negative result ends the search, and is returned by it. */
typedef int catalog_visitor(void *context, const struct probe *probe);

/*
 * Visits each matching probe once; no match is no error. Probes live as long as the catalog. After
 * space_refresh, the same search finds the same probes, less those in objects that are gone, and
 * new ones in new objects.
 */
int catalog_match(struct catalog *catalog, const struct probe_description *description,
                  catalog_visitor *visit, void *context, struct error *err);

/*
 * The same, for a description whose provider ends in $target, which was written out as `target`. It
 * stands for every process, but for those that were opened because a description names them.
 */
int catalog_match_targets(struct catalog *catalog, const struct probe_description *description,
                          int target, catalog_visitor *visit, void *context, struct error *err);

/* Leaves *out NULL for a probe that has no typed arguments. */
int probe_find_signature(const struct probe *probe, const struct signature **out,
                         struct error *err);

/*
 * Copies a probe for another process, or another place, where the same file is mapped as `object`.
 * The copy has the same id. `move` converts each address. Returns NULL when memory runs out.
 */
const struct probe *probe_relocate(const struct probe *probe, struct space *space,
                                   const struct object *object,
                                   uint64_t (*move)(void *context, uint64_t address), void *context,
                                   struct arena *arena);

/* Returns NULL for an unknown id. */
const struct probe *catalog_find(const struct catalog *catalog, uint32_t id);

/*
 * For a description that matches nothing: appends why, with near names, if there is something to
 * say, as a phrase with no capital and no full stop.
 * Returns DTrace's error tag for the cause, such as "D_PDESC_ZERO" or "D_PROC_FUNC".
 */
const char *catalog_explain(struct catalog *catalog, const struct probe_description *description,
                            struct text *out);

#endif
