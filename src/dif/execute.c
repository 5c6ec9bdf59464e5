/*
 * execute.c - the instructions that use memory, variables or the runtime.
 */
#include <string.h>

#include "builtins/builtin.h"
#include "dif/arithmetic.h"
#include "dif/interpret.h"
#include "runtime/dynamic.h"
#include "runtime/indexed.h"
#include "runtime/record.h"
#include "runtime/scan.h"
#include "runtime/speculation.h"
#include "runtime/system.h"
#include "runtime/table.h"

/* An integer that threads share moves in one access, so that none sees half of a value. */
static uint64_t load_integer(const void *place, uint32_t size)
{
    uint64_t value = 0;

    if ((uintptr_t)place & (size - 1))
        memcpy(&value, place, size);
    else if (size == 8)
        value = load_relaxed((const uint64_t *)place);
    else if (size == 4)
        value = load_relaxed((const uint32_t *)place);
    else if (size == 2)
        value = load_relaxed((const uint16_t *)place);
    else
        value = load_relaxed((const uint8_t *)place);
    return value;
}

static void store_integer(void *place, uint32_t size, uint64_t value)
{
    if ((uintptr_t)place & (size - 1))
        memcpy(place, &value, size);
    else if (size == 8)
        store_relaxed((uint64_t *)place, value);
    else if (size == 4)
        store_relaxed((uint32_t *)place, (uint32_t)value);
    else if (size == 2)
        store_relaxed((uint16_t *)place, (uint16_t)value);
    else
        store_relaxed((uint8_t *)place, (uint8_t)value);
}

static uint64_t load(struct firing *firing, uint64_t address, uint32_t size, bool is_signed)
{
    uint64_t value = 0;

    if (address_is_own(address)) {
        const void *place = firing_borrow(firing, address, size, ACCESS_READ);

        if (place)
            value = load_integer(place, size);
    } else {
        firing_read(firing, &value, address, size);
    }
    return dif_extend(value, size, is_signed);
}

static void store(struct firing *firing, uint64_t address, uint32_t size, uint64_t value)
{
    void *place = firing_borrow(firing, address, size, ACCESS_WRITE);

    if (place)
        store_integer(place, size, value);
}

/* copys, copyb and zero. */
static void fill(struct firing *firing, enum dif_opcode opcode, uint64_t from, uint64_t size,
                 uint64_t address)
{
    void *to = firing_borrow(firing, address, size, ACCESS_WRITE);

    if (!to || !size)
        return;
    if (opcode == DIF_COPYS)
        firing_read_string(firing, to, from, size);
    else if (opcode == DIF_COPYB)
        firing_read(firing, to, from, size);
    else
        memset(to, 0, size);
}

static int64_t compare_strings(struct firing *firing, const uint64_t *addresses)
{
    uint64_t left_size;
    uint64_t right_size;
    const char *left = firing_borrow_text(firing, addresses[0], &left_size);
    const char *right = firing_borrow_text(firing, addresses[1], &right_size);

    return left && right ? scan_compare(left, left_size, right, right_size) : 0;
}

static const struct image_variable *variable_at(const struct firing *firing, uint32_t index)
{
    return &firing->probe->image->variables[index];
}

static uint64_t get_variable(struct firing *firing, uint32_t index)
{
    const struct image_variable *variable = variable_at(firing, index);
    uint64_t address = address_make(variable->region, variable->offset);

    if (variable->value.encoding != ENCODE_INTEGER)
        return address;
    return load(firing, address, variable->value.size, variable->is_signed);
}

static void put_variable(struct firing *firing, uint32_t index, uint64_t value)
{
    const struct image_variable *variable = variable_at(firing, index);

    store(firing, address_make(variable->region, variable->offset), variable->value.size, value);
}

static uint64_t get_element(struct firing *firing, uint32_t index, const uint64_t *operands)
{
    const struct image_variable *variable = variable_at(firing, index);
    const uint64_t *indexed = indexed_element(firing, variable, operands);
    uint32_t size = variable->value.size;

    if (indexed)
        return dif_extend(load_integer(indexed, size), size, variable->is_signed);
    if (variable->value.encoding == ENCODE_INTEGER)
        return dif_extend(dynamic_load_integer(firing, index, operands), size, variable->is_signed);

    uint64_t address = operands[variable->keys.count];
    uint8_t *to = firing_borrow(firing, address, size, ACCESS_WRITE);

    if (!to)
        return address;

    uint32_t held = dynamic_load(firing, index, operands, to);

    /* A string needs only its end marked, and the word there may be read whole. */
    if (variable->value.encoding == ENCODE_STRING && size - held > sizeof(uint64_t))
        size = held + sizeof(uint64_t);
    memset(to + held, 0, size - held);
    return address;
}

