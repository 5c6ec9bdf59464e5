/*
 * registers.h - the program's registers, numbered as DWARF numbers them on x86-64.
 */
#ifndef DOWSE_RUNTIME_REGISTERS_H
#define DOWSE_RUNTIME_REGISTERS_H

#include <stdint.h>

enum {
    REGISTER_STACK_POINTER = 7,
    GENERAL_REGISTERS = 16,
    REGISTER_FIRST_VECTOR = 17,
    VECTOR_REGISTERS = 16,
    REGISTER_COUNT = REGISTER_FIRST_VECTOR + VECTOR_REGISTERS,
};

/* A general register's index in uregs[]. It is a constant expression for a constant number. */
static inline unsigned register_ureg(unsigned number)
{
    const uint64_t low = 0x13040e0d050b0c0aU;  /* rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp */
    const uint64_t high = 0x0001020306070809U; /* r8 to r15 */

    return (number < 8 ? low : high) >> number % 8 * 8 & 0xff;
}

#endif
