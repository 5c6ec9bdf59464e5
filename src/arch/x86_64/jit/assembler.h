/*
 * assembler.h - appends x86-64 instructions, with labels, to an image. Zydis does the encoding.
 *
 * A failure is remembered, and assembler_finish reports it.
 */
#ifndef DOWSE_ARCH_X86_64_JIT_ASSEMBLER_H
#define DOWSE_ARCH_X86_64_JIT_ASSEMBLER_H

#include <Zydis/Zydis.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"
#include "base/vector.h"

enum gpr {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    NO_GPR
};

#define GPR_BIT(gpr) (1U << (gpr))

enum operand_kind {
    OPERAND_NONE,
    OPERAND_REGISTER,
    OPERAND_MEMORY,
    OPERAND_IMMEDIATE
};

struct operand {
    enum operand_kind kind;
    uint32_t size;
    enum gpr base; /* the register itself, for OPERAND_REGISTER */
    enum gpr index;
    uint8_t scale;
    int64_t value; /* an immediate or a displacement */
};

static inline struct operand reg_sized(enum gpr gpr, uint32_t size)
{
    return (struct operand){.kind = OPERAND_REGISTER, .size = size, .base = gpr};
}

static inline struct operand reg(enum gpr gpr)
{
    return reg_sized(gpr, 8);
}

static inline struct operand reg32(enum gpr gpr)
{
    return reg_sized(gpr, 4);
}

static inline struct operand mem_indexed(enum gpr base, enum gpr index, uint8_t scale,
                                         uint64_t displacement, uint32_t size)
{
    return (struct operand){OPERAND_MEMORY, size, base, index, scale, (int64_t)displacement};
}

static inline struct operand mem(enum gpr base, uint64_t displacement, uint32_t size)
{
    return mem_indexed(base, NO_GPR, 0, displacement, size);
}

static inline struct operand imm(uint64_t value)
{
    return (struct operand){.kind = OPERAND_IMMEDIATE, .value = (int64_t)value};
}

static inline bool operand_is(struct operand operand, enum gpr gpr)
{
    return operand.kind == OPERAND_REGISTER && operand.base == gpr;
}

struct label_use {
    size_t end; /* of the instruction, whose last four bytes are the distance */
    uint32_t label;
};

/* A word that instructions read. assembler_finish puts these after the code. */
struct constant {
    uint64_t value;
    uint32_t label;
};

struct assembler {
    struct text *image;
    VECTOR(size_t) labels;
    VECTOR(struct label_use) uses;
    VECTOR(struct constant) constants;
    bool out_of_memory;
    ZydisMnemonic refused;
};

/* EMIT(assembler, ADD, reg(RAX), imm(1)) */
#define EMIT(assembler, mnemonic, ...) \
    assembler_emit(assembler, ZYDIS_MNEMONIC_##mnemonic, (const struct operand[3]){__VA_ARGS__})
#define EMIT_BARE(assembler, mnemonic) EMIT(assembler, mnemonic, {OPERAND_NONE})
#define JUMP(assembler, mnemonic, label) assembler_jump(assembler, ZYDIS_MNEMONIC_##mnemonic, label)

void assembler_emit(struct assembler *assembler, ZydisMnemonic mnemonic,
                    const struct operand operands[3]);

/* Pads to a cache line, and returns the offset there. */
size_t assembler_align(struct assembler *assembler);

/* Returns the first of `count` new labels. */
uint32_t assembler_labels(struct assembler *assembler, uint32_t count);
void assembler_bind(struct assembler *assembler, uint32_t label);
uint32_t assembler_label_at(struct assembler *assembler, size_t offset);

void assembler_jump(struct assembler *assembler, ZydisMnemonic mnemonic, uint32_t label);
void assembler_load_address(struct assembler *assembler, enum gpr to, uint32_t label);

/* Emits an instruction whose source is a 64-bit constant, which it reads from memory. */
#define EMIT_WITH_CONSTANT(assembler, mnemonic, gpr, value) \
    assembler_use_constant(assembler, ZYDIS_MNEMONIC_##mnemonic, gpr, value)
void assembler_use_constant(struct assembler *assembler, ZydisMnemonic mnemonic, enum gpr to,
                            uint64_t value);

/* Moves a register or memory operand of any size into a whole register. */
void assembler_widen(struct assembler *assembler, enum gpr to, struct operand from, bool is_signed);

/* Loads from an offset in the thread's control block. */
void assembler_load_fs(struct assembler *assembler, struct operand to, uint32_t offset);

/* Each takes a mask of GPR_BITs. */
void assembler_push(struct assembler *assembler, unsigned registers);
void assembler_pop(struct assembler *assembler, unsigned registers);

/* Resolves the labels and releases the assembler. */
int assembler_finish(struct assembler *assembler, struct error *err);

#endif
