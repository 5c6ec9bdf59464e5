#include "providers/catalog.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"
#include "providers/kernel/everywhere.h"
#include "providers/kernel/kernel.h"
#include "providers/pattern.h"
#include "providers/provider.h"
#include "symbols/file_space.h"
#include "symbols/space.h"

struct catalog {
    bool is_replay;
    bool has_target;
    struct everywhere everywhere;
    size_t offered_files; /* of its spaces */
    VECTOR(struct probe) recorded;
    struct arena arena;
    VECTOR(const struct probe *) probes; /* by id, less one */
    struct map by_identity;
    struct map memory;
    struct map shared;
    struct text identity; /* scratch */
    VECTOR(struct offered_process) processes;
    VECTOR(int) opened; /* by open_process */
    catalog_opener *open_process;
    void *opener_context;
    struct kernel kernel;
    struct attachment_ways ways; /* of the provider that is being asked */
};

static const struct provider *const providers[] = {
#define PROVIDER(name, ...) &name##_provider,
#include "providers/providers.def"
#undef PROVIDER
};

static const struct attachment_ways provider_ways[] = {
#define PROVIDER(name, preferred, otherwise) {ATTACH_##preferred, ATTACH_##otherwise},
#include "providers/providers.def"
#undef PROVIDER
};

static int ignore_probe(void *context, const struct probe *probe)
{
    (void)context;
    (void)probe;
    return 0;
}

int catalog_create(struct catalog **out, struct error *err)
{
    static const struct probe_description first_probes = {"dtrace", "", "", ""};
    struct catalog *catalog = calloc(1, sizeof(*catalog));
    int rc;

    if (!catalog)
        return error_no_memory(err);
    /* BEGIN, END and ERROR have fixed ids. */
    rc = catalog_match(catalog, &first_probes, ignore_probe, NULL, err);
    if (rc < 0) {
        catalog_destroy(catalog);
        return rc;
    }
    *out = catalog;
    return 0;
}

void catalog_destroy(struct catalog *catalog)
{
    if (!catalog)
        return;
    vector_release(&catalog->recorded);
    everywhere_release(&catalog->everywhere);
    kernel_release(&catalog->kernel);
    vector_release(&catalog->processes);
    vector_release(&catalog->opened);
    vector_release(&catalog->probes);
    text_release(&catalog->identity);
    map_release(&catalog->shared);
    map_release(&catalog->by_identity);
    map_release(&catalog->memory);
    arena_release(&catalog->arena);
    free(catalog);
}

struct kernel *catalog_kernel(struct catalog *catalog)
{
    return &catalog->kernel;
}

struct everywhere *catalog_everywhere(struct catalog *catalog)
{
    return &catalog->everywhere;
}

int catalog_add_process(struct catalog *catalog, struct space *space, struct error *err)
{
    return catalog_offer(catalog, (struct offered_process){.space = space, .pid = space_pid(space)},
                         err);
}

int catalog_offer(struct catalog *catalog, struct offered_process process, struct error *err)
{
    catalog->has_target |= !space_is_file(process.space);
    return vector_push(&catalog->processes, process) < 0 ? error_no_memory(err) : 0;
}

bool catalog_remove_process(struct catalog *catalog, const struct space *space)
{
    size_t kept = 0;

    for (size_t i = 0; i < catalog->processes.count; i++) {
        if (catalog->processes.items[i].space != space)
            catalog->processes.items[kept++] = catalog->processes.items[i];
    }
    catalog->processes.count = kept;
    for (size_t i = catalog->probes.count; i-- > 0;) {
        if (catalog->probes.items[i]->space == space)
            return true;
    }
    return false;
}

void catalog_set_opener(struct catalog *catalog, catalog_opener *open_process, void *context)
{
    catalog->open_process = open_process;
    catalog->opener_context = context;
}

struct map *catalog_memory(struct catalog *catalog)
{
    return &catalog->memory;
}

const struct offered_process *catalog_process(const struct catalog *catalog, size_t index)
{
    return index < catalog->processes.count ? &catalog->processes.items[index] : NULL;
}

