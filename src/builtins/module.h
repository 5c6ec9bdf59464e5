/*
 * module.h - built-ins from outside dowse. src/module builds and loads them.
 */
#ifndef DOWSE_BUILTINS_MODULE_H
#define DOWSE_BUILTINS_MODULE_H

#include <stddef.h>

#include "builtins/builtin.h"

/* The function that calls a row's own, with its operands as words. It takes the row's number. */
#define MODULE_ENTRY "dowse_entry_%u"

struct module_bytes {
    const void *data; /* aligned to 8 */
    size_t size;
};

struct module {
    const char *name;
    const struct builtin *functions; /* by row; each is named "module::name" */
    uint32_t count;
    uint64_t checksum; /* of its file, once it has been loaded */

    struct module_bytes code; /* read-only, and runs at any address */
    const uint32_t *entries;  /* by row: offsets into the code */

    struct module_bytes bpf; /* an ELF object, with the functions that have no obstacle */
    const char **obstacles;  /* by row: why it cannot run in the kernel, or NULL */
};

static inline const char *module_obstacle(const struct builtin *function)
{
    return function->module->obstacles[function->row];
}

#endif
