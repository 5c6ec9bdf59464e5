/*
 * rust.c - Rust's arguments, results and collections.
 *
 * Rust's calling convention is not fixed, so nothing is assumed of its arguments: each is where
 * DWARF has it at the entry, or in the register that the prologue stores in its slot.
 */
#include <string.h>

#include "arch/arch.h"
#include "debuginfo/function.h"
#include "patch/prologue.h"

/* Where the frame base is, from the stack pointer at the entry. */
static bool find_frame_base(const struct debuginfo *info, struct function *function,
                            const struct prologue *prologue, int64_t *out)
{
    uint8_t base = location_frame_base(&function->die);

    if (base == DW_OP_reg0 + ARCH_FRAME_POINTER) {
        *out = prologue->frame_pointer;
        return prologue->has_frame_pointer;
    }
    *out = prologue->stack_pointer;
    return base == DW_OP_reg0 + ARCH_STACK_POINTER &&
           placement_deepest_frame(info->object, function->address) ==
               (uint64_t)(ARCH_CALL_PUSHES - *out);
}

/* The argument word that is first stored at the offset, with at least the bytes in `needed`. */
static bool find_stored(const struct prologue *prologue, int64_t offset, uint32_t needed,
                        struct argument_word *out)
{
    for (size_t i = 0; i < prologue->count; i++) {
        const struct prologue_store *store = &prologue->stores[i];

        if (store->offset < offset + 1 && offset < store->offset + store->size) {
            *out = store->word;
            return store->offset == offset && store->kept > 0 && needed >> store->kept == 0;
        }
    }
    if (offset < ARCH_CALL_PUSHES || offset % WORD_SIZE != 0)
        return false;
    *out = (struct argument_word){
        DIF_ARRAY_ARGUMENTS,
        (uint32_t)(ARGUMENT_REGISTERS + (offset - ARCH_CALL_PUSHES) / WORD_SIZE)};
    return out->index < ARGUMENT_WORDS;
}

static struct spot trace_slot(const struct prologue *prologue, int64_t offset,
                              const struct parameter *parameter)
{
    uint64_t size = type_size(parameter->type);
    struct spot spot = {.kind = SPOT_BEHIND_WORD, .word_count = 1};

    if (parameter->by_dwarf.kind == SPOT_BEHIND_FRAME)
        return find_stored(prologue, offset, UINT8_MAX, spot.words) ? spot : (struct spot){0};
    if (size - 1 >= SMALL_SIZE)
        return (struct spot){0};

    /* An enum lists no members, so all of its bytes may matter. */
    uint32_t needed = location_bytes_in_use(parameter->type, 0) ?: (1U << size) - 1;

    spot = (struct spot){SPOT_WORDS, .word_count = (uint32_t)(size + WORD_SIZE - 1) / WORD_SIZE};
    for (uint32_t i = 0; i < spot.word_count; i++)
        if (!find_stored(prologue, offset + (int64_t)i * WORD_SIZE,
                         needed >> i * WORD_SIZE & UINT8_MAX, &spot.words[i]))
            return (struct spot){0};
    return spot;
}

/* The list of a value that is passed by address may start only some way into the prologue. */
static struct spot trace_address(const struct debuginfo *info, const struct function *function,
                                 struct parameter *parameter)
{
    struct spot spot = {.kind = SPOT_BEHIND_WORD, .word_count = 1};
    Dwarf_Attribute location;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    Dwarf_Op *steps;
    size_t count;

    return parameter->instance.addr &&
                   dwarf_getlocations(dwarf_attr(&parameter->instance, DW_AT_location, &location),
                                      0, &base, &start, &end, &steps, &count) > 0 &&
                   count == 1 && steps->number == 0 &&
                   prologue_trace_register(info->object, function->address,
                                           start + info->object->bias,
                                           (unsigned)steps->atom - DW_OP_breg0, spot.words)
               ? spot
               : (struct spot){0};
}

