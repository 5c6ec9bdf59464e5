#include "output/names.h"

#include <string.h>

#include "base/number.h"
#include "symbols/space.h"

/* A newline parts the frames of a stack, so a name from a strange file must not hold one. */
void names_append_text(struct text *out, const char *name)
{
    size_t length;

    while (name[length = strcspn(name, "\n")]) {
        text_append(out, name, length);
        text_puts(out, "\\n");
        name += length + 1;
    }
    text_append(out, name, length);
}

void names_append_known(struct text *out, const struct address_name *name, uint64_t address,
                        enum name_detail detail)
{
    uint64_t offset = name->offset + (detail == NAME_RETURN_ADDRESS && address);

    if (name->module) {
        names_append_text(out, name->module);
        if (detail == NAME_MODULE)
            return;
        text_puts(out, "`");
    }
    if (!name->module || !name->function || detail == NAME_UNRESOLVED) {
        number_append_hex(out, address);
        return;
    }
    names_append_text(out, name->function);
    if (detail != NAME_FUNCTION && offset) {
        text_puts(out, "+");
        number_append_hex(out, offset);
    }
}

void names_append(struct text *out, struct space *space, uint64_t address, enum name_detail detail)
{
    struct address_name name = {0};

    if (space)
        space_name_address(space, address - (detail == NAME_RETURN_ADDRESS && address), &name);
    names_append_known(out, &name, address, detail);
}
