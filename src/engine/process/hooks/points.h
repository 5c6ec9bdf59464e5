/*
 * points.h - what a probe at one instruction needs beside its hook: a free slot, or a semaphore.
 */
#ifndef DOWSE_ENGINE_PROCESS_POINTS_H
#define DOWSE_ENGINE_PROCESS_POINTS_H

#include "agent/agent.h"
#include "executor/native/image.h"

struct tracee;

/* Moves `address` from an event's first patch slot to the first that no other dowse has patched. */
int points_choose_slot(struct tracee *tracee, uint64_t *address, struct error *err);

/* The addresses of the counts by which a program learns that its USDT probes are enabled. */
typedef VECTOR(uint64_t) semaphore_list;

/* Adds the semaphore of a probe's site, if it has one and that is new. Returns 0 or -ENOMEM. */
int semaphores_add(semaphore_list *semaphores, const struct probe *probe, uint64_t address);

/* The process is held. A count never goes below zero. */
int semaphore_adjust(struct tracee *tracee, uint64_t address, int change, struct error *err);

#endif
