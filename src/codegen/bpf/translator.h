/*
 * translator.h - what the files that turn DIF into eBPF share.
 *
 * DIF's registers are words of the firing, where the verifier does not follow their values: so
 * however a clause branches, its paths meet in the same state. What is more than arithmetic is a
 * call of the runtime, whose functions are named here as they are in probe/.
 */
#ifndef DOWSE_CODEGEN_BPF_TRANSLATOR_H
#define DOWSE_CODEGEN_BPF_TRANSLATOR_H

#include "codegen/bpf/contents.h"
#include "codegen/bpf/linker.h"
#include "codegen/native/allocate.h"

struct ebpf_translator {
    const struct dif_program *program;
    const struct ebpf_layout *layout;
    const struct ebpf_site *site;
    struct ebpf_linker *linker;
    struct ebpf_code *code;
    bool has_context;       /* ERROR's clauses have none */
    bool has_stacks;        /* they were fetched before the clause */
    bool is_own;            /* dowse fires the probe */
    uint32_t quick_updates; /* of aggregations, that are in line so far */
    uint32_t next_item;     /* the label that a firing ends at, if its site has a list */

    /* The clause, and the instruction. */
    const struct dif_object *object;
    struct allocation allocation;
    uint32_t labels; /* one for each instruction, then the clause's end */
    uint32_t at;
};

/* Basics (translator.c). */

void ebpf_put_place(const struct ebpf_translator *translator, uint8_t to, struct place place);

/* Loads what the instruction reads in this position, or what the push this far back does. */
void ebpf_put_read(const struct ebpf_translator *translator, uint8_t to, unsigned position);
void ebpf_put_pushed(const struct ebpf_translator *translator, uint8_t to, uint32_t distance);

/* Stores r0 as the instruction's result. */
void ebpf_keep_result(const struct ebpf_translator *translator);

/* Sets a register to the address of something in the shared memory. */
void ebpf_point_at(const struct ebpf_translator *translator, uint8_t to, uint32_t offset);

/* The same for the offset in `from`, which it spoils. */
void ebpf_point_at_offset(const struct ebpf_translator *translator, uint8_t to, uint8_t from);

void ebpf_leave_program(const struct ebpf_translator *translator);
void ebpf_leave_firing(const struct ebpf_translator *translator);

/* Calls a runtime function; the second passes it the slot as its first argument. */
void ebpf_call_plain(const struct ebpf_translator *translator, const char *name);
void ebpf_call_runtime(const struct ebpf_translator *translator, const char *name,
                       const struct ebpf_elements *elements);

/* Ends the clause here: with the fault that the firing has, or with this one and r2 as its value.
 */
void ebpf_check_fault(const struct ebpf_translator *translator);
void ebpf_raise(const struct ebpf_translator *translator, enum fault fault);

/* Fetches a stack into the firing, for the runtime to read. */
void ebpf_fetch_stack(const struct ebpf_translator *translator, enum ebpf_stack_kind kind);

/* Instructions that use variables, keys and records (storage.c). */

void ebpf_translate_variable(const struct ebpf_translator *translator, uint32_t word);
void ebpf_translate_element(const struct ebpf_translator *translator, uint32_t word);
void ebpf_translate_record(const struct ebpf_translator *translator, uint32_t word);

/* Packs a key after the `start` bytes that it has. `later` other pushes follow its operands. */
void ebpf_put_key(const struct ebpf_translator *translator, const struct dif_fields *keys,
                  uint32_t start, uint32_t later);

/* Makes the key of the element that an instruction names. `later` is as for ebpf_put_key. */
void ebpf_start_element_key(const struct ebpf_translator *translator, uint32_t word,
                            uint32_t later);

/* Calls a runtime function on a map, with the slot and the sizes of the map's keys and values. */
void ebpf_call_with_map(const struct ebpf_translator *translator, const char *name,
                        const struct ebpf_elements *elements);

/* atomic.c */
void ebpf_translate_atomic(const struct ebpf_translator *translator, uint32_t word);

/* update.c */
void ebpf_translate_aggregate(struct ebpf_translator *translator, uint32_t word);

/* Sets EBPF_FIRING, or leaves the firing. `usage` is an enum dif_usage (start.c).
 */
void ebpf_start_firing(const struct ebpf_translator *translator, const struct ebpf_program *program,
                       unsigned usage);

/* Emits a clause, which leaves what it returns in r0; 0 after a fault (clause.c). */
void ebpf_translate_clause(struct ebpf_translator *translator, const struct dif_object *object);

#endif
