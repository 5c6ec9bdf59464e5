#include "dif/interpret.h"

#include "dif/arithmetic.h"

struct interpreter {
    struct firing *firing;
    const struct image_clause *clause;
    uint32_t next;
    uint32_t pushed;
    uint64_t left, right; /* the last comparison's */
};

static uint64_t execute(struct interpreter *state, uint32_t word)
{
    struct firing *firing = state->firing;
    unsigned reads[3];
    unsigned count = dif_reads(word, reads);

    for (unsigned i = 0; i < count; i++)
        firing->operands[state->pushed + i] = firing->registers[reads[i]];
    state->pushed = 0;
    firing->windows.chosen = state->clause->number + state->next;
    return firing->execute ? firing->execute(firing, firing->operands, word)
                           : dif_execute(firing, firing->operands, word);
}

static void branch(struct interpreter *state, uint32_t word)
{
    struct firing *firing = state->firing;

    if (!dif_is_taken(dif_opcode(word), state->left, state->right))
        return;
    if (dif_label(word) < state->next && firing->loops_left-- == 0) {
        firing->loops_left = 0;
        firing_fault(firing, FAULT_LOOP_LIMIT, 0);
    }
    state->next = dif_label(word);
}

static void step(struct interpreter *state, uint32_t word)
{
    struct firing *firing = state->firing;
    uint64_t *registers = firing->registers;
    enum dif_opcode opcode = dif_opcode(word);
    uint64_t *rd = &registers[dif_rd(word)];
    uint64_t r1 = registers[dif_r1(word)];
    uint64_t r2 = registers[dif_r2(word)];

    switch (dif_form(word)) {
    case DIF_FORM_NOTHING:
        break;
    case DIF_FORM_BINARY:
    case DIF_FORM_UNARY:
        if (dif_divides(opcode) && !r2)
            firing_fault(firing, FAULT_DIVIDE_BY_ZERO, 0);
        else
            *rd = dif_compute(opcode, r1, r2);
        break;
    case DIF_FORM_COMPARE:
    case DIF_FORM_TEST:
        state->left = opcode == DIF_SCMP ? execute(state, word) : r1;
        state->right = opcode == DIF_CMP ? r2 : 0;
        break;
    case DIF_FORM_BRANCH:
        branch(state, word);
        break;
    case DIF_FORM_PUSH:
        firing->operands[state->pushed++] = *rd;
        break;
    case DIF_FORM_INTEGER:
        *rd = state->clause->integers[dif_index(word)];
        break;
    case DIF_FORM_STRING:
        *rd = address_make(REGION_STRINGS, state->clause->strings[dif_index(word)]);
        break;
    default: {
        uint64_t result = execute(state, word);

        if (dif_writes(word))
            *rd = result;
    }
    }
}

uint64_t dif_interpret(struct firing *firing)
{
    struct interpreter state = {.firing = firing, .clause = firing->enabling->clause};

    firing->registers[0] = 0;
    for (;;) {
        uint32_t at = state.next++;
        uint32_t word = state.clause->code[at];

        if (dif_opcode(word) == DIF_RET)
            return firing->registers[dif_rd(word)];
        step(&state, word);
        if (firing->fault) {
            firing->fault_instruction = at;
            return 0;
        }
    }
}