/* The latest wins: a process has a new space after each exec. */
struct space *catalog_find_process(const struct catalog *catalog, int pid)
{
    for (size_t i = catalog->processes.count; i-- > 0;) {
        if (catalog->processes.items[i].pid == pid)
            return catalog->processes.items[i].space;
    }
    return NULL;
}

int provider_pid(const char *provider)
{
    const char *end = provider + strlen(provider);
    const char *digits = end;
    long pid;

    while (digits > provider && isdigit((unsigned char)digits[-1]))
        digits--;
    pid = strtol(digits, NULL, 10);
    return digits > provider && digits < end && pid <= INT_MAX ? (int)pid : -1;
}

/* pid123 names a process beyond doubt. Another provider's own name may end in digits. */
static int open_named_process(struct catalog *catalog, const char *provider, struct error *err)
{
    int pid = provider_pid(provider);

    if (pid <= 0 || !catalog->open_process || catalog_find_process(catalog, pid) ||
        (strncmp(provider, "pid", strlen("pid")) != 0 && catalog->processes.count > 0))
        return 0;
    if (vector_push(&catalog->opened, pid) < 0)
        return error_no_memory(err);
    return catalog->open_process(catalog->opener_context, pid, err);
}

void *catalog_shared_memory(struct catalog *catalog, const void *key, size_t key_size, size_t size)
{
    void *memory = map_get(&catalog->shared, key, key_size);

    if (memory)
        return memory;
    memory = arena_alloc(&catalog->arena, size);
    return memory && map_put(&catalog->shared, key, key_size, memory) == 0 ? memory : NULL;
}

static void write_identity(struct text *identity, const struct probe *probe)
{
    const char *parts[] = {probe->provider, probe->module, probe->function, probe->name};
    uintptr_t object = (uintptr_t)probe->object;

    identity->length = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
        text_append(identity, parts[i], strlen(parts[i]) + 1);
    text_append(identity, &object, sizeof(object));
    text_append(identity, (const void *)&probe->source, sizeof(probe->source));
    if (probe->address_count > 0)
        text_append(identity, probe->addresses, probe->address_count * sizeof(uint64_t));
}

/* An identity starts with the four names, so a probe needs no copy of its own. */
static void take_names(struct probe *probe, const char *identity)
{
    const char **parts[] = {&probe->provider, &probe->module, &probe->function, &probe->name};

    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        *parts[i] = identity;
        identity += strlen(identity) + 1;
    }
}

/* Copies all but the names. */
static struct probe *copy_probe(struct arena *arena, const struct probe *model)
{
    struct probe *probe = arena_copy(arena, model, sizeof(*model));

    if (!probe || model->address_count == 0)
        return probe;
    probe->addresses = arena_copy(arena, model->addresses, model->address_count * sizeof(uint64_t));
    if (model->points)
        probe->points =
            arena_copy(arena, model->points, model->address_count * sizeof(*model->points));
    return probe->addresses && (probe->points || !model->points) ? probe : NULL;
}

const struct probe *probe_relocate(const struct probe *probe, struct space *space,
                                   const struct object *object,
                                   uint64_t (*move)(void *context, uint64_t address), void *context,
                                   struct arena *arena)
{
    size_t count = probe->address_count;
    struct probe *copy = arena_copy(arena, probe, sizeof(*probe));
    uint64_t *addresses = arena_array(arena, count + 1, sizeof(*addresses));
    struct probe_point *points =
        probe->points ? arena_copy(arena, probe->points, count * sizeof(*points)) : NULL;

    if (!copy || !addresses || (probe->points && !points))
        return NULL;
    for (size_t i = 0; i < count; i++)
        addresses[i] = move(context, probe->addresses[i]);
    for (size_t i = 0; points && i < count; i++)
        points[i].semaphore = move(context, points[i].semaphore);
    copy->space = space;
    copy->object = object;
    copy->addresses = addresses;
    copy->points = points;
    return copy;
}

