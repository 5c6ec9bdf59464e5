/*
 * A program's tables, and its clauses' control flow.
 */
#include "builtins/builtin.h"
#include "clause.h"

static struct dif_fields some_keys(struct dice *dice, struct dif_field items[4], unsigned least,
                                   uint32_t strsize, bool recorded)
{
    struct dif_fields keys = {items, least + roll(dice, chance(dice, 70) ? 2 : 5 - least)};

    for (uint32_t i = 0; i < keys.count; i++)
        items[i] = some_field(dice, strsize, recorded);
    return keys;
}

static void add_variables(struct builder *builder, struct dice *dice)
{
    uint32_t strsize = builder->program.strsize;
    struct dif_field keys[4];

    for (enum dif_scope scope = DIF_SCOPE_GLOBAL; scope <= DIF_SCOPE_LOCAL; scope++) {
        for (unsigned i = 0; i < 5; i++) {
            struct dif_field value = some_field(dice, strsize, false);

            if (i < 2)
                value = i == 0 ? INTEGER_FIELD(8, true) : STRING_FIELD(strsize + 1);
            builder_variable(builder, "scalar", scope, value, NO_FIELDS);
            if (scope != DIF_SCOPE_LOCAL && i < 3)
                builder_variable(builder, "array", scope, value,
                                 some_keys(dice, keys, 1, strsize, false));
        }
    }
}

static void add_aggregations(struct builder *builder, struct dice *dice)
{
    struct dif_field keys[4];

    for (unsigned i = 0; i < 6; i++) {
        struct aggregating how = {.function = roll(dice, AGGREGATING_FUNCTION_COUNT)};

        how.keeps_sum = how.function != AGGREGATE_COUNT && chance(dice, 30);
        how.is_real = aggregating_operands(&how) == 1 && chance(dice, 25);
        how.out_of = 100;
        how.base = (int32_t)roll(dice, 40) - 20;
        how.step = 1 + (int32_t)roll(dice, 8);
        how.levels = 1 + (int32_t)roll(dice, 20);
        how.factor = chance(dice, 50) ? 2 : 10;
        how.low = (int32_t)roll(dice, 3);
        how.high = how.low + (int32_t)roll(dice, 8);
        how.steps = how.factor * (1 + (int32_t)roll(dice, 2));
        builder_update(builder, "totals", how,
                       some_keys(dice, keys, 0, builder->program.strsize, true));
    }
}

static uint32_t emit_some_branch(struct clause *clause, uint32_t label)
{
    return emit_labelled(clause->builder, DIF_BE + roll(&clause->dice, DIF_BLEU - DIF_BE + 1),
                         label);
}

/* Returns the branch. */
static uint32_t emit_condition(struct clause *clause, uint32_t label)
{
    enum dif_opcode opcode = chance(&clause->dice, 20) ? DIF_SCMP : DIF_CMP;
    unsigned r1 = opcode == DIF_SCMP ? some_string(clause) : some_integer(clause);
    unsigned r2 = opcode == DIF_SCMP ? some_string(clause) : some_integer(clause);

    if (opcode == DIF_CMP && chance(&clause->dice, 25))
        emit(clause->builder, DIF_TST, r1, 0, 0);
    else
        emit(clause->builder, opcode, r1, r2, 0);
    return emit_some_branch(clause, label);
}

static void emit_statement(struct clause *clause);

static void emit_block(struct clause *clause)
{
    unsigned written = clause->written;

    clause->depth++;
    for (unsigned count = roll(&clause->dice, 7); count > 0; count--)
        emit_statement(clause);
    clause->depth--;
    clause->written = written;
}

static void emit_if(struct clause *clause)
{
    uint32_t branch = emit_condition(clause, 0);

    emit_block(clause);
    if (chance(&clause->dice, 50)) {
        uint32_t over = emit_labelled(clause->builder, DIF_BA, 0);

        builder_land(clause->builder, branch);
        emit_block(clause);
        branch = over;
    }
    builder_land(clause->builder, branch);
}

/* Counted, unless it is one of the clause's faults; tested first or last. */
static void emit_loop(struct clause *clause)
{
    struct builder *builder = clause->builder;
    unsigned counter = MAX_POOL + 1 + clause->depth;
    bool tested_first = chance(&clause->dice, 50);
    uint32_t head;

    emit_integer(builder, roll(&clause->dice, 5), counter);
    if (tested_first)
        emit_labelled(builder, DIF_BA, 0);
    head = builder->code.count;
    emit_block(clause);
    if (tested_first)
        builder_land(builder, head - 1);
    if (chance(&clause->dice, 3 * clause->risk)) {
        emit_condition(clause, head);
    } else if (chance(&clause->dice, 50)) {
        emit(builder, DIF_SUB, counter, constant(clause, 1), counter);
        emit(builder, DIF_TST, counter, 0, 0);
        emit_labelled(builder, DIF_BG, head);
    } else {
        emit(builder, DIF_ADD, counter, constant(clause, UINT64_MAX), counter);
        emit(builder, DIF_CMP, counter, 0, 0);
        emit_labelled(builder, DIF_BLE, builder->code.count + 2);
        emit_labelled(builder, DIF_BA, head);
    }
}

