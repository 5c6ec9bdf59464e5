/*
 * names.c - finds types, enumerators, variables and prototypes by name.
 *
 * A query looks first at one function and its unit. Failing that, units are added to an index by
 * name. C lets each unit mean something else by a name, so all are read and compared; C++ does
 * not, so there the first exact match ends the search.
 */
#include <string.h>

#include "debuginfo/reader.h"
#include "symbols/thread_local.h"

/* A namespace, a class or an enum. */
struct scope {
    const char *name;
    const struct scope *outer;
    bool is_optional; /* a plain enum, whose enumerators are also in the scope around it */
};

/* One of the entries that have a name. */
struct named {
    Dwarf_Die die;
    Dwarf_Die parent;
    const struct scope *scope;
    const char *file;
    bool is_cxx;
    struct named *next;
};

struct indexer {
    struct debuginfo *info;
    struct map *names;
    struct map *imported;
    const char *only; /* the one name that is wanted, or NULL */
    const char *file;
    bool is_cxx;
};

enum fit {
    FIT_NONE,
    FIT_INNER, /* the name has more scope than was given */
    FIT_EXACT
};

struct choice {
    const struct named *best;
    const struct named *rival; /* fits as well, but means something else */
    enum fit fit;
};

static void add_name(struct indexer *indexer, const char *name, const struct named *model)
{
    struct debuginfo *info = indexer->info;

    if (!name || (indexer->only && strcmp(name, indexer->only) != 0))
        return;

    struct named *named = debuginfo_keep(info, arena_copy(&info->arena, model, sizeof(*model)));
    if (named) {
        named->next = map_get_string(indexer->names, name);
        debuginfo_grew(info, map_put_string(indexer->names, name, named));
    }
}

static const struct scope *enter_scope(struct indexer *indexer, Dwarf_Die *die,
                                       const struct scope *outer)
{
    struct scope scope = {dwarf_diename(die), outer,
                          dwarf_tag(die) == DW_TAG_enumeration_type
                              ? !die_flag(die, DW_AT_enum_class)
                              : die_flag(die, DW_AT_export_symbols)};

    if (!indexer->is_cxx || !scope.name)
        return outer;
    return debuginfo_keep(indexer->info, arena_copy(&indexer->info->arena, &scope, sizeof(scope)));
}

static void add_children(struct indexer *indexer, Dwarf_Die *parent, const struct scope *scope,
                         int depth);

static void add_import(struct indexer *indexer, Dwarf_Die *import, int depth)
{
    Dwarf_Die unit;

    if (die_follow(import, DW_AT_import, &unit) &&
        !map_get(indexer->imported, (const void *)&unit.addr, sizeof(unit.addr)) &&
        debuginfo_grew(indexer->info, map_put(indexer->imported, (const void *)&unit.addr,
                                              sizeof(unit.addr), indexer)))
        add_children(indexer, &unit, NULL, depth + 1);
}

static void add_children(struct indexer *indexer, Dwarf_Die *parent, const struct scope *scope,
                         int depth)
{
    if (depth > LONGEST_CHAIN)
        return;
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        bool is_tagged = tag == DW_TAG_enumeration_type || die_is_record(&child);

        if (tag == DW_TAG_imported_unit)
            add_import(indexer, &child, depth);
        if (tag == DW_TAG_typedef || tag == DW_TAG_enumerator ||
            (is_tagged && !die_is_declaration(&child)) ||
            (tag == DW_TAG_variable && dwarf_hasattr(&child, DW_AT_location)) ||
            (tag == DW_TAG_subprogram && !indexer->is_cxx))
            add_name(indexer, dwarf_diename(&child),
                     &(struct named){child, *parent, scope, indexer->file, indexer->is_cxx, NULL});
        if (is_tagged || tag == DW_TAG_namespace)
            add_children(indexer, &child, enter_scope(indexer, &child, scope), depth + 1);
    }
}

static void add_unit(struct indexer *indexer, Dwarf_Die *root)
{
    indexer->file = basename(dwarf_diename(root) ?: "");
    indexer->is_cxx = die_is_in_cxx(root);
    add_children(indexer, root, NULL, 0);
}

static const char *last_part(const char *name)
{
    const char *last = name;
    int depth = 0;

    for (; *name; name++) {
        depth += (*name == '<') - (*name == '>');
        if (depth == 0 && name[0] == ':' && name[1] == ':')
            last = name + 2;
    }
    return last;
}

