/*
 * facts.h - lets the D libraries ask what differs from one kernel to the next.
 */
#ifndef DOWSE_PROVIDERS_KERNEL_FACTS_H
#define DOWSE_PROVIDERS_KERNEL_FACTS_H

#include "providers/kernel/kernel.h"

/*
 * For a name of one of these forms, appends a D constant, which is -1 if this kernel has no such
 * thing. Any other name appends nothing.
 *
 *     __address_of_FUNCTION    __offset_of_STRUCT__MEMBER    __value_of_ENUMERATOR
 *     __tick_microseconds
 */
void kernel_define_fact(struct kernel *kernel, const char *name, struct text *out);

#endif
