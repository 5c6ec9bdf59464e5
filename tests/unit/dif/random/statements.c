#include "builtins/builtin.h"
#include "clause.h"
#include "dif/arithmetic.h"
#include "dif/names.h"

static enum dif_opcode some_opcode(struct clause *clause, enum dif_form form)
{
    for (;;) {
        enum dif_opcode opcode = roll(&clause->dice, DIF_DISCARD + 1);

        if (dif_form(dif_make(opcode, 0, 0, 0)) == form)
            return opcode;
    }
}

static void emit_arithmetic(struct clause *clause)
{
    bool unary = chance(&clause->dice, 15);
    enum dif_opcode opcode = some_opcode(clause, unary ? DIF_FORM_UNARY : DIF_FORM_BINARY);
    unsigned r1 = some_integer(clause);
    unsigned r2 = unary ? 0 : some_integer(clause);

    if (dif_divides(opcode) && !chance(&clause->dice, clause->risk)) {
        uint64_t bits = roll_value(&clause->dice);
        unsigned divisor = constant(clause, bits ? bits : UINT64_MAX);

        if (chance(&clause->dice, 50))
            emit(clause->builder, DIF_OR, divisor, r2, divisor);
        r2 = divisor;
    }
    emit(clause->builder, opcode, r1, r2, some_destination(clause));
}

/* The pair of shifts that the compiler makes of a cast. */
static void emit_cast(struct clause *clause)
{
    unsigned value = some_integer(clause);
    unsigned count = constant(clause, 64 - (8 << roll(&clause->dice, 3)));
    unsigned rd = some_destination(clause);

    emit(clause->builder, DIF_SLL, value, count, rd);
    emit(clause->builder, chance(&clause->dice, 50) ? DIF_SRA : DIF_SRL, rd, count, rd);
}

static void emit_constant(struct clause *clause)
{
    uint64_t value = roll_value(&clause->dice);

    emit_integer(clause->builder, value, some_destination(clause));
}

static void emit_builtin_variable(struct clause *clause)
{
    static const unsigned steady[] = {
        VARIABLE_ARG0, VARIABLE_ARG1, VARIABLE_ARG2, VARIABLE_ARG3, VARIABLE_ARG4,
        VARIABLE_ARG5, VARIABLE_ARG6, VARIABLE_ARG9, VARIABLE_ID,   VARIABLE_PID,
        VARIABLE_TID,  VARIABLE_UID,  VARIABLE_IPL,  VARIABLE_EPID, VARIABLE_PROBEFUNC,
    };
    unsigned id = ROLL_FROM(&clause->dice, steady);

    if (chance(&clause->dice, clause->risk))
        id = VARIABLE_ENTRY_ARG1;
    if (chance(&clause->dice, 85)) {
        emit_access(clause, id, false, some_destination(clause));
    } else {
        /* The time differs from run to run, but not within a firing. */
        unsigned first = spare_register(clause);
        unsigned second = spare_register(clause);

        emit_access(clause, VARIABLE_TIMESTAMP, false, first);
        emit_access(clause, VARIABLE_TIMESTAMP, false, second);
        emit(clause->builder, DIF_SUB, first, second, some_destination(clause));
    }
}

static void emit_builtin_array(struct clause *clause)
{
    static const unsigned arrays[] = {DIF_ARRAY_ARGUMENTS, DIF_ARRAY_UREGS, DIF_ARRAY_FLOATS,
                                      DIF_ARRAY_ENTRY_ARGUMENTS, DIF_ARRAY_ENTRY_FLOATS};
    bool risky = chance(&clause->dice, clause->risk);
    unsigned array = arrays[roll(&clause->dice, risky ? 5 : 3)];
    unsigned index = risky ? some_integer(clause) : constant(clause, roll(&clause->dice, 8));

    emit(clause->builder, DIF_LDGA, array, index, some_destination(clause));
}

static void emit_variable(struct clause *clause)
{
    unsigned id = some_variable(clause, false, true);

    if (chance(&clause->dice, 50))
        emit_access(clause, id, true, some_integer(clause));
    else
        emit_access(clause, id, false, some_destination(clause));
}

static void emit_element(struct clause *clause)
{
    bool is_integer = chance(&clause->dice, 65);
    bool storing = chance(&clause->dice, 50);
    unsigned id = some_variable(clause, true, is_integer);
    const struct dif_variable *array = dif_user_variable(&clause->builder->program, id);
    struct pushes pushes = {0};
    unsigned rd;

    add_fields(clause, &pushes, &array->keys);
    if (is_integer) {
        rd = storing ? some_integer(clause) : some_destination(clause);
    } else if (storing) {
        rd = chance(&clause->dice, 20) ? 0 : some_place(clause, array->value.size, false, false);
    } else {
        add_push(&pushes, DIF_PUSHTR, some_buffer(clause));
        rd = spare_register(clause);
    }
    emit_pushes(clause, &pushes);
    emit_access(clause, id, storing, rd);
}

