/*
 * translator.h - the state shared by the files that translate one clause.
 *
 * rbx holds the firing. rax, rcx and rdx are scratch. Whatever is rare or intricate is left to
 * dif_execute, so the interpreter and the JIT share its one definition.
 */
#ifndef DOWSE_ARCH_X86_64_JIT_TRANSLATOR_H
#define DOWSE_ARCH_X86_64_JIT_TRANSLATOR_H

#include "arch/arch.h"
#include "arch/x86_64/jit/assembler.h"
#include "codegen/native/allocate.h"
#include "codegen/native/jit.h"
#include "dif/usage.h"
#include "runtime/firing.h"

enum {
    SCRATCH_GPRS = GPR_BIT(RAX) | GPR_BIT(RCX) | GPR_BIT(RDX),
    CALLER_SAVED_GPRS = SCRATCH_GPRS | GPR_BIT(RSI) | GPR_BIT(RDI) | GPR_BIT(R8) | GPR_BIT(R9) |
                        GPR_BIT(R10) | GPR_BIT(R11),
    TEXT_GPRS = GPR_BIT(RDX) | GPR_BIT(R10) | GPR_BIT(R11), /* scratch too, for strings */
};

#define FIRING(member) \
    mem(RBX, offsetof(struct firing, member), sizeof(__typeof__(((struct firing *)0)->member)))
#define FIRING_WORD(array, index) \
    mem(RBX, offsetof(struct firing, array) + sizeof(uint64_t) * (index), sizeof(uint64_t))

/* Code that is kept out of the usual path. */
enum detour_kind {
    DETOUR_EXECUTE, /* run the instruction by dif_execute, and go on to the next */
    DETOUR_FAULT,   /* raise `fault`; with FAULT_NONE, dif_execute has raised one */
};

struct detour {
    enum detour_kind kind;
    enum fault fault;
    uint32_t label;
    uint32_t instruction;
    uint32_t sequence; /* the first label of the restartable sequence that it aborts; or 0 */
};

/* A word of the thread's slot that a loop reads, with a copy in a register. Stores go to both. */
struct kept_word {
    struct operand place;
    enum gpr gpr;
};

struct translator {
    struct assembler *assembler;
    const struct jit *jit;
    const struct dif_object *object;
    struct allocation allocation;

    int32_t compact_size; /* as dif_compact_size gives it */
    unsigned scratch;     /* GPR_BITs of those that hold none of the clause's values */
    unsigned changed;     /* GPR_BITs of what the body changes, calls apart */
    uint32_t done;        /* where ret goes; the body ends by falling through to it */
    uint32_t faulted;     /* where a fault goes, once it is stored in the firing */

    /* The caller may change these before translator_emit_body. */
    struct operand arguments[ARGUMENT_REGISTERS];
    const struct operand *registers; /* the program's, by DWARF number; or NULL to ask the agent */
    unsigned preserved; /* registers that a call must not change, besides live values */
    bool returns_value; /* in rax */
    uint32_t recorded;  /* where a ret that is not zero goes, in place of `done`; or 0 */
    /* In a fused handler, where the hook's word is; the firing's probe is set only when needed. */
    struct operand hook_word;
    uint64_t clock; /* the address of a struct clock that counts cycles, to read in line; or 0 */

    bool holds_sequence_word; /* r15 is windows.current_sequence, as the clause loads often */
    struct kept_word kept[4]; /* in a clause with a loop, the first is loops_left */
    unsigned kept_count;
    bool has_sequences; /* so the code that runs the body must call translator_leave_sequences */

    uint32_t first_label; /* of the instructions, and one past the last */
    uint32_t at;
    VECTOR(struct detour) detours;
};

/* Whole clauses (clause.c). The stack is aligned for calls if they are into dowse itself. */

/* The `reserved` registers hold no value of the clause's. */
int translator_init(struct translator *translator, struct assembler *assembler,
                    const struct jit *jit, const struct dif_object *object, unsigned reserved,
                    struct error *err);
void translator_release(struct translator *translator);
void translator_emit_body(struct translator *translator);
void translator_emit_detours(struct translator *translator);

/* Operands and calls (translator.c). */

enum {
    ALLOCATED_GPRS = 11
};

/* Converts an allocation's mask to GPR_BITs. */
unsigned translator_gprs(uint32_t allocated);

