#include "debuginfo/expression.h"

#include <string.h>

enum {
    STACK_SIZE = 32,
    WORD_SIZE = 8,
};

/* A value on DWARF's stack, extended to a word by its type. */
struct value {
    const struct fetch *fetch;
    uint64_t size; /* 0 for the generic type, which is a word whose sign each operation chooses */
    bool is_signed;
    bool is_float; /* so its bits can only be passed on */
};

struct translation {
    struct debuginfo *info;
    struct arena *arena;
    const struct site *site;
    Dwarf_Attribute *attribute;
    bool is_frame_base; /* which cannot be given in terms of itself */
    struct value stack[STACK_SIZE];
    size_t depth;
};

static const struct fetch *translate(struct translation *translation, struct steps steps);

static bool push(struct translation *translation, struct value value)
{
    if (!value.fetch || translation->depth == STACK_SIZE)
        return false;
    translation->stack[translation->depth++] = value;
    return true;
}

static bool push_word(struct translation *translation, const struct fetch *fetch)
{
    return push(translation, (struct value){.fetch = fetch});
}

/* Pushes a word as a value of the same type as `like`. */
static bool push_as(struct translation *translation, const struct fetch *fetch, struct value like)
{
    like.fetch =
        like.size ? fetch_extend(translation->arena, fetch, like.size, like.is_signed) : fetch;
    return push(translation, like);
}

/* An empty stack gives a value with no fetch. */
static struct value pop(struct translation *translation)
{
    return translation->depth > 0 ? translation->stack[--translation->depth] : (struct value){0};
}

static struct value peek(const struct translation *translation, uint64_t index)
{
    return index < translation->depth ? translation->stack[translation->depth - 1 - index]
                                      : (struct value){0};
}

bool expression_is_register(struct steps steps, uint64_t *number)
{
    if (steps.count != 1)
        return false;
    *number = steps.items->atom == DW_OP_regx ? steps.items->number
                                              : (uint64_t)steps.items->atom - DW_OP_reg0;
    return steps.items->atom == DW_OP_regx || *number <= DW_OP_reg31 - DW_OP_reg0;
}

static const struct fetch *translate_frame_steps(const struct translation *outer,
                                                 struct steps steps)
{
    struct translation inner = {outer->info, outer->arena, outer->site, .is_frame_base = true};
    uint64_t number;

    return expression_is_register(steps, &number) ? fetch_register(outer->arena, number)
                                                  : translate(&inner, steps);
}

/* The canonical frame address: the stack pointer before the call. */
static const struct fetch *find_frame_address(const struct translation *translation)
{
    struct debuginfo *info = translation->info;
    uint64_t address = translation->site->position.address;
    const struct fetch *found = NULL;
    struct steps steps = {0};
    Dwarf_Frame *frame;

    if (!info->call_frames)
        info->call_frames = dwarf_getcfi_elf(object_elf(info->object)->handle);
    if (dwarf_cfi_addrframe(info->call_frames, address, &frame) != 0 &&
        dwarf_cfi_addrframe(dwarf_getcfi(info->dwarf), address, &frame) != 0)
        return NULL;
    if (dwarf_frame_cfa(frame, &steps.items, &steps.count) == 0 && steps.count > 0 &&
        steps.items->atom != DW_OP_call_frame_cfa)
        found = translate_frame_steps(translation, steps);
    free(frame);
    return found;
}

static const struct fetch *find_frame_base(const struct translation *translation)
{
    Dwarf_Die function = translation->site->function;
    Dwarf_Attribute base;
    struct steps steps = {.attribute = dwarf_attr(&function, DW_AT_frame_base, &base)};

    if (translation->is_frame_base ||
        dwarf_getlocation_addr(steps.attribute, translation->site->position.address, &steps.items,
                               &steps.count, 1) != 1)
        return NULL;
    return translate_frame_steps(translation, steps);
}

/* Reads the base type that a step names. */
static bool read_type(const struct translation *translation, Dwarf_Op *step, struct value *out)
{
    uint64_t encoding;
    Dwarf_Die type;

    if (dwarf_getlocation_die(translation->attribute, step, &type) != 0 ||
        !die_number(&type, DW_AT_encoding, &encoding) ||
        !die_number(&type, DW_AT_byte_size, &out->size))
        return false;
    out->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    out->is_float = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
    return out->size - 1 < WORD_SIZE;
}

