/*
 * expression.c - sends each kind of expression to its check.
 */
#include "lang/check/check.h"

struct expr *check_has_value(struct compiler *compiler, struct expr *expr)
{
    if (expr && expr->kind == EXPR_AGGREGATION)
        return compiler_fail(compiler, expr->location, D_AGG_NULL,
                             "an aggregation must be assigned an aggregating function");
    if (expr && expr_is_dynamic(expr))
        return compiler_fail(compiler, expr->location, D_CG_DYN,
                             "a pointer to translated data has no value; choose a member with ->");
    return expr;
}

struct expr *check_truth(struct compiler *compiler, struct expr *expr, enum tag tag,
                         const char *what)
{
    if (expr && expr_is_real(expr))
        return test_real(compiler, expr);
    if (expr && !expr_is_scalar(expr))
        return compiler_fail(compiler, expr->location, tag,
                             "%s must be an integer or a pointer, not %s%s", what,
                             expr_describe(compiler, expr),
                             expr_is_string(expr) ? "; compare it with NULL or \"\"" : "");
    return expr;
}

struct expr *check_dead(struct compiler *compiler, const struct node *node, node_checker *check)
{
    unsigned actions_seen = compiler->context.actions_seen;
    const char *destructive = compiler->destructive;

    if (compiler->status < 0)
        return NULL;

    struct expr *expr = check(compiler, node);
    compiler->context.actions_seen = actions_seen;
    compiler->destructive = destructive;
    compiler_forgive(compiler);
    return expr;
}

static struct expr *check_string(struct compiler *compiler, const struct node *node)
{
    return expr_string(compiler, node->text, node->location);
}

static struct expr *check_prefix(struct compiler *compiler, const struct node *node)
{
    switch (node->token) {
    case TOKEN_INCREMENT:
    case TOKEN_DECREMENT:
        return check_increment(compiler, node);
    case TOKEN_STAR:
        return check_dereference(compiler, check_expression(compiler, node->first));
    case TOKEN_AND:
        compiler->context.addressed = node->first;
        return check_address(compiler, check_expression(compiler, node->first));
    default:
        return check_unary_arithmetic(compiler, node);
    }
}

static struct expr *check_aggregation_name(struct compiler *compiler, const struct node *node)
{
    uint32_t index;

    if (!find_aggregation(compiler, node, &index))
        return NULL;
    return expr_create(compiler, EXPR_AGGREGATION, type_basic(BASIC_VOID), node->location);
}

struct expr *check_expression(struct compiler *compiler, const struct node *node)
{
    static node_checker *const checks[] = {
        [NODE_STRING] = check_string,
        [NODE_NAME] = check_name,
        [NODE_AGGREGATION] = check_aggregation_name,
        [NODE_PREFIX] = check_prefix,
        [NODE_POSTFIX] = check_increment,
        [NODE_CHAIN] = check_chain,
        [NODE_ASSIGN] = check_assign,
        [NODE_CONDITIONAL] = check_conditional,
        [NODE_CAST] = check_cast,
        [NODE_SIZEOF] = check_sizeof,
        [NODE_STRINGOF] = check_stringof,
        [NODE_OFFSETOF] = check_offsetof,
        [NODE_XLATE] = check_xlate,
        [NODE_MEMBER] = check_member,
        [NODE_INDEX] = check_index,
        [NODE_CALL] = check_call,
    };

    if (compiler->status < 0)
        return NULL;
    if (node->kind == NODE_INTEGER)
        return expr_integer(compiler, node->type, node->value, node->location);
    return checks[node->kind](compiler, node);
}
