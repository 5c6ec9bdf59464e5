/*
 * inference.c - the type of a variable that has no declaration.
 *
 * It is that of the first value assigned, unless something that the script stores in it or adds to
 * it needs more room. That is known only at the end of the text, so the script is then compiled
 * again with what was learnt. What is learnt only grows, so the passes end.
 */
#include "lang/check/check.h"

#include "dif/arithmetic.h"

enum need {
    NEEDS_64_BITS = 1 << 0,
    NEEDS_SIGN = 1 << 1,
    NEEDS_TOP_BIT = 1 << 2, /* of a uint64_t */
    NEEDS_DOUBLE = 1 << 3,
    MEETS_64_BITS = 1 << 4,  /* some value that it is given is that wide */
    MEETS_INFERRED = 1 << 5, /* some value comes from a variable that has no declaration */
};

enum {
    /* A chain such as a = b; b = c; takes a pass for each link. After these, all links widen. */
    CAREFUL_PASSES = 4
};

static unsigned needs_of(const struct compiler *compiler, enum dif_scope scope, const char *name)
{
    return (unsigned)(uintptr_t)map_get_string(&compiler->inference.needs[scope], name);
}

static const struct type *type_for(const struct type *first, unsigned needs)
{
    if (needs & NEEDS_DOUBLE)
        return type_basic(BASIC_DOUBLE);
    if (first->only_counts && needs & MEETS_64_BITS)
        return type_widened(first->first_size, first->is_signed, false);
    if (!(needs & NEEDS_64_BITS) || !type_is_integer(first) || type_size(first) >= sizeof(uint64_t))
        return first;
    return type_widened(type_size(first), needs & NEEDS_SIGN || !(needs & NEEDS_TOP_BIT),
                        !(needs & MEETS_64_BITS));
}

const struct type *inferred_type(const struct compiler *compiler, const struct node *name,
                                 const struct type *first)
{
    unsigned needs = needs_of(compiler, name->scope, name->text);

    if (!type_is_integer(first) && type_kind(first) != TYPE_FLOAT)
        return first;
    if (type_kind(first) == TYPE_FLOAT && is_by_reference(first))
        needs |= NEEDS_DOUBLE;
    if (compiler->inference.pass >= CAREFUL_PASSES && needs & MEETS_INFERRED)
        needs |= NEEDS_64_BITS;
    return type_for(first, needs);
}

static bool add_needs(struct compiler *compiler, const struct symbol *variable, unsigned needs,
                      struct location location)
{
    struct inference *inference = &compiler->inference;
    unsigned known = needs_of(compiler, variable->scope, variable->name);

    if ((known | needs) == known)
        return true;

    const struct type *type = type_for(variable->first_type, known | needs);
    if (type != variable->type && type != variable->first_type) {
        if (inference->is_final && type_size(variable->type) == sizeof(uint64_t) &&
            type_kind(type) == type_kind(variable->type))
            return true;
        if (inference->is_final)
            return compiler_refuse(compiler, location, D_OP_INCOMPAT,
                                   "'%s' is in use as %s, which is too narrow for this; declare it "
                                   "as %s",
                                   variable->name, compiler_spell(compiler, variable->type),
                                   compiler_spell(compiler, type));
        inference->has_changed = true;
    }
    return compiler_grew(compiler,
                         map_put_string(&inference->needs[variable->scope], variable->name,
                                        (void *)(uintptr_t)(known | needs)));
}

/* Whether the value is the variable with something added, as in n + 1 or 2 * n. */
static bool grows_from(const struct expr *value, const struct symbol *variable, bool has_grown)
{
    if (value->kind == EXPR_VARIABLE || value->kind == EXPR_ELEMENT)
        return has_grown && value->symbol == variable;
    if (value->kind != EXPR_ARITHMETIC && value->kind != EXPR_STEP &&
        value->kind != EXPR_CONDITIONAL)
        return false;
    for (const struct expr *part = value->first; part; part = part->next)
        has_grown |=
            part->kind == EXPR_STEP && (part->opcode == DIF_SLL || part->opcode == DIF_SUB ||
                                        part->opcode == DIF_ADD || part->opcode == DIF_MUL);
    for (const struct expr *part = value->first; part; part = part->next)
        if (grows_from(part, variable, has_grown))
            return true;
    return false;
}

static bool reads_inferred(const struct expr *value)
{
    if (value->kind == EXPR_VARIABLE || value->kind == EXPR_ELEMENT)
        return value->symbol->first_type;
    for (const struct expr *part = value->first; part && value->kind != EXPR_DEREFERENCE;
         part = part->next)
        if (reads_inferred(part))
            return true;
    return false;
}

static unsigned needs_of_integer(const struct expr *value, const struct type *type)
{
    bool is_word = type_size(value->type) == sizeof(uint64_t);
    bool is_signed = type_is_signed(value->type);
    bool fits = converts_freely(value->type, type) &&
                (!type_is_boolean(type) || type_is_boolean(value->type));

    if (value->kind == EXPR_INTEGER) {
        uint64_t exact = value->exact;

        fits = type_is_boolean(type)
                   ? exact <= 1
                   : exact == dif_extend(exact, (uint32_t)type_size(type), type_is_signed(type));
        if ((int64_t)exact >= 0)
            return fits ? 0 : NEEDS_64_BITS;
        fits &= is_signed && !is_word;
    }
    if (is_signed)
        return (fits ? 0 : NEEDS_64_BITS) | NEEDS_SIGN;
    return (fits ? 0 : NEEDS_64_BITS) | (is_word ? NEEDS_TOP_BIT : 0);
}

bool infer_from_store(struct compiler *compiler, const struct expr *target, enum token_kind token,
                      const struct expr *value)
{
    if ((target->kind != EXPR_VARIABLE && target->kind != EXPR_ELEMENT) ||
        !target->symbol->first_type || !expr_is_number(target) || !expr_is_number(value))
        return true;

    const struct symbol *variable = target->symbol;
    const struct type *first = variable->first_type;
    bool accumulates = token == TOKEN_PLUS || token == TOKEN_MINUS || token == TOKEN_STAR ||
                       token == TOKEN_SHIFT_LEFT || grows_from(value, variable, false);
    unsigned needs = 0;

    if (expr_is_real(value) || type_kind(first) == TYPE_FLOAT)
        needs = accumulates || (!type_equal(value->type, first) && !expr_is_null(value))
                    ? NEEDS_DOUBLE
                    : 0;
    else if (accumulates)
        needs = NEEDS_64_BITS | (token == TOKEN_MINUS || type_is_signed(first) ? NEEDS_SIGN : 0);
    else if (token == TOKEN_ASSIGN || token == TOKEN_OR || token == TOKEN_XOR)
        needs = needs_of_integer(value, first);
    if (type_size(value->type) == sizeof(uint64_t) && !value->type->only_counts)
        needs |= MEETS_64_BITS;
    if (reads_inferred(value))
        needs |= MEETS_INFERRED;
    return add_needs(compiler, variable, needs, target->location);
}

void infer_from_unknown(struct compiler *compiler, const struct node *target)
{
    const struct node *name = target->kind == NODE_INDEX ? target->first : target;
    const struct symbol *variable =
        name->kind == NODE_NAME ? symbol_find(compiler, (enum name_space)name->scope, name->text)
                                : NULL;

    if (variable && variable->first_type)
        add_needs(compiler, variable, NEEDS_64_BITS | MEETS_64_BITS, name->location);
}
