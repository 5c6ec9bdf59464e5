/*
 * location.c - reads where DWARF says that a parameter is, at its function's first instruction.
 *
 * Only the forms that compilers use for an argument as it arrives are understood.
 */
#include <string.h>

#include "arch/arch.h"
#include "debuginfo/function.h"

/* An expression, or one piece of one, for `size` bytes of the value. */
struct expression {
    Dwarf_Attribute *location;
    Dwarf_Op *steps;
    size_t count;
    uint64_t size;
    uint64_t bias;
};

bool location_read_address(Dwarf_Attribute *location, Dwarf_Op *step, uint64_t *out)
{
    Dwarf_Attribute address;

    *out = step->number;
    if (step->atom != DW_OP_addrx && step->atom != DW_OP_GNU_addr_index)
        return step->atom == DW_OP_addr;
    return dwarf_getlocation_attr(location, step, &address) == 0 &&
           dwarf_formaddr(&address, out) == 0;
}

static struct spot in_register(uint64_t number, enum spot_kind kind)
{
    static const uint8_t integers[ARGUMENT_REGISTERS] = ARCH_FUNCTION_ARGUMENTS;

    for (uint32_t i = 0; i < ARGUMENT_REGISTERS; i++)
        if (number == integers[i])
            return (struct spot){kind, {{DIF_ARRAY_ARGUMENTS, i}}, .word_count = 1};
    if (number - ARCH_FIRST_VECTOR < FLOAT_WORDS)
        return (struct spot){
            kind, {{DIF_ARRAY_FLOATS, (uint32_t)number - ARCH_FIRST_VECTOR}}, .word_count = 1};
    return (struct spot){0};
}

static bool read_literal(const Dwarf_Op *step, uint64_t *out)
{
    bool is_small = step->atom >= DW_OP_lit0 && step->atom <= DW_OP_lit31;

    *out = is_small ? (uint64_t)step->atom - DW_OP_lit0 : step->number;
    return is_small || (step->atom >= DW_OP_const1u && step->atom <= DW_OP_consts);
}

static struct spot constant_of(const Dwarf_Block *block)
{
    struct spot spot = {.kind = SPOT_CONSTANT};

    if (block->length > sizeof(spot.value))
        return (struct spot){0};
    memcpy(&spot.value, block->data, block->length);
    return spot;
}

/* A value computed from a register, where the steps only pick out whole bytes: `value` skips some.
 * A bool may be masked to its one bit.
 */
static struct spot read_extraction(const struct expression *expression)
{
    const Dwarf_Op *steps = expression->steps;
    struct spot spot = in_register((uint64_t)steps->atom - DW_OP_breg0, SPOT_WORDS);
    uint64_t all_bits = UINT64_MAX >> (64 - 8 * expression->size);
    uint64_t operand;

    for (size_t i = 1; i + 1 < expression->count; i++) {
        if (steps[i].atom == DW_OP_convert || steps[i].atom == DW_OP_GNU_convert)
            continue;
        if (!read_literal(&steps[i++], &operand))
            return (struct spot){0};
        if (steps[i].atom == DW_OP_shr && operand % 8 == 0)
            spot.value += operand / 8;
        else if (steps[i].atom != DW_OP_and ||
                 ((operand & all_bits) != all_bits && !(expression->size == 1 && operand == 1)))
            return (struct spot){0};
    }
    return steps->number == 0 ? spot : (struct spot){0};
}

static struct spot read_computed(const struct expression *expression)
{
    Dwarf_Op *first = expression->steps;
    struct spot spot = {.kind = SPOT_CONSTANT};

    if (expression->size - 1 >= WORD_SIZE)
        return (struct spot){0};
    if (first->atom >= DW_OP_breg0 && first->atom <= DW_OP_breg31)
        return read_extraction(expression);
    if (expression->count == 2 && read_literal(first, &spot.value))
        return spot;
    if (expression->count != 2 || !location_read_address(expression->location, first, &spot.value))
        return (struct spot){0};
    spot.value += expression->bias;
    return spot;
}

static struct spot read_simple(const struct expression *expression)
{
    Dwarf_Op *step = expression->steps;
    Dwarf_Block block;

    if (expression->count > 1 && step[expression->count - 1].atom == DW_OP_stack_value)
        return read_computed(expression);
    if (expression->count == 2 && step->atom == DW_OP_fbreg && step[1].atom == DW_OP_deref)
        return (struct spot){.kind = SPOT_BEHIND_FRAME, .value = step->number};
    if (expression->count != 1)
        return (struct spot){0};
    if (step->atom == DW_OP_fbreg)
        return (struct spot){.kind = SPOT_FRAME, .value = step->number};
    if (step->atom == DW_OP_breg0 + ARCH_STACK_POINTER && (int64_t)step->number >= WORD_SIZE)
        return (struct spot){.kind = SPOT_STACK, .value = step->number - WORD_SIZE};
    if (step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg31 && step->number == 0)
        return in_register((uint64_t)step->atom - DW_OP_breg0, SPOT_BEHIND_WORD);
    if (step->atom >= DW_OP_reg0 && step->atom <= DW_OP_reg31)
        return in_register((uint64_t)step->atom - DW_OP_reg0,
                           expression->size <= WORD_SIZE ? SPOT_WORDS : SPOT_UNREADABLE);
    if (step->atom == DW_OP_implicit_value &&
        dwarf_getlocation_implicit_value(expression->location, step, &block) == 0)
        return constant_of(&block);
    return (struct spot){0};
}

