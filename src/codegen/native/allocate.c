#include "codegen/native/allocate.h"

#include <string.h>

#include "dif/arithmetic.h"
#include "dif/registers.h"

/* Instruction N reads at position 2N and writes at 2N + 1. Value 0 is the constant in %r0. */
struct value {
    struct place place;
    uint32_t start;
    uint32_t end;
    bool crosses_blocks;
};

struct instruction_values {
    uint32_t reads[3];
    uint32_t result;
    uint32_t loop_start; /* the positions spanned by the overlapping loops round it */
    uint32_t loop_end;
};

struct allocator {
    const struct dif_program *program;
    const struct dif_object *object;
    struct allocation_step *steps;
    struct instruction_values *uses;
    struct value *values;
    uint32_t value_count;
    struct dif_register_set crossing;
    uint32_t current[DIF_REGISTERS];
};

bool allocation_literal(const struct dif_program *program, const struct dif_object *object,
                        uint32_t word, uint64_t *value)
{
    unsigned index = dif_index(word);

    if (dif_form(word) == DIF_FORM_INTEGER) {
        *value = object->integers[index];
        return true;
    }
    if (dif_form(word) == DIF_FORM_STRING) {
        *value = address_make(REGION_STRINGS, object->strings[index]);
        return true;
    }
    if (dif_form(word) == DIF_FORM_GET && index == VARIABLE_EXECNAME) {
        *value = address_make(REGION_CONTEXT, 0);
        return true;
    }
    if (dif_form(word) != DIF_FORM_GET || index < VARIABLE_FIRST_USER)
        return false;

    const struct dif_variable *variable = &program->variables.items[index - VARIABLE_FIRST_USER];

    *value = address_make(dif_scope_region(variable->scope), variable->offset);
    return dif_field_encoding(&variable->value) != ENCODE_INTEGER;
}

static void find_targets_and_loops(struct allocator *allocator)
{
    const struct dif_object *object = allocator->object;
    struct instruction_values *uses = allocator->uses;

    for (uint32_t at = 0; at < object->length; at++) {
        uint32_t word = object->code[at];

        uses[at].loop_start = 2 * at;
        uses[at].loop_end = 2 * at + 1;
        if (dif_form(word) != DIF_FORM_BRANCH)
            continue;
        allocator->steps[dif_label(word)].is_target = true;
        if (dif_label(word) <= at)
            uses[dif_label(word)].loop_end = 2 * at + 1;
    }
    for (uint32_t first = 0, last = 0; first < object->length; first = ++last) {
        for (uint32_t at = first; at <= last; at++)
            if (uses[at].loop_end / 2 > last)
                last = uses[at].loop_end / 2;
        for (uint32_t at = first; at <= last; at++) {
            uses[at].loop_start = 2 * first;
            uses[at].loop_end = 2 * last + 1;
        }
    }
}

static void find_crossing_registers(struct allocator *allocator)
{
    struct dif_register_set written = {0};

    for (uint32_t at = 0; at < allocator->object->length; at++) {
        uint32_t word = allocator->object->code[at];
        unsigned reads[3];

        if (allocator->steps[at].is_target)
            written = (struct dif_register_set){0};
        for (unsigned i = dif_reads(word, reads); i--;)
            if (reads[i] && !dif_set_has(&written, reads[i]))
                dif_set_add(&allocator->crossing, reads[i]);
        if (dif_writes(word))
            dif_set_add(&written, dif_rd(word));
    }
}

static uint32_t new_value(struct allocator *allocator, unsigned number, uint32_t position)
{
    allocator->values[allocator->value_count] = (struct value){
        .place = {.kind = PLACE_SPILLED, .number = number},
        .start = position,
        .end = position,
        .crosses_blocks = dif_set_has(&allocator->crossing, number),
    };
    return allocator->current[number] = allocator->value_count++;
}

/* Returns the value that a register holds, and makes it live up to `position`. */
static uint32_t mention(struct allocator *allocator, unsigned number, uint32_t position)
{
    const struct instruction_values *here = &allocator->uses[position / 2];

    if (!number)
        return 0;
    if (!allocator->current[number])
        new_value(allocator, number, here->loop_start);

    struct value *value = &allocator->values[allocator->current[number]];

    value->end = value->crosses_blocks ? here->loop_end : position;
    return allocator->current[number];
}

bool allocation_is_copyinstr(const struct dif_program *program, uint32_t word)
{
    const struct builtin *builtin =
        dif_opcode(word) == DIF_CALL ? dif_builtin(program, dif_index(word)) : NULL;

    return builtin && !builtin->module && builtin->arity == 1 &&
           !strcmp(builtin->name, "copyinstr");
}

static bool folds(const struct allocator *allocator, uint32_t at, uint64_t *constant)
{
    uint32_t word = allocator->object->code[at];
    const struct place *left = &allocator->values[allocator->uses[at].reads[0]].place;
    const struct place *right = &allocator->values[allocator->uses[at].reads[1]].place;

    if (allocation_is_copyinstr(allocator->program, word)) { /* It yields its buffer, or faults. */
        const struct place *buffer = &allocator->values[allocator->uses[at - 2].reads[0]].place;

        *constant = buffer->constant;
        return buffer->kind == PLACE_CONSTANT;
    }
    if (dif_form(word) != DIF_FORM_BINARY && dif_form(word) != DIF_FORM_UNARY)
        return allocation_literal(allocator->program, allocator->object, word, constant);
    if (left->kind != PLACE_CONSTANT || right->kind != PLACE_CONSTANT ||
        (dif_divides(dif_opcode(word)) && !right->constant))
        return false;
    *constant = dif_compute(dif_opcode(word), left->constant, right->constant);
    return true;
}

