/*
 * contents.h - what goes into the eBPF program of one site.
 */
#ifndef DOWSE_CODEGEN_BPF_CONTENTS_H
#define DOWSE_CODEGEN_BPF_CONTENTS_H

#include "codegen/bpf/layout.h"
#include "codegen/bpf/site.h"

/* The objects that some probes run. An ebpf_enabling's position is an index here, plus one. */
struct ebpf_clauses {
    const struct dif_object **objects;
    size_t count;
};

struct ebpf_program {
    const struct dif_program *dif;
    const struct ebpf_layout *layout;
    const struct ebpf_site *site;
    struct ebpf_clauses clauses;
    uint32_t probes; /* the offset of an array of offsets of struct ebpf_probe, or of zeros */
    uint32_t probe_count;
    bool is_own;
    bool is_end;

    struct ebpf_clauses error_clauses;
    uint32_t error_probe;
};

#endif
