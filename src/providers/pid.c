/*
 * pid.c - pid123:MODULE:FUNCTION:entry, :return, and :OFFSET in hexadecimal; and
 * pid123::-:ADDRESS.
 */
#include <stdio.h>
#include <string.h>

#include "debuginfo/debuginfo.h"
#include "debuginfo/sites.h"
#include "providers/functions.h"
#include "providers/pattern.h"
#include "providers/provider.h"
#include "providers/site.h"
#include "providers/source_function.h"

#define PREFIX "pid"
#define ANY_FUNCTION "-"

static const struct {
    const char *name;
    enum probe_kind kind;
} boundaries[] = {{"entry", PROBE_ENTRY}, {"return", PROBE_RETURN}};

struct pid_search {
    struct search *search;
    char provider[sizeof(PREFIX) + 3 * sizeof(int)];
    struct function_query query;
    struct function_list list;
    bool is_from_clang; /* some of the object in hand is */
    VECTOR(struct probe) sites;
};

static bool is_offset(const char *name)
{
    if (strncmp(name, "0x", strlen("0x")) == 0)
        name += strlen("0x");
    return *name && !name[strspn(name, "0123456789abcdefABCDEF")];
}

static bool names_probe(const char *pattern)
{
    return is_offset(pattern) || pattern_matches(pattern, boundaries[0].name) ||
           pattern_matches(pattern, boundaries[1].name);
}

static int describe(const struct probe *probe, const struct signature **out, struct error *err)
{
    return debuginfo_signature(probe->object, probe->function, probe->addresses[0],
                               probe->kind == PROBE_RETURN, out, err);
}

/* The result lasts as long as the catalog, and equal texts are one. NULL if memory runs out. */
static const char *keep_text(const struct pid_search *pid_search, struct text *text)
{
    char *kept = text->failed ? NULL
                              : catalog_shared_memory(pid_search->search->catalog, text->data,
                                                      text->length, text->length + 1);

    if (kept)
        memcpy(kept, text->data, text->length);
    text_release(text);
    return kept;
}

static const char *find_caveat(const struct pid_search *pid_search,
                               const struct named_function *function)
{
    const struct object *object = pid_search->query.object;
    const char *twin = pattern_is_literal(pid_search->query.pattern)
                           ? source_function_twin(object, function)
                           : NULL;
    struct text text = {0};

    if (twin)
        text_printf(&text, "%s`%s shares its code with %s, so its probes fire for calls of both",
                    object->name, function->name, twin);
    else if (function->is_inlined && !function->site)
        text_printf(&text,
                    "the start of %s`%s was inlined into its callers; with no debug information, "
                    "a call that returns from that start is not seen; build it with -g",
                    object->name, function->name);
    else
        return NULL;
    return keep_text(pid_search, &text);
}

static struct probe start_probe(const struct pid_search *pid_search, const char *function,
                                const char *name, const uint64_t *address)
{
    return (struct probe){
        .kind = PROBE_POINT,
        .provider = pid_search->provider,
        .module = pid_search->query.object->name,
        .function = function,
        .name = name,
        .describe = site_describe,
        .describe_locals = site_describe_locals,
        .space = pid_search->query.space,
        .object = pid_search->query.object,
        .addresses = address,
        .address_count = *address != 0,
    };
}

static int add_boundary(struct pid_search *pid_search, const struct named_function *function,
                        size_t boundary)
{
    struct probe probe =
        start_probe(pid_search, function->name, boundaries[boundary].name, &function->address);
    enum probe_kind kind = boundaries[boundary].kind;

    if (function->is_inlined && kind == PROBE_RETURN)
        return 0;
    probe.caveat = find_caveat(pid_search, function);
    if (function->is_inlined) {
        probe.is_inlined = probe.moves_arguments = true;
        probe.source = function->site;
        probe.turn = function->site ? function->site->turn : 0;
    } else {
        probe.kind = kind;
        probe.describe = function->address ? describe : NULL;
        /* A function's variables have no values yet at its entry, but for its parameters. */
        probe.describe_locals = kind == PROBE_ENTRY ? probe.describe : NULL;
        probe.moves_arguments =
            function->clone >= CLONE_CHANGED || (pid_search->is_from_clang && !function->is_global);
    }
    return vector_push(&pid_search->sites, probe);
}

/* An offset counts from the start of the first form of the function, as each has its own code. */
static int add_offset(struct pid_search *pid_search, struct named_function *function,
                      enum clone_kind first)
{
    const char *name = pid_search->search->description->name;
    uint64_t offset = strtoull(name, NULL, 16);
    struct address_range bounds;

