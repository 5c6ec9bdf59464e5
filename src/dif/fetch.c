#include "dif/fetch.h"

#include "arch/arch.h"

enum {
    WORD_SIZE = 8
};

const struct fetch fetch_of_nothing = {
    .kind = FETCH_VARIABLE, .nodes = 1, .registers = 1, .value = VARIABLE_OPTIMISED_OUT};

static const struct fetch *keep(struct arena *arena, struct fetch node)
{
    node.nodes = 1;
    node.registers = 1;
    if (node.left) {
        node.nodes += node.left->nodes;
        node.registers = node.left->registers;
    }
    if (node.right) {
        node.nodes += node.right->nodes;
        if (node.right->registers >= node.registers)
            node.registers = node.right->registers + 1;
    }
    if (node.nodes > FETCH_MOST_NODES || node.registers > FETCH_MOST_REGISTERS)
        return NULL;
    return arena_copy(arena, &node, sizeof(node));
}

const struct fetch *fetch_constant(struct arena *arena, uint64_t value)
{
    return keep(arena, (struct fetch){.kind = FETCH_CONSTANT, .value = value});
}

const struct fetch *fetch_variable(struct arena *arena, enum variable_id id)
{
    return keep(arena, (struct fetch){.kind = FETCH_VARIABLE, .value = id});
}

const struct fetch *fetch_element(struct arena *arena, enum dif_array array, uint32_t index)
{
    /* The engines have quicker ways to read these. */
    if (array == DIF_ARRAY_ARGUMENTS && index < ARGUMENT_REGISTERS)
        return fetch_variable(arena, VARIABLE_ARG0 + index);
    if (array == DIF_ARRAY_ENTRY_ARGUMENTS && index < ARGUMENT_REGISTERS)
        return fetch_variable(arena, VARIABLE_ENTRY_ARG0 + index);
    return keep(arena, (struct fetch){.kind = FETCH_ELEMENT, .array = array, .value = index});
}

const struct fetch *fetch_register(struct arena *arena, uint64_t number)
{
    if (number >= ARCH_GENERAL_REGISTERS && number - ARCH_FIRST_VECTOR >= ARCH_VECTOR_REGISTERS)
        return NULL;
    return fetch_variable(arena, VARIABLE_REGISTER0 + (unsigned)number);
}

const struct fetch *fetch_load(struct arena *arena, const struct fetch *address, uint64_t size)
{
    static const enum dif_opcode loads[] = {DIF_LDUB, DIF_LDUH, DIF_LDUW, DIF_LDX};

    if (!address || size - 1 >= WORD_SIZE)
        return NULL;

    /* An odd size takes several loads, so that none reaches past the value. */
    unsigned order = 63 - (unsigned)__builtin_clzll(size);
    uint64_t part = UINT64_C(1) << order;
    const struct fetch *low =
        keep(arena, (struct fetch){.kind = FETCH_LOAD, .opcode = loads[order], .left = address});

    if (part == size)
        return low;

    const struct fetch *high =
        fetch_load(arena, fetch_apply(arena, DIF_ADD, address, part), size - part);

    return fetch_combine(arena, DIF_OR, low, fetch_apply(arena, DIF_SLL, high, 8 * part));
}

const struct fetch *fetch_combine(struct arena *arena, enum dif_opcode opcode,
                                  const struct fetch *left, const struct fetch *right)
{
    bool is_test = dif_is_conditional(dif_make(opcode, 0, 0, 0));

    if (!left || !right)
        return NULL;
    return keep(arena, (struct fetch){.kind = is_test ? FETCH_TEST : FETCH_OPERATION,
                                      .opcode = opcode,
                                      .left = left,
                                      .right = right});
}

const struct fetch *fetch_apply(struct arena *arena, enum dif_opcode opcode,
                                const struct fetch *left, uint64_t right)
{
    if (right == 0 && (opcode == DIF_ADD || opcode == DIF_SLL || opcode == DIF_SRL))
        return left;
    return fetch_combine(arena, opcode, left, fetch_constant(arena, right));
}

const struct fetch *fetch_extend(struct arena *arena, const struct fetch *value, uint64_t size,
                                 bool is_signed)
{
    uint64_t spare_bits = 8 * (WORD_SIZE - size);

    if (size - 1 >= WORD_SIZE - 1)
        return size == WORD_SIZE ? value : NULL;
    if (!is_signed)
        return fetch_apply(arena, DIF_AND, value, UINT64_MAX >> spare_bits);
    return fetch_apply(arena, DIF_SRA, fetch_apply(arena, DIF_SLL, value, spare_bits), spare_bits);
}
