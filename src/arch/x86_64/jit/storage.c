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

bool translator_locate(const struct translator *translator, uint64_t address, uint64_t size,
                       struct operand *out)
{
    const struct layout *layout = translator->jit->layout;
    uint64_t offset = (uint32_t)address;
    struct extent extent;
    enum gpr base = RBX;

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
        if (layout->exchange.bucket_count) { /* They are in the thread's row of the exchange. */
            extent.offset = 0;
            base = RCX;
        }
        break;
    case REGION_GLOBAL:
        extent = (struct extent){0, layout->globals.size};
        base = RCX;
        break;
    default:
        return false;
    }
    if (size > extent.size || offset > extent.size - size ||
        extent.offset + offset + size > INT32_MAX)
        return false;
    *out = mem(base, extent.offset + offset, (uint32_t)size);
    return true;
}

/* Returns the GPR_BIT of the word's register, or 0 if it has one already or none is left. */
static unsigned keep(struct translator *translator, struct operand place)
{
    static const enum gpr gprs[ARRAY_LENGTH(translator->kept)] = {R14, R13, R12, RBP};

    for (unsigned i = 0; i < translator->kept_count; i++)
        if (translator->kept[i].place.value == place.value)
            return 0;
    if (translator->kept_count == ARRAY_LENGTH(gprs))
        return 0;
    translator->kept[translator->kept_count] =
        (struct kept_word){place, gprs[translator->kept_count]};
    return GPR_BIT(gprs[translator->kept_count++]);
}

unsigned translator_choose_kept(struct translator *translator)
{
    const struct dif_object *object = translator->object;
    uint32_t loop_start = UINT32_MAX;
    unsigned gprs = 0;

    /* Going backwards, a branch back shows that the instructions down to its target repeat. */
    for (uint32_t at = object->length; at--;) {
        uint32_t word = object->code[at];
        struct operand place;

        if (dif_form(word) == DIF_FORM_BRANCH && dif_label(word) <= at &&
            dif_label(word) < loop_start) {
            loop_start = dif_label(word);
            gprs |= keep(translator, FIRING(loops_left));
        }
        if (at < loop_start || (dif_opcode(word) != DIF_LDLS && dif_opcode(word) != DIF_LDTS))
            continue;

        const struct dif_variable *variable =
            &translator->jit->program->variables.items[dif_index(word) - VARIABLE_FIRST_USER];

        if (dif_field_encoding(&variable->value) == ENCODE_INTEGER &&
            variable->value.size == sizeof(uint64_t) &&
            translator_locate(translator,
                              address_make(dif_scope_region(variable->scope), variable->offset),
                              sizeof(uint64_t), &place) &&
            place.base == RBX)
            gprs |= keep(translator, place);
    }
    return gprs;
}

void translator_load_kept(struct translator *translator)
{
    for (unsigned i = 0; i < translator->kept_count; i++)
        EMIT(translator->assembler, MOV, reg(translator->kept[i].gpr), translator->kept[i].place);
}

/* Returns the kept word that shares a byte with `place`, or NULL. */
static const struct kept_word *find_kept(const struct translator *translator, struct operand place)
{
    for (unsigned i = 0; place.base == RBX && i < translator->kept_count; i++) {
        struct operand kept = translator->kept[i].place;

        if (place.value < kept.value + kept.size && kept.value < place.value + place.size)
            return &translator->kept[i];
    }
    return NULL;
}

static bool access_at(struct translator *translator, uint64_t address, uint32_t size,
                      bool is_signed)
{
    struct operand place;

    if (!translator_locate(translator, address, size, &place))
        return false;
    if (place.base == RCX)
        EMIT(translator->assembler, MOV, reg(RCX),
             address_region(address) == REGION_GLOBAL ? FIRING(globals) : FIRING(shared_row));

    const struct kept_word *kept = find_kept(translator, place);
    bool is_kept = kept && kept->place.value == place.value && kept->place.size == size;

    if (dif_writes(translator_word(translator))) {
        emit_load(translator, is_kept ? reg(kept->gpr) : place, is_signed);
    } else if (is_kept) {
        translator_move(translator, reg(kept->gpr), translator_read(translator, 0), RAX);
        EMIT(translator->assembler, MOV, place, reg(kept->gpr));
    } else {
        emit_store(translator, place);
        if (kept)
            translator_load_kept(translator);
    }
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

bool translate_atomic_add(struct translator *translator)
{
    static const char lock_prefix[] = "\xf0";
    uint32_t word = translator_word(translator);
    const struct dif_variable *variable =
        &translator->jit->program->variables.items[dif_index(word) - VARIABLE_FIRST_USER];
    struct operand place;

    /* One operand means an addg on an integer that has no keys. */
    if (translator_push_count(translator) != 1 ||
        !translator_locate(translator, address_make(REGION_GLOBAL, variable->offset),
                           variable->value.size, &place))
        return false;
    translator_move(translator, reg(RAX), translator_pushed(translator, 0), RAX);
    EMIT(translator->assembler, MOV, reg(RCX), FIRING(globals));
    text_puts(translator->assembler->image, lock_prefix);
    EMIT(translator->assembler, XADD, place, reg_sized(RAX, place.size));
    emit_load(translator, reg_sized(RAX, place.size), variable->value.is_signed);
    return true;
}
