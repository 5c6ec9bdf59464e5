/*
 * In glibc and in musl, __errno_location adds two terms in rax: the thread pointer, and an offset.
 */
#include "patch/errno_place.h"

#include <Zydis/Zydis.h>

#include "symbols/object.h"
#include "symbols/space.h"

enum {
    MOST_INSTRUCTIONS = 12
};

struct sum {
    struct errno_place place;
    unsigned thread_pointers;
};

static bool add_term(struct sum *sum, const ZydisDecodedInstruction *instruction,
                     const ZydisDecodedOperand *term, uint64_t next)
{
    if (term->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        sum->place.offset += term->imm.value.u;
        return true;
    }
    if (term->type != ZYDIS_OPERAND_TYPE_MEMORY || term->mem.index != ZYDIS_REGISTER_NONE)
        return false;

    uint64_t displacement = (uint64_t)term->mem.disp.value;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_LEA) {
        sum->place.offset += displacement;
        return term->mem.base == ZYDIS_REGISTER_RAX;
    }
    if (term->mem.segment == ZYDIS_REGISTER_FS) {
        sum->thread_pointers++;
        return term->mem.base == ZYDIS_REGISTER_NONE && displacement == 0;
    }
    sum->place.held_at = next + displacement;
    return term->mem.base == ZYDIS_REGISTER_RIP;
}

static bool read_function(const struct object *object, uint64_t function, struct errno_place *out)
{
    struct bytes code = object_bytes(object, function);
    struct sum sum = {0};
    ZydisDecoder decoder;
    size_t at = 0;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (unsigned i = 0; i < MOST_INSTRUCTIONS && at < code.size; i++) {
        ZydisDecodedInstruction instruction;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

        if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, (const uint8_t *)code.data + at,
                                                 code.size - at, &instruction, operands)))
            return false;
        at += instruction.length;

        ZydisMnemonic mnemonic = instruction.mnemonic;
        if (mnemonic == ZYDIS_MNEMONIC_RET) {
            *out = sum.place;
            return sum.thread_pointers == 1 && !sum.place.offset != !sum.place.held_at;
        }
        /* Anything else keeps a frame pointer, or marks a branch's target. */
        if (!instruction.operand_count_visible || operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
            operands[0].reg.value != ZYDIS_REGISTER_RAX)
            continue;
        if ((mnemonic != ZYDIS_MNEMONIC_MOV && mnemonic != ZYDIS_MNEMONIC_ADD &&
             mnemonic != ZYDIS_MNEMONIC_LEA) ||
            !add_term(&sum, &instruction, &operands[1], function + at))
            return false;
    }
    return false;
}

bool errno_place_find(struct space *space, const struct object *object, struct errno_place *out)
{
    uint64_t function = space_find_symbol(space, "__errno_location");
    const struct object *library = function ? space_object_at(space, function) : NULL;

    /* A static program has the function only if its own code reads errno. */
    *out = (struct errno_place){0};
    return library ? read_function(library, function, out)
                   : object_find_thread_local(object, "errno", &out->offset);
}
