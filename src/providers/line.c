/*
 * line.c - line123:MODULE:FILE:LINE, which fires before a line of the source runs.
 */
#include <stdio.h>
#include <string.h>

#include "base/vector.h"
#include "debuginfo/sites.h"
#include "providers/pattern.h"
#include "providers/provider.h"
#include "providers/site.h"

#define PREFIX "line"

enum {
    NUMBER_SIZE = 3 * sizeof(int) + 1
};

struct line_search {
    const struct probe_description *description;
    VECTOR(const struct source_site *) sites;
};

/* By its base name, or by the end of its path. */
static bool wants_file(void *context, const char *path)
{
    const char *pattern = ((const struct line_search *)context)->description->function;

    if (!strchr(pattern, '/'))
        return pattern_matches(pattern, basename(path));
    for (const char *rest = path; rest; rest = strchr(rest + 1, '/'))
        if (pattern_matches(pattern, rest + (*rest == '/' && *pattern != '/')))
            return true;
    return false;
}

static int keep_site(void *context, const struct source_site *site)
{
    struct line_search *lines = context;

    return vector_push(&lines->sites, site);
}

static int compare_lines(const struct source_site *a, const struct source_site *b)
{
    int order = strcmp(basename(a->name), basename(b->name));

    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static int compare_sites(const void *left, const void *right)
{
    const struct source_site *a = *(const struct source_site *const *)left;
    const struct source_site *b = *(const struct source_site *const *)right;
    int order = compare_lines(a, b);

    return order ? order : (a->address > b->address) - (a->address < b->address);
}

/* Replaces the list with the object's sites, in the order of the source. */
static int find_sites(struct line_search *lines, const struct object *object, uint32_t line)
{
    struct site_search search = {wants_file, keep_site, lines,
                                 object->is_executable ||
                                     pattern_is_literal(lines->description->module)};
    int rc;

    lines->sites.count = 0;
    rc = debuginfo_find_lines(object, line, &search);
    if (lines->sites.count > 1)
        qsort((void *)lines->sites.items, lines->sites.count, sizeof(struct source_site *),
              compare_sites);
    return rc;
}

/* 0 for a glob. */
static uint32_t line_number(const char *pattern)
{
    char *end;
    unsigned long number = strtoul(pattern, &end, 10);

    return !*end && number <= UINT32_MAX ? (uint32_t)number : 0;
}

static int report_line(struct search *search, struct probe model,
                       const struct source_site *const *sites, size_t count)
{
    char number[NUMBER_SIZE];

    snprintf(number, sizeof(number), "%u", sites[0]->line);
    if (!pattern_matches(search->description->name, number))
        return 0;

    struct probe *models = calloc(count, sizeof(*models));

    if (!models)
        return error_no_memory(search->err);
    model.function = basename(sites[0]->name);
    model.name = number;
    for (size_t i = 0; i < count; i++) {
        models[i] = model;
        models[i].source = sites[i];
        models[i].turn = sites[i]->turn;
        models[i].addresses = &sites[i]->address;
    }

    int rc = search_report_sites(search, models, count);

    free(models);
    return rc;
}

static int match_object(struct search *search, struct probe model)
{
    struct line_search lines = {.description = search->description};
    int rc = find_sites(&lines, model.object, line_number(search->description->name)) < 0
                 ? error_no_memory(search->err)
                 : 0;
    const struct source_site *const *sites = lines.sites.items;

    for (size_t first = 0, end = 0; rc >= 0 && first < lines.sites.count; first = end) {
        while (end < lines.sites.count && compare_lines(sites[first], sites[end]) == 0)
            end++;
        rc = report_line(search, model, sites + first, end - first);
    }
    vector_release(&lines.sites);
    return rc;
}

/* A USDT provider's name may start with the same letters. */
static bool names_provider(const char *provider)
{
    return strncmp(provider, PREFIX, strlen(PREFIX)) == 0 &&
           !provider[strlen(PREFIX) + strspn(provider + strlen(PREFIX), "0123456789*")];
}

/* Like the pid provider's, these probes exist only for a description that asks for them. */
static int match(struct search *search)
{
    const struct offered_process *process;
    char provider[sizeof(PREFIX) + NUMBER_SIZE];
    struct probe model = {.kind = PROBE_POINT,
                          .provider = provider,
                          .describe = site_describe,
                          .describe_locals = site_describe_locals,
                          .moves_arguments = true,
                          .address_count = 1};
    int rc = 0;

    if (!names_provider(search->description->provider))
        return 0;
    for (size_t i = 0; rc >= 0 && (process = catalog_process(search->catalog, i)); i++) {
        snprintf(provider, sizeof(provider), PREFIX "%.0d", process->pid);
        if (!pattern_matches(search->description->provider, provider))
            continue;
        model.space = process->space;
        for (size_t k = 0; rc >= 0 && k < space_object_count(model.space); k++) {
            model.object = space_object(model.space, k);
            model.module = model.object->name;
            if (pattern_matches_module(search->description->module, model.object))
                rc = match_object(search, model);
        }
    }
    return rc;
}

static void explain_line(const struct explanation *explanation, const struct line_search *lines)
{
    uint32_t wanted = line_number(explanation->description->name);
    uint32_t before = 0;
    uint32_t after = 0;

    for (size_t i = 0; i < lines->sites.count; i++) {
        uint32_t line = lines->sites.items[i]->line;

        if (line < wanted && line > before)
            before = line;
        if (line > wanted && (!after || line < after))
            after = line;
    }
    text_printf(explanation->out, "no statement starts on line %s of %s",
                explanation->description->name, basename(lines->sites.items[0]->name));
    if (before && after)
        text_printf(explanation->out, "; the nearest are %u and %u", before, after);
    else if (wanted)
        text_printf(explanation->out, "; the nearest is %u", before | after);
}

static void explain_process(const struct explanation *explanation, struct space *space)
{
    const struct probe_description *description = explanation->description;
    struct line_search lines = {.description = description};
    const struct object *likeliest = NULL;

    for (size_t i = 0; lines.sites.count == 0 && i < space_object_count(space); i++) {
        const struct object *object = space_object(space, i);

        if (!pattern_matches_module(description->module, object))
            continue;
        if (!likeliest || object->is_executable)
            likeliest = object;
        find_sites(&lines, object, 0);
    }
    if (lines.sites.count > 0)
        explain_line(explanation, &lines);
    else if (!likeliest)
        text_printf(explanation->out, "process %d has no module %s", space_pid(space),
                    description->module);
    else if (debuginfo_absence(likeliest))
        text_puts(explanation->out, debuginfo_absence(likeliest));
    else
        text_printf(explanation->out, "%s has no code from a file named %s", likeliest->name,
                    description->function);
    vector_release(&lines.sites);
}

static const char *explain(struct explanation *explanation)
{
    const char *provider = explanation->description->provider;
    struct space *space = catalog_find_process(explanation->catalog, provider_pid(provider));

    if (!names_provider(provider))
        return NULL;
    if (space)
        explain_process(explanation, space);
    else
        text_printf(explanation->out,
                    "%s names no traced process; write line$target, with -c or -p", provider);
    return "D_PDESC_ZERO";
}

const struct provider line_provider = {.match = match, .explain = explain};
