/*
 * outermost.c - tells the frame at which a whole stack ends from one at which a walk gave up.
 */
#include <string.h>

#include "arch/arch.h"
#include "base/vector.h"
#include "symbols/frame_rows.h"
#include "symbols/object.h"

enum {
    ENTRY_CODE_SIZE = 64
};

static bool has_no_caller(const struct object *object, uint64_t address)
{
    const struct frame_entry *entry = frames_holding(object, address);
    struct frame_rows rows;

    if (!entry)
        return false;
    for (frame_rows_start(&rows, object, entry); frame_rows_next(&rows);)
        if (address < rows.row.end)
            return rows.state.columns[ARCH_RETURN_ADDRESS].kind == RULE_UNDEFINED;
    return false;
}

/* These start a thread or a coroutine, and their call frame information does not say so. */
static bool is_named_as_start(const struct object *object, uint64_t address)
{
    static const char *const names[] = {"_start",         "_dl_start_user",  "__clone",
                                        "clone",          "__start_context", "runtime.goexit",
                                        "runtime.mstart", "runtime.rt0_go"};
    const struct symbol *symbol = object_symbol_holding(object, address);

    for (size_t i = 0; symbol && i < ARRAY_LENGTH(names); i++) {
        size_t length = strlen(names[i]);

        if (strncmp(symbol->name, names[i], length) == 0 && strchr(".", symbol->name[length]))
            return true;
    }
    return false;
}

bool space_is_outermost(const struct space *space, uint64_t address)
{
    const struct object *object = space_object_at(space, address);
    const Elf64_Ehdr *header = object ? elf64_getehdr(object_elf(object)->handle) : NULL;

    if (!header || object_load(object) < 0)
        return false;
    return has_no_caller(object, address - 1) ||
           address - object->bias - header->e_entry < ENTRY_CODE_SIZE ||
           (object_load_debug_symbols(object) == 0 &&
            (is_named_as_start(object, address - 1) || is_named_as_start(object, address)));
}
