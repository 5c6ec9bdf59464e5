/*
 * scope.c - lists the variables that are in scope at a site.
 */
#include <string.h>

#include "debuginfo/code.h"
#include "debuginfo/function.h"

struct lister {
    struct debuginfo *info;
    const struct site *site;
    bool is_in_prologue;
    VECTOR(struct argument) locals;
};

const struct site *sites_intern(struct debuginfo *info, const struct site *like)
{
    const uint64_t key[] = {like->position.address, like->position.view, like->outer.line,
                            like->is_entry, (uintptr_t)like->instance.addr};
    struct site *site = map_get(&info->sites, key, sizeof(key));

    if (site)
        return site;
    site = debuginfo_keep(info, arena_copy(&info->arena, like, sizeof(*like)));
    return site && debuginfo_grew(info, map_put(&info->sites, key, sizeof(key), site)) ? site
                                                                                       : NULL;
}

static bool is_listed(const struct lister *lister, const char *name)
{
    for (size_t i = 0; i < lister->locals.count; i++)
        if (strcmp(lister->locals.items[i].name, name) == 0)
            return true;
    return false;
}

/* DWARF puts a variable in scope for all of its block, though it holds rubbish until it is set. */
static bool is_declared_yet(const struct site *site, Dwarf_Die *variable)
{
    if (dwarf_tag(variable) == DW_TAG_formal_parameter)
        return true;
    if (site->is_entry)
        return false;

    struct coordinates declared = die_declared_at(variable);

    return !site->outer.line || declared.line <= site->outer.line ||
           !files_agree(declared.file, site->outer.name);
}

static void add_variables(struct lister *lister, Dwarf_Die *block)
{
    FOR_EACH_CHILD (child, block) {
        int tag = dwarf_tag(&child);
        struct argument variable = {.name = dwarf_diename(&child)};

        if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) || !variable.name ||
            die_is_declaration(&child) || is_listed(lister, variable.name) ||
            !is_declared_yet(lister->site, &child))
            continue;
        variable.type = types_read_target(lister->info, &child);
        variable_place(lister->info, lister->site, &child, lister->is_in_prologue, &variable);
        debuginfo_grew(lister->info, vector_push(&lister->locals, variable));
    }
}

/* An inner block comes first, as its names hide the outer ones. */
static void add_block(struct lister *lister, Dwarf_Die *block, int depth)
{
    Dwarf_Die origin = die_origin(block);

    FOR_EACH_CHILD (child, block) {
        if (depth < LONGEST_CHAIN && dwarf_tag(&child) == DW_TAG_lexical_block &&
            dwarf_haspc(&child, lister->site->position.address) > 0)
            add_block(lister, &child, depth + 1);
    }
    add_variables(lister, block);
    /* A copy leaves out its static variables, and those that have no place. */
    if (origin.addr != block->addr)
        add_variables(lister, &origin);
}

static void list_arguments(const struct lister *lister, struct signature *out)
{
    struct debuginfo *info = lister->info;
    struct function function = {.die = lister->site->instance};

    function_read_source(info, &function);

    struct argument *arguments =
        debuginfo_keep(info, arena_array(&info->arena, function.count + 1, sizeof(*arguments)));
    if (!arguments)
        return;
    for (size_t i = 0; i < function.count; i++) {
        struct parameter *parameter = &function.parameters[i];

        arguments[i] = (struct argument){.name = parameter->name,
                                         .type = parameter->type,
                                         .place = ARGUMENT_LOST,
                                         .loss = "the compiler optimised it out"};
        if (parameter->instance.addr)
            variable_place(info, lister->site, &parameter->instance, lister->is_in_prologue,
                           &arguments[i]);
    }
    out->numbered = out->named = arguments;
    out->numbered_count = out->named_count = function.count;
    out->is_variadic = function.is_variadic;
    out->untyped = untyped_from_source(info, &function, arguments);
}

static bool is_in_prologue(struct debuginfo *info, const struct site *site)
{
    const struct described_function *function = units_function_holding(info, site->outer.address);
    Dwarf_Die die = site->function;
    struct position entry;

    if (!function || !die_entry(&die, &entry) || site->instance.addr != die.addr)
        return false;

    const struct rows *rows = rows_of(info, function->unit);
    uint64_t offset = site->position.address - entry.address;

    return offset == 0 || offset < rows_find_body(rows, &die) - entry.address;
}

static void describe(struct debuginfo *info, const struct site *site, struct scope *scope)
{
    struct lister lister = {.info = info, .site = site};
    Dwarf_Die instance = site->instance;
    Dwarf_Die origin = instance.addr ? die_origin(&instance) : instance;

    if (!instance.addr || !function_has_types(&origin)) {
        scope->arguments.absence = scope->locals.absence =
            info->dwarf ? debuginfo_phrase(info,
                                           "the debug information of %s has no variables there; "
                                           "build that file with -g",
                                           info->object->name)
                        : info->absence;
        scope->arguments.untyped = untyped_all_lost(info, scope->arguments.absence);
        return;
    }
    lister.is_in_prologue = is_in_prologue(info, site);
    list_arguments(&lister, &scope->arguments);
    add_block(&lister, &instance, 0);
    if (lister.locals.count > 0)
        scope->locals.named =
            debuginfo_keep(info, arena_copy(&info->arena, lister.locals.items,
                                            lister.locals.count * sizeof(struct argument)));
    scope->locals.named_count = scope->locals.named ? lister.locals.count : 0;
    vector_release(&lister.locals);
}

static Dwarf_Die find_innermost(Dwarf_Die function, uint64_t address)
{
    Dwarf_Die block = function;

    for (int depth = 0; depth < LONGEST_CHAIN && (block = die_child_holding(&block, address)).addr;
         depth++)
        if (dwarf_tag(&block) == DW_TAG_inlined_subroutine)
            function = block;
    return function;
}

static const struct site *site_at(struct debuginfo *info, uint64_t address)
{
    const struct described_function *function = units_function_holding(info, address);
    struct site like = {.outer.address = address,
                        .position = {address - info->object->bias, LAST_VIEW}};

    if (function) {
        like.function = function->die;
        like.instance = find_innermost(like.function, like.position.address);
    }
    return sites_intern(info, &like);
}

int debuginfo_scope(const struct object *object, const struct source_site *site, uint64_t address,
                    const struct scope **out, struct error *err)
{
    struct debuginfo *info = debuginfo_open(object, true);
    struct site *whole = (struct site *)site;

    if (info && !whole)
        whole = (struct site *)site_at(info, address);
    if (!info || !whole)
        return error_no_memory(err);
    if (!whole->scope &&
        (whole->scope = debuginfo_keep(info, arena_alloc(&info->arena, sizeof(*whole->scope)))))
        describe(info, whole, whole->scope);
    *out = whole->scope;
    return info->failed ? error_no_memory(err) : 0;
}
