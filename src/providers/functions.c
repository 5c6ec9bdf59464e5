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
    const char *name;            /* by which it matched */
    bool wants_clones;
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
    const struct symbol *symbol = finder->symbol;
    size_t length;
    struct named_function function = {
        .address = address,
        .name = object_demangle(finder->query->object, finder->name),
        .obscurity = symbol->obscurity,
        .is_global = symbol->is_global,
        .is_alias = symbol->is_weak && !symbol_is_mangled(symbol->name),
        .clone = finder->query->object->is_go ? CLONE_NONE : clone_kind_of(symbol->name, &length),
        .resolver = symbol->kind == SYMBOL_IFUNC ? symbol->address : 0,
    };

    return vector_push(&finder->list->functions, function);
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

/* Sets the finder's `name`. */
static bool is_match(struct finder *finder)
{
    const struct function_query *query = finder->query;
    const struct symbol *symbol = finder->symbol;

    finder->name = symbol->name;
    if (symbol->kind == SYMBOL_LABEL && strcmp(query->pattern, symbol->name) == 0)
        return true;
    if (!symbol_is_function(query->object, symbol))
        return false;
    if (finder->wants_clones) {
        finder->name = object_cloned_from(query->object, symbol->name);
        if (finder->name != symbol->name &&
            pattern_matches_function(query->pattern, query->object, finder->name, query->is_wide))
            return true;
        finder->name = symbol->name;
    }
    return pattern_matches_function(query->pattern, query->object, symbol->name, query->is_wide);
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

    if (order == 0)
        order = a->is_inlined - b->is_inlined;
    if (order == 0)
        order = (int)a->clone - (int)b->clone;
    return order ? order : compare_addresses(a, b);
}

void functions_sort(struct function_list *list)
{
    if (list->functions.count > 1)
        qsort(list->functions.items, list->functions.count, sizeof(*list->functions.items),
              by_name_then_address);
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
    functions_sort(list);
}

static int find_among(struct finder *finder, bool with_debug_file)
{
    const struct object *object = finder->query->object;
    int rc = with_debug_file ? object_load_debug_symbols(object) : object_load(object);
    size_t count;
    const struct symbol *symbols = object_symbols(object, &count);

    finder->list->functions.count = 0;
    for (size_t i = 0; rc == 0 && i < count; i++) {
        finder->symbol = &symbols[i];
        if ((symbols[i].is_from_debug_file && !with_debug_file) || !is_match(finder))
            continue;
        rc = symbols[i].kind == SYMBOL_IFUNC ? add_implementations(finder)
                                             : add_function(finder, symbols[i].address);
    }
    return rc;
}

int functions_find(const struct function_query *query, struct function_list *list)
{
    struct finder finder = {query, list, .wants_clones = pattern_is_literal(query->pattern)};
    bool is_stripped = !elf_file_section(object_elf(query->object), ".symtab");
    /* A stripped executable exports next to nothing, so a glob would be of no use without these. */
    bool needs_debug_file =
        query->is_wide || (query->object->is_executable && !finder.wants_clones);
    bool with_debug_file = needs_debug_file || (finder.wants_clones && query->may_fetch);

    if (needs_debug_file && query->may_fetch && is_stripped)
        object_fetch_debug_elf(query->object);

    int rc = find_among(&finder, with_debug_file);

    /* A function's clones are never exported. */
    if (rc == 0 && !with_debug_file && is_stripped && finder.wants_clones &&
        list->functions.count > 0)
        rc = find_among(&finder, true);
    drop_aliases(list);
    return rc;
}
