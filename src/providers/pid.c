/*
 * pid.c - pid123:MODULE:FUNCTION:entry, :return, and :OFFSET in hexadecimal.
 */
#include <stdio.h>
#include <string.h>

#include "debuginfo/debuginfo.h"
#include "providers/functions.h"
#include "providers/pattern.h"
#include "providers/provider.h"

#define PREFIX "pid"

static const struct {
    const char *name;
    enum probe_kind kind;
} boundaries[] = {{"entry", PROBE_ENTRY}, {"return", PROBE_RETURN}};

struct pid_search {
    struct search *search;
    char provider[sizeof(PREFIX) + 3 * sizeof(int)];
    struct function_query query;
    struct function_list list;
    VECTOR(uint64_t) addresses;
};

static bool is_offset(const char *name)
{
    return *name && !name[strspn(name, "0123456789abcdefABCDEF")];
}

static bool names_probe(const char *pattern)
{
    return is_offset(pattern) || pattern_matches(pattern, boundaries[0].name) ||
           pattern_matches(pattern, boundaries[1].name);
}

static int describe(const struct probe *probe, const struct signature **out, struct error *err)
{
    static const struct signature at_offset = {
        .absence = "only a function's entry and return have typed arguments; use uregs[]"};
    const struct function_set functions = {probe->function, probe->addresses, probe->address_count};

    if (probe->kind == PROBE_POINT)
        *out = &at_offset;
    else if (functions.count > 0)
        return debuginfo_signature(probe->object, &functions, probe->kind == PROBE_RETURN, out,
                                   err);
    return 0;
}

/* Moves the addresses on by the offset, and drops those that it takes out of their functions. */
static int report_offset(struct pid_search *pid_search, struct probe *probe)
{
    uint64_t *addresses = pid_search->addresses.items;
    uint64_t offset = strtoull(pid_search->search->description->name, NULL, 16);

    probe->kind = PROBE_POINT;
    probe->name = pid_search->search->description->name;
    probe->address_count = 0;
    for (size_t i = 0; i < pid_search->addresses.count; i++) {
        struct address_range bounds;

        if (space_function_at(probe->space, addresses[i], &bounds) &&
            offset < bounds.end - addresses[i])
            addresses[probe->address_count++] = addresses[i] + offset;
    }
    return probe->address_count > 0 ? search_report(pid_search->search, probe) : 0;
}

static int report_function(struct pid_search *pid_search, const char *function)
{
    struct probe probe = {
        .provider = pid_search->provider,
        .module = pid_search->query.object->name,
        .function = function,
        .describe = describe,
        .space = pid_search->query.space,
        .object = pid_search->query.object,
        .addresses = pid_search->addresses.items,
        .address_count = pid_search->addresses.count,
    };
    int rc = 0;

    for (size_t i = 0; rc >= 0 && i < ARRAY_LENGTH(boundaries); i++) {
        probe.name = boundaries[i].name;
        probe.kind = boundaries[i].kind;
        if (pattern_matches(pid_search->search->description->name, probe.name))
            rc = search_report(pid_search->search, &probe);
    }
    if (is_offset(pid_search->search->description->name))
        rc = report_offset(pid_search, &probe);
    pid_search->addresses.count = 0;
    return rc;
}

static int match_object(struct pid_search *pid_search)
{
    const struct named_function *functions;
    size_t count;
    int rc = 0;

    if (functions_find(&pid_search->query, &pid_search->list) < 0)
        return error_no_memory(pid_search->search->err);
    functions = pid_search->list.functions.items;
    count = pid_search->list.functions.count;
    for (size_t i = 0; rc >= 0 && i < count; i++) {
        if (functions[i].address && vector_push(&pid_search->addresses, functions[i].address) < 0)
            return error_no_memory(pid_search->search->err);
        if (i + 1 == count || strcmp(functions[i].name, functions[i + 1].name) != 0)
            rc = report_function(pid_search, functions[i].name);
    }
    return rc;
}

static int match_objects(struct pid_search *pid_search)
{
    struct space *space = pid_search->query.space;
    const char *module = pid_search->search->description->module;
    int rc = 0;

    for (size_t i = 0; rc >= 0 && i < space_object_count(space); i++) {
        pid_search->query.object = space_object(space, i);
        pid_search->query.may_fetch =
            pid_search->query.object->is_executable || pattern_is_literal(module);
        if (pattern_matches_module(module, pid_search->query.object))
            rc = match_object(pid_search);
    }
    return rc;
}

static int match_process(struct search *search, const struct offered_process *process)
{
    struct pid_search pid_search = {
        .search = search,
        .query = {.space = process->space, .pattern = search->description->function}};
    size_t found_before = search->found;
    int rc = 0;

    snprintf(pid_search.provider, sizeof(pid_search.provider), PREFIX "%d", process->pid);
    if (!pattern_matches(search->description->provider, pid_search.provider))
        return 0;
    rc = match_objects(&pid_search);
    if (rc >= 0 && search->found == found_before) {
        pid_search.query.is_wide = true;
        rc = match_objects(&pid_search);
    }
    vector_release(&pid_search.addresses);
    vector_release(&pid_search.list.functions);
    return rc;
}