static bool is_wanted(const struct catalog *catalog, const struct probe *model)
{
    for (size_t i = 0; model->space && i < catalog->processes.count; i++) {
        const struct offered_process *process = &catalog->processes.items[i];

        if (process->space == model->space && process->wants)
            return process->wants(process->context, model->object);
    }
    return true;
}

static struct probe *intern(struct catalog *catalog, const struct probe *model)
{
    struct text *identity = &catalog->identity;
    struct probe *probe;

    write_identity(identity, model);
    if (identity->failed)
        return NULL;
    probe = map_get(&catalog->by_identity, identity->data, identity->length);
    if (probe)
        return probe;

    probe = copy_probe(&catalog->arena, model);
    if (!probe || vector_reserve(&catalog->probes, catalog->probes.count + 1) < 0 ||
        map_put(&catalog->by_identity, identity->data, identity->length, probe) < 0)
        return NULL;
    take_names(probe, map_borrow_key(&catalog->by_identity, identity->data, identity->length));
    catalog->probes.items[catalog->probes.count++] = probe;
    probe->id = (uint32_t)catalog->probes.count;
    if (probe->space)
        object_keep(probe->object);
    return probe;
}

int search_report_sites(struct search *search, const struct probe *models, size_t count)
{
    struct probe *first = NULL;
    int rc = 0;

    if (count > 0 && !is_wanted(search->catalog, models)) {
        search->found += count;
        return 0;
    }
    for (size_t i = 0; rc >= 0 && i < count; i++) {
        size_t known = search->catalog->probes.count;
        struct probe *site = intern(search->catalog, &models[i]);

        if (!site)
            return error_no_memory(search->err);
        site->ways = site->space && space_is_file(site->space)
                         ? (struct attachment_ways){ATTACH_IN_KERNEL, ATTACH_NOWHERE}
                         : search->catalog->ways;
        if (!first) {
            first = site;
        } else if (site->id > known) {
            site->first_site = first->first_site ? first->first_site : first;
            site->next_site = first->next_site;
            first->next_site = site;
        }
        search->found++;
        rc = search->visit(search->context, site);
    }
    return rc;
}

int search_report(struct search *search, const struct probe *model)
{
    return search_report_sites(search, model, 1);
}

void catalog_set_replay(struct catalog *catalog)
{
    catalog->is_replay = true;
}

int catalog_add_recorded(struct catalog *catalog, const struct probe *model)
{
    return vector_push(&catalog->recorded, *model);
}

const struct probe *catalog_recorded(const struct catalog *catalog, size_t index)
{
    return index < catalog->recorded.count ? &catalog->recorded.items[index] : NULL;
}

static size_t provider_count(const struct catalog *catalog)
{
    size_t count = ARRAY_LENGTH(providers);

    while (catalog->is_replay && providers[count - 1] != &recorded_provider)
        count--;
    return count;
}

/*
 * In a replay, a wildcard means the trace's events. dowse's own probes must be named, or their name
 * begun, as in BEG*.
 */
static size_t first_provider(const struct catalog *catalog,
                             const struct probe_description *description)
{
    size_t first = 0;

    if (!catalog->is_replay || pattern_is_literal(description->provider) ||
        pattern_is_literal(description->name) || isupper((unsigned char)*description->name))
        return 0;
    while (providers[first] != &recorded_provider)
        first++;
    return first;
}

/* A star may also complete the name of one of dowse's providers, as in syscall*. */
static bool means_every_process(const struct catalog *catalog, const char *provider)
{
    static const char *const names[] = {
#define PROVIDER(name, ...) #name,
#include "providers/providers.def"
#undef PROVIDER
    };
    size_t stem = strcspn(provider, "*?[");

    if (catalog->has_target || catalog->is_replay || stem == 0 || strcmp(provider + stem, "*") != 0)
        return false;
    if (strcmp(provider, "pid*") == 0 || strcmp(provider, "line*") == 0)
        return true;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (pattern_matches(provider, names[i]))
            return false;
    return true;
}