    if (function->is_inlined || function->clone != first ||
        !space_function_at(pid_search->query.space, function->address, &bounds) ||
        offset >= bounds.end - function->address)
        return 0;
    function->address += offset;
    return vector_push(&pid_search->sites,
                       start_probe(pid_search, function->name, name, &function->address));
}

/* Takes the result of adding the sites. */
static int report_sites(struct pid_search *pid_search, int rc)
{
    size_t count = pid_search->sites.count;

    pid_search->sites.count = 0;
    return rc < 0 ? error_no_memory(pid_search->search->err)
                  : search_report_sites(pid_search->search, pid_search->sites.items, count);
}

/* The functions have one name. */
static int report_function(struct pid_search *pid_search, struct named_function *functions,
                           size_t count)
{
    const char *name = pid_search->search->description->name;
    int rc = 0;

    if (is_offset(name)) {
        for (size_t i = 0; rc >= 0 && i < count; i++)
            rc = add_offset(pid_search, &functions[i], functions->clone);
        return report_sites(pid_search, rc);
    }
    for (size_t boundary = 0; rc >= 0 && boundary < ARRAY_LENGTH(boundaries); boundary++) {
        if (!pattern_matches(name, boundaries[boundary].name))
            continue;
        for (size_t i = 0; rc >= 0 && i < count; i++)
            rc = add_boundary(pid_search, &functions[i], boundary);
        rc = report_sites(pid_search, rc);
    }
    return rc;
}

/* The address is the process's; or else the file's, in the executable or a module that is named. */
static int report_address(struct pid_search *pid_search)
{
    const struct function_query *query = &pid_search->query;
    const char *name = pid_search->search->description->name;
    uint64_t address = is_offset(name) ? strtoull(name, NULL, 16) : 0;

    if (address && query->may_fetch && !space_object_at(query->space, address))
        address += query->object->bias;
    if (!object_has_code_at(query->object, address))
        return 0;

    struct probe probe = start_probe(pid_search, ANY_FUNCTION, name, &address);

    return search_report(pid_search->search, &probe);
}

static bool is_from_clang(const struct object *object)
{
    const struct elf_file *elf = object_elf(object);
    struct bytes tools = elf_file_section_bytes(elf, elf_file_section(elf, ".comment"), 1);

    return tools.size > 0 && memmem(tools.data, tools.size, "clang", strlen("clang"));
}

static int match_object(struct pid_search *pid_search)
{
    const struct function_query *query = &pid_search->query;
    struct function_list *list = &pid_search->list;
    int rc = 0;

    if (strcmp(query->pattern, ANY_FUNCTION) == 0)
        return report_address(pid_search);
    if (functions_find(query, list) < 0 ||
        (pattern_is_literal(query->pattern) && source_function_complete(query, list) < 0))
        return error_no_memory(pid_search->search->err);
    pid_search->is_from_clang = is_from_clang(query->object);

    struct named_function *functions = list->functions.items;

    for (size_t first = 0, end = 0; rc >= 0 && first < list->functions.count; first = end) {
        while (end < list->functions.count &&
               strcmp(functions[first].name, functions[end].name) == 0)
            end++;
        rc = report_function(pid_search, functions + first, end - first);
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

    snprintf(pid_search.provider, sizeof(pid_search.provider), PREFIX "%.0d", process->pid);
    if (!pattern_matches(search->description->provider, pid_search.provider))
        return 0;
    rc = match_objects(&pid_search);
    if (rc >= 0 && search->found == found_before) {
        pid_search.query.is_wide = true;
        rc = match_objects(&pid_search);
    }
    vector_release(&pid_search.sites);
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

static int count_probe(void *context, const struct probe *probe)
{
    (void)context;
    (void)probe;
    return 0;
}

static bool has_entry_probe(const struct explanation *explanation)
{
    struct probe_description entry = *explanation->description;
    struct error ignored;
    struct search search = {explanation->catalog, &entry, count_probe, NULL, &ignored, 0};

    entry.name = boundaries[0].name;
    return match(&search) == 0 && search.found > 0;
}

static const char *explain_process(const struct explanation *explanation, struct space *space)
{
    if (!names_probe(explanation->description->name))
        return explain_name(explanation);
    if (strcmp(explanation->description->function, ANY_FUNCTION) == 0) {
        text_printf(explanation->out, "there is no code at the address %s",
                    explanation->description->name);
        return "D_PROC_OFF";
    }
    if (!is_offset(explanation->description->name) && has_entry_probe(explanation)) {
        text_printf(explanation->out, "every call of %s was inlined, so it has no return probe",
                    explanation->description->function);
        return "D_PROC_FUNC";
    }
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
