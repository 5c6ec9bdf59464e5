/*
 * assign.c - assignments, which also declare a variable that is new.
 */
#include "lang/check/check.h"

#include <string.h>

/* The name of the variable that assigning to `target` would declare, or NULL. */
static const struct node *new_variable(const struct compiler *compiler, const struct node *target)
{
    const struct node *name = target->kind == NODE_INDEX ? target->first : target;

    if (name->kind != NODE_NAME || strpbrk(name->text, "`:"))
        return NULL;

    const struct symbol *symbol = symbol_find(compiler, (enum name_space)name->scope, name->text);
    if (symbol)
        return symbol->yields && symbol->kind != SYMBOL_VARIABLE ? name : NULL;
    return names_probe_data(compiler, target) ? NULL : name;
}

static bool infer_keys(struct compiler *compiler, const struct node *index, struct declarator *out)
{
    if (index->first->scope == DIF_SCOPE_LOCAL)
        return compiler_refuse(compiler, index->first->location, D_ARR_LOCAL,
                               "a this-> variable cannot be an associative array");
    out->keys = compiler_alloc(compiler, index->count - 1, sizeof(*out->keys));
    for (const struct node *node = index->first->next; out->keys && node; node = node->next) {
        const struct expr *key = check_key(compiler, node);

        if (!key)
            return false;
        out->keys[out->key_count++].type = key->type;
    }
    return out->keys;
}

/* Checks a target, first declaring it as `type` if it is new. */
static struct expr *check_target(struct compiler *compiler, const struct node *target,
                                 const struct type *type)
{
    const struct node *name = new_variable(compiler, target);

    if (name) {
        struct declarator declarator = {name->text, name->location,
                                        inferred_type(compiler, name, type), NULL, 0};
        struct symbol *variable = name == target || infer_keys(compiler, target, &declarator)
                                      ? declare_variable(compiler, name->scope, &declarator)
                                      : NULL;

        if (!variable)
            return NULL;
        variable->first_type = type;
    }
    return check_expression(compiler, target);
}

static bool check_writable(struct compiler *compiler, const struct expr *target,
                           const struct node *node)
{
    const char *spelling = lexer_punctuator(node->token)->spelling;
    enum expr_kind root = expr_root(target)->kind;

    if (root == EXPR_BUILTIN || root == EXPR_FETCH)
        return compiler_refuse(compiler, target->location, D_OP_WRITE,
                               "'%s' cannot change a built-in variable", spelling);
    if (root != EXPR_VARIABLE && root != EXPR_ELEMENT && root != EXPR_DEREFERENCE)
        return compiler_refuse(compiler, target->location, D_OP_LVAL,
                               "'%s' needs a variable, or a place in D's own memory", spelling);
    return true;
}

static bool note_provenance(struct compiler *compiler, const struct expr *target,
                            const struct expr *value)
{
    if (target->kind != EXPR_VARIABLE || !expr_is_pointer(target) || !value->provenance)
        return true;

    struct symbol *variable = target->symbol;

    variable->provenance |= value->provenance;
    if (variable->provenance == PROVENANCE_EITHER)
        return compiler_refuse(compiler, target->location, D_ALLOCA_INCOMPAT,
                               "'%s' cannot point both into scratch space and at a fixed address",
                               variable->name);
    return true;
}

struct expr *check_stored_value(struct compiler *compiler, const struct type *type,
                                struct expr *value, enum tag tag, struct location location)
{
    if (type_kind(type) == TYPE_ARRAY && is_text(type) && type_size(type) && expr_is_string(value))
        return value;
    if (type_kind(type) == TYPE_ARRAY)
        return compiler_fail(compiler, location, D_OP_ARRFUN, "an array cannot be assigned");
    if (is_by_reference(type) && type_kind(type) != TYPE_STRING && expr_is_null(value))
        return value;
    if (!can_coerce(value, type))
        return compiler_fail(compiler, location, tag, "cannot assign %s to %s",
                             expr_describe(compiler, value), compiler_spell(compiler, type));
    return coerce(compiler, value, type);
}

static struct expr *make_effect(struct compiler *compiler, enum expr_kind kind, struct expr *target,
                                struct expr *operand)
{
    struct expr *effect =
        expr_add(compiler, expr_wrap(compiler, kind, target->type, target), operand);

    if (effect)
        effect->has_effects = true;
    return effect;
}

static struct expr *check_plain_assign(struct compiler *compiler, const struct node *node,
                                       struct expr *value)
{
    if (new_variable(compiler, node->first)) {
        if (type_kind(value->type) == TYPE_VOID)
            return compiler_fail(compiler, node->location, D_OP_INCOMPAT,
                                 "a variable cannot hold %s", expr_describe(compiler, value));
        if (type_kind(value->type) == TYPE_ARRAY ||
            (type_is_record(value->type) && !type_size(value->type) && is_text_object(value->type)))
            value = key_type(compiler, value->type) != value->type
                        ? convert_to_string(compiler, value)
                        : decay(compiler, value);
    }

