/*
 * resumers.h - attaches the programs that resume parked firings (see runtime/bpf/parking.c).
 */
#ifndef DOWSE_ENGINE_KERNEL_RESUMERS_H
#define DOWSE_ENGINE_KERNEL_RESUMERS_H

#include "engine/kernel/attacher.h"

/* Whether a probe fires as a system call begins. */
typedef bool entry_test(const struct probe *probe);

/*
 * Looks at those of one source's demands that pass the test. If their clauses may read the
 * program's memory, it attaches resumers, and returns the waiting list for their sites to park on.
 * Otherwise it returns 0, or a negative errno. Call it before attaching to the calls' returns.
 */
int attach_resumers(struct attacher *attacher, const demand_list *demands, entry_test *is_entry,
                    struct error *err);

#endif
