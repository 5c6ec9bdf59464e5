/*
 * opcodes.h - finds instructions by their bytes, without decoding the code round them.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_OPCODES_H
#define DOWSE_ARCH_X86_64_PATCH_OPCODES_H

#include <emmintrin.h>

#include "symbols/object.h"

enum {
    OPCODE_MOV_EAX = 0xb8, /* the next seven are for the other registers */
    OPCODE_SYSCALL = 0x05, /* after 0x0f */
    MODRM_REGISTER = 0xc0,
};

/* Whether this byte can come just before the constant that a mov puts into a register. */
static inline bool opcode_moves_constant(uint8_t byte)
{
    return (byte & ~7U) == OPCODE_MOV_EAX || (byte & ~7U) == MODRM_REGISTER;
}

/* The offset of the next two-byte opcode 0f XX, or the size. */
static inline size_t opcode_find(struct bytes text, size_t at, uint8_t opcode)
{
    for (; at + sizeof(__m128i) < text.size; at += sizeof(__m128i)) {
        __m128i first = _mm_loadu_si128((const __m128i *)(text.data + at));
        __m128i second = _mm_loadu_si128((const __m128i *)(text.data + at + 1));

        if (_mm_movemask_epi8(_mm_and_si128(_mm_cmpeq_epi8(first, _mm_set1_epi8(0x0f)),
                                            _mm_cmpeq_epi8(second, _mm_set1_epi8((char)opcode)))))
            break;
    }
    for (; at + 1 < text.size; at++) {
        if (text.data[at] == 0x0f && text.data[at + 1] == opcode)
            return at;
    }
    return text.size;
}

#endif
