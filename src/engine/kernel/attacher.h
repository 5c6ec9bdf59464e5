/*
 * attacher.h - loads a program for each of the script's probes, and attaches it.
 *
 * Every attachment is a descriptor of dowse's, so the kernel undoes it however dowse ends.
 */
#ifndef DOWSE_ENGINE_KERNEL_ATTACHER_H
#define DOWSE_ENGINE_KERNEL_ATTACHER_H

#include <linux/perf_event.h>

#include "dif/usage.h"
#include "engine/engine.h"
#include "engine/kernel/closing.h"
#include "engine/kernel/miss_counts.h"
#include "executor/bpf/machine.h"
#include "providers/kernel/kernel.h"

enum {
    /* The program, and the trampoline or the function that runs it, top the stack. */
    TRACER_FRAMES = 2,
};

/* An enabled probe, and what its clauses need. */
struct demand {
    const struct probe *probe;
    unsigned usage; /* enum dif_usage */
    bool reads_event;
};

typedef VECTOR(struct demand) demand_list;
typedef VECTOR(const struct probe *) probe_vector;

struct link {
    int descriptor;
    const struct space *space; /* these two only for a uprobe */
    const struct object *object;
};

struct attacher {
    const struct engine_setup *setup;
    struct kernel *kernel;
    struct ebpf_machine *machine;
    demand_list demands[KERNEL_SOURCE_COUNT]; /* those in processes are under KERNEL_NONE */
    uint32_t event_size;
    size_t first_enablings; /* how many the script had at the start */
    VECTOR(int) programs;
    VECTOR(struct link) links;
    struct closing closing;
    struct misses misses;
};

/* Gathers the demands and `event_size` in a zeroed attacher. */
int attacher_plan(struct attacher *attacher, const struct engine_setup *setup, struct error *err);
int attacher_attach(struct attacher *attacher, struct ebpf_machine *machine, struct error *err);

/* Attaches a process's probes, but for those that attacher_attach has. */
int attacher_attach_placed(struct attacher *attacher, const struct placement *placement,
                           struct error *err);

/* Each removes uprobes: all of a process's, or those in objects that are gone. */
void attacher_detach_process(struct attacher *attacher, const struct space *space, bool waits);
void attacher_detach_unloaded(struct attacher *attacher, const struct space *space);

void attacher_release(struct attacher *attacher);

/* One for each source of probes, in a file of its own. The list is not empty. */
typedef int source_attacher(struct attacher *attacher, const demand_list *demands,
                            struct error *err);
source_attacher attach_uprobes, attach_system_calls, attach_tracepoints, attach_functions,
    attach_timers, attach_rules;

/* The rest is for those. */

/* Stands at an entry that has no clause, but whose return needs to know of it. */
extern const struct probe silent_entry;

/* As ebpf_machine_load, but the attacher keeps the descriptor. */
int attacher_load(struct attacher *attacher, const struct ebpf_site *site,
                  const struct probe *const *probes, size_t count, struct error *err);

/* Takes over the result of making a link: a descriptor, or a negative errno, which it returns. */
int attacher_keep(struct attacher *attacher, int link, struct error *err);

/* Opens a perf event, for every process if `pid` is -1, and has it run the program. */
int attacher_link_event(struct attacher *attacher, struct perf_event_attr *event, int pid, int cpu,
                        int program, uint64_t cookie, struct error *err);

/* Readies a perf event for a "kprobe" or a "uprobe". Fails with -EOPNOTSUPP if there are none. */
int attacher_describe_probe_event(const char *kind, bool is_return, struct perf_event_attr *out,
                                  struct error *err);

void attacher_notice(const struct attacher *attacher, const char *message);

/* Reports the probe as skipped, for the reason in `err`; but returns `rc` if it is -ENOMEM. */
int attacher_skip(struct attacher *attacher, const struct probe *probe, int rc, struct error *err);

#endif
