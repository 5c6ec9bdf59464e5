/*
 * record.c - compact records: stages their fields, and appends them to the thread's ring.
 */
#include "arch/x86_64/jit/translator.h"
#include "dif/compact.h"
#include "runtime/system.h"

static struct operand staged(const struct translator *translator, uint32_t offset, uint32_t size)
{
    return mem(RBX, translator->jit->layout->record.offset + offset, size);
}

bool translate_record(struct translator *translator)
{
    uint32_t action = dif_label(translator_word(translator));
    const struct dif_fields *fields = &translator->object->actions[action].fields;
    unsigned operand = 0;

    if (translator->compact_size < 0 || !jit_can_fuse(translator->jit->layout))
        return false;

    uint32_t offset = dif_compact_offset(translator->object, action);
    for (uint32_t i = 0; i < fields->count; i++) {
        const struct dif_field *field = &fields->items[i];

        if (dif_field_encoding(field) == ENCODE_NOTHING)
            continue;

        struct operand value =
            translator_in_register(translator, translator_pushed(translator, operand++), RAX);

        EMIT(translator->assembler, MOV, staged(translator, offset, field->size),
             reg_sized(value.base, field->size));
        offset += field->size;
    }
    return true;
}

/* Reads it as system_cpu does. */
static void emit_check_cpu(struct assembler *assembler, bool has_fast_cpu_number, uint32_t unusual)
{
    if (has_fast_cpu_number) {
        EMIT(assembler, RDPID, reg(RDX));
    } else {
        EMIT(assembler, MOV, reg32(RDX), imm(CPU_NUMBER_SEGMENT));
        EMIT(assembler, LSL, reg32(RDX), reg32(RDX));
    }
    EMIT(assembler, AND, reg32(RDX), imm(CPU_NUMBER_MASK));
    EMIT(assembler, CMP, FIRING(ring.cpu), reg32(RDX));
    JUMP(assembler, JNZ, unusual);
}

/* Field by field, since a load that spans two recent stores must wait for both. */
static void emit_fields(struct translator *translator, struct operand event)
{
    const struct dif_object *object = translator->object;
    uint32_t offset = 0;

    for (uint32_t index = 0; index < object->action_count; index++) {
        const struct dif_action *action = &object->actions[index];

        for (uint32_t i = 0; i < action->fields.count; i++) {
            uint32_t size = action->fields.items[i].size;
            struct operand to = event;

            if (dif_field_encoding(&action->fields.items[i]) == ENCODE_NOTHING)
                continue;
            to.value += EVENT_HEADER_SIZE + offset;
            to.size = size;
            assembler_widen(translator->assembler, RAX, staged(translator, offset, size), false);
            EMIT(translator->assembler, MOV, to, reg_sized(RAX, size));
            offset += size;
        }
    }
}

/* Leaves the clause's epid in eax. */
static void emit_epid(struct translator *translator, size_t index)
{
    translator_load_probe(translator, false);
    EMIT(translator->assembler, MOV, reg(RAX),
         mem(RAX, offsetof(struct image_probe, enablings), 8));
    EMIT(
        translator->assembler, MOV, reg32(RAX),
        mem(RAX, index * sizeof(struct image_enabling) + offsetof(struct image_enabling, epid), 4));
}

void translator_emit_append(struct translator *translator, size_t index, bool has_fast_cpu_number,
                            uint32_t unusual)
{
    struct assembler *assembler = translator->assembler;
    uint32_t size = EVENT_HEADER_SIZE + (uint32_t)translator->compact_size;
    /* rcx is the head once this event is in. */
    struct operand event = mem_indexed(RDX, RCX, 1, -(uint64_t)size, 4);
    struct operand event_time = event;

    translator_read_clock(assembler, translator->clock);
    EMIT(assembler, SUB, reg(RAX), FIRING(ring.time));
    EMIT(assembler, SHR, reg(RAX), imm(32));
    JUMP(assembler, JNZ, unusual);
    emit_check_cpu(assembler, has_fast_cpu_number, unusual);
    EMIT(assembler, MOV, reg(RCX), FIRING(ring.head));
    EMIT(assembler, ADD, reg(RCX), imm(size));
    EMIT(assembler, CMP, reg(RCX), FIRING(ring.end));
    JUMP(assembler, JNBE, unusual);

    EMIT(assembler, MOV, reg(RDX), FIRING(ring.origin));
    EMIT(assembler, ADD, reg(RDX), reg(RBX));
    emit_epid(translator, index);
    EMIT(assembler, MOV, event, reg32(RAX));
    emit_fields(translator, event);
    event_time.value += EVENT_ID_SIZE;
    EMIT(assembler, MOV, reg(RAX), FIRING(timestamp));
    EMIT(assembler, MOV, event_time, reg32(RAX));
    EMIT(assembler, MOV, FIRING(ring.head), reg(RCX));
    EMIT(assembler, MOV, FIRING(ring.time), reg(RAX));
}
