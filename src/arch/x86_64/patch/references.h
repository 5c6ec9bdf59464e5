/*
 * references.h - every place in an object that might be a 32-bit jump or call, by target.
 *
 * Decoding all of libc takes longer than dowse's whole start-up may. So this looks only at bytes,
 * and finds each real jump along with some false ones; users decode the few that matter.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_REFERENCES_H
#define DOWSE_ARCH_X86_64_PATCH_REFERENCES_H

#include "symbols/object.h"

/* A zeroed one is built on first use. */
struct references {
    uint32_t *fields; /* offsets in the object of displacements, grouped by target */
    uint32_t *groups; /* where each group starts in `fields` */
};

struct reference {
    uint64_t field; /* the address of the displacement */
    uint64_t target;
    bool is_call;
};

/* A negative result ends the search, and is returned by it. */
typedef int reference_visitor(void *context, struct reference reference);

/* Visits what may branch into `range`: short jumps from outside it, and long ones from anywhere. */
int references_visit(struct references *references, const struct object *object,
                     struct address_range range, reference_visitor *visit, void *context);

/* Returns 0 or -ENOMEM. */
int references_find_call(struct references *references, const struct object *object,
                         uint64_t address, bool *found);

void references_release(struct references *references);

#endif
