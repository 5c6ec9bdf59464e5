/*
 * crowd.h - captures a function that is shorter than a jump, where no island is within reach.
 *
 * It gets as much of a 5-byte jump as fits. The rest of the displacement is whatever follows, so
 * the neighbours are captured first, with jumps of bytes chosen to suit. The displacement then
 * leads to a far island: a jump in a page that is mapped just there, below the object.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_CROWD_H
#define DOWSE_ARCH_X86_64_PATCH_CROWD_H

#include "arch/x86_64/patch/layout.h"

/* Captures all of the routine, or changes nothing. */
bool crowd_capture(struct layout *layout, struct routine *routine);

#endif