static void find_values(struct allocator *allocator)
{
    const uint32_t *code = allocator->object->code;

    for (uint32_t at = 0, consumer = 0; at < allocator->object->length; at++) {
        struct instruction_values *uses = &allocator->uses[at];
        uint32_t argument = dif_index(code[at]) - VARIABLE_ARG0;
        unsigned reads[3];
        uint64_t constant;

        for (consumer = consumer > at ? consumer : at; dif_form(code[consumer]) == DIF_FORM_PUSH;)
            consumer++;
        for (unsigned i = dif_reads(code[at], reads); i--;)
            uses->reads[i] = mention(allocator, reads[i], 2 * consumer);
        if (!dif_writes(code[at]))
            continue;
        if (dif_set_has(&allocator->crossing, dif_rd(code[at]))) {
            uses->result = mention(allocator, dif_rd(code[at]), 2 * at + 1);
            continue;
        }
        uses->result = new_value(allocator, dif_rd(code[at]), 2 * at + 1);
        if (folds(allocator, at, &constant))
            allocator->values[uses->result].place =
                (struct place){.kind = PLACE_CONSTANT, .constant = constant};
        else if (dif_opcode(code[at]) == DIF_LDGS && argument < ARGUMENT_REGISTERS)
            allocator->values[uses->result].place =
                (struct place){.kind = PLACE_ARGUMENT, .number = argument};
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct value *a = *(struct value *const *)left;
    const struct value *b = *(struct value *const *)right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a > b) - (a < b);
}

/* Under pressure, the value that ends last goes to memory. */
static void scan(struct value **order, uint32_t count, uint32_t available)
{
    struct value *holders[32] = {0};
    uint32_t homes[32]; /* the holders' DIF registers */

    for (uint32_t i = 0; i < count; i++) {
        struct value *value = order[i];
        unsigned chosen = (unsigned)__builtin_ctz(available);

        for (uint32_t left = available; left; left &= left - 1) {
            unsigned number = (unsigned)__builtin_ctz(left);

            if (holders[number] && holders[number]->end < value->start)
                holders[number] = NULL;
            if (holders[chosen] &&
                (!holders[number] || holders[number]->end > holders[chosen]->end))
                chosen = number;
        }
        if (holders[chosen] && holders[chosen]->end <= value->end)
            continue;
        if (holders[chosen])
            holders[chosen]->place = (struct place){.kind = PLACE_SPILLED, .number = homes[chosen]};
        holders[chosen] = value;
        homes[chosen] = value->place.number;
        value->place = (struct place){.kind = PLACE_REGISTER, .number = chosen};
    }
}

static int assign_registers(struct allocator *allocator, uint32_t available)
{
    struct value **order = calloc(allocator->value_count, sizeof(struct value *));
    uint32_t count = 0;

    if (!order)
        return -ENOMEM;
    for (uint32_t i = 0; i < allocator->value_count; i++)
        if (allocator->values[i].place.kind == PLACE_SPILLED)
            order[count++] = &allocator->values[i];
    qsort(order, count, sizeof(struct value *), compare_starts);
    scan(order, count, available);
    free(order);
    return 0;
}

static uint32_t describe_steps(const struct allocator *allocator)
{
    uint32_t used = 0;

    for (uint32_t at = 0; at < allocator->object->length; at++) {
        for (unsigned i = 0; i < 3; i++)
            allocator->steps[at].reads[i] = allocator->values[allocator->uses[at].reads[i]].place;
        allocator->steps[at].result = allocator->values[allocator->uses[at].result].place;
    }
    for (uint32_t i = 0; i < allocator->value_count; i++) {
        const struct value *value = &allocator->values[i];

        if (value->place.kind != PLACE_REGISTER)
            continue;
        used |= 1U << value->place.number;
        for (uint32_t at = (value->start + 1) / 2; 2 * at + 1 <= value->end; at++)
            allocator->steps[at].live_across |= 1U << value->place.number;
    }
    return used;
}

int allocation_create(const struct dif_program *program, const struct dif_object *object,
                      uint32_t available, struct allocation *out)
{
    struct allocator allocator = {
        .program = program,
        .object = object,
        .steps = calloc(object->length, sizeof(*allocator.steps)),
        .uses = calloc(object->length, sizeof(*allocator.uses)),
        .values = calloc(object->length + DIF_REGISTERS + 1, sizeof(*allocator.values)),
        .value_count = 1,
    };
    int rc = -ENOMEM;

    if (allocator.steps && allocator.uses && allocator.values) {
        find_targets_and_loops(&allocator);
        find_crossing_registers(&allocator);
        find_values(&allocator);
        rc = assign_registers(&allocator, available);
    }
    if (rc == 0)
        *out = (struct allocation){allocator.steps, describe_steps(&allocator)};
    else
        free(allocator.steps);
    free(allocator.uses);
    free(allocator.values);
    return rc;
}

void allocation_release(struct allocation *allocation)
{
    free(allocation->steps);
    *allocation = (struct allocation){0};
}
