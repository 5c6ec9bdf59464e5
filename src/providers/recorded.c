/*
 * recorded.c - the events of a trace that is being replayed.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "providers/cxx_names.h"
#include "providers/pattern.h"
#include "providers/provider.h"

/* "gc__start" and "gc-start" are one USDT name, which is recorded with the dash. */
static bool matches_name(const char *pattern, const char *name)
{
    const char *rest = pattern;
    const char *same = name;

    while (*rest && (*rest == *same || (*same == '-' && strncmp(rest, "__", 2) == 0)))
        rest += *rest == *same++ ? 1 : 2;
    return (!*rest && !*same) || pattern_matches(pattern, name);
}

/* A program's provider ends in its pid, which may be left out. */
static bool matches_provider(const char *pattern, const char *provider, bool names_process)
{
    char stem[NAME_MAX + 1];
    size_t length = (size_t)snprintf(stem, sizeof(stem), "%s", provider);

    while (!pattern_matches(pattern, stem)) {
        if (names_process || length < 2 || length > NAME_MAX ||
            !strchr("0123456789", stem[--length]))
            return false;
        stem[length] = '\0';
    }
    return true;
}

/* The fields that were written, joined again: "a:b:c" for an event that LTTng calls so. */
static bool matches_title(const struct probe_description *description, const struct probe *probe)
{
    const char *const parts[] = {description->provider, description->module, description->function};
    struct text written = {0};
    struct text title = {0};

    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
        if (written.length || *parts[i])
            text_printf(&written, "%s:", parts[i]);
    text_puts(&written, *description->name ? description->name : "*");
    text_printf(&title, "%s:%s", probe->provider, probe->name);

    bool is_match = !written.failed && !title.failed && (*parts[0] || *parts[1] || *parts[2]) &&
                    pattern_matches(text_string(&written), text_string(&title));
    text_release(&written);
    text_release(&title);
    return is_match;
}

/* Two fields may be a provider and a name, or a kernel event's system and name, as in shop:sale. */
static bool matches_pair(const struct probe_description *description, const struct probe *probe,
                         bool names_process)
{
    const char *first = description->function;

    if (*description->provider || *description->module || !*first ||
        !matches_name(description->name, probe->name))
        return false;
    return matches_provider(first, probe->provider, names_process || !probe->object) ||
           (!probe->object && *probe->module && pattern_matches(first, probe->module));
}

static bool matches(const struct probe_description *description, const struct probe *probe,
                    bool names_process)
{
    if (matches_pair(description, probe, names_process))
        return true;
    if (!probe->object)
        return description_matches(description, probe) ||
               (strchr(probe->name, ':') && matches_title(description, probe));
    return matches_provider(description->provider, probe->provider, names_process) &&
           matches_name(description->name, probe->name) &&
           pattern_matches_module(description->module, probe->object) &&
           (pattern_matches(description->function, probe->function) ||
            cxx_plain_name_matches(description->function, probe->function, true));
}

/* Whether the name's digits are a whole pid, so that pid12 is not taken for pid123 without its 3.
 */
static bool names_process(const struct catalog *catalog, const char *name)
{
    const struct probe *probe;

    if (provider_pid(name) < 0)
        return false;
    for (size_t i = 0; (probe = catalog_recorded(catalog, i)); i++)
        if (probe->object && strcmp(probe->provider, name) == 0)
            return true;
    return strncmp(name, "pid", strlen("pid")) == 0;
}

/* The sites of one probe follow each other, and have one source. */
static size_t count_sites(const struct catalog *catalog, size_t first)
{
    const void *source = catalog_recorded(catalog, first)->source;
    size_t count = 1;

    while (source && catalog_recorded(catalog, first + count) &&
           catalog_recorded(catalog, first + count)->source == source)
        count++;
    return count;
}

static int match(struct search *search)
{
    const struct probe_description *description = search->description;
    bool is_exact = names_process(search->catalog, *description->provider ? description->provider
                                                                          : description->function);
    const struct probe *probe;
    int rc = 0;

    for (size_t i = 0, sites; rc >= 0 && (probe = catalog_recorded(search->catalog, i));
         i += sites) {
        sites = count_sites(search->catalog, i);
        if (matches(description, probe, is_exact))
            rc = search_report_sites(search, probe, sites);
    }
    return rc;
}

static const char *explain(struct explanation *explanation)
{
    const struct probe_description *description = explanation->description;
    struct suggestions providers = {.wanted = description->provider};
    struct suggestions functions = {.wanted = description->function};
    struct suggestions names = {.wanted = description->name};
    struct suggestions *missing[] = {&providers, &functions, &names};
    bool found[3] = {false};
    const struct probe *probe;

    if (!catalog_recorded(explanation->catalog, 0))
        return NULL;
    for (size_t i = 0; (probe = catalog_recorded(explanation->catalog, i)); i++) {
        const char *parts[] = {probe->provider, probe->function, probe->name};

        for (size_t part = 0; part < 3; part++) {
            found[part] |= pattern_matches(missing[part]->wanted, parts[part]);
            suggestions_offer(missing[part], parts[part]);
        }
    }
    text_puts(explanation->out, "the trace has no such event (-l lists those that it has)");
    for (size_t part = 0; part < 3; part++)
        if (!found[part])
            suggestions_print(missing[part], explanation->out);
    return "D_PDESC_ZERO";
}

const struct provider recorded_provider = {.match = match, .explain = explain};