static bool convert(struct translation *translation, Dwarf_Op *step, bool keeps_bits)
{
    struct value from = pop(translation);
    struct value type = {0};

    if (step->number && !read_type(translation, step, &type))
        return false;
    if (!keeps_bits && (from.is_float || type.is_float) &&
        (from.is_float != type.is_float || from.size != type.size))
        return false;
    return push_as(translation, from.fetch, type);
}

static bool push_typed_constant(struct translation *translation, Dwarf_Op *step)
{
    struct value type = {0};
    Dwarf_Attribute bytes;
    Dwarf_Block block;
    uint64_t constant = 0;

    if (!read_type(translation, step, &type) ||
        dwarf_getlocation_attr(translation->attribute, step, &bytes) != 0 ||
        dwarf_formblock(&bytes, &block) != 0 || block.length != type.size)
        return false;
    memcpy(&constant, block.data, block.length);
    return push_as(translation, fetch_constant(translation->arena, constant), type);
}

/* The value that a register had on entry is known only while the function is being entered. */
static bool push_entry_value(struct translation *translation, Dwarf_Op *step)
{
    Dwarf_Die function = translation->site->function;
    Dwarf_Attribute inner;
    struct steps steps = {.attribute = &inner};
    struct position entry;
    uint64_t number;

    return die_entry(&function, &entry) && entry.address == translation->site->position.address &&
           dwarf_getlocation_attr(translation->attribute, step, &inner) == 0 &&
           dwarf_getlocation(&inner, &steps.items, &steps.count) == 0 &&
           expression_is_register(steps, &number) &&
           push_word(translation, fetch_register(translation->arena, number));
}

static bool push_thread_local(struct translation *translation)
{
    const struct fetch *offset = pop(translation).fetch;

    return push_word(translation, fetch_combine(translation->arena, DIF_ADD,
                                                debuginfo_thread_block(translation->info), offset));
}

static bool push_indexed_constant(struct translation *translation, Dwarf_Op *step)
{
    Dwarf_Attribute value;
    Dwarf_Word constant;

    return dwarf_getlocation_attr(translation->attribute, step, &value) == 0 &&
           dwarf_formudata(&value, &constant) == 0 &&
           push_word(translation, fetch_constant(translation->arena, constant));
}

static bool push_offset(struct translation *translation, const struct fetch *base, uint64_t offset)
{
    return push_word(translation, fetch_apply(translation->arena, DIF_ADD, base, offset));
}

/* The steps that read the program's state, or that have a type. */
static bool run_access(struct translation *translation, Dwarf_Op *step)
{
    struct arena *arena = translation->arena;
    struct value type = {0};
    uint64_t address;

    switch (step->atom) {
    case DW_OP_bregx:
        return push_offset(translation, fetch_register(arena, step->number), step->number2);
    case DW_OP_fbreg:
        return push_offset(translation, find_frame_base(translation), step->number);
    case DW_OP_call_frame_cfa:
        return push_word(translation, find_frame_address(translation));
    case DW_OP_deref:
        return push_word(translation, fetch_load(arena, pop(translation).fetch, WORD_SIZE));
    case DW_OP_deref_size:
        return push_word(translation, fetch_load(arena, pop(translation).fetch, step->number));
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        return read_type(translation, step, &type) &&
               push_as(translation, fetch_load(arena, pop(translation).fetch, type.size), type);
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        return read_type(translation, step, &type) &&
               push_as(translation, fetch_register(arena, step->number), type);
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        return push_typed_constant(translation, step);
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return push_indexed_constant(translation, step);
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        return convert(translation, step, false);
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        return convert(translation, step, true);
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return push_entry_value(translation, step);
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        return push_thread_local(translation);
    default:
        return location_read_address(translation->attribute, step, &address) && address != 0 &&
               push_word(translation,
                         fetch_constant(arena, address + translation->info->object->bias));
    }
}

