/*
 * value.c - evaluates an expression into a register.
 */
#include "lang/generate/generator.h"

#include "builtins/builtin.h"
#include "lang/check/untyped.h"

/* What one node may push, beyond a list of operands, while it works. */
enum {
    SPARE_REGISTERS = 24
};

bool may_be_null(const struct expr *string)
{
    switch (string->kind) {
    case EXPR_STRING:
    case EXPR_BUILTIN:
    case EXPR_COPY:
    case EXPR_MEMBER:
    case EXPR_SUBSCRIPT:
    case EXPR_DEREFERENCE:
        return false;
    case EXPR_CALL:
        return string->value >= BUILTIN_FIRST_IMPORT ||
               builtin_get((uint32_t)string->value)->result == BUILTIN_NULLABLE;
    default:
        return true;
    }
}

void generate_copy(struct generator *generator, unsigned reg, const struct type *type,
                   uint64_t size)
{
    unsigned copy = push_integer(generator, temporary_create(generator, size));

    emit_copy(generator, type_kind(type) == TYPE_STRING ? DIF_COPYS : DIF_COPYB, reg, size, copy);
    emit(generator, DIF_MOV, copy, 0, reg);
    generator->top--;
}

unsigned generate_stable(struct generator *generator, const struct expr *expr, bool is_at_risk)
{
    unsigned reg = generate_value(generator, expr);

    if (!is_at_risk || !is_by_reference(expr->type) || expr->kind == EXPR_STRING ||
        expr->kind == EXPR_CALL || expr->kind == EXPR_COPY || expr->kind == EXPR_BUILTIN)
        return reg;

    uint32_t done = label_create(generator);
    if (expr_is_string(expr))
        emit_test(generator, reg, DIF_BE, done);
    generate_copy(generator, reg, expr->type, type_size(expr->type));
    label_place(generator, done);
    return reg;
}

unsigned generate_operands(struct generator *generator, const struct expr *parent)
{
    unsigned first = generator->top + 1;
    unsigned effects_left = 0;

    for (const struct expr *operand = parent->first; operand; operand = operand->next)
        effects_left += operand->has_effects;
    for (const struct expr *operand = parent->first; operand; operand = operand->next) {
        effects_left -= operand->has_effects;
        generate_stable(generator, operand, effects_left > 0);
    }
    return first;
}

unsigned generate_keys(struct generator *generator, const struct expr *parent)
{
    unsigned first = generate_operands(generator, parent);
    unsigned reg = first;

    for (const struct expr *key = parent->first; key; key = key->next, reg++) {
        if (!expr_is_string(key) || !may_be_null(key))
            continue;

        uint32_t done = label_create(generator);
        emit_test(generator, reg, DIF_BNE, done);
        emit(generator, DIF_MOV, push_string(generator, ""), 0, reg);
        generator->top--;
        label_place(generator, done);
    }
    return first;
}

void emit_pushes(struct generator *generator, const struct expr *parent, unsigned first)
{
    for (const struct expr *operand = parent->first; operand; operand = operand->next)
        emit(generator, is_by_reference(operand->type) ? DIF_PUSHTR : DIF_PUSHTV, 0, 0, first++);
}

/* Moves the values in the registers from `first` up into the parameters, and pops them. */
static void bind(struct generator *generator, struct symbol *parameters, unsigned first)
{
    for (; generator->top >= first; generator->top--) {
        unsigned value = generator->top;
        uint64_t slot = temporary_create(generator, sizeof(uint64_t));

        parameters[value - first].slot = (uint32_t)slot;
        emit(generator, DIF_STX, value, 0, push_integer(generator, slot));
        generator->top--;
    }
}

static bool is_signed_arithmetic(const struct expr *step)
{
    return step && step->opcode >= DIF_SUB && step->opcode <= DIF_SREM &&
           type_is_signed(step->type);
}

/* As in DTrace, a run of signed + - * / % is cut to its type once, so 100 * a / b rarely wraps. */
void emit_step(struct generator *generator, unsigned reg, const struct expr *step)
{
    enum dif_opcode opcode = step->opcode;
    bool may_overflow = opcode == DIF_SLL || (opcode >= DIF_SUB && opcode <= DIF_SREM);
    bool is_cut_later = is_signed_arithmetic(step) && is_signed_arithmetic(step->next) &&
                        type_size(step->type) == type_size(step->next->type);

    if (step->body) {
        bind(generator, step->symbol, reg);
        generate_value(generator, step->body);
        return;
    }
    emit(generator, opcode, reg, reg + 1, reg);
    generator->top--;
    if (may_overflow && !is_cut_later)
        emit_convert(generator, reg, type_basic(BASIC_LONG), step->type);
}