/* Gotos land anywhere later, even inside a loop, so some loops have several ways in. */
static void emit_statement(struct clause *clause)
{
    unsigned choice = roll(&clause->dice, 100);

    if (clause->goto_count > 0 && chance(&clause->dice, 20))
        builder_land(clause->builder, clause->gotos[--clause->goto_count]);
    if (choice < 10 && clause->depth < MAX_DEPTH) {
        emit_if(clause);
    } else if (choice < 14 && clause->depth < MAX_DEPTH) {
        emit_loop(clause);
    } else if (choice < 17 && clause->goto_count < MAX_GOTOS) {
        uint32_t branch = emit_condition(clause, 0);

        clause->gotos[clause->goto_count++] = branch;
    } else if (choice == 17 && clause->depth > 0) {
        emit(clause->builder, DIF_RET, 0, 0, some_source(clause));
    } else {
        emit_simple_statement(clause);
    }
}

/* Compares one of the probe's names, or something made of it, with a word. */
static void emit_name_test(struct clause *clause)
{
    struct builder *builder = clause->builder;
    unsigned name = spare_register(clause);
    unsigned word = spare_register(clause);
    unsigned choice = roll(&clause->dice, 4);

    emit_access(clause, VARIABLE_PROBEFUNC + roll(&clause->dice, 2), false, name);
    emit_string(builder, roll_word(&clause->dice), word);
    if (choice < 2) {
        unsigned length = constant(clause, 4);

        emit(builder, DIF_PUSHTR, 0, 0, constant(clause, address_make(REGION_TEMPORARY, 0)));
        emit(builder, DIF_PUSHTR, 0, 0, name);
        emit(builder, choice == 0 ? DIF_PUSHTR : DIF_PUSHTV, 0, 0, choice == 0 ? word : length);
        emit_indexed(builder, DIF_CALL, builtin_find(choice == 0 ? "strstr" : "substr", 2), name);
    }
    emit(builder, choice == 0 ? DIF_TST : DIF_SCMP, name, choice == 0 ? 0 : word, 0);
}

/* Returns how many branches it has put in `failures`, to be taken if it is false. */
static unsigned emit_predicate(struct clause *clause, uint32_t failures[2])
{
    unsigned count = chance(&clause->dice, 60) ? 0 : 1 + roll(&clause->dice, 2);

    for (unsigned i = 0; i < count; i++) {
        if (chance(&clause->dice, 30)) {
            failures[i] = emit_condition(clause, 0);
        } else {
            emit_name_test(clause);
            failures[i] = emit_some_branch(clause, 0);
        }
    }
    return count;
}

static void emit_actions(struct clause *clause, struct dif_line *lines, uint32_t line_count)
{
    struct builder *builder = clause->builder;
    unsigned first = 1 + roll(&clause->dice, clause->pool);
    unsigned shown = chance(&clause->dice, 50) ? 100 : 30;

    for (unsigned depth = 0; depth < MAX_DEPTH; depth++)
        emit(builder, DIF_MOV, 0, 0, MAX_POOL + 1 + depth);
    while (clause->written < first) {
        unsigned value = some_integer(clause);

        emit(builder, DIF_MOV, value, 0, ++clause->written);
    }
    for (uint32_t i = 0; i < line_count; i++) {
        lines[i] = (struct dif_line){builder->code.count, i + 1, i + 1};
        emit_statement(clause);
    }
    while (clause->goto_count > 0)
        builder_land(builder, clause->gotos[--clause->goto_count]);
    for (unsigned rd = 1; rd <= clause->written; rd++) {
        if (chance(&clause->dice, shown))
            emit_trace(clause, rd);
    }
    emit(builder, DIF_RET, 0, 0, constant(clause, 1));
}

static void add_clause(struct builder *builder, struct dice *dice)
{
    static const unsigned pools[] = {2, 4, 8, 12, 20, 40, MAX_POOL};
    static const unsigned risks[] = {0, 0, 1, 1, 3, 15};
    struct clause clause = {.builder = builder, .dice = *dice};
    uint32_t line_count = 1 + roll(&clause.dice, 40);
    struct dif_line *lines = arena_array(&builder->arena, line_count, sizeof(*lines));
    struct dif_object *object;
    uint32_t failures[2];
    unsigned failure_count;
    uint32_t predicate_length;

    if (!lines)
        abort();
    clause.pool = ROLL_FROM(&clause.dice, pools);
    clause.risk = ROLL_FROM(&clause.dice, risks);
    clause.is_narrow = chance(&clause.dice, 50);
    clause.favourites = clause.dice;
    for (unsigned i = 0; clause.is_narrow && i < 2; i++)
        clause.left_out |= roll(&clause.dice, UINT32_MAX);
    failure_count = emit_predicate(&clause, failures);
    predicate_length = builder->code.count;
    emit_actions(&clause, lines, line_count);
    for (unsigned i = 0; i < failure_count; i++)
        builder_land(builder, failures[i]);
    emit(builder, DIF_RET, 0, 0, 0);

    object = builder_finish(builder);
    object->predicate_length = predicate_length;
    object->lines = lines;
    object->line_count = line_count;
    object->temporary_size = BUFFER_COUNT * BUFFER_SIZE;
    object->conditional = chance(&clause.dice, 30);
    *dice = clause.dice;
}

void generate_program(struct builder *builder, uint64_t seed, unsigned clause_count)
{
    struct dice dice = {seed};

    builder->program.strsize = chance(&dice, 50) ? 7 : 40;
    add_variables(builder, &dice);
    add_aggregations(builder, &dice);
    for (unsigned i = 0; i < clause_count; i++)
        add_clause(builder, &dice);
}
