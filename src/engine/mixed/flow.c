/*
 * flow.c - walks each clause along its branches, again and again until nothing more is learnt.
 */
#include "engine/mixed/flow.h"

#include <string.h>

#include "dif/arithmetic.h"
#include "engine/mixed/flow_state.h"

/* What is known at an instruction, from all the ways to it that have been walked. */
struct arrival {
    struct flow_value *registers; /* NULL unless a branch leads here */
    uint8_t conditions;
};

/* Makes `into` cover `other` too. Returns whether that changed it. */
static bool join(struct flow_value *into, const struct flow_value *other)
{
    struct flow_value before = *into;

    if (into->kind != other->kind || into->number != other->number)
        into->kind = FLOW_UNKNOWN;
    into->places |= other->places;
    into->marks |= other->marks;
    return into->kind != before.kind || into->places != before.places ||
           into->marks != before.marks;
}

/* Returns 1 if the arrival has changed, or else 0 or -ENOMEM. */
static int arrive(const struct flow_walk *walk, struct arrival *arrival)
{
    bool has_changed = false;

    if (!arrival->registers) {
        arrival->registers = malloc(sizeof(walk->registers));
        if (!arrival->registers)
            return -ENOMEM;
        memcpy(arrival->registers, walk->registers, sizeof(walk->registers));
        return 1;
    }
    for (unsigned i = 0; i < DIF_REGISTERS; i++)
        has_changed |= join(&arrival->registers[i], &walk->registers[i]);
    return has_changed;
}

static bool is_target(const struct flow *flow, const struct flow_value *value)
{
    for (size_t i = 0; value->kind == FLOW_CONSTANT && i < flow->target_count; i++)
        if (value->number == (uint64_t)flow->targets[i])
            return true;
    return false;
}

/* Whether a conditional branch may be taken; or, if not `taken`, may be passed. */
static bool may_go(const struct flow_walk *walk, enum dif_opcode branch, bool taken)
{
    const struct flow_value *left = &walk->compared[0];
    const struct flow_value *right = &walk->compared[1];

    if (left->kind == FLOW_CONSTANT && right->kind == FLOW_CONSTANT)
        return dif_is_taken(branch, left->number, right->number) == taken;
    if ((branch == DIF_BE || branch == DIF_BNE) &&
        ((left->kind == FLOW_UNTRACED_ID && is_target(walk->flow, right)) ||
         (right->kind == FLOW_UNTRACED_ID && is_target(walk->flow, left))))
        return (branch == DIF_BNE) == taken;
    return true;
}

/*
 * Marks the instructions that run or not as the branch at `at` decides: those up to where its ways
 * have all met. Returns whether an earlier one has gained a mark, as in a loop.
 */
static bool mark_decided(const struct dif_object *object, uint32_t at, uint8_t marks,
                         struct arrival *arrivals)
{
    uint32_t first = at;
    uint32_t end = at + 1;
    bool has_changed = false;

    for (uint32_t i = first; i < end; i++) {
        uint32_t word = object->code[i];

        if (dif_opcode(word) == DIF_RET)
            end = object->length;
        if (dif_form(word) == DIF_FORM_BRANCH && dif_label(word) > end)
            end = dif_label(word);
        if (dif_form(word) == DIF_FORM_BRANCH && dif_label(word) < first) {
            first = dif_label(word);
            i = first - 1;
        }
    }
    for (uint32_t i = first; i < end; i++) {
        has_changed |= i < at && marks & ~arrivals[i].conditions;
        arrivals[i].conditions |= marks;
    }
    return has_changed;
}

/* Returns 1 if a loop needs another pass, or else 0 or -ENOMEM. */
static int branch(struct flow_walk *walk, uint32_t at, struct arrival *arrivals, bool *goes_on)
{
    const struct dif_object *object = walk->clause->object;
    uint32_t word = object->code[at];
    uint8_t marks = walk->compared[0].marks | walk->compared[1].marks;
    bool is_conditional = dif_is_conditional(word);
    bool has_marked = is_conditional && marks && mark_decided(object, at, marks, arrivals);
    int rc = 0;

    *goes_on = is_conditional && may_go(walk, dif_opcode(word), false);
    if (!is_conditional || may_go(walk, dif_opcode(word), true))
        rc = arrive(walk, &arrivals[dif_label(word)]);
    return rc < 0 ? rc : has_marked || (rc && dif_label(word) <= at);
}

/* Returns as branch() does. */
static int pass_through(struct flow_walk *walk, struct arrival *arrivals)
{
    const struct dif_object *object = walk->clause->object;
    struct flow_cell scratch = walk->scratch;
    bool is_reached = true;
    bool loops = false;
    int again = 0;

    for (unsigned i = 0; i < DIF_REGISTERS; i++)
        walk->registers[i] = (struct flow_value){.kind = FLOW_CONSTANT};
    for (uint32_t at = 0; again >= 0 && at < object->length; at++) {
        uint32_t word = object->code[at];

        if (arrivals[at].registers) {
            if (is_reached)
                arrive(walk, &arrivals[at]);
            memcpy(walk->registers, arrivals[at].registers, sizeof(walk->registers));
            is_reached = true;
        }
        if (!is_reached)
            continue;
        walk->conditions = arrivals[at].conditions;
        if (dif_form(word) == DIF_FORM_BRANCH) {
            loops |= dif_label(word) <= at;
            again |= branch(walk, at, arrivals, &is_reached);
        } else {
            flow_step(walk, word);
            is_reached = dif_falls_through(word);
        }
    }
    if (loops && (scratch.marks != walk->scratch.marks || scratch.places != walk->scratch.places))
        again |= 1;
    return again < 0 ? -ENOMEM : again;
}

static int walk_clause(struct flow_walk *walk, const struct flow_clause *clause, bool is_untraced)
{
    struct arrival *arrivals = calloc(clause->object->length, sizeof(*arrivals));
    int rc = 1;

    if (!arrivals)
        return -ENOMEM;
    walk->clause = clause;
    walk->is_untraced = is_untraced;
    walk->scratch = (struct flow_cell){0};
    while (rc > 0)
        rc = pass_through(walk, arrivals);
    for (uint32_t at = 0; at < clause->object->length; at++)
        free(arrivals[at].registers);
    free(arrivals);
    return rc;
}

static int walk_clauses(struct flow_walk *walk)
{
    const struct flow *flow = walk->flow;
    int rc = 0;

    do {
        walk->has_learnt = false;
        for (size_t i = 0; rc == 0 && i < flow->clause_count; i++) {
            rc = walk_clause(walk, &flow->clauses[i], false);
            if (rc == 0 && flow->clauses[i].context >= FLOW_IN_SYSTEM_CALL)
                rc = walk_clause(walk, &flow->clauses[i], true);
        }
    } while (rc == 0 && walk->has_learnt);
    return rc == 0 && walk->has_too_many_places ? -E2BIG : rc;
}

int flow_analyse(struct flow *flow)
{
    size_t count = flow->program->variables.count;
    struct flow_walk walk = {.flow = flow,
                             .cells = calloc(count + 1, sizeof(*walk.cells)),
                             .place_count = PLACE_FIRST_VARIABLE};

    flow->steered = NULL;
    flow->variables = calloc(count + 1, sizeof(*flow->variables));

    int rc = walk.cells && flow->variables ? walk_clauses(&walk) : -ENOMEM;

    for (size_t i = 0; rc == 0 && i < count; i++)
        flow->variables[i].marks = walk.cells[i].marks;
    free(walk.cells);
    return rc;
}