/* Compares the scope that was written, `length` bytes that end in "::", with the one it has. */
static enum fit fit_scope(const char *written, size_t length, const struct scope *scope)
{
    for (; scope; scope = scope->outer) {
        size_t size = strlen(scope->name) + 2;

        if (size <= length && strncmp(written + length - size, scope->name, size - 2) == 0 &&
            (size == length || written[length - size - 1] == ':'))
            length -= size;
        else if (!scope->is_optional)
            return length ? FIT_NONE : FIT_INNER;
    }
    return length ? FIT_NONE : FIT_EXACT;
}

/* A C++ variable is defined outside the namespace or the class that declares it. */
static enum fit fit_variable(struct debuginfo *info, const char *written, Dwarf_Die variable)
{
    Dwarf_Die declaration = die_origin(&variable);

    if (dwarf_hasattr(&declaration, DW_AT_specification))
        die_follow(&declaration, DW_AT_specification, &declaration);

    const char *full = class_full_name(info, &declaration, dwarf_diename(&variable));
    size_t extra = strlen(full) - strlen(written);

    if (strlen(full) < strlen(written) || strcmp(full + extra, written) != 0)
        return FIT_NONE;
    if (extra == 0)
        return FIT_EXACT;
    return full[extra - 1] == ':' ? FIT_INNER : FIT_NONE;
}

struct variable_address {
    uint64_t value;
    bool is_thread_local; /* so it is an offset in the object's block */
};

/* Fails for a variable that the linker dropped. */
static bool find_address(Dwarf_Die *variable, struct variable_address *out)
{
    Dwarf_Attribute location;
    Dwarf_Attribute indexed;
    Dwarf_Op *steps;
    size_t count;

    *out = (struct variable_address){0};
    if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &location), &steps, &count) != 0)
        return false;
    if (count == 1)
        return location_read_address(&location, steps, &out->value) && out->value;
    out->is_thread_local = count == 2 && (steps[1].atom == DW_OP_form_tls_address ||
                                          steps[1].atom == DW_OP_GNU_push_tls_address);
    if (!out->is_thread_local)
        return false;
    out->value = steps->number;
    return (steps->atom >= DW_OP_const1u && steps->atom <= DW_OP_consts) ||
           (dwarf_getlocation_attr(&location, steps, &indexed) == 0 &&
            dwarf_formudata(&indexed, &out->value) == 0);
}

static bool is_of_kind(const struct named *named, enum debug_name_kind kind)
{
    Dwarf_Die die = named->die;
    int tag = dwarf_tag(&die);
    struct variable_address address;

    switch (kind) {
    case DEBUG_NAME_STRUCT:
        return tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
    case DEBUG_NAME_UNION:
        return tag == DW_TAG_union_type;
    case DEBUG_NAME_ENUM:
        return tag == DW_TAG_enumeration_type;
    case DEBUG_NAME_TYPEDEF:
        return tag == DW_TAG_typedef ||
               (named->is_cxx && (tag == DW_TAG_enumeration_type || die_is_record(&die)));
    case DEBUG_NAME_ENUMERATOR:
        return tag == DW_TAG_enumerator;
    case DEBUG_NAME_VARIABLE:
        return tag == DW_TAG_variable && find_address(&die, &address);
    case DEBUG_NAME_PROTOTYPE:
        return tag == DW_TAG_subprogram && die_flag(&die, DW_AT_prototyped) &&
               die_flag(&die, DW_AT_external);
    }
    return false;
}

/* A prototype's outline is that of its types. One that names its parameters has a layout. */
static struct likeness likeness_of_prototype(Dwarf_Die *function)
{
    struct likeness likeness = {0};
    Dwarf_Die origin = die_origin(function);

    FOR_EACH_CHILD (child, &origin) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        likeness.outline = likeness.outline * 31 + likeness_of_target(&child).outline;
        likeness.layout |= dwarf_diename(&child) != NULL;
    }
    return likeness;
}

static struct likeness meaning_of(const struct named *named)
{
    Dwarf_Die die = named->die;
    struct likeness meaning = {0};
    struct variable_address address;

    if (dwarf_tag(&die) == DW_TAG_subprogram)
        return likeness_of_prototype(&die);
    if (dwarf_tag(&die) == DW_TAG_enumerator)
        die_number(&die, DW_AT_const_value, &meaning.outline);
    else if (find_address(&die, &address))
        meaning.outline = address.value;
    else
        return likeness_of(&die);
    return meaning;
}

static bool is_in_c(const struct named *named)
{
    Dwarf_Die die = named->die;
    Dwarf_Die origin = die_origin(&die);

    return die_is_in_c(&origin);
}

