/*
 * events.h - a program's TRACE_EVENTs, as uprobes.
 */
#ifndef DOWSE_ENGINE_KERNEL_EVENTS_H
#define DOWSE_ENGINE_KERNEL_EVENTS_H

#include "engine/kernel/attacher.h"

/* Passes over the demands that are for anything else. */
source_attacher attach_events;

#endif
