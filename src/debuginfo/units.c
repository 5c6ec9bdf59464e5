/*
 * units.c - the compilation units, the functions in them, and ways to read an entry.
 */
#include <string.h>

#include "debuginfo/code.h"

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out)
{
    Dwarf_Attribute value;

    if (!dwarf_formref_die(dwarf_attr_integrate(die, attribute, &value), out))
        return false;
    /* A stub may stand for a type that has a unit of its own. */
    return !dwarf_attr(out, DW_AT_signature, &value) || dwarf_formref_die(&value, out);
}

bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *out)
{
    Dwarf_Attribute value;

    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), out) == 0;
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    bool flag;

    return dwarf_formflag(dwarf_attr_integrate(die, attribute, &value), &flag) == 0 && flag;
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
    Dwarf_Die origin = *die;
    Dwarf_Die next;

    for (int i = 0; i < LONGEST_CHAIN && dwarf_hasattr(&origin, DW_AT_abstract_origin) &&
                    die_follow(&origin, DW_AT_abstract_origin, &next);
         i++)
        origin = next;
    return origin;
}

bool die_is_record(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);

    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool die_is_declaration(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_declaration);
}

static int language_of(Dwarf_Die *die)
{
    Dwarf_Die root;

    return dwarf_diecu(die, &root, NULL, NULL) ? dwarf_srclang(&root) : -1;
}

/* The codes that came after DWARF 5. */
enum {
    LANGUAGE_CXX17 = 0x2a,
    LANGUAGE_CXX20 = 0x2b,
    LANGUAGE_C17 = 0x2c,
};

bool die_is_from_gcc(Dwarf_Die *die)
{
    const char *producer = NULL;
    Dwarf_Attribute value;
    Dwarf_Die root;

    if (dwarf_diecu(die, &root, NULL, NULL))
        producer = dwarf_formstring(dwarf_attr_integrate(&root, DW_AT_producer, &value));
    return producer && strncmp(producer, "GNU ", strlen("GNU ")) == 0;
}

bool die_is_in_rust(Dwarf_Die *die)
{
    return language_of(die) == DW_LANG_Rust;
}

bool die_is_in_c(Dwarf_Die *die)
{
    int language = language_of(die);

    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17;
}

bool die_is_in_cxx(Dwarf_Die *die)
{
    int language = language_of(die);

    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == LANGUAGE_CXX17 || language == LANGUAGE_CXX20;
}

/* .debug_aranges would say the same, but clang writes none. */
static void list_ranges(struct debuginfo *info, Dwarf_Die *root)
{
    struct unit_range range = {.unit = info->units.count - 1};
    Dwarf_Addr base;
    ptrdiff_t next = 0;

    while ((next = dwarf_ranges(root, next, &base, &range.code.start, &range.code.end)) > 0)
        debuginfo_grew(info, vector_push(&info->ranges, range));
}

void units_list(struct debuginfo *info)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;

    while (dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0) {
        /* A partial unit is reached through those that import it. */
        if (!root.addr || dwarf_tag(&root) == DW_TAG_partial_unit) {
            info->has_partial_units = true;
            continue;
        }
        if (debuginfo_grew(info, vector_push(&info->units, (struct unit){.root = root})))
            list_ranges(info, &root);
    }
}

Dwarf_Die unit_contents(struct unit *unit)
{
    Dwarf_Die split;
    uint8_t kind;

    if (dwarf_cu_info(unit->root.cu, NULL, &kind, NULL, &split, NULL, NULL, NULL) != 0 ||
        kind != DW_UT_skeleton)
        return unit->root;
    unit->lacks_split_file = !split.addr;
    return split.addr ? split : unit->root;
}

/* Code that the linker dropped is said to be at or near zero, or where its twin is. */
static void add_function(struct debuginfo *info, struct unit *unit, Dwarf_Die *die)
{
    struct described_function function = {*die, unit, unit->functions};
    struct position entry;

    if (!die_entry(die, &entry) || entry.address == 0 ||
        !object_has_code_at(info->object, entry.address + info->object->bias) ||
        map_get(&info->functions, &entry.address, sizeof(entry.address)))
        return;

    struct described_function *kept =
        debuginfo_keep(info, arena_copy(&info->arena, &function, sizeof(function)));

    if (kept && debuginfo_grew(
                    info, map_put(&info->functions, &entry.address, sizeof(entry.address), kept)))
        unit->functions = kept;
}

static void add_functions(struct debuginfo *info, struct unit *unit, Dwarf_Die *parent, int depth)
{
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);

        if (tag == DW_TAG_subprogram && die_is_declaration(&child))
            continue;
        if (tag == DW_TAG_subprogram)
            add_function(info, unit, &child);
        if (depth < LONGEST_CHAIN &&
            (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
             tag == DW_TAG_lexical_block || die_is_record(&child)))
            add_functions(info, unit, &child, depth + 1);
    }
}

void units_load_functions(struct debuginfo *info, struct unit *unit)
{
    if (unit->has_functions)
        return;

    Dwarf_Die contents = unit_contents(unit);

    add_functions(info, unit, &contents, 0);
    unit->has_functions = true;
}

static struct unit *unit_if_holding(const struct debuginfo *info, size_t index, uint64_t address)
{
    const struct unit_range *range = &info->ranges.items[index];

    return range->code.start <= address && address < range->code.end
               ? &info->units.items[range->unit]
               : NULL;
}

bool units_find_function(struct debuginfo *info, uint64_t address, Dwarf_Die *out)
{
    uint64_t entry = address - info->object->bias;
    const struct described_function *found = map_get(&info->functions, &entry, sizeof(entry));

    /* Code that the linker dropped is said to be at zero, so several units may claim an address. */
    for (size_t i = 0; !found && i < info->ranges.count; i++) {
        struct unit *unit = unit_if_holding(info, i, entry);

        if (!unit || unit->has_functions)
            continue;
        units_load_functions(info, unit);
        found = map_get(&info->functions, &entry, sizeof(entry));
    }
    if (found)
        *out = found->die;
    return found;
}

const struct described_function *units_function_holding(struct debuginfo *info, uint64_t address)
{
    uint64_t place = address - info->object->bias;

    for (size_t i = 0; i < info->ranges.count; i++) {
        struct unit *unit = unit_if_holding(info, i, place);

        if (!unit)
            continue;
        units_load_functions(info, unit);
        for (struct described_function *one = unit->functions; one; one = one->next)
            if (dwarf_haspc(&one->die, place) > 0)
                return one;
    }
    return NULL;
}

bool debuginfo_has_function(const struct object *object, uint64_t address)
{
    struct debuginfo *info = debuginfo_open(object, false);
    Dwarf_Die die;

    return info && units_find_function(info, address, &die);
}

const struct unit *units_find_incomplete(const struct debuginfo *info, uint64_t address)
{
    for (size_t i = 0; i < info->ranges.count; i++) {
        const struct unit *unit = unit_if_holding(info, i, address - info->object->bias);

        if (unit && unit->lacks_split_file)
            return unit;
    }
    return NULL;
}