static void generate_arithmetic(struct generator *generator, const struct expr *expr)
{
    unsigned reg = generate_value(generator, expr->first);

    for (const struct expr *step = expr->first->next; step; step = step->next) {
        generate_value(generator, step->first);
        emit_step(generator, reg, step);
    }
}

static void generate_call(struct generator *generator, const struct expr *call)
{
    bool has_buffer =
        builtin_fills_buffer(dif_builtin(&generator->compiler->program, (uint32_t)call->value));
    uint64_t buffer = has_buffer ? temporary_create(generator, type_size(call->type)) : 0;
    uint32_t used = generator->temporary_used;
    unsigned first = generate_operands(generator, call);

    if (has_buffer)
        emit(generator, DIF_PUSHTR, 0, 0, push_integer(generator, buffer));
    emit_pushes(generator, call, first);
    emit_indexed(generator, DIF_CALL, call->value, first);
    temporary_release(generator, used);
}

static void generate_translation(struct generator *generator, const struct expr *expr)
{
    const struct translator *translator = expr->translator;
    uint64_t size = type_size(expr->type);

    bind(generator, translator->input, generate_value(generator, expr->first));

    unsigned record = push_integer(generator, temporary_create(generator, size));
    emit_zero(generator, record, size);
    for (const struct conversion *one = translator->conversions; one; one = one->next) {
        generator->top = record;
        generate_member_store(generator, record, one, generate_value(generator, one->value));
    }
}

static void generate_gather(struct generator *generator, const struct expr *expr)
{
    uint64_t address = temporary_create(generator, expr->count * sizeof(uint64_t));
    unsigned result = push_integer(generator, address);

    for (const struct expr *word = expr->first; word; word = word->next) {
        unsigned value = generate_value(generator, word);

        emit(generator, DIF_STX, value, 0, push_integer(generator, address));
        address += sizeof(uint64_t);
        generator->top = result;
    }
}

static void note_record(struct generator *generator)
{
    struct dif_object *object = &generator->object;

    object->conditional = (!object->records || object->conditional) && generator->branch_depth > 0;
    object->records = true;
}

static void return_if_zero(struct generator *generator, unsigned reg)
{
    uint32_t onward = label_create(generator);

    emit_test(generator, reg, DIF_BNE, onward);
    emit(generator, DIF_RET, 0, 0, 0);
    label_place(generator, onward);
}

static void generate_action(struct generator *generator, const struct expr *expr)
{
    unsigned first = expr->kind == EXPR_AGGREGATE ? generate_keys(generator, expr)
                                                  : generate_operands(generator, expr);

    if (expr->kind == EXPR_INSTRUCTION) {
        if (expr->opcode == DIF_SPECULATE)
            return_if_zero(generator, first);
        emit(generator, expr->opcode, 0, 0, first);
        if (expr->opcode == DIF_SPECULATE)
            note_record(generator);
    } else if (expr->kind == EXPR_AGGREGATE) {
        emit_pushes(generator, expr, first);
        emit_labelled(generator, DIF_AGG, expr->value);
    } else {
        if (generator->actions.count > UINT16_MAX)
            compiler_report(generator->compiler, generator->statement, D_LIMIT,
                            "a clause has at most %d actions that record", UINT16_MAX + 1);
        emit_pushes(generator, expr, first);
        emit_labelled(generator, DIF_REC, generator->actions.count);
        compiler_grew(generator->compiler, vector_push(&generator->actions, *expr->action));
        note_record(generator);
        if (expr->action->kind == DIF_ACTION_EXIT)
            emit(generator, DIF_EXIT, 0, 0, first);
    }
}

static void generate_sequence(struct generator *generator, const struct expr *expr)
{
    for (const struct expr *operand = expr->first; operand != expr->last; operand = operand->next)
        generate_effects(generator, operand);
    generate_value(generator, expr->last);
}

