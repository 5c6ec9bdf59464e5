/*
 * capture.h - finds a way to move an instruction into a trampoline.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_CAPTURE_H
#define DOWSE_ARCH_X86_64_PATCH_CAPTURE_H

#include "arch/x86_64/patch/layout.h"

/* Makes sure that only a copy of the instruction ever runs. Failure changes nothing. */
bool capture(struct layout *layout, struct routine *routine, struct instruction *instruction);

/*
 * For a routine that is shorter than a jump: a detour of all of it, whose jump is as long. Returns
 * NULL if it cannot move. Settle the detour once all that its jump depends on is, or roll back.
 */
struct detour *capture_reserve_whole(struct layout *layout, struct routine *routine);
void capture_settle_whole(struct layout *layout, struct detour *detour);

/* Keeps every later patch off this byte. */
void capture_forbid(struct layout *layout, struct routine *routine, uint64_t address);

#endif
