/*
 * inspect.h - looks through a module's machine code for what would harm a traced process.
 *
 * This catches mistakes. It is no defence against a module that means harm.
 */
#ifndef DOWSE_ARCH_X86_64_MODULE_INSPECT_H
#define DOWSE_ARCH_X86_64_MODULE_INSPECT_H

#include "base/vector.h"
#include "module/parts.h"

struct linked_function {
    const char *name;
    uint64_t start, end; /* in the code */

    /* inspect_code's own, and zero at first. */
    uint64_t depth;                        /* bytes of stack, with all that it calls */
    const struct linked_function *largest; /* the frame of that chain that is most to blame */
    uint64_t frame;
    bool is_entered, is_done;
};

int inspect_code(struct module_bytes code, struct linked_function *functions, size_t count,
                 struct error *err);

#endif