static struct choice choose(struct debuginfo *info, const struct map *names,
                            const struct debug_query *query)
{
    const char *bare = last_part(query->name);
    struct choice choice = {0};
    struct likeness chosen = {0};

    for (const struct named *named = map_get_string(names, bare); named; named = named->next) {
        if (!is_of_kind(named, query->kind))
            continue;

        enum fit fit = query->kind == DEBUG_NAME_VARIABLE && !is_in_c(named)
                           ? fit_variable(info, query->name, named->die)
                           : fit_scope(query->name, (size_t)(bare - query->name), named->scope);

        if (fit == FIT_NONE || fit < choice.fit)
            continue;

        struct likeness meaning = meaning_of(named);
        if (fit > choice.fit) {
            choice = (struct choice){.best = named, .fit = fit};
            chosen = meaning;
        } else if (!likenesses_agree(chosen, meaning)) {
            choice.rival = named;
        } else if (!chosen.layout) {
            choice.best = named;
            chosen = meaning;
        }
    }
    return choice;
}

/* Looks in one unit, or in one function, and leaves the object's index as it is. */
static struct choice search_within(struct debuginfo *info, Dwarf_Die *die,
                                   const struct debug_query *query)
{
    struct map names = {0};
    struct map imported = {0};
    struct indexer indexer = {info, &names, &imported, last_part(query->name), NULL, false};

    add_unit(&indexer, die);

    struct choice choice = choose(info, &names, query);
    map_release(&imported);
    map_release(&names);
    return choice;
}

static struct choice search_file(struct debuginfo *info, const struct debug_query *query)
{
    struct choice choice = {0};

    for (size_t i = 0; !choice.best && i < info->units.count; i++) {
        Dwarf_Die root = unit_contents(&info->units.items[i]);

        if (strcmp(basename(dwarf_diename(&root) ?: ""), query->file) == 0)
            choice = search_within(info, &root, query);
    }
    return choice;
}

static bool is_conclusive(const struct choice *choice, const struct debug_query *query)
{
    return choice->fit == FIT_EXACT && choice->best->is_cxx && query->kind <= DEBUG_NAME_TYPEDEF;
}

static struct choice search_everywhere(struct debuginfo *info, const struct debug_query *query)
{
    struct indexer indexer = {.info = info, .names = &info->names, .imported = &info->imported};
    struct choice choice = choose(info, &info->names, query);

    while (info->named_units < info->units.count && !is_conclusive(&choice, query)) {
        Dwarf_Die root = unit_contents(&info->units.items[info->named_units++]);

        add_unit(&indexer, &root);
        if (indexer.is_cxx || info->named_units == info->units.count)
            choice = choose(info, &info->names, query);
    }
    return choice;
}

/* Each probe of a clause asks the same. `root` is a unit's, or NULL for the whole object. */
static struct choice search_once(struct debuginfo *info, Dwarf_Die *root,
                                 const struct debug_query *query)
{
    struct text key = {0};

    text_printf(&key, "%p %p %d %s", (void *)info->dwarf, root ? root->addr : NULL, query->kind,
                query->name);

    struct choice *known = map_get_string(&info->choices, text_string(&key));
    if (known) {
        text_release(&key);
        return *known;
    }

    struct choice choice = root ? search_within(info, root, query) : search_everywhere(info, query);
    known = debuginfo_keep(info, arena_copy(&info->arena, &choice, sizeof(choice)));
    debuginfo_grew(info,
                   key.failed ? -ENOMEM : map_put_string(&info->choices, text_string(&key), known));
    text_release(&key);
    return choice;
}

/* For code that is not a function's entry: a line, an inlined copy or a marker. */
static struct choice search_unit_holding(struct debuginfo *info, const struct debug_query *query)
{
    uint64_t address = query->near - info->object->bias;

    for (size_t i = 0; i < info->ranges.count; i++) {
        const struct unit_range *range = &info->ranges.items[i];

        /* Code that the linker dropped is said to be at zero. */
        if (range->code.start && range->code.start <= address && address < range->code.end) {
            Dwarf_Die root = unit_contents(&info->units.items[range->unit]);

            return search_once(info, &root, query);
        }
    }
    return (struct choice){0};
}

/* After link-time optimisation, the function's source is in another unit than its code. */
static struct choice search_near(struct debuginfo *info, const struct debug_query *query)
{
    struct choice choice = {0};
    Dwarf_Die places[4];

    if (!query->near)
        return choice;
    if (!units_find_function(info, query->near, &places[0]))
        return search_unit_holding(info, query);
    places[1] = die_origin(&places[0]);
    if (!dwarf_diecu(&places[1], &places[2], NULL, NULL) ||
        !dwarf_diecu(&places[0], &places[3], NULL, NULL))
        return choice;
    for (size_t i = 0; !choice.best && i < ARRAY_LENGTH(places); i++)
        if (i == 0 || places[i].addr != places[i - 1].addr)
            choice = (i < 2 ? search_within : search_once)(info, &places[i], query);
    return choice;
}