static inline uint32_t translator_word(const struct translator *translator)
{
    return translator->object->code[translator->at];
}

/* The current instruction's operands. An immediate may have 64 bits. */
struct operand translator_read(const struct translator *translator, unsigned index);
struct operand translator_pushed(const struct translator *translator, unsigned index);
struct operand translator_result(const struct translator *translator);
unsigned translator_push_count(const struct translator *translator);

/* Moves 64 bits between any two operands; may change `spare`, but not the flags. */
void translator_move(struct translator *translator, struct operand to, struct operand from,
                     enum gpr spare);

/* Each returns an operand of that kind with the same value, using `spare` if it must. */
struct operand translator_in_register(struct translator *translator, struct operand operand,
                                      enum gpr spare);
struct operand translator_as_source(struct translator *translator, struct operand operand,
                                    enum gpr spare); /* anything but a 64-bit immediate */
struct operand translator_register_or_small(struct translator *translator, struct operand operand,
                                            enum gpr spare);

/*
 * Gives the memory at a writable address of D's own whose place never changes. For a global that is
 * relative to rcx, which the caller loads from FIRING(globals); else it is relative to rbx.
 */
bool translator_locate(const struct translator *translator, uint64_t address, uint64_t size,
                       struct operand *out);

/* Leaves scan_zeros(word) in r11, and sets the zero flag if the word has no NUL. */
void translator_find_nul(struct assembler *assembler, enum gpr word);

/* Clears the bytes of the word that follow the NUL that r11 marks. Changes r11. */
void translator_end_at_nul(struct assembler *assembler, enum gpr word);

/* Loads the address of the hook's struct site. */
void translator_load_site(struct assembler *assembler, enum gpr to, struct operand hook_word);

/* Leaves the firing's probe in rax, and with `store`, makes sure that the firing has it. */
void translator_load_probe(struct translator *translator, bool store);

/* Leaves the time in rax, as firing_timestamp does. Changes rcx and rdx. */
void translator_read_clock(struct assembler *assembler, uint64_t clock);

/* Returns the label of a new detour for the current instruction. */
uint32_t translator_detour(struct translator *translator, enum detour_kind kind, enum fault fault);

/* The window through which the current instruction reads the program's memory. */
uint32_t translator_window(const struct translator *translator);

/* Runs the current instruction by dif_execute. Its value is in rax, and in its result if any. */
void translator_execute(struct translator *translator);

/* Kinds of instruction. One that returns false has emitted nothing. */

void translate_arithmetic(struct translator *translator); /* arithmetic.c */
void translate_comparison(struct translator *translator);
void translate_branch(struct translator *translator);
bool translate_access(struct translator *translator); /* storage.c: variables, loads and stores */
bool translate_atomic_add(struct translator *translator);
bool translate_aggregate(struct translator *translator); /* aggregate.c */
bool translate_record(struct translator *translator);    /* record.c */

bool translate_element(struct translator *translator); /* elements.c */

/* Words that are kept in registers (storage.c). */

/* Chooses them, and returns the GPR_BITs of their registers. */
unsigned translator_choose_kept(struct translator *translator);

/* Loads them, at the start and after anything that may have changed them in memory. */
void translator_load_kept(struct translator *translator);

/* Loads whose address is not known to be D's own (load.c). */
void translate_foreign_load(struct translator *translator);

/* The same for copys and copyinstr(). They change TEXT_GPRS. */
bool translate_string_read(struct translator *translator);

/* Loads r15, if the clause keeps the sequence word's address there. dif_execute may change it. */
void translator_find_sequence_word(struct translator *translator);

/* Puts a sequence's descriptor and signature, which its detour must directly follow. */
void translator_emit_sequence(struct translator *translator, uint32_t labels);

/* Tells the kernel that no sequence is current, as the descriptors go at a detach. Changes rcx. */
void translator_leave_sequences(struct assembler *assembler);

/*
 * Moves the compact record that a fused handler's clause, at `index` of its probe's, has staged
 * into the ring. Jumps to `unusual` if that needs the agent. Changes rax, rcx and rdx.
 */
void translator_emit_append(struct translator *translator, size_t index, bool has_fast_cpu_number,
                            uint32_t unusual);

/* The registers besides rax and rcx that an instruction changes if it updates an aggregation. */
unsigned translator_update_changes(const struct translator *translator, uint32_t word);

#endif
