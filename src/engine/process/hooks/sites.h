/*
 * sites.h - which hooks a process needs, and what the agent does at each.
 */
#ifndef DOWSE_ENGINE_PROCESS_SITES_H
#define DOWSE_ENGINE_PROCESS_SITES_H

#include "engine/process/hooks/points.h"
#include "engine/process/traced.h"
#include "executor/native/image.h"

typedef VECTOR(const struct probe_clauses *) probe_list;

/* What is wanted at one address: a function's start, or any other instruction. */
struct hook_uses {
    probe_list probes;
    probe_list returns;
    struct return_summary summary;
    bool is_loader; /* where the dynamic loader tells a debugger of changes */
    /* Offsets in the image, once it is there. */
    size_t site;
    size_t probes_offset;
    size_t returns_offset;
};

struct sites {
    struct traced *traced;
    struct placement placement;
    struct plan *plan;
    struct image_builder *image;
    struct map functions; /* struct hook_uses by address */
    struct map points;
    unsigned usage;        /* of every clause that has a site */
    size_t first_object;   /* earlier ones are armed already */
    size_t unlisted_areas; /* the first of the plan, which are mapped but not yet in the ledger */
    bool repeats_plan;     /* an earlier process's, whose skipped probes have been named */
    bool keeps_map;        /* the process has a memory map, or is to get one */
    semaphore_list semaphores;
};

/* Adds the process's probes to the plan (sites.c). Names what it skips. */
int sites_choose(struct sites *sites, struct error *err);

/* Returns NULL if nothing is wanted there. */
struct hook_uses *sites_find(const struct map *by_address, uint64_t address);

/* The same, but adds it if need be. Returns NULL when memory runs out. */
struct hook_uses *sites_add(struct map *by_address, uint64_t address);

void sites_release(struct sites *sites);

/*
 * Adds a struct site and a handler to the image for each hook of the finished plan (handlers.c).
 * Leaves each hook's `handler` as an offset in the image.
 */
int sites_describe(struct sites *sites, struct error *err);

#endif
