/*
 * mentions.c - tells from a unit's bytes that it cannot hold a name, which spares parsing it.
 */
#include <string.h>

#include "debuginfo/reader.h"

void mention_prepare(const struct debuginfo *info, const char *name, struct mention *out)
{
    *out = (struct mention){.name = name, .size = strlen(name) + 1};
    if (!info->has_partial_units && !dwarf_getalt(info->dwarf))
        out->strings = debuginfo_section(info, ".debug_str");
}

/* Only gcc's C is known to give each name whole, in the unit that uses it, and with no index. */
static struct bytes plain_contents(const struct debuginfo *info, struct unit *unit)
{
    Dwarf_Attribute value;
    const char *producer = dwarf_formstring(dwarf_attr(&unit->root, DW_AT_producer, &value));
    Dwarf_Off root = dwarf_dieoffset(&unit->root);
    Dwarf_Off end;
    uint8_t offset_size;

    if (!producer || strncmp(producer, "GNU C", strlen("GNU C")) != 0 ||
        !die_is_in_c(&unit->root) || unit_contents(unit).addr != unit->root.addr ||
        dwarf_nextcu(info->dwarf, root - dwarf_cuoffset(&unit->root), &end, NULL, NULL, NULL,
                     &offset_size) != 0 ||
        offset_size != sizeof(uint32_t) || end < root)
        return (struct bytes){0};

    /* The unit's stated length is not to be trusted, unless its last byte is in the section. */
    Dwarf_Die last;

    return dwarf_offdie(info->dwarf, end - 1, &last) ? (struct bytes){unit->root.addr, end - root}
                                                     : (struct bytes){0};
}

bool unit_may_mention(const struct debuginfo *info, struct unit *unit,
                      const struct mention *mention)
{
    struct bytes strings = mention->strings;
    struct bytes contents =
        strings.size >= mention->size ? plain_contents(info, unit) : (struct bytes){0};

    if (!contents.data || memmem(contents.data, contents.size, mention->name, mention->size))
        return true;
    for (size_t i = 0; i + sizeof(uint32_t) <= contents.size; i++) {
        uint32_t offset;

        memcpy(&offset, contents.data + i, sizeof(offset));
        if (offset <= strings.size - mention->size &&
            strings.data[offset] == (uint8_t)*mention->name &&
            memcmp(strings.data + offset, mention->name, mention->size) == 0)
            return true;
    }
    return false;
}