    struct expr *target = value ? check_target(compiler, node->first, value->type) : NULL;
    if (!target || !check_writable(compiler, target, node) ||
        !infer_from_store(compiler, target, TOKEN_ASSIGN, value))
        return NULL;
    value = check_stored_value(compiler, target->type, value, D_OP_INCOMPAT, node->location);
    if (!value || !note_provenance(compiler, target, value))
        return NULL;

    struct expr *assignment = make_effect(compiler, EXPR_ASSIGN, target, value);
    if (assignment)
        assignment->provenance = value->provenance;
    return assignment;
}

static bool points_at_nothing(struct compiler *compiler, const struct expr *expr)
{
    return expr_is_pointer(expr) && !stride(compiler, expr);
}

/* No instruction does floating point, so the step has a body, which yields the target's type. */
static struct expr *make_real_step(struct compiler *compiler, enum token_kind token,
                                   const struct expr *target, struct expr *value,
                                   struct location location)
{
    struct symbol *both = compiler_alloc(compiler, 2, sizeof(*both));

    if (is_by_reference(value->type))
        value = convert(compiler, value, type_basic(BASIC_DOUBLE));
    if (!both || !value)
        return NULL;
    both[0] = (struct symbol){.kind = SYMBOL_PARAMETER, .type = target->type};
    both[1] = (struct symbol){.kind = SYMBOL_PARAMETER, .type = value->type};

    struct expr *result =
        check_arithmetic(compiler, token, refer(compiler, EXPR_PARAMETER, &both[0], location),
                         refer(compiler, EXPR_PARAMETER, &both[1], location), location);
    struct expr *step =
        expr_bind(compiler, both, convert(compiler, result, target->type), location);

    if (step)
        step->kind = EXPR_STEP;
    return expr_add(compiler, step, value);
}

/* A new variable that is updated starts as an int64_t of zero. */
static struct expr *check_update(struct compiler *compiler, const struct node *node,
                                 enum token_kind token, struct expr *value)
{
    const char *spelling = lexer_punctuator(node->token)->spelling;
    const struct node *name = new_variable(compiler, node->first);

    if (name && !expr_is_number(value))
        return compiler_fail(compiler, name->location, D_VAR_UNDEF,
                             "'%s' has not been declared or assigned",
                             name_spelling(compiler, name));

    struct expr *target = check_target(compiler, node->first, type_basic(BASIC_LONG));
    if (!target)
        return NULL;
    if (points_at_nothing(compiler, target) || points_at_nothing(compiler, value))
        return compiler_fail(compiler, node->location, D_OP_VFPTR,
                             "'%s' cannot use a pointer to something of unknown size", spelling);
    if (!expr_is_scalar(target) && (!expr_is_real(target) || is_by_reference(target->type)))
        return compiler_fail(
            compiler, node->location, node->kind == NODE_ASSIGN ? D_OP_INCOMPAT : D_OP_SCALAR,
            "'%s' needs a number or a pointer, not %s", spelling, expr_describe(compiler, target));
    if (!check_writable(compiler, target, node) ||
        !infer_from_store(compiler, target, token, value))
        return NULL;

    bool is_real = expr_is_number(target) && expr_is_number(value) &&
                   (expr_is_real(target) || expr_is_real(value));
    struct expr *update = make_effect(
        compiler, EXPR_UPDATE, target,
        (is_real ? make_real_step : check_step)(compiler, token, target, value, node->location));
    if (update)
        update->value = node->kind == NODE_POSTFIX;
    return update;
}

struct expr *check_assign(struct compiler *compiler, const struct node *node)
{
    if (node->token == TOKEN_ASSIGN && names_aggregation(node->first))
        return check_aggregate(compiler, node);

    struct expr *value = check_expression(compiler, node->last);
    if (!value && compiler->tag == D_ARGS_NONE)
        infer_from_unknown(compiler, node->first);
    if (!value)
        return NULL;
    if (node->token == TOKEN_ASSIGN)
        return check_plain_assign(compiler, node, value);
    return check_update(compiler, node, lexer_punctuator(node->token)->assigns, value);
}

struct expr *check_increment(struct compiler *compiler, const struct node *node)
{
    struct expr *one = expr_integer(compiler, type_basic(BASIC_INT), 1, node->location);

    if (!one)
        return NULL;
    return check_update(compiler, node, node->token == TOKEN_INCREMENT ? TOKEN_PLUS : TOKEN_MINUS,
                        one);
}
