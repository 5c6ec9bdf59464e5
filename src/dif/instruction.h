/*
 * instruction.h - DIF's 32-bit instruction words.
 *
 * The top byte is the opcode. Below it are r1, r2 and rd, a byte each; or a 16-bit index and rd;
 * or a 24-bit index or label. %r0 is always zero, and is never written.
 */
#ifndef DOWSE_DIF_INSTRUCTION_H
#define DOWSE_DIF_INSTRUCTION_H

#include <stdbool.h>
#include <stdint.h>

enum {
    DIF_REGISTERS = 256,
    DIF_MAX_OPERANDS = 128
};

enum dif_form {
    DIF_FORM_INVALID,
    DIF_FORM_NOTHING,
    DIF_FORM_BINARY,      /* rd = r1 op r2 */
    DIF_FORM_UNARY,       /* rd = op r1 */
    DIF_FORM_COMPARE,     /* reads r1 and r2, for the next branch */
    DIF_FORM_TEST,        /* reads r1, for the next branch */
    DIF_FORM_CHECK,       /* reads r1 and r2 */
    DIF_FORM_BRANCH,      /* label: an instruction's index */
    DIF_FORM_LOAD,        /* rd = [r1] */
    DIF_FORM_STORE,       /* reads r1 and rd */
    DIF_FORM_COPY,        /* reads r1, r2 and rd */
    DIF_FORM_READ,        /* reads rd */
    DIF_FORM_PUSH,        /* reads rd */
    DIF_FORM_INTEGER,     /* rd = the object's integer at index */
    DIF_FORM_STRING,      /* rd = the address of the object's string at index */
    DIF_FORM_ARRAY,       /* rd = array[r2]; r1 is the array's number, not a register */
    DIF_FORM_GET,         /* rd = the variable whose id is index */
    DIF_FORM_PUT,         /* the variable = rd */
    DIF_FORM_GET_ELEMENT, /* as GET, with operands */
    DIF_FORM_PUT_ELEMENT, /* as PUT, with operands */
    DIF_FORM_ATOMIC,      /* as GET, with operands; it writes the variable too */
    DIF_FORM_CALL,        /* rd = the built-in whose id is index, with operands */
    DIF_FORM_RECORD,      /* label: the index of one of the object's actions; has operands */
    DIF_FORM_AGGREGATE,   /* label: the index of one of the program's updates; has operands */
};

enum dif_opcode {
#define OPCODE(NAME, mnemonic, number, form) DIF_##NAME = (number),
#include "dif/opcodes.def"
#undef OPCODE
};

static inline enum dif_opcode dif_opcode(uint32_t word)
{
    return (enum dif_opcode)(word >> 24);
}

static inline enum dif_form dif_form(uint32_t word)
{
    static const uint8_t forms[256] = {
#define OPCODE(NAME, mnemonic, number, form) [number] = DIF_FORM_##form,
#include "dif/opcodes.def"
#undef OPCODE
    };
    return (enum dif_form)forms[word >> 24];
}

static inline unsigned dif_r1(uint32_t word)
{
    return word >> 16 & 0xff;
}

static inline unsigned dif_r2(uint32_t word)
{
    return word >> 8 & 0xff;
}

static inline unsigned dif_rd(uint32_t word)
{
    return word & 0xff;
}

static inline unsigned dif_index(uint32_t word)
{
    return word >> 8 & 0xffff;
}

static inline uint32_t dif_label(uint32_t word)
{
    return word & 0xffffff;
}

static inline uint32_t dif_make(enum dif_opcode opcode, unsigned r1, unsigned r2, unsigned rd)
{
    return (uint32_t)opcode << 24 | r1 << 16 | r2 << 8 | rd;
}

static inline uint32_t dif_make_indexed(enum dif_opcode opcode, unsigned index, unsigned rd)
{
    return (uint32_t)opcode << 24 | index << 8 | rd;
}

static inline uint32_t dif_make_labelled(enum dif_opcode opcode, uint32_t label)
{
    return (uint32_t)opcode << 24 | label;
}

static inline bool dif_is_conditional(uint32_t word)
{
    return dif_form(word) == DIF_FORM_BRANCH && dif_opcode(word) != DIF_BA;
}

/* Whether the next instruction may run after this one. */
static inline bool dif_falls_through(uint32_t word)
{
    return dif_opcode(word) != DIF_BA && dif_opcode(word) != DIF_RET;
}

/* Whether the instruction writes rd. */
static inline bool dif_writes(uint32_t word)
{
    switch (dif_form(word)) {
    case DIF_FORM_BINARY:
    case DIF_FORM_UNARY:
    case DIF_FORM_LOAD:
    case DIF_FORM_INTEGER:
    case DIF_FORM_STRING:
    case DIF_FORM_ARRAY:
    case DIF_FORM_GET:
    case DIF_FORM_GET_ELEMENT:
    case DIF_FORM_ATOMIC:
    case DIF_FORM_CALL:
        return true;
    default:
        return false;
    }
}

/* Lists the registers that the instruction itself reads, and returns how many. */
static inline unsigned dif_reads(uint32_t word, unsigned registers[3])
{
    registers[0] = dif_r1(word);
    registers[1] = dif_r2(word);
    registers[2] = dif_rd(word);
    switch (dif_form(word)) {
    case DIF_FORM_COPY:
        return 3;
    case DIF_FORM_BINARY:
    case DIF_FORM_COMPARE:
    case DIF_FORM_CHECK:
        return 2;
    case DIF_FORM_STORE:
        registers[1] = dif_rd(word);
        return 2;
    case DIF_FORM_UNARY:
    case DIF_FORM_TEST:
    case DIF_FORM_LOAD:
        return 1;
    case DIF_FORM_ARRAY:
        registers[0] = dif_r2(word);
        return 1;
    case DIF_FORM_READ:
    case DIF_FORM_PUSH:
    case DIF_FORM_PUT:
    case DIF_FORM_PUT_ELEMENT:
        registers[0] = dif_rd(word);
        return 1;
    default:
        return 0;
    }
}

/* The same instruction, reading these registers in place of those that dif_reads lists. */
static inline uint32_t dif_with_reads(uint32_t word, const unsigned registers[3])
{
    /* Asked about a word whose every register is its own shift, dif_reads gives the shifts. */
    unsigned shifts[3];

    for (unsigned i = dif_reads(dif_make(dif_opcode(word), 16, 8, 0), shifts); i-- > 0;)
        word = (word & ~(0xffU << shifts[i])) | registers[i] << shifts[i];
    return word;
}

#endif