static void emit_atomic(struct clause *clause)
{
    bool is_integer = chance(&clause->dice, 65);
    bool has_keys = chance(&clause->dice, 50);
    unsigned id = some_variable(clause, has_keys, is_integer);
    const struct dif_variable *variable = dif_user_variable(&clause->builder->program, id);
    enum dif_opcode opcode = chance(&clause->dice, 50) ? DIF_ADDG : DIF_CASG;
    struct pushes pushes = {0};

    if (variable->scope != DIF_SCOPE_GLOBAL || variable->value.size < sizeof(uint32_t) ||
        (!is_integer && (!has_keys || variable->value.kind != DIF_FIELD_BYTES)))
        return;
    add_fields(clause, &pushes, &variable->keys);
    if (!is_integer)
        add_push(&pushes, DIF_PUSHTV, constant(clause, roll(&clause->dice, variable->value.size)));
    if (opcode == DIF_CASG)
        add_push(&pushes, DIF_PUSHTV, chance(&clause->dice, 50) ? 0 : some_integer(clause));
    add_push(&pushes, DIF_PUSHTV, some_integer(clause));

    unsigned rd = some_destination(clause);
    emit_pushes(clause, &pushes);
    emit_indexed(clause->builder, opcode, id, rd);
}

static void emit_load(struct clause *clause)
{
    enum dif_opcode opcode = some_opcode(clause, DIF_FORM_LOAD);
    unsigned place = some_place(clause, dif_access_size(opcode), true, false);

    emit(clause->builder, opcode, place, 0, some_destination(clause));
    /* Perhaps again, after something that may or may not have changed it. */
    if (chance(&clause->dice, 30)) {
        if (chance(&clause->dice, 50))
            emit_arithmetic(clause);
        else
            emit_variable(clause);
        emit(clause->builder, opcode, place, 0, some_destination(clause));
    }
}

static void emit_store(struct clause *clause)
{
    enum dif_opcode opcode = DIF_STB + roll(&clause->dice, 4);
    unsigned value = some_integer(clause);

    emit(clause->builder, opcode, value, 0,
         some_place(clause, dif_access_size(opcode), false, true));
}

static void emit_copy(struct clause *clause)
{
    unsigned size = roll(&clause->dice, BUFFER_SIZE / 2 + 2);
    unsigned count = constant(clause, chance(&clause->dice, clause->risk) ? UINT64_MAX : size);
    unsigned to = some_place(clause, size, false, true);
    unsigned hidden;

    switch (roll(&clause->dice, 5)) {
    case 0:
        emit(clause->builder, DIF_ZERO, count, 0, to);
        break;
    case 1:
        emit(clause->builder, DIF_COPYB, some_place(clause, size, true, false), count, to);
        break;
    case 2:
        /* By way of a buffer that nothing shows, as what follows a foreign string's NUL varies. */
        hidden = constant(clause, address_make(REGION_TEMPORARY, 0));
        emit(clause->builder, DIF_COPYS, some_place(clause, 1, true, false), count, hidden);
        emit(clause->builder, DIF_COPYS, hidden, count, to);
        break;
    default:
        emit(clause->builder, DIF_COPYS, some_string(clause), count, to);
    }
}

/* Fills a buffer from a literal, or measures one, as the optimiser can do by itself. */
static void emit_string_work(struct clause *clause)
{
    unsigned buffer = some_buffer(clause);
    unsigned rd = spare_register(clause);

    if (chance(&clause->dice, 40)) {
        emit_string(clause->builder, roll_word(&clause->dice), rd);
        emit(clause->builder, DIF_COPYS, rd, constant(clause, 8), buffer);
    } else {
        emit(clause->builder, DIF_PUSHTR, 0, 0, buffer);
        emit_indexed(clause->builder, DIF_CALL, builtin_find("strlen", 1), rd);
        emit_trace(clause, rd);
    }
}

static void emit_bound(struct clause *clause)
{
    bool risky = chance(&clause->dice, clause->risk);
    unsigned limit = risky ? some_integer(clause) : constant(clause, 4);
    unsigned index = constant(clause, 3);

    emit(clause->builder, DIF_AND, some_integer(clause), index, index);
    emit(clause->builder, DIF_BOUND, index, limit, 0);
}

static unsigned some_builtin(struct clause *clause)
{
    unsigned count = 0;

    while (builtin_get(count))
        count++;
    for (;;) {
        unsigned id = roll(&clause->dice, count);
        unsigned flags = builtin_get(id)->flags;

        /* Most that are not pure fault on any integer. */
        if (!(flags & (BUILTIN_DESTRUCTIVE | BUILTIN_INTERNAL)) &&
            (int)id != builtin_find("rand", 0) &&
            (flags & BUILTIN_PURE || chance(&clause->dice, 5 + clause->risk)))
            return id;
    }
}

