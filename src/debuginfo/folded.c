/*
 * folded.c - finds a function that gcc has turned into a jump to an equal one.
 *
 * A function that only makes a tail call looks the same, but DWARF gives that one its address.
 */
#include "debuginfo/code.h"

const char *debuginfo_find_folded(const struct object *object, uint64_t address)
{
    struct debuginfo *info = debuginfo_open(object, false);
    const struct described_function *function = info ? units_function_holding(info, address) : NULL;
    struct position entry;
    Dwarf_Attribute value;

    if (!function)
        return NULL;

    Dwarf_Die root = unit_contents(function->unit);

    FOR_EACH_CHILD (child, &root) {
        if (dwarf_tag(&child) != DW_TAG_subprogram || die_is_declaration(&child) ||
            dwarf_hasattr(&child, DW_AT_inline) || die_entry(&child, &entry))
            continue;

        const char *name =
            dwarf_formstring(dwarf_attr_integrate(&child, DW_AT_linkage_name, &value))
                ?: dwarf_diename(&child);
        uint64_t other = name ? object_find_symbol(object, name) : 0;

        if (other && function_only_jumps_to(object, other) == address &&
            !units_function_holding(info, other))
            return object_demangle(object, name);
    }
    return NULL;
}
