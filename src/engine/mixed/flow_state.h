/*
 * flow_state.h - what is known at one instruction, for flow.c and flow_step.c.
 */
#ifndef DOWSE_ENGINE_MIXED_FLOW_STATE_H
#define DOWSE_ENGINE_MIXED_FLOW_STATE_H

#include "engine/mixed/flow.h"

/* What an address may point into. Variables whose addresses are used take the numbers after these.
 */
enum flow_place {
    PLACE_FOREIGN, /* also any number that is not known to be an address */
    PLACE_SCRATCH, /* the clause's temporaries too */
    PLACE_NAMES,   /* literals, the probe's names and execname */
    PLACE_EVENT,
    PLACE_FIRST_VARIABLE,
    PLACE_LIMIT = 64
};

#define PLACE_BIT(place) (UINT64_C(1) << (place))

enum flow_kind {
    FLOW_UNKNOWN,
    FLOW_CONSTANT,
    FLOW_UNTRACED_ID, /* the pid or tid of a thread that is in no traced process */
};

struct flow_value {
    uint64_t places; /* none for zero */
    uint64_t number;
    uint8_t kind;
    uint8_t marks;
};

/* The union of all that is ever stored in a variable, or in scratch space. */
struct flow_cell {
    uint64_t places;
    uint8_t marks;
    bool is_set_untraced; /* a thread of an untraced process may write it */
};

struct flow_walk {
    struct flow *flow;
    struct flow_cell *cells; /* for each variable */
    uint32_t addressed[PLACE_LIMIT];
    unsigned place_count;
    bool has_learnt; /* something that an earlier instruction may depend on */
    bool has_too_many_places;

    /*
     * The clause. With `is_untraced` the walk asks only what it writes when it fires in a process
     * that is not traced. There `pid == $target` is false, and so is a self-> variable that only
     * user probes set.
     */
    const struct flow_clause *clause;
    bool is_untraced;
    struct flow_cell scratch;
    uint8_t conditions; /* the marks of all that decides whether this instruction runs */
    struct flow_value compared[2];
    struct flow_value operands[DIF_MAX_OPERANDS];
    unsigned operand_count;
    struct flow_value registers[DIF_REGISTERS];
};

/* Applies an instruction that is no branch. */
void flow_step(struct flow_walk *walk, uint32_t word);

#endif
