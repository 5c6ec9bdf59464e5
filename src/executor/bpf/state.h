/*
 * state.h - what the eBPF machine's files share.
 */
#ifndef DOWSE_EXECUTOR_BPF_STATE_H
#define DOWSE_EXECUTOR_BPF_STATE_H

#include "base/map.h"
#include "codegen/bpf/layout.h"
#include "executor/bpf/machine.h"

enum {
    EBPF_WATCHERS = 4
};

struct mapping {
    uint8_t *bytes;
    size_t size;
};

/* What is known of one probe. */
struct ebpf_enabled {
    VECTOR(uint32_t) epids;
    const struct probe *probe;
    int program; /* for BEGIN, END and ticks; otherwise 0 */
};

struct ebpf_machine {
    const struct dif_program *program;
    const struct options *options;
    const struct engine_sink *sink;
    struct ebpf_layout layout;
    struct mapping memory;
    struct mapping tables;
    struct ebpf_control *control;

    VECTOR(struct enabling) enablings;
    VECTOR(struct ebpf_enabled) probes; /* by id */
    uint32_t probes_used;               /* bytes of layout.probes */

    int answerers[EBPF_QUESTIONS]; /* programs */
    int reaper;                    /* the link that frees the variables of threads that end */
    int clock_switcher;            /* the link that keeps vtimestamp */
    struct map files;              /* those whose unwind tables have been read */

    const struct split *split;   /* NULL unless the script is split between the engines */
    int watchers[EBPF_WATCHERS]; /* the links that keep track of the traced threads then */

    struct ring_buffer *ring;
    uint64_t drain_started;
    int drain_status;
    struct text held; /* records that the buffer policy keeps until tracing stops */
    size_t first_held;
    uint64_t reported_drops[DROP_COUNT];
};

static inline bool ebpf_is_own_probe(const struct probe *probe)
{
    return probe->id &&
           (probe->kind == PROBE_BEGIN || probe->kind == PROBE_END || probe->kind == PROBE_TICK);
}

static inline struct ebpf_firing *ebpf_machine_slot(const struct ebpf_machine *machine,
                                                    uint32_t index)
{
    return (void *)(machine->memory.bytes + machine->layout.first_slot +
                    (size_t)index * machine->layout.slot_size);
}

/* Returns the descriptor, or a negative errno (maps.c). */
int ebpf_make_map(enum bpf_map_type type, const char *name, uint32_t key_size, uint32_t value_size,
                  uint64_t count, uint32_t flags, struct error *err);

/* Calls a function of the runtime with a tracepoint's first arguments. Returns the link, likewise.
 */
int ebpf_machine_watch(struct ebpf_machine *machine, const char *tracepoint, const char *function,
                       int words, struct error *err);
void ebpf_machine_close_exchange(struct ebpf_machine *machine);

/* Makes the maps, and fills in what firings expect to find there (maps.c). */
int ebpf_machine_make_maps(struct ebpf_machine *machine, struct error *err);
void ebpf_machine_close_maps(struct ebpf_machine *machine);

/* These make what only some programs need, the first time that one does. */
int ebpf_machine_need_calls(struct ebpf_machine *machine, struct error *err);
int ebpf_machine_need_chunks(struct ebpf_machine *machine, struct error *err);
int ebpf_machine_need_clocks(struct ebpf_machine *machine, struct error *err);
int ebpf_machine_need_parking(struct ebpf_machine *machine, struct error *err);
int ebpf_machine_need_offsets(struct ebpf_machine *machine, struct error *err);
int ebpf_machine_need_reaper(struct ebpf_machine *machine, struct error *err);
void ebpf_machine_close_services(struct ebpf_machine *machine);

/* Adds the unwind table that a probe has asked for, if the process is still there (unwinding.c). */
void ebpf_machine_serve_request(struct ebpf_machine *machine, int pid,
                                const struct ebpf_file_request *request);

/* libbpf's callback for each record (drain.c). */
int ebpf_machine_take_record(void *context, void *data, size_t size);

/* Waits until no firing uses any table but this one; with -1, until there is none (collect.c). */
bool ebpf_machine_await_firings(const struct ebpf_machine *machine, int64_t table);
bool ebpf_machine_table_is_filling(const struct ebpf_machine *machine);

#endif
