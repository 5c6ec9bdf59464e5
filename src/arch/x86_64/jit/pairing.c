#include "arch/x86_64/jit/pairing.h"

#include "agent/calls.h"

/* A chain's offset is in rcx, and a call's in rax. */
#define TABLE_AT(pairing, index, at, size) \
    mem_indexed(RBX, index, (index) != NO_GPR, (pairing)->layout->calls.offset + (at), size)
#define UNUSED(pairing) TABLE_AT(pairing, NO_GPR, offsetof(struct call_table, unused), 8)
#define CHAIN(pairing) TABLE_AT(pairing, RCX, offsetof(struct call_table, chains), 8)
#define CALL_MEMBER(pairing, member, size) \
    TABLE_AT(pairing, RAX, offsetof(struct call, member), size)

/* Leaves the program's stack pointer in rdx. */
static void emit_find_chain(const struct pairing *pairing)
{
    struct assembler *assembler = pairing->assembler;

    EMIT(assembler, LEA, reg(RDX), pairing->stack);
    EMIT(assembler, MOV, reg32(RCX), reg32(RDX));
    EMIT(assembler, SHR, reg32(RCX),
         imm((uint64_t)__builtin_ctz(CALL_ALIGNMENT / sizeof(uint64_t))));
    EMIT(assembler, AND, reg32(RCX), imm((CALL_CHAINS - 1) * sizeof(uint64_t)));
}

static void require_equal(const struct pairing *pairing, struct operand left, struct operand right)
{
    EMIT(pairing->assembler, CMP, left, right);
    JUMP(pairing->assembler, JNZ, pairing->unusual);
}

static void load_call(const struct pairing *pairing, struct operand link)
{
    EMIT(pairing->assembler, MOV, reg(RAX), link);
    EMIT(pairing->assembler, TEST, reg(RAX), reg(RAX));
    JUMP(pairing->assembler, JZ, pairing->unusual);
}

static void point_at_values(const struct pairing *pairing)
{
    EMIT(pairing->assembler, LEA, reg(RAX), TABLE_AT(pairing, RAX, sizeof(struct call), 8));
    EMIT(pairing->assembler, MOV, FIRING(entry), reg(RAX));
}

void pairing_expect_none(const struct pairing *pairing)
{
    emit_find_chain(pairing);
    require_equal(pairing, CHAIN(pairing), imm(0));
}

void pairing_enter(const struct pairing *pairing)
{
    struct assembler *assembler = pairing->assembler;

    pairing_expect_none(pairing);
    load_call(pairing, UNUSED(pairing));
    EMIT(assembler, MOV, CALL_MEMBER(pairing, stack_pointer, 8), reg(RDX));
    EMIT(assembler, MOV, reg(RDX), pairing->stack);
    EMIT(assembler, MOV, CALL_MEMBER(pairing, return_address, 8), reg(RDX));
    translator_load_site(assembler, RDX, pairing->hook_word);
    EMIT(assembler, MOV, CALL_MEMBER(pairing, entry, 8), reg(RDX));
    EMIT(assembler, MOV, reg(RDX), CALL_MEMBER(pairing, next, 8));
    EMIT(assembler, MOV, UNUSED(pairing), reg(RDX));
    EMIT(assembler, MOV, CALL_MEMBER(pairing, next, 8), imm(0));
    EMIT(assembler, MOV, CALL_MEMBER(pairing, jumped, 1), imm(0));
    EMIT(assembler, MOV, CHAIN(pairing), reg(RAX));
    point_at_values(pairing);
}

void pairing_leave(const struct pairing *pairing)
{
    struct assembler *assembler = pairing->assembler;

    emit_find_chain(pairing);
    load_call(pairing, CHAIN(pairing));
    require_equal(pairing, CALL_MEMBER(pairing, next, 8), imm(0));
    require_equal(pairing, CALL_MEMBER(pairing, stack_pointer, 8), reg(RDX));
    EMIT(assembler, MOV, reg(RDX), pairing->stack);
    require_equal(pairing, CALL_MEMBER(pairing, return_address, 8), reg(RDX));
    translator_load_site(assembler, RDX, pairing->hook_word);
    EMIT(assembler, MOV, reg(RDX), mem(RDX, offsetof(struct site, owner), 8));
    require_equal(pairing, CALL_MEMBER(pairing, entry, 8), reg(RDX));

    EMIT(assembler, MOV, CHAIN(pairing), imm(0));
    EMIT(assembler, MOV, reg(RDX), UNUSED(pairing));
    EMIT(assembler, MOV, CALL_MEMBER(pairing, next, 8), reg(RDX));
    EMIT(assembler, MOV, UNUSED(pairing), reg(RAX));
    point_at_values(pairing);
}