bool names_find_entry(struct debuginfo *info, enum debug_name_kind kind, const char *name,
                      Dwarf_Die *out)
{
    struct choice choice =
        search_everywhere(info, &(struct debug_query){.kind = kind, .name = name});

    if (choice.fit != FIT_EXACT || choice.rival)
        return false;
    *out = choice.best->die;
    return true;
}

static struct debug_answer make_answer(struct debuginfo *info, struct named named)
{
    struct debug_answer answer = {0};
    struct variable_address address;

    if (dwarf_tag(&named.die) == DW_TAG_enumerator) {
        answer.type = types_read(info, &named.parent);
        die_number(&named.die, DW_AT_const_value, &answer.value);
    } else if (find_address(&named.die, &address)) {
        answer.base = address.is_thread_local ? debuginfo_thread_block(info) : NULL;
        answer.value = address.value + (address.is_thread_local ? 0 : info->object->bias);
        if (answer.base || !address.is_thread_local)
            answer.type = types_read_target(info, &named.die);
    } else {
        answer.type = types_read(info, &named.die);
    }
    return answer;
}

static const struct type *type_of_size(struct debuginfo *info, uint64_t size)
{
    const struct type *type = type_integer(size, true);

    return type->size == size
               ? type
               : debuginfo_keep(info, type_array(&info->arena, type_basic(BASIC_CHAR), size));
}

/* The symbol may be an alias of a variable that DWARF describes. If not, only its size is known. */
static struct debug_answer answer_from_symbols(struct debuginfo *info, const char *name)
{
    const struct object *object = info->object;
    uint64_t address = object_find_symbol(object, name);
    const struct symbol *symbol = address && debuginfo_grew(info, object_load_debug_symbols(object))
                                      ? object_symbol_from(object, address)
                                      : NULL;
    size_t count;
    const struct symbol *symbols = object_symbols(object, &count);
    uint64_t size;
    Dwarf_Die die;

    if (!symbol && object_find_thread_symbol(object, name, &address, &size) &&
        debuginfo_thread_block(info))
        return (struct debug_answer){type_of_size(info, size), address, info->thread_block};
    if (!symbol || symbol->address != address || symbol->kind != SYMBOL_DATA)
        return (struct debug_answer){0};
    for (const struct symbol *alias = symbol; alias < symbols + count && alias->address == address;
         alias++)
        if (names_find_entry(info, DEBUG_NAME_VARIABLE, alias->name, &die))
            return (struct debug_answer){types_read_target(info, &die), address, NULL};
    return (struct debug_answer){type_of_size(info, symbol->size), address, NULL};
}

static int report_rivals(const struct choice *choice, const char *name, struct error *err)
{
    const struct named *best = choice->best;

    if (choice->fit == FIT_INNER)
        return error_set(err, -EINVAL, "several things are named %s; give its scope, as in %s::%s",
                         name, best->scope ? best->scope->name : "NAMESPACE", last_part(name));
    return error_set(err, -EINVAL, "%s and %s mean different things by %s; choose one, as in %s`%s",
                     choice->rival->file, best->file, name, best->file, name);
}

int debuginfo_find(const struct object *object, const struct debug_query *query,
                   struct debug_answer *out, struct error *err)
{
    struct debuginfo *info = debuginfo_open(object, query->may_fetch);

    *out = (struct debug_answer){0};
    if (!info)
        return error_no_memory(err);

    struct choice choice = query->file ? search_file(info, query) : search_near(info, query);
    if (!choice.best && !query->file && !query->is_only_near)
        choice = search_once(info, NULL, query);
    if (choice.rival)
        return report_rivals(&choice, query->name, err);
    if (choice.best)
        *out = make_answer(info, *choice.best);
    else if (query->kind == DEBUG_NAME_VARIABLE && !query->file)
        *out = answer_from_symbols(info, query->name);
    return info->failed ? error_no_memory(err) : 0;
}

const char *debuginfo_suggest(const struct object *object, enum debug_name_kind kind,
                              struct suggestions *suggestions)
{
    struct debuginfo *info = debuginfo_open(object, false);
    size_t cursor = 0;

    for (struct named *named; info && (named = map_next(&info->names, &cursor));) {
        while (named && !is_of_kind(named, kind))
            named = named->next;
        if (named)
            suggestions_offer(suggestions, dwarf_diename(&named->die));
    }
    return info ? info->absence : NULL;
}
