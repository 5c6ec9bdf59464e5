/*
 * indirect.h - the ways into a family's code that no direct jump shows.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_INDIRECT_H
#define DOWSE_ARCH_X86_64_PATCH_INDIRECT_H

#include "arch/x86_64/patch/routine.h"

/*
 * Pins what jump tables, labels and exceptions lead to, and gives each indirect jump its role.
 * It may pin too much, never too little. Returns 0 or -ENOMEM.
 */
int indirect_study(struct routine *head);

#endif
