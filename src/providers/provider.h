/*
 * provider.h - what a provider implements, and what the catalog offers it.
 *
 * A provider is one file that defines NAME_provider, and one row of providers.def.
 */
#ifndef DOWSE_PROVIDERS_PROVIDER_H
#define DOWSE_PROVIDERS_PROVIDER_H

#include <stdbool.h>

#include "base/suggest.h"
#include "providers/catalog.h"

/* One call of catalog_match. */
struct search {
    struct catalog *catalog;
    const struct probe_description *description;
    catalog_visitor *visit;
    void *context;
    struct error *err;
    size_t found;
};

/* One call of catalog_explain. */
struct explanation {
    struct catalog *catalog;
    const struct probe_description *description;
    struct text *out;
    /* For when no provider knows the cause. */
    struct suggestions providers;
    struct suggestions names;
};

struct provider {
    /* Reports each probe that matches. */
    int (*match)(struct search *search);
    /* Writes why nothing matched and returns the error tag; or offers near names, returning NULL.
     */
    const char *(*explain)(struct explanation *explanation);
};

#define PROVIDER(name, ...) extern const struct provider name##_provider;
#include "providers/providers.def"
#undef PROVIDER

/* Visits the catalog's probe like `model`, which is copied and given an id on first sight. */
int search_report(struct search *search, const struct probe *model);

/* The same, for the sites of one probe. Its id is the first one's. */
int search_report_sites(struct search *search, const struct probe *models, size_t count);

/* Memory that lasts as long as the catalog, shared by all who give the same key; or NULL. */
void *catalog_shared_memory(struct catalog *catalog, const void *key, size_t key_size, size_t size);

/* For what providers make once and keep. It lasts as long as the catalog, as does its arena. */
struct map *catalog_memory(struct catalog *catalog);

/* An `explain` for a provider whose probes a program declares (usdt.c). */
const char *explain_program_probes(struct explanation *explanation,
                                   int (*find)(struct search *search));

/* Borrows the catalog's processes one by one, then returns NULL. */
const struct offered_process *catalog_process(const struct catalog *catalog, size_t index);

/* Borrows the recorded events' models one by one, then returns NULL. */
const struct probe *catalog_recorded(const struct catalog *catalog, size_t index);

/* Returns NULL for a process that the catalog doesn't have. */
struct space *catalog_find_process(const struct catalog *catalog, int pid);

/* The number that ends a provider's name, such as pid123; or -1. */
int provider_pid(const char *provider);

#endif
