/*
 * processor.h - the instructions that probe-time code needs and C does not offer.
 */
#ifndef DOWSE_ARCH_PROCESSOR_H
#define DOWSE_ARCH_PROCESSOR_H

#ifdef __x86_64__
#include "arch/x86_64/processor.h"
#else
#include "arch/generic/processor.h"
#endif

#endif