static void generate_leaf(struct generator *generator, const struct expr *expr)
{
    unsigned reg = generator->top + 1;

    if (expr->kind == EXPR_INTEGER) {
        push_integer(generator, expr->value);
    } else if (expr->kind == EXPR_STRING) {
        push_string(generator, expr->text);
    } else if (expr->kind == EXPR_BUILTIN) {
        const struct fetch *moved = find_moved_argument(generator->compiler, expr);

        if (moved)
            generate_fetch(generator, moved);
        else
            emit_indexed(generator, DIF_LDGS, expr->value, reg);
    } else if (expr->kind == EXPR_FETCH) {
        generate_fetch(generator, expr->fetch);
    } else {
        emit(generator, DIF_LDX,
             push_integer(generator, address_make(REGION_TEMPORARY, expr->symbol->slot)), 0, reg);
    }
}

/* Leaves the value in the next register, and the top anywhere. */
static void generate_node(struct generator *generator, const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_INTEGER:
    case EXPR_STRING:
    case EXPR_BUILTIN:
    case EXPR_FETCH:
    case EXPR_PARAMETER:
        generate_leaf(generator, expr);
        break;
    case EXPR_GATHER:
        generate_gather(generator, expr);
        break;
    case EXPR_ADDRESS:
        generate_address(generator, expr->first);
        break;
    case EXPR_CONVERT:
        emit_convert(generator, generate_value(generator, expr->first), expr->first->type,
                     expr->type);
        break;
    case EXPR_COPY:
        generate_copy(generator, generate_value(generator, expr->first), expr->type, expr->value);
        break;
    case EXPR_ARITHMETIC:
        generate_arithmetic(generator, expr);
        break;
    case EXPR_COMPARE:
    case EXPR_AND:
    case EXPR_OR:
        generate_truth(generator, expr);
        break;
    case EXPR_SEQUENCE:
        generate_sequence(generator, expr);
        break;
    case EXPR_CONDITIONAL:
        generate_choice(generator, expr);
        break;
    case EXPR_ASSIGN:
        generate_assign(generator, expr, true);
        break;
    case EXPR_UPDATE:
        (can_update_atomically(expr) ? generate_atomic_update : generate_update)(generator, expr);
        break;
    case EXPR_CALL:
        generate_call(generator, expr);
        break;
    case EXPR_BIND:
        bind(generator, expr->symbol, generate_operands(generator, expr));
        generate_value(generator, expr->body);
        break;
    case EXPR_TRANSLATION:
        generate_translation(generator, expr);
        break;
    case EXPR_AGGREGATE:
    case EXPR_RECORD:
    case EXPR_INSTRUCTION:
        generate_action(generator, expr);
        break;
    default:
        generate_load(generator, expr);
    }
}

/* Sets every register aside, so that an expression may nest deeper than there are registers. */
static void generate_spilling(struct generator *generator, const struct expr *expr)
{
    unsigned live = generator->top;
    uint64_t area = temporary_create(generator, live * sizeof(uint64_t));

    for (unsigned reg = 1; reg <= live; reg++) {
        emit_integer(generator, live + 1, area + (reg - 1) * sizeof(uint64_t));
        emit(generator, DIF_STX, reg, 0, live + 1);
    }
    generator->top = 0;
    generate_node(generator, expr);
    if (type_kind(expr->type) != TYPE_VOID)
        emit(generator, DIF_MOV, 1, 0, live + 1);
    for (unsigned reg = 1; reg <= live; reg++) {
        emit_integer(generator, reg, area + (reg - 1) * sizeof(uint64_t));
        emit(generator, DIF_LDX, reg, 0, reg);
    }
}

/* The most registers that hold a node's list of operands. */
static unsigned operands_held(const struct expr *expr)
{
    bool is_list =
        expr->kind == EXPR_RECORD || expr->kind == EXPR_AGGREGATE || expr->kind == EXPR_BIND;

    return is_list ? expr->count : 0;
}

unsigned generate_value(struct generator *generator, const struct expr *expr)
{
    unsigned result = generator->top + 1;

    if (generator->compiler->status < 0)
        return generator->top = result;
    if (result + operands_held(expr) + SPARE_REGISTERS < DIF_REGISTERS)
        generate_node(generator, expr);
    else
        generate_spilling(generator, expr);
    return generator->top = result;
}

void generate_effects(struct generator *generator, const struct expr *expr)
{
    unsigned top = generator->top;
    uint32_t used = generator->temporary_used;

    if (expr->kind == EXPR_ASSIGN && top == 0)
        generate_assign(generator, expr, false);
    else if (expr->kind != EXPR_INTEGER)
        generate_value(generator, expr);
    generator->top = top;
    temporary_release(generator, used);
}
