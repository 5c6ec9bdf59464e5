/*
 * arithmetic.h - the values of DIF's operators and conditions.
 */
#ifndef DOWSE_DIF_ARITHMETIC_H
#define DOWSE_DIF_ARITHMETIC_H

#include "dif/instruction.h"

static inline bool dif_divides(enum dif_opcode opcode)
{
    return opcode >= DIF_SDIV && opcode <= DIF_UREM;
}

/* For the BINARY and UNARY forms. A divisor is not zero. */
static inline uint64_t dif_compute(enum dif_opcode opcode, uint64_t left, uint64_t right)
{
    switch (opcode) {
    case DIF_OR:
        return left | right;
    case DIF_XOR:
        return left ^ right;
    case DIF_AND:
        return left & right;
    case DIF_SLL:
        return left << (right & 63);
    case DIF_SRL:
        return left >> (right & 63);
    case DIF_SRA:
        return (uint64_t)((int64_t)left >> (right & 63));
    case DIF_SUB:
        return left - right;
    case DIF_ADD:
        return left + right;
    case DIF_MUL:
        return left * right;
    case DIF_SDIV:
        return right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
    case DIF_UDIV:
        return left / right;
    case DIF_SREM:
        return right == UINT64_MAX ? 0 : (uint64_t)((int64_t)left % (int64_t)right);
    case DIF_UREM:
        return left % right;
    case DIF_NOT:
        return ~left;
    default:
        return left;
    }
}

/* Whether a branch is taken after comparing `left` with `right`. */
static inline bool dif_is_taken(enum dif_opcode branch, uint64_t left, uint64_t right)
{
    switch (branch) {
    case DIF_BE:
        return left == right;
    case DIF_BNE:
        return left != right;
    case DIF_BG:
        return (int64_t)left > (int64_t)right;
    case DIF_BGU:
        return left > right;
    case DIF_BGE:
        return (int64_t)left >= (int64_t)right;
    case DIF_BGEU:
        return left >= right;
    case DIF_BL:
        return (int64_t)left < (int64_t)right;
    case DIF_BLU:
        return left < right;
    case DIF_BLE:
        return (int64_t)left <= (int64_t)right;
    case DIF_BLEU:
        return left <= right;
    default:
        return true;
    }
}

/* Extends a value from its low `size` bytes, of which there are 1 to 8. */
static inline uint64_t dif_extend(uint64_t value, uint32_t size, bool is_signed)
{
    unsigned unused = (64 - 8 * size) % 64;

    return is_signed ? (uint64_t)((int64_t)(value << unused) >> unused) : value << unused >> unused;
}

/* How many bytes a load or a store moves. */
static inline uint32_t dif_access_size(enum dif_opcode opcode)
{
    if (opcode >= DIF_STB)
        return 1U << (opcode - DIF_STB);
    return 1U << (opcode - (opcode >= DIF_LDUB ? DIF_LDUB : DIF_LDSB));
}

static inline bool dif_load_is_signed(enum dif_opcode opcode)
{
    return opcode < DIF_LDUB;
}

#endif