/* A file has no pid, so its providers have none in their names. */
static int offer_files(struct catalog *catalog, const struct probe_description *description,
                       struct error *err)
{
    struct everywhere *everywhere = &catalog->everywhere;

    if (!means_every_process(catalog, description->provider) || !kernel_is_permitted())
        return 0;

    int rc = everywhere_want(everywhere, description, err);

    while (rc == 0 && catalog->offered_files < everywhere->spaces.count)
        rc = catalog_add_process(catalog, everywhere->spaces.items[catalog->offered_files++], err);
    return rc;
}

int catalog_match(struct catalog *catalog, const struct probe_description *description,
                  catalog_visitor *visit, void *context, struct error *err)
{
    struct search search = {catalog, description, visit, context, err, 0};
    int rc = open_named_process(catalog, description->provider, err);

    if (rc >= 0)
        rc = offer_files(catalog, description, err);
    for (size_t i = first_provider(catalog, description); rc >= 0 && i < provider_count(catalog);
         i++) {
        catalog->ways = provider_ways[i];
        rc = providers[i]->match(&search);
    }
    return rc < 0 ? rc : 0;
}

static bool is_further_target(const struct catalog *catalog, size_t index)
{
    int pid = catalog->processes.items[index].pid;

    for (size_t i = 0; i < catalog->opened.count; i++)
        if (catalog->opened.items[i] == pid)
            return false;
    while (index--)
        if (catalog->processes.items[index].pid == pid)
            return false;
    return true;
}

int catalog_match_targets(struct catalog *catalog, const struct probe_description *description,
                          int target, catalog_visitor *visit, void *context, struct error *err)
{
    int stem = (int)strlen(description->provider) - snprintf(NULL, 0, "%d", target);
    struct probe_description other = *description;
    struct text provider = {0};

    /* In a replay, a provider's name without a pid covers every process of every run. */
    if (catalog->is_replay) {
        text_append(&provider, description->provider, (size_t)stem);
        other.provider = text_string(&provider);
    }

    int rc = provider.failed ? error_no_memory(err)
                             : catalog_match(catalog, &other, visit, context, err);
    for (size_t i = 0; rc == 0 && i < catalog->processes.count; i++) {
        int pid = catalog->processes.items[i].pid;

        if (pid == target || !is_further_target(catalog, i))
            continue;
        provider.length = 0;
        text_printf(&provider, "%.*s%d", stem, description->provider, pid);
        other.provider = text_string(&provider);
        rc = provider.failed ? error_no_memory(err)
                             : catalog_match(catalog, &other, visit, context, err);
    }
    text_release(&provider);
    return rc;
}

int probe_find_signature(const struct probe *probe, const struct signature **out, struct error *err)
{
    *out = probe->signature;
    return probe->describe ? probe->describe(probe, out, err) : 0;
}

const struct probe *catalog_find(const struct catalog *catalog, uint32_t id)
{
    return id >= 1 && id <= catalog->probes.count ? catalog->probes.items[id - 1] : NULL;
}

const char *catalog_explain(struct catalog *catalog, const struct probe_description *description,
                            struct text *out)
{
    struct explanation explanation = {
        .catalog = catalog,
        .description = description,
        .out = out,
        .providers.wanted = description->provider,
        .names.wanted = description->name,
    };

    if (means_every_process(catalog, description->provider)) {
        text_puts(out, kernel_is_permitted()
                           ? "no running or installed program has it; -Z waits for one"
                           : "probes in every process need root; for one, give -c or -p");
        return "D_PDESC_ZERO";
    }
    for (size_t i = 0; i < provider_count(catalog); i++) {
        const char *tag = providers[i]->explain(&explanation);

        if (tag)
            return tag;
    }
    if (explanation.providers.count > 0) {
        text_printf(out, "no provider is named %s", description->provider);
        suggestions_print(&explanation.providers, out);
    } else if (explanation.names.count > 0) {
        text_printf(out, "no probe is named %s", description->name);
        suggestions_print(&explanation.names, out);
    }
    return "D_PDESC_ZERO";
}
