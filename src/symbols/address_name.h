/*
 * address_name.h - what an address is called, in a process or in the kernel.
 */
#ifndef DOWSE_SYMBOLS_ADDRESS_NAME_H
#define DOWSE_SYMBOLS_ADDRESS_NAME_H

#include <stdint.h>

struct address_name {
    const char *module;   /* "jit" for a name from a perf map; NULL outside every object */
    const char *function; /* NULL outside every symbol; demangled; may name data */
    uint64_t offset;      /* from the symbol; with no symbol, from the module's bias */
};

#endif
