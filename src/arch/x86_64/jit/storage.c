/*
 * storage.c - variables, and loads and stores whose address is known now.
 */
#include "arch/x86_64/jit/translator.h"
#include "dif/arithmetic.h"

static void emit_load(struct translator *translator, struct operand from, bool is_signed)
{
    struct operand result = translator_result(translator);
    enum gpr to = result.kind == OPERAND_REGISTER ? result.base : RAX;

    assembler_widen(translator->assembler, to, from, is_signed);
    translator_move(translator, result, reg(to), RAX);
}

static void emit_store(struct translator *translator, struct operand to)
{
    struct operand value = translator_in_register(translator, translator_read(translator, 0), RAX);

    EMIT(translator->assembler, MOV, to, reg_sized(value.base, to.size));
}

/* Gives the memory at a writable address of D's own whose place never changes. May use rcx. */
static bool locate(struct translator *translator, uint64_t address, uint32_t size,
                   struct operand *out)
{
    const struct layout *layout = translator->jit->layout;
    uint64_t offset = (uint32_t)address;
    struct extent extent;

    if (!address_is_own(address))
        return false;
    switch (address_region(address)) {
    case REGION_TEMPORARY:
        extent = layout->temporaries;
        break;
    case REGION_LOCAL:
        extent = layout->locals;
        break;
    case REGION_THREAD:
        extent = layout->thread_variables;
        break;
    case REGION_GLOBAL:
        extent = (struct extent){0, layout->globals.size};
        break;
    default:
        return false;
    }
    if (offset + size > extent.size || extent.offset + offset > INT32_MAX)
        return false;
    *out = mem(RBX, extent.offset + offset, size);
    if (address_region(address) == REGION_GLOBAL) {
        EMIT(translator->assembler, MOV, reg(RCX), FIRING(globals));
        out->base = RCX;
    }
    return true;
}

static bool access_at(struct translator *translator, uint64_t address, uint32_t size,
                      bool is_signed)
{
    struct operand place;

    if (!locate(translator, address, size, &place))
        return false;
    if (dif_writes(translator_word(translator)))
        emit_load(translator, place, is_signed);
    else
        emit_store(translator, place);
    return true;
}

/* Loads a member of the firing into rax. If it is zero, dif_execute takes over. */
static void load_if_set(struct translator *translator, struct operand member)
{
    EMIT(translator->assembler, MOV, reg(RAX), member);
    EMIT(translator->assembler, TEST, reg(RAX), reg(RAX));
    JUMP(translator->assembler, JZ, translator_detour(translator, DETOUR_EXECUTE, FAULT_NONE));
}

static bool get_builtin(struct translator *translator, unsigned id)
{
    struct operand from;

    if (id >= VARIABLE_ARG0 && id <= VARIABLE_ARG5) {
        from = translator->arguments[id - VARIABLE_ARG0];
    } else if (id >= VARIABLE_ENTRY_ARG0 && id <= VARIABLE_ENTRY_ARG5) {
        load_if_set(translator, FIRING(entry));
        from = mem(RAX, offsetof(struct entry_values, words) + 8 * (id - VARIABLE_ENTRY_ARG0), 8);
    } else if (id - VARIABLE_REGISTER0 < ARCH_GENERAL_REGISTERS && translator->registers) {
        from = translator->registers[id - VARIABLE_REGISTER0];
    } else if (id == VARIABLE_THREAD_POINTER) {
        from = FIRING(thread_pointer);
    } else if (id == VARIABLE_ENTRY_TIMESTAMP) {
        load_if_set(translator, FIRING(entry));
        from = mem(RAX, offsetof(struct entry_values, timestamp), 8);
    } else if (id == VARIABLE_TIMESTAMP) {
        if (translator->clock)
            translator_read_clock(translator->assembler, translator->clock);
        else
            load_if_set(translator, FIRING(timestamp));
        from = reg(RAX);
    } else if (id == VARIABLE_ID) {
        translator_load_probe(translator, false);
        from = mem(RAX, offsetof(struct image_probe, id), 4);
    } else if (id == VARIABLE_PID || id == VARIABLE_TID) {
        from = id == VARIABLE_PID ? FIRING(pid) : FIRING(tid);
    } else {
        return false;
    }
    emit_load(translator, from, false);
    return true;
}

static bool access_variable(struct translator *translator, unsigned id)
{
    if (id < VARIABLE_FIRST_USER)
        return get_builtin(translator, id);

    const struct dif_variable *variable =
        &translator->jit->program->variables.items[id - VARIABLE_FIRST_USER];

    return access_at(translator, address_make(dif_scope_region(variable->scope), variable->offset),
                     variable->value.size, variable->value.is_signed);
}

bool translate_access(struct translator *translator)
{
    uint32_t word = translator_word(translator);
    enum dif_opcode opcode = dif_opcode(word);

    if (dif_form(word) == DIF_FORM_GET || dif_form(word) == DIF_FORM_PUT)
        return access_variable(translator, dif_index(word));

    struct operand address = translator_read(translator, dif_form(word) == DIF_FORM_STORE);

    if (dif_form(word) == DIF_FORM_LOAD &&
        (address.kind != OPERAND_IMMEDIATE || !address_is_own((uint64_t)address.value))) {
        translate_foreign_load(translator);
        return true;
    }
    return opcode != DIF_ZERO && address.kind == OPERAND_IMMEDIATE &&
           access_at(translator, (uint64_t)address.value, dif_access_size(opcode),
                     dif_load_is_signed(opcode));
}
