/*
 * abi.c - with no calling convention known, no argument has a place.
 */
#include "debuginfo/function.h"

void abi_place(struct function *function)
{
    (void)function;
}