/* For each operation on two values, DIF's for signed ones and for unsigned ones. */
static const enum dif_opcode operations[UINT8_MAX + 1][2] = {
    [DW_OP_and] = {DIF_AND, DIF_AND},   [DW_OP_or] = {DIF_OR, DIF_OR},
    [DW_OP_xor] = {DIF_XOR, DIF_XOR},   [DW_OP_plus] = {DIF_ADD, DIF_ADD},
    [DW_OP_minus] = {DIF_SUB, DIF_SUB}, [DW_OP_mul] = {DIF_MUL, DIF_MUL},
    [DW_OP_div] = {DIF_SDIV, DIF_UDIV}, [DW_OP_mod] = {DIF_SREM, DIF_UREM},
    [DW_OP_shl] = {DIF_SLL, DIF_SLL},   [DW_OP_shr] = {DIF_SRL, DIF_SRL},
    [DW_OP_shra] = {DIF_SRA, DIF_SRA},  [DW_OP_eq] = {DIF_BE, DIF_BE},
    [DW_OP_ne] = {DIF_BNE, DIF_BNE},    [DW_OP_lt] = {DIF_BL, DIF_BLU},
    [DW_OP_le] = {DIF_BLE, DIF_BLEU},   [DW_OP_gt] = {DIF_BG, DIF_BGU},
    [DW_OP_ge] = {DIF_BGE, DIF_BGEU},
};

static bool combine(struct translation *translation, uint8_t atom, struct value left,
                    struct value right)
{
    bool is_unsigned = left.size ? !left.is_signed : atom == DW_OP_mod;
    const struct fetch *first = left.fetch;

    if (left.is_float || right.is_float)
        return false;
    if (left.size && (atom == DW_OP_shr || atom == DW_OP_shra))
        first = fetch_extend(translation->arena, first, left.size, atom == DW_OP_shra);

    const struct fetch *result =
        fetch_combine(translation->arena, operations[atom][is_unsigned], first, right.fetch);

    return push_as(translation, result,
                   result && result->kind == FETCH_TEST ? (struct value){0} : left);
}

static bool combine_with(struct translation *translation, uint8_t atom, uint64_t constant)
{
    return combine(translation, atom, pop(translation),
                   (struct value){.fetch = fetch_constant(translation->arena, constant)});
}

static bool push_absolute(struct translation *translation)
{
    struct arena *arena = translation->arena;
    struct value value = pop(translation);
    const struct fetch *sign = fetch_apply(arena, DIF_SRA, value.fetch, 8 * WORD_SIZE - 1);
    const struct fetch *flipped = fetch_combine(arena, DIF_XOR, value.fetch, sign);

    return !value.is_float &&
           push_as(translation, fetch_combine(arena, DIF_SUB, flipped, sign), value);
}

/* Moves the top value under the `count` below it. */
static bool bury(struct translation *translation, size_t count)
{
    struct value top = peek(translation, 0);

    if (translation->depth <= count)
        return false;

    struct value *lowest = &translation->stack[translation->depth - 1 - count];

    memmove(lowest + 1, lowest, count * sizeof(*lowest));
    *lowest = top;
    return true;
}

static bool run_step(struct translation *translation, Dwarf_Op *step)
{
    struct arena *arena = translation->arena;
    unsigned atom = step->atom;

    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push_word(translation, fetch_constant(arena, atom - DW_OP_lit0));
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push_word(translation, fetch_constant(arena, step->number));
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_offset(translation, fetch_register(arena, atom - DW_OP_breg0), step->number);
    if (operations[atom][0]) {
        struct value right = pop(translation);

        return combine(translation, step->atom, pop(translation), right);
    }
    switch (atom) {
    case DW_OP_nop:
        return true;
    case DW_OP_dup:
    case DW_OP_over:
        return push(translation, peek(translation, atom == DW_OP_over));
    case DW_OP_pick:
        return push(translation, peek(translation, step->number));
    case DW_OP_drop:
        return pop(translation).fetch;
    case DW_OP_swap:
    case DW_OP_rot:
        return bury(translation, atom == DW_OP_swap ? 1 : 2);
    case DW_OP_plus_uconst:
        return combine_with(translation, DW_OP_plus, step->number);
    case DW_OP_neg:
    case DW_OP_not:
        return combine_with(translation, atom == DW_OP_neg ? DW_OP_mul : DW_OP_xor, UINT64_MAX);
    case DW_OP_abs:
        return push_absolute(translation);
    default:
        return run_access(translation, step);
    }
}

static const struct fetch *translate(struct translation *translation, struct steps steps)
{
    translation->attribute = steps.attribute;
    for (size_t i = 0; i < steps.count; i++)
        if (!run_step(translation, &steps.items[i]))
            return NULL;
    return pop(translation).fetch;
}

const struct fetch *expression_translate(struct debuginfo *info, const struct site *site,
                                         struct steps steps)
{
    return translate(&(struct translation){.info = info, .arena = &info->arena, .site = site},
                     steps);
}
