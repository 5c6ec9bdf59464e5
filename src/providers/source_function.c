#include "providers/source_function.h"

#include <string.h>

#include "debuginfo/sites.h"
#include "patch/callers.h"
#include "providers/cxx_names.h"
#include "providers/pattern.h"

struct completer {
    const struct function_query *query;
    const char *pattern; /* demangled */
    struct function_list *list;
    size_t symbol_count; /* the first in the list */
    struct callers callers;
};

static bool wants_function(void *context, const char *name)
{
    const struct completer *completer = context;

    return cxx_plain_name_matches(completer->pattern, name, completer->query->is_wide);
}

/* DWARF gives a static C++ function no linkage name, and so no parameters, but its symbol does. */
static const char *name_like_symbol(const struct completer *completer, const char *name)
{
    const char *found = NULL;

    for (size_t i = 0; !strchr(name, '(') && i < completer->symbol_count; i++) {
        const char *other = completer->list->functions.items[i].name;

        if (!cxx_plain_name_matches(name, other, true))
            continue;
        if (found && strcmp(found, other) != 0)
            return name;
        found = other;
    }
    return found ? found : name;
}

static int add_copy(void *context, const struct source_site *site)
{
    const struct completer *completer = context;
    struct named_function copy = {.address = site->address,
                                  .name = name_like_symbol(completer, site->name),
                                  .is_inlined = true,
                                  .site = site};

    return vector_push(&completer->list->functions, copy);
}

/* Whether the instruction is in the function's own first part, in any of its forms. */
static bool is_in_head(const struct completer *completer, const char *name, uint64_t address)
{
    const struct object *object = completer->query->object;
    const struct symbol *caller = object_symbol_holding(object, address);

    return caller && !strstr(caller->name, ".part.") &&
           strcmp(object_demangle(object, object_cloned_from(object, caller->name)), name) == 0;
}

/* With no DWARF, a call of a function's tail from elsewhere is the one sign of an inlined head. */
static int add_calls_of_tail(struct completer *completer, struct named_function tail)
{
    size_t count = 0;
    int rc = callers_load(&completer->callers);
    const struct call_site *calls =
        rc == 0 ? callers_of(&completer->callers, tail.address, &count) : NULL;

    for (size_t i = 0; rc == 0 && i < count; i++) {
        struct named_function call = {calls[i].address, tail.name, .is_inlined = true};

        if (callers_confirm(&completer->callers, &calls[i]) &&
            !is_in_head(completer, tail.name, call.address))
            rc = vector_push(&completer->list->functions, call);
    }
    return rc;
}

static bool forwards_to_clone(const struct completer *completer,
                              const struct named_function *function)
{
    uint64_t target = completer->symbol_count > 1
                          ? function_only_jumps_to(completer->query->object, function->address)
                          : 0;

    for (size_t i = 0; target && i < completer->symbol_count; i++) {
        const struct named_function *other = &completer->list->functions.items[i];

        if (other->address == target && other != function && other->clone != CLONE_TAIL &&
            strcmp(other->name, function->name) == 0)
            return true;
    }
    return false;
}

static int remove_later_parts(struct completer *completer)
{
    struct function_list *list = completer->list;
    size_t kept = 0;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < completer->symbol_count; i++) {
        struct named_function *function = &list->functions.items[i];

        if (function->clone != CLONE_TAIL && forwards_to_clone(completer, function))
            function->clone = CLONE_COLD;
        else if (function->clone == CLONE_TAIL &&
                 !debuginfo_has_function(completer->query->object, function->address))
            rc = add_calls_of_tail(completer, *function);
    }
    for (size_t i = 0; i < list->functions.count; i++)
        if (list->functions.items[i].clone < CLONE_TAIL)
            list->functions.items[kept++] = list->functions.items[i];
    list->functions.count = kept;
    return rc;
}

/* A library's separate debug file is slow to open, so that needs a reason. */
static bool is_worth_searching(const struct completer *completer)
{
    const struct function_query *query = completer->query;

    return completer->symbol_count > 0 || query->is_wide || query->may_fetch ||
           elf_file_section(object_elf(query->object), ".debug_info");
}

int source_function_complete(const struct function_query *query, struct function_list *list)
{
    struct completer completer = {
        .query = query,
        .pattern = object_demangle(query->object, query->pattern),
        .list = list,
        .symbol_count = list->functions.count,
        .callers.object = query->object,
    };
    struct site_search search = {wants_function, add_copy, &completer,
                                 query->is_wide && query->may_fetch};
    int rc = 0;

    /* A clone that is named in full is wanted for itself. */
    if (object_cloned_from(query->object, query->pattern) != query->pattern ||
        strstr(query->pattern, " [clone "))
        return 0;
    if (is_worth_searching(&completer) && !query->object->is_go)
        rc = debuginfo_find_inlined(query->object, completer.pattern, &search);
    if (rc == 0)
        rc = remove_later_parts(&completer);
    callers_release(&completer.callers);
    functions_sort(list);
    return rc;
}

/* A library gives one function several names: weak ones, old ones, and those it uses inside. */
static bool is_mere_alias(const struct symbol *symbol, const char *name)
{
    return *name == '_' || strstr(name, "__") || symbol->is_old_version ||
           (symbol->is_weak && !symbol_is_mangled(symbol->name));
}

static const char *other_name(const struct object *object, const struct symbol *symbol,
                              const char *own)
{
    const char *name = object_demangle(object, object_cloned_from(object, symbol->name));

    return strcmp(name, own) == 0 || is_mere_alias(symbol, name) ? NULL : name;
}

const char *source_function_twin(const struct object *object, const struct named_function *function)
{
    size_t count;
    const struct symbol *symbols = object_symbols(object, &count);
    const char *twin = NULL;

    if (function->is_inlined || !function->address || function->is_alias)
        return NULL;
    for (const struct symbol *symbol = object_symbol_from(object, function->address);
         !twin && !function->resolver && symbol && symbol < symbols + count &&
         symbol->address == function->address;
         symbol++)
        if (symbol->kind == SYMBOL_FUNCTION)
            twin = other_name(object, symbol, function->name);
    for (size_t i = 0; !twin && function->resolver && i < count; i++) {
        uint64_t chosen = 0;

        if (symbols[i].kind == SYMBOL_IFUNC && symbols[i].address != function->resolver &&
            other_name(object, &symbols[i], function->name) &&
            object_chosen_function(object, &symbols[i], &chosen) == 0 &&
            chosen == function->address)
            twin = other_name(object, &symbols[i], function->name);
    }
    return twin ? twin : debuginfo_find_folded(object, function->address);
}
