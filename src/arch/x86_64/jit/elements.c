/*
 * elements.c - reads, writes and adds to the array elements that runtime/indexed.h describes.
 *
 * A larger key takes the detour to dif_execute.
 */
#include "arch/x86_64/jit/translator.h"
#include "runtime/indexed.h"

bool translate_element(struct translator *translator)
{
    struct assembler *assembler = translator->assembler;
    const struct jit *jit = translator->jit;
    uint32_t word = translator_word(translator);
    uint32_t index = dif_index(word) - VARIABLE_FIRST_USER;
    uint32_t row = dif_indexed_row(jit->program, index, jit->layout->indexed_rows);

    if (!row || dif_opcode(word) == DIF_CASG)
        return false;

    const struct dif_variable *array = &jit->program->variables.items[index];
    const struct dif_field *value = &array->value;
    struct operand key = translator_in_register(translator, translator_pushed(translator, 0), RAX);
    struct operand element = mem(RCX, indexed_row_offset(row), value->size);
    struct operand work = reg_sized(RAX, value->size);

    EMIT(assembler, CMP, key, imm(array->keys.items[0].size == 1 ? UINT8_MAX + 1 : INDEXED_KEYS));
    JUMP(assembler, JNB, translator_detour(translator, DETOUR_EXECUTE, FAULT_NONE));
    EMIT(assembler, MOV, reg(RCX), FIRING(indexed));
    EMIT(assembler, LEA, reg(RCX), mem_indexed(RCX, key.base, sizeof(uint64_t), 0, 8));
    if (dif_form(word) == DIF_FORM_PUT_ELEMENT) {
        translator_move(translator, reg(RAX), translator_read(translator, 0), RAX);
        EMIT(assembler, MOV, element, work);
        return true;
    }
    if (dif_opcode(word) == DIF_ADDG) {
        translator_move(translator, reg(RAX), translator_pushed(translator, 1), RAX);
        text_puts(assembler->image, "\xf0"); /* lock */
        EMIT(assembler, XADD, element, work);
        element = work;
    }
    assembler_widen(assembler, RAX, element, value->is_signed);
    translator_move(translator, translator_result(translator), reg(RAX), RAX);
    return true;
}
