/*
 * direct_reads.h - gives a process the memory map by which its probes load without system calls.
 */
#ifndef DOWSE_ENGINE_PROCESS_DIRECT_READS_H
#define DOWSE_ENGINE_PROCESS_DIRECT_READS_H

#include "engine/process/traced.h"

/* Whether some clause that may run in a traced process reads its memory. */
bool direct_reads_are_wanted(const struct tracing *tracing);

/*
 * Lists the process's memory as it is now. Its hooks on system calls must be in place, and it must
 * have been held since. Lets it run unless it is new.
 */
int direct_reads_start(struct traced *traced, struct error *err);

/* For a process that is waiting at its loader's hook, whose new code has not all been hooked. */
void direct_reads_end(struct traced *traced);

#endif
