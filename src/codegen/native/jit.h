/*
 * jit.h - turns verified DIF into machine code.
 *
 * Code is appended to an image that is being built, and runs wherever the image is put. Each
 * function gives the offset in the image at which its code starts.
 */
#ifndef DOWSE_CODEGEN_NATIVE_JIT_H
#define DOWSE_CODEGEN_NATIVE_JIT_H

#include "base/error.h"
#include "dif/program.h"
#include "runtime/shared.h"

/* Offsets of the words in an image that hold an offset in it, and must be made addresses. */
typedef VECTOR(size_t) jit_pointers;

struct jit {
    const struct dif_program *program;
    const struct layout *layout;
    struct text *image;
    jit_pointers *pointers;
};

/* Addresses in the traced process. */
struct jit_agent {
    uint64_t blob;
    uint64_t process;
    uint64_t threads;
    uint64_t control;
    uint64_t exchange; /* 0 unless the script is split between the engines */
    uint32_t tid_offset;
    bool counts_cycles;
    bool has_fast_cpu_number;
};

bool jit_is_available(void);

/* Makes an image_clause's `native` function. */
int jit_clause(const struct jit *jit, const struct dif_object *object, size_t *offset,
               struct error *err);

/* Handlers are what patch/plan.h's hooks call. A hook's word is its site's offset in the image. */

/* Saves the flags and the registers that a call may change, or all of them, and calls the agent. */
int jit_general_handler(const struct jit *jit, const struct jit_agent *agent, bool all_registers,
                        size_t *offset, struct error *err);

/* What a fused handler does. Handlers that are equal in all this can be shared. */
struct jit_site {
    uint32_t is_return;
    uint32_t is_paired;
    uint32_t entry_usage; /* at an entry, what the return clauses want kept; no ENTRY_WORDS */
    uint32_t flags_live;
};

enum {
    JIT_MOST_FUSED_LOCALS = 1024 /* bytes of this-> variables, which each firing zeroes */
};

struct jit_fusion {
    struct jit_site site;
    const struct dif_object *const *objects; /* of the only probe, if any; no DIF_USES_RUNTIME */
    size_t count;
    size_t general_handler; /* takes over for a new thread, a nested firing or an unusual call */
};

/* Whether machine code can reach every part of a slot. */
static inline bool jit_can_fuse(const struct layout *layout)
{
    return layout->calls.offset + layout->calls.size <= INT32_MAX;
}

/* Finds the thread and runs the clauses in one piece of code that saves only what it changes. */
int jit_fused_handler(const struct jit *jit, const struct jit_agent *agent,
                      const struct jit_fusion *fusion, size_t *offset, struct error *err);

#endif