static bool has_prefix(const char *provider)
{
    return strncmp(provider, PREFIX, strlen(PREFIX)) == 0;
}

/* As in DTrace, these probes exist only for a description that asks for them. */
static int match(struct search *search)
{
    const struct probe_description *description = search->description;
    const struct offered_process *process;
    int rc = 0;

    if ((!has_prefix(description->provider) && provider_pid(description->provider) < 0) ||
        !names_probe(description->name))
        return 0;
    for (size_t i = 0; rc >= 0 && (process = catalog_process(search->catalog, i)); i++)
        rc = match_process(search, process);
    return rc;
}

static const char *explain_name(const struct explanation *explanation)
{
    struct suggestions near = {.wanted = explanation->description->name};

    text_printf(explanation->out,
                "a function's probes are entry, return and offsets in hexadecimal, not %s",
                near.wanted);
    for (size_t i = 0; i < ARRAY_LENGTH(boundaries); i++)
        suggestions_offer(&near, boundaries[i].name);
    suggestions_print(&near, explanation->out);
    return "D_PROC_NAME";
}

static const char *explain_module(const struct explanation *explanation, struct space *space)
{
    const char *separator = "; it has";

    text_printf(explanation->out, "process %d has no module %s", space_pid(space),
                explanation->description->module);
    for (size_t i = 0; i < space_object_count(space); i++) {
        const struct object *object = space_object(space, i);

        if (!pattern_matches_module("", object))
            continue;
        text_printf(explanation->out, "%s %s", separator, object->name);
        separator = ",";
    }
    text_puts(explanation->out, "; -Z waits for a library that is loaded later");
    return "D_PDESC_ZERO";
}

/* Returns whether the object has a function of just that name. */
static bool offer_functions(const struct object *object, struct suggestions *near)
{
    const struct symbol *symbols;
    size_t count;
    bool has_it = false;

    if (object_load(object) < 0)
        return false;
    symbols = object_symbols(object, &count);
    for (size_t i = 0; i < count; i++) {
        if (!symbol_is_function(object, &symbols[i]))
            continue;
        suggestions_offer(near, symbols[i].name);
        has_it |= strcmp(symbols[i].name, near->wanted) == 0;
    }
    return has_it;
}

static bool is_stripped(const struct object *object)
{
    return !elf_file_section(object_elf(object), ".symtab") && !object_debug_elf(object);
}

static const char *explain_function(const struct explanation *explanation, struct space *space)
{
    const struct probe_description *description = explanation->description;
    struct suggestions near = {.wanted = description->function};
    struct suggestions elsewhere = near;
    const struct object *home = NULL;
    const struct object *stripped = NULL;

    for (size_t i = 0; i < space_object_count(space); i++) {
        const struct object *object = space_object(space, i);
        bool is_named = pattern_matches_module(description->module, object);

        if (offer_functions(object, is_named ? &near : &elsewhere) && !home && !object->is_gone)
            home = object;
        if (is_named && !stripped && (object->is_executable || *description->module) &&
            is_stripped(object))
            stripped = object;
    }
    if (home && is_offset(description->name) && pattern_matches_module(description->module, home)) {
        text_printf(explanation->out, "offset 0x%s is past the end of %s", description->name,
                    description->function);
        return "D_PROC_OFF";
    }
    text_printf(explanation->out, "%s has no function%s%s",
                *description->module ? description->module : "the process",
                *description->function ? " " : "s", description->function);
    if (home)
        text_printf(explanation->out, "; it is in %s", home->name);
    else if (near.count > 0)
        suggestions_print(&near, explanation->out);
    else if (stripped)
        text_printf(explanation->out, "; %s is stripped, so only its exported names are known",
                    stripped->name);
    return pattern_is_literal(description->function) ? "D_PROC_FUNC" : "D_PDESC_ZERO";
}

static const char *explain_process(const struct explanation *explanation, struct space *space)
{
    if (!names_probe(explanation->description->name))
        return explain_name(explanation);
    for (size_t i = 0; i < space_object_count(space); i++) {
        if (pattern_matches_module(explanation->description->module, space_object(space, i)))
            return explain_function(explanation, space);
    }
    return explain_module(explanation, space);
}

static const char *explain(struct explanation *explanation)
{
    const char *provider = explanation->description->provider;
    int pid = provider_pid(provider);
    struct space *space;

    if (!has_prefix(provider) ||
        provider[strlen(PREFIX) + strspn(provider + strlen(PREFIX), "0123456789")])
        return NULL;
    if (pid <= 0) {
        text_printf(explanation->out, "%s names no process; write pid$target, with -c or -p",
                    provider);
        return provider[strlen(PREFIX)] ? "D_PROC_BADPID" : "D_PDESC_ZERO";
    }
    space = catalog_find_process(explanation->catalog, pid);
    if (space)
        return explain_process(explanation, space);
    text_printf(explanation->out, "process %d is not being traced; add -p %d", pid, pid);
    return "D_PROC_GRAB";
}

const struct provider pid_provider = {.match = match, .explain = explain};
