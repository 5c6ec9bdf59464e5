/*
 * operand.h - where an argument of a USDT probe is, at one site.
 */
#ifndef DOWSE_RUNTIME_OPERAND_H
#define DOWSE_RUNTIME_OPERAND_H

#include <stdbool.h>
#include <stdint.h>

enum usdt_kind {
    USDT_UNKNOWN,
    USDT_VALUE,  /* base + index * scale + displacement */
    USDT_MEMORY, /* at that address */
    USDT_MAPPED, /* the same, and the address is certain to be readable */
    USDT_VECTOR, /* the low word of the xmm register numbered `base` */
};

/* After the first, in the order of struct cpu_registers. */
enum usdt_register {
    USDT_NO_REGISTER,
    USDT_FIRST_SAVED,
    USDT_RSP = USDT_FIRST_SAVED + 15,
};

struct usdt_operand {
    int64_t displacement;
    uint8_t kind;
    uint8_t base;
    uint8_t index;
    uint8_t scale;
    uint8_t size;  /* 1, 2, 4 or 8 */
    uint8_t shift; /* 8 for ah and its kin */
    bool is_signed;
    bool is_float;
    bool is_thread_local; /* the address counts from the thread pointer */
};

/* Whether it is a constant, a whole register, a global or a stack slot, and so cannot fault. */
static inline bool usdt_operand_is_direct(const struct usdt_operand *operand)
{
    enum {
        RED_ZONE = 128,
        LARGEST_FRAME = 1 << 20
    };

    if (operand->kind == USDT_MEMORY)
        return operand->base == USDT_RSP && !operand->index && !operand->is_thread_local &&
               operand->displacement >= -RED_ZONE && operand->displacement < LARGEST_FRAME;
    return operand->kind == USDT_MAPPED ||
           (operand->kind == USDT_VALUE && !operand->shift && operand->base != USDT_RSP);
}

#endif
