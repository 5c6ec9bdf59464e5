/*
 * kallsyms.h - the symbols of the running kernel and its modules.
 */
#ifndef DOWSE_SYMBOLS_KALLSYMS_H
#define DOWSE_SYMBOLS_KALLSYMS_H

#include <stdbool.h>
#include <stddef.h>

#include "symbols/address_name.h"

#define KERNEL_MODULE "vmlinux"

struct kallsyms;

struct kernel_symbol {
    uint64_t address;
    const char *name;
    const char *module;
    uint8_t obscurity; /* of the names of one address, users know the least obscure */
};

/*
 * Takes over text in the form of /proc/kallsyms, which is from malloc. Where the kernel hides its
 * addresses there are no symbols. Returns NULL when memory runs out.
 */
struct kallsyms *kallsyms_parse(char *text);
void kallsyms_destroy(struct kallsyms *kallsyms);

size_t kallsyms_count(const struct kallsyms *kallsyms);

/* `module` may be NULL for any. Returns NULL if there is no such symbol. */
const struct kernel_symbol *kallsyms_find(const struct kallsyms *kallsyms, const char *module,
                                          const char *name);

/* The distance to the next symbol, which bounds this one's size. */
uint64_t kallsyms_room(const struct kallsyms *kallsyms, const struct kernel_symbol *symbol);

void kallsyms_name_address(const struct kallsyms *kallsyms, uint64_t address,
                           struct address_name *out);

#endif
