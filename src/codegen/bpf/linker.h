/*
 * linker.h - joins generated functions with those of the runtime that they reach, and loads the
 * lot.
 *
 * The first failure is remembered, and ebpf_linker_load reports it.
 */
#ifndef DOWSE_CODEGEN_BPF_LINKER_H
#define DOWSE_CODEGEN_BPF_LINKER_H

#include "base/error.h"
#include "base/map.h"
#include "codegen/bpf/runtime.h"
#include "codegen/bpf/site.h"

struct ebpf_function {
    struct ebpf_code code;
    const char *name;
    bool is_global; /* takes only words, and is verified once however often it is called */
    int16_t parameters;
    uint32_t start; /* in the program, plus one; 0 until it has been placed */
};

struct ebpf_linker {
    const int32_t *bindings;
    bool may_sleep;
    struct ebpf_runtime runtime;
    VECTOR(struct ebpf_function) functions;
    struct map linked; /* from a runtime function and its map to its number, plus one */
    const struct builtin
        *import; /* a module's function that is called; one with an obstacle first */
    int status;
};

/* `bindings` has the descriptors and masks of enum ebpf_binding, and outlives the linker. */
void ebpf_linker_start(struct ebpf_linker *linker, const int32_t bindings[EBPF_BINDINGS],
                       const struct ebpf_site *site);
void ebpf_linker_release(struct ebpf_linker *linker);

/* Takes over the code, which may loop, and returns the function's number. */
uint32_t ebpf_linker_add(struct ebpf_linker *linker, struct ebpf_code *code, const char *name,
                         bool is_global);

/*
 * Takes over the code of a function that may loop, and has `caller` run it with the caller's own
 * registers. It spoils r1 to r5, and leaves its result in r0. This saves a frame: BPF has only 8.
 */
void ebpf_linker_run(struct ebpf_linker *linker, struct ebpf_code *caller, struct ebpf_code *code);

/* Returns the number of a runtime function. `elements` is its EBPF_ELEMENTS map, or 0. */
uint32_t ebpf_linker_find(struct ebpf_linker *linker, const char *name, int elements);

/* Returns the number of the entry of a module's function. */
uint32_t ebpf_linker_import(struct ebpf_linker *linker, const struct builtin *function);

void ebpf_linker_call(const struct ebpf_linker *linker, struct ebpf_code *code, uint32_t function);

/* Returns the program's descriptor, or a negative errno. */
int ebpf_linker_load(struct ebpf_linker *linker, uint32_t main, const struct ebpf_site *site,
                     struct error *err);

#endif