static void emit_call(struct clause *clause)
{
    unsigned id = some_builtin(clause);
    const struct builtin *builtin = builtin_get(id);
    bool yields_address = builtin_fills_buffer(builtin);
    struct pushes pushes = {0};

    if (yields_address)
        add_push(&pushes, DIF_PUSHTR, some_buffer(clause));
    for (uint32_t i = 0; i < builtin->arity; i++) {
        enum builtin_kind kind = builtin->parameters[i];

        if (kind == BUILTIN_STRING || kind == BUILTIN_NULLABLE)
            add_push(&pushes, DIF_PUSHTR, some_string(clause));
        else if (kind == BUILTIN_POINTER || kind == BUILTIN_SCRATCH)
            add_push(&pushes, DIF_PUSHTV, some_place(clause, 20, true, false));
        else if (i > 0 && !chance(&clause->dice, clause->risk))
            add_push(&pushes, DIF_PUSHTV, constant(clause, 2 + roll(&clause->dice, 15)));
        else
            add_push(&pushes, DIF_PUSHTV, some_integer(clause));
    }
    emit_pushes(clause, &pushes);
    emit_indexed(clause->builder, DIF_CALL, id,
                 yields_address ? spare_register(clause) : some_destination(clause));
}

static uint32_t add_printf(struct clause *clause, struct dif_fields fields)
{
    static const struct format format = {.text = "fields"};

    return builder_action(
        clause->builder,
        (struct dif_action){.kind = DIF_ACTION_PRINTF, .fields = fields, .format = &format});
}

void emit_trace(struct clause *clause, unsigned rd)
{
    emit(clause->builder, DIF_PUSHTV, 0, 0, rd);
    emit_labelled(clause->builder, DIF_REC, add_printf(clause, FIELDS(INTEGER_FIELD(8, true))));
}

static void emit_record(struct clause *clause)
{
    struct dif_field items[8];
    struct dif_fields fields = {items, roll(&clause->dice, ARRAY_LENGTH(items) + 1)};
    struct pushes pushes = {0};

    for (uint32_t i = 0; i < fields.count; i++)
        items[i] = some_field(&clause->dice, clause->builder->program.strsize, true);
    add_fields(clause, &pushes, &fields);
    emit_pushes(clause, &pushes);
    emit_labelled(clause->builder, DIF_REC, add_printf(clause, fields));
}

static void emit_aggregation(struct clause *clause)
{
    const struct dif_program *program = &clause->builder->program;
    uint32_t index = roll(&clause->dice, program->updates.count);
    const struct dif_update *update = &program->updates.items[index];
    struct pushes pushes = {0};

    add_fields(clause, &pushes, &update->keys);
    for (unsigned i = aggregating_operands(&program->aggregations.items[index].how); i > 0; i--)
        add_push(&pushes, DIF_PUSHTV, some_integer(clause));
    emit_pushes(clause, &pushes);
    emit_labelled(clause->builder, DIF_AGG, index);
}

static void emit_rarity(struct clause *clause)
{
    enum dif_opcode opcode = DIF_SPECULATE + roll(&clause->dice, 3);
    unsigned id = constant(clause, roll(&clause->dice, 3));

    if (chance(&clause->dice, 3)) {
        emit(clause->builder, DIF_EXIT, 0, 0, some_source(clause));
    } else if (chance(&clause->dice, 50)) {
        emit(clause->builder, DIF_NOP, 0, 0, 0);
    } else {
        if (opcode == DIF_SPECULATE)
            emit_indexed(clause->builder, DIF_CALL, builtin_find("speculation", 0), id);
        emit(clause->builder, opcode, 0, 0, id);
    }
}

void emit_simple_statement(struct clause *clause)
{
    static const struct {
        void (*emit)(struct clause *clause);
        unsigned percent;
    } kinds[] = {
        {emit_arithmetic, 23},
        {emit_string_work, 4},
        {emit_cast, 4},
        {emit_constant, 4},
        {emit_builtin_variable, 5},
        {emit_variable, 10},
        {emit_builtin_array, 2},
        {emit_element, 7},
        {emit_atomic, 5},
        {emit_load, 8},
        {emit_store, 5},
        {emit_copy, 4},
        {emit_bound, 1},
        {emit_call, 5},
        {emit_record, 4},
        {emit_aggregation, 8},
        {emit_rarity, 1},
    };
    size_t kind;

    do {
        unsigned choice = roll(&clause->dice, 100);

        for (kind = 0; choice >= kinds[kind].percent; kind++)
            choice -= kinds[kind].percent;
    } while (clause->left_out >> kind & 1 && chance(&clause->dice, 98));
    kinds[kind].emit(clause);
}
