#include "providers/functions.h"

#include <stdio.h>
#include <string.h>

#include "patch/scan.h"
#include "providers/pattern.h"
#include "symbols/frames.h"

struct finder {
    const struct function_query *query;
    struct function_list *list;
    const struct symbol *symbol; /* the one in hand */
};

bool symbol_is_function(const struct object *object, const struct symbol *symbol)
{
    if (symbol->kind == SYMBOL_LABEL) {
        const struct frame_entry *frame = frames_holding(object, symbol->address);

        return frame && frame->start == symbol->address;
    }
    return symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_IFUNC;
}

static int add_function(void *context, uint64_t address)
{
    const struct finder *finder = context;
    const char *name = object_demangle(finder->query->object, finder->symbol->name);

    return vector_push(&finder->list->functions,
                       (struct named_function){address, name, finder->symbol->obscurity});
}

/* Before the loader has chosen, every candidate is probed: only the chosen one will be called. */
static int add_implementations(struct finder *finder)
{
    struct space *space = finder->query->space;
    size_t count_before = finder->list->functions.count;
    char vdso_name[64];
    uint64_t address;

    if (object_chosen_function(finder->query->object, finder->symbol, &address) < 0)
        return -ENOMEM;
    if (address)
        return add_function(finder, address);
    if (scan_resolver(space, finder->symbol->address, add_function, finder) < 0)
        return -ENOMEM;
    snprintf(vdso_name, sizeof(vdso_name), "__vdso_%s",
             finder->symbol->name + strspn(finder->symbol->name, "_"));
    address = space_find_symbol(space, vdso_name);
    return address || finder->list->functions.count == count_before ? add_function(finder, address)
                                                                    : 0;
}

static bool is_match(const struct function_query *query, const struct symbol *symbol)
{
    if (symbol->kind == SYMBOL_LABEL && strcmp(query->pattern, symbol->name) == 0)
        return true;
    return symbol_is_function(query->object, symbol) &&
           pattern_matches_function(query->pattern, query->object, symbol->name, query->is_wide);
}

static int compare_addresses(const struct named_function *a, const struct named_function *b)
{
    return (a->address > b->address) - (a->address < b->address);
}

static int by_address_then_fame(const void *left, const void *right)
{
    const struct named_function *a = left;
    const struct named_function *b = right;

    if (a->address != b->address)
        return compare_addresses(a, b);
    return symbol_compare_names(a->name, a->obscurity, b->name, b->obscurity);
}

static int by_name_then_address(const void *left, const void *right)
{
    const struct named_function *a = left;
    const struct named_function *b = right;
    int order = strcmp(a->name, b->name);

    return order ? order : compare_addresses(a, b);
}

static void drop_aliases(struct function_list *list)
{
    struct named_function *functions = list->functions.items;
    size_t kept = 1;

    if (list->functions.count < 2)
        return;
    qsort(functions, list->functions.count, sizeof(*functions), by_address_then_fame);
    for (size_t i = 1; i < list->functions.count; i++) {
        if (functions[i].address != functions[kept - 1].address || !functions[i].address)
            functions[kept++] = functions[i];
    }
    list->functions.count = kept;
    qsort(functions, kept, sizeof(*functions), by_name_then_address);
}

int functions_find(const struct function_query *query, struct function_list *list)
{
    /* A stripped executable exports next to nothing, so a glob would be of no use without these. */
    bool wants_debug_file =
        query->is_wide || (query->object->is_executable && !pattern_is_literal(query->pattern));
    struct finder finder = {query, list, NULL};
    const struct symbol *symbols;
    size_t count;
    int rc;

    list->functions.count = 0;
    if (wants_debug_file && query->may_fetch &&
        !elf_file_section(object_elf(query->object), ".symtab"))
        object_fetch_debug_elf(query->object);
    rc = wants_debug_file ? object_load_debug_symbols(query->object) : object_load(query->object);
    symbols = object_symbols(query->object, &count);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        finder.symbol = &symbols[i];
        if ((symbols[i].is_from_debug_file && !wants_debug_file) || !is_match(query, &symbols[i]))
            continue;
        rc = symbols[i].kind == SYMBOL_IFUNC ? add_implementations(&finder)
                                             : add_function(&finder, symbols[i].address);
    }
    drop_aliases(list);
    return rc;
}