void rust_place_stored_arguments(const struct debuginfo *info, struct function *function)
{
    struct prologue prologue;
    int64_t base = 0;
    bool knows_frame = prologue_read(info->object, function->address, &prologue) &&
                       find_frame_base(info, function, &prologue, &base);

    for (size_t i = 0; i < function->count; i++) {
        struct parameter *parameter = &function->parameters[i];
        const struct spot *slot = &parameter->by_dwarf;

        if (slot->kind == SPOT_UNKNOWN)
            parameter->spot = trace_address(info, function, parameter);
        else if (knows_frame && (slot->kind == SPOT_FRAME || slot->kind == SPOT_BEHIND_FRAME))
            parameter->spot = trace_slot(&prologue, base + (int64_t)slot->value, parameter);
    }
}

/* Unoptimised code keeps every variable in memory. */
static bool has_value_outside_memory(Dwarf_Die *parent, int depth)
{
    FOR_EACH_CHILD (child, parent) {
        Dwarf_Attribute location;
        Dwarf_Addr base;
        Dwarf_Addr start;
        Dwarf_Addr end;
        Dwarf_Op *steps;
        size_t count;

        if (dwarf_getlocations(dwarf_attr(&child, DW_AT_location, &location), 0, &base, &start,
                               &end, &steps, &count) > 0 &&
            count > 0 && steps->atom >= DW_OP_reg0 && steps->atom <= DW_OP_reg31)
            return true;
        if (depth < LONGEST_CHAIN && has_value_outside_memory(&child, depth + 1))
            return true;
    }
    return false;
}

bool rust_is_optimised(struct debuginfo *info, uint64_t address)
{
    const struct described_function *function = units_function_holding(info, address);
    struct unit *unit = function ? function->unit : NULL;

    for (struct described_function *one = unit ? unit->functions : NULL;
         one && !unit->is_optimised && !unit->knows_if_optimised; one = one->next)
        unit->is_optimised = has_value_outside_memory(&one->die, 0);
    if (unit)
        unit->knows_if_optimised = true;
    return !unit || unit->is_optimised;
}

bool rust_returns_like_c(const struct type *type)
{
    struct type_member member;

    return !type_is_record(type) || type_size(type) > SMALL_SIZE ||
           (type_find_member(type, "data_ptr", &member) &&
            type_find_member(type, "length", &member));
}

/* A Vec's pointer lies in wrappers that change from one release to the next. */
static bool find_pointer(const struct type *type, uint64_t *bit_offset)
{
    type = type_resolve(type);
    for (uint64_t i = 0; type_is_record(type) && i < type->count; i++) {
        if (find_pointer(type->members[i].type, bit_offset)) {
            *bit_offset += type->members[i].bit_offset;
            return true;
        }
    }
    return type->kind == TYPE_POINTER;
}

bool rust_find_slice(const struct record *record, Dwarf_Die *element,
                     struct type_member slice[RUST_SLICE_MEMBERS])
{
    const struct type *type = &record->type;
    Dwarf_Die die = record->die;
    struct type_member buffer;

    if (!type->name || !die_is_in_rust(&die))
        return false;
    if (strcmp(type->name, "String") == 0 && type->count == 1 && type->members->bit_offset == 0 &&
        type_is_record(type->members->type))
        type = type_resolve(type->members->type);
    if (!type->name || strncmp(type->name, "Vec<", strlen("Vec<")) != 0 ||
        !type_find_member(type, "buf", &buffer) || !type_find_member(type, "len", &slice[1]))
        return false;
    slice[0] = (struct type_member){.name = "data_ptr", .bit_offset = buffer.bit_offset};
    slice[1].name = "length";
    die = ((const struct record *)type)->die;
    FOR_EACH_CHILD (child, &die) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            return die_follow(&child, DW_AT_type, element) &&
                   find_pointer(buffer.type, &slice[0].bit_offset);
    }
    return false;
}