static uint32_t byte_mask(uint64_t offset, uint64_t size)
{
    return (uint32_t)((UINT64_C(1) << size) - 1) << offset;
}

uint32_t location_bytes_in_use(const struct type *type, uint64_t offset)
{
    uint32_t mask = 0;

    type = type_resolve(type);
    if (!type_is_record(type))
        return byte_mask(offset, type->size);
    for (uint64_t i = 0; i < type->count; i++) {
        const struct type_member *member = &type->members[i];
        uint64_t start = offset + member->bit_offset / 8;

        mask |= member->bit_size
                    ? byte_mask(start, (member->bit_offset % 8 + member->bit_size + 7) / 8)
                    : location_bytes_in_use(member->type, start);
    }
    return mask;
}

/* Adds a piece that lies in a register just as it does in its word of the value. */
static uint32_t add_piece(struct spot *whole, uint32_t known, const struct expression *piece,
                          uint64_t offset)
{
    struct spot spot = read_simple(piece);
    struct argument_word *word = &whole->words[offset / WORD_SIZE];
    bool is_first = !(known & byte_mask(offset - offset % WORD_SIZE, WORD_SIZE));

    if (spot.kind != SPOT_WORDS || spot.value != offset % WORD_SIZE ||
        spot.value + piece->size > WORD_SIZE ||
        (!is_first && memcmp(word, spot.words, sizeof(*word)) != 0))
        return known;
    *word = spot.words[0];
    return known | byte_mask(offset, piece->size);
}

static struct spot read_pieces(const struct function *function, const struct type *type,
                               const struct expression *expression)
{
    struct spot whole = {.kind = SPOT_WORDS,
                         .word_count = (uint32_t)((expression->size + WORD_SIZE - 1) / WORD_SIZE)};
    struct expression piece = *expression;
    uint64_t offset = 0;
    uint32_t known = 0;

    if (expression->size > SMALL_SIZE)
        return (struct spot){0};
    for (Dwarf_Op *step = piece.steps; step < expression->steps + expression->count; step++) {
        if (step->atom != DW_OP_piece)
            continue;
        piece.count = (size_t)(step - piece.steps);
        piece.size = step->number;
        if (!piece.size || piece.size > expression->size - offset)
            return (struct spot){0};
        known = add_piece(&whole, known, &piece, offset);
        offset += piece.size;
        piece.steps = step + 1;
    }
    for (uint32_t i = 0; i < whole.word_count; i++) {
        uint32_t word = byte_mask((uint64_t)i * WORD_SIZE, WORD_SIZE);

        /* clang passes each word of a small struct whole or not at all, so one piece shows it. */
        if (function->is_from_clang ? !(known & word)
                                    : location_bytes_in_use(type, 0) & word & ~known)
            whole.lost_words |= 1U << i;
    }
    return whole.lost_words == (1U << whole.word_count) - 1 ? (struct spot){0} : whole;
}

/* The first entry to start there counts even if it is empty: the next may follow an assignment. */
static bool find_at_entry(struct expression *expression, uint64_t entry, bool *is_listed)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    ptrdiff_t next = 0;

    while ((next = dwarf_getlocations(expression->location, next, &base, &start, &end,
                                      &expression->steps, &expression->count)) > 0) {
        *is_listed = end != (Dwarf_Addr)-1;
        if (start == entry || (start < entry && entry < end))
            return expression->count > 0;
    }
    return false;
}

static struct spot read_constant(Dwarf_Attribute *value)
{
    struct spot spot = {.kind = SPOT_CONSTANT};
    Dwarf_Block block;

    if (dwarf_formudata(value, &spot.value) == 0)
        return spot;
    return dwarf_formblock(value, &block) == 0 ? constant_of(&block) : (struct spot){0};
}

static bool frame_base_is_cfa(Dwarf_Die function)
{
    return location_frame_base(&function) == DW_OP_call_frame_cfa;
}

uint8_t location_frame_base(Dwarf_Die *function)
{
    Dwarf_Attribute base;
    Dwarf_Op *steps;
    size_t count;

    return dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &base), &steps, &count) == 0 &&
                   count == 1
               ? steps->atom
               : 0;
}

void location_place(const struct debuginfo *info, const struct function *function,
                    struct parameter *parameter)
{
    Dwarf_Attribute location;
    struct expression expression = {
        .location = &location, .size = type_size(parameter->type), .bias = info->object->bias};
    Dwarf_Die *die = &parameter->instance;
    struct spot *spot = &parameter->by_dwarf;

    if (die->addr && dwarf_attr(die, DW_AT_const_value, &location)) {
        *spot = read_constant(&location);
    } else if (!die->addr || !dwarf_attr(die, DW_AT_location, &location)) {
        spot->kind = SPOT_NOWHERE;
    } else if (!find_at_entry(&expression, function->address - expression.bias,
                              &parameter->has_location_list)) {
        return;
    } else if (expression.steps[expression.count - 1].atom == DW_OP_piece) {
        *spot = read_pieces(function, parameter->type, &expression);
    } else {
        *spot = read_simple(&expression);
    }

    if (spot->kind == SPOT_FRAME && (int64_t)spot->value >= 0 && frame_base_is_cfa(function->die))
        spot->kind = SPOT_STACK;
    if ((spot->kind == SPOT_WORDS && spot->value) ||
        (spot->kind == SPOT_CONSTANT &&
         (expression.size > WORD_SIZE || type_is_record(parameter->type))))
        *spot = (struct spot){0};
}
