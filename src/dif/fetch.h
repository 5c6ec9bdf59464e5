/*
 * fetch.h - a small program that finds one word of a value at a site.
 *
 * A calling convention, a USDT note and a DWARF location all say where a value is. Each becomes a
 * tree of DIF operations over the program's registers and memory. The compiler emits the tree where
 * a clause reads the value, so every engine runs it as it runs the rest of the clause, and a value
 * that no clause reads costs nothing.
 *
 * Each builder returns NULL if an operand is NULL, if the tree grows too large, or if memory runs
 * out. To its callers, all of those mean that the value cannot be found.
 */
#ifndef DOWSE_DIF_FETCH_H
#define DOWSE_DIF_FETCH_H

#include "base/arena.h"
#include "dif/instruction.h"
#include "runtime/variable_ids.h"

enum {
    FETCH_MOST_NODES = 256,
    FETCH_MOST_REGISTERS = 16,
};

enum fetch_kind {
    FETCH_CONSTANT,  /* `value` */
    FETCH_VARIABLE,  /* the built-in variable `value`, as the engine gives it */
    FETCH_ELEMENT,   /* index `value` of the built-in `array` */
    FETCH_LOAD,      /* what `opcode` loads from `left` */
    FETCH_OPERATION, /* `left` `opcode` `right` */
    FETCH_TEST,      /* 1 if the branch `opcode` is taken on comparing `left` with `right`, or 0 */
};

struct fetch {
    enum fetch_kind kind;
    enum dif_opcode opcode;
    enum dif_array array;
    uint16_t nodes;     /* in the tree, counting a shared part each time */
    uint16_t registers; /* that DIF needs to compute it */
    uint64_t value;
    const struct fetch *left, *right;
};

/* Stands for a value that is not there. Running it is FAULT_OPTIMISED_OUT. */
extern const struct fetch fetch_of_nothing;

const struct fetch *fetch_constant(struct arena *arena, uint64_t value);
const struct fetch *fetch_variable(struct arena *arena, enum variable_id id);
const struct fetch *fetch_element(struct arena *arena, enum dif_array array, uint32_t index);

/* A general register, or the low word of a vector register, by its DWARF number. */
const struct fetch *fetch_register(struct arena *arena, uint64_t number);

/* Loads 1 to 8 bytes, and extends them with zeros. */
const struct fetch *fetch_load(struct arena *arena, const struct fetch *address, uint64_t size);

/* `opcode` is a binary operation, or a conditional branch for a FETCH_TEST. */
const struct fetch *fetch_combine(struct arena *arena, enum dif_opcode opcode,
                                  const struct fetch *left, const struct fetch *right);

/* The same, with a constant on the right. */
const struct fetch *fetch_apply(struct arena *arena, enum dif_opcode opcode,
                                const struct fetch *left, uint64_t right);

/* Keeps the low `size` bytes, and extends them to a word. */
const struct fetch *fetch_extend(struct arena *arena, const struct fetch *value, uint64_t size,
                                 bool is_signed);

#endif
