/*
 * layout.h - sizes the memory of memory.h, and the maps, for a program. All of it takes real pages.
 */
#ifndef DOWSE_CODEGEN_BPF_LAYOUT_H
#define DOWSE_CODEGEN_BPF_LAYOUT_H

#include "base/error.h"
#include "base/options.h"
#include "dif/program.h"
#include "runtime/bpf/memory.h"

/* A hash map, for the arrays whose keys and values round up to these sizes. */
struct ebpf_elements {
    uint32_t key_size;
    uint32_t value_size;
    int descriptor;
};

struct ebpf_layout {
    struct ebpf_span globals;
    struct ebpf_span strings; /* with room for more */
    struct ebpf_span probes;
    struct ebpf_span speculations;
    uint32_t cpus;
    uint32_t first_slot;
    uint32_t slot_size;
    uint32_t slot_count;

    /* Within a slot. */
    struct ebpf_span event;
    struct ebpf_span locals;
    struct ebpf_span thread_variables;
    struct ebpf_span thread_copy;
    struct ebpf_span global_copy; /* these two are as the two above, if globals are shared */
    struct ebpf_span global_original;
    struct ebpf_span key;
    struct ebpf_span kept_string;
    struct ebpf_span temporaries;
    struct ebpf_span scratch;
    struct ebpf_span record;

    bool has_pid_namespace; /* dowse is not in the first; whoever makes the maps sets it */
    uint32_t speculation_size;
    uint32_t table_size;
    uint32_t chain_shift;
    int32_t bindings[EBPF_BINDINGS]; /* the masks; whoever makes the maps adds their descriptors */
    VECTOR(struct ebpf_elements) elements;

    /* Zeros, unless the script is split between the engines. */
    struct exchange_layout exchange;
    const struct exchange_variable *shared;
    size_t shared_count;
};

/* `probes_size` is the room for struct ebpf_probe and the like. Release it after a failure too. */
int ebpf_layout_plan(const struct dif_program *program, const struct options *options,
                     uint32_t cpu_count, uint32_t event_size, uint64_t probes_size,
                     struct ebpf_layout *layout, struct error *err);
void ebpf_layout_release(struct ebpf_layout *layout);

/* Whether there is room for an object, which may have been compiled since the plan was made. */
bool ebpf_layout_suits(const struct ebpf_layout *layout, const struct dif_program *program,
                       const struct dif_object *object);

/* The map of an array, or of all self-> variables for NULL. NULL if the plan had none such. */
const struct ebpf_elements *ebpf_layout_elements(const struct ebpf_layout *layout,
                                                 const struct dif_variable *array);

/* The largest that the fields can be once packed. */
uint64_t ebpf_packed_size(const struct dif_fields *fields);

/* Whether an array keeps such a key or value in the way that runtime/bpf/elements.c describes. */
bool ebpf_is_long_string(const struct dif_field *field);

/* The second map of an array of such values, or NULL. */
const struct ebpf_elements *ebpf_layout_long_strings(const struct ebpf_layout *layout,
                                                     const struct dif_variable *array);

#endif