static void put_element(struct firing *firing, uint32_t index, const uint64_t *operands)
{
    const struct image_variable *variable = variable_at(firing, index);
    const uint64_t *source = &operands[variable->keys.count];
    const char *value = (const char *)source;
    uint32_t size = variable->value.size;

    if (variable->value.encoding == ENCODE_INTEGER) {
        uint64_t *indexed = indexed_element(firing, variable, operands);

        if (indexed)
            store_integer(indexed, size, *source);
        else
            dynamic_store_integer(firing, index, operands, dif_extend(*source, size, false));
        return;
    }
    if (!*source) {
        size = 0;
    } else if (variable->value.encoding == ENCODE_STRING) {
        value = firing_borrow_string(firing, *source, &size);
        size = size < variable->value.size ? size : variable->value.size - 1;
        if (value && !size && variable->is_signed)
            size = 2;
    } else {
        value = firing_borrow(firing, *source, size, ACCESS_READ);
    }
    if (!value)
        return;
    while (size && !value[size - 1])
        size--;
    dynamic_store(firing, index, operands, value, size);
}

static uint64_t update_in_place(void *place, uint32_t size, const struct word_update *update)
{
    if (size == sizeof(uint32_t))
        return update->adds
                   ? __sync_fetch_and_add((uint32_t *)place, (uint32_t)update->value)
                   : __sync_val_compare_and_swap((uint32_t *)place, (uint32_t)update->expected,
                                                 (uint32_t)update->value);
    return update->adds
               ? __sync_fetch_and_add((uint64_t *)place, update->value)
               : __sync_val_compare_and_swap((uint64_t *)place, update->expected, update->value);
}

/* addg and casg. */
static uint64_t update_atomically(struct firing *firing, uint32_t index, const uint64_t *operands,
                                  bool adds)
{
    const struct image_variable *variable = variable_at(firing, index);
    bool is_integer = variable->value.encoding == ENCODE_INTEGER;
    uint32_t size = is_integer ? variable->value.size : sizeof(uint64_t);
    const uint64_t *next = &operands[variable->keys.count];
    uint64_t offset = is_integer ? 0 : *next++ & -sizeof(uint64_t);
    struct word_update update = {adds, offset / sizeof(uint64_t),
                                 dif_extend(UINT64_MAX, size, false), adds ? 0 : next[0],
                                 next[!adds]};
    uint64_t old = 0;

    if (offset >= variable->value.size) {
        firing_fault(firing, FAULT_BAD_INDEX, offset);
    } else if (variable->keys.count) {
        uint64_t *indexed = indexed_element(firing, variable, operands);

        old = indexed ? update_in_place(indexed, size, &update)
                      : dynamic_update(firing, index, operands, &update);
    } else {
        void *place = firing_borrow(firing, address_make(REGION_GLOBAL, variable->offset) + offset,
                                    size, ACCESS_WRITE);

        old = place ? update_in_place(place, size, &update) : 0;
    }
    return dif_extend(old, size, variable->is_signed);
}

static uint64_t execute_by_opcode(struct firing *firing, const uint64_t *operands, uint32_t word)
{
    switch (dif_opcode(word)) {
    case DIF_SCMP:
        return (uint64_t)compare_strings(firing, operands);
    case DIF_LDGA:
        return firing_array(firing, (enum dif_array)dif_r1(word), operands[0]);
    case DIF_CALL:
        return builtin_call(firing, operands, dif_index(word));
    case DIF_COPYS:
    case DIF_COPYB:
        fill(firing, dif_opcode(word), operands[0], operands[1], operands[2]);
        break;
    case DIF_ZERO:
        fill(firing, DIF_ZERO, 0, operands[0], operands[1]);
        break;
    case DIF_BOUND:
        if (operands[0] >= operands[1])
            firing_fault(firing, FAULT_BAD_INDEX, operands[0]);
        break;
    case DIF_REC:
        record_add(firing, dif_label(word), operands);
        break;
    case DIF_AGG:
        table_update(firing, dif_label(word), operands);
        break;
    case DIF_EXIT:
        firing_stop_tracing(firing, STOP_EXIT, (int32_t)operands[0]);
        break;
    case DIF_SPECULATE:
        speculation_select(firing, operands[0]);
        break;
    case DIF_COMMIT:
        speculation_commit(firing, operands[0]);
        break;
    case DIF_DISCARD:
        speculation_discard(firing, operands[0]);
        break;
    default:
        store(firing, operands[1], dif_access_size(dif_opcode(word)), operands[0]);
        break;
    }
    return 0;
}

uint64_t dif_execute(struct firing *firing, const uint64_t *operands, uint32_t word)
{
    uint32_t variable = dif_index(word) - VARIABLE_FIRST_USER;

    switch (dif_form(word)) {
    case DIF_FORM_LOAD:
        return load(firing, operands[0], dif_access_size(dif_opcode(word)),
                    dif_load_is_signed(dif_opcode(word)));
    case DIF_FORM_GET:
        if (dif_index(word) < VARIABLE_FIRST_USER)
            return firing_variable(firing, (enum variable_id)dif_index(word));
        return get_variable(firing, variable);
    case DIF_FORM_PUT:
        put_variable(firing, variable, operands[0]);
        return 0;
    case DIF_FORM_GET_ELEMENT:
        return get_element(firing, variable, operands);
    case DIF_FORM_PUT_ELEMENT:
        put_element(firing, variable, operands);
        return 0;
    case DIF_FORM_ATOMIC:
        return update_atomically(firing, variable, operands, dif_opcode(word) == DIF_ADDG);
    default:
        return execute_by_opcode(firing, operands, word);
    }
}
