/*
 * clause.c - a clause's predicate and statements, and the order that its actions may come in.
 */
#include "lang/check/check.h"

bool check_action_order(struct compiler *compiler, const struct node *node, unsigned classes)
{
    static const struct {
        enum action_class later, earlier;
        enum tag tag;
        const char *message;
    } rules[] = {
        {ACTION_SPECULATES, ACTION_SPECULATES, D_SPEC_SPEC, "a clause can speculate() only once"},
        {ACTION_SPECULATES, ACTION_COMMITS, D_SPEC_COMM, "speculate() cannot follow commit()"},
        {ACTION_SPECULATES, ACTION_RECORDS, D_SPEC_DREC,
         "speculate() must come before the actions that record"},
        {ACTION_COMMITS, ACTION_RECORDS | ACTION_SPECULATES, D_COMM_DREC,
         "commit() cannot follow speculate(), or an action that records"},
        {ACTION_AGGREGATES, ACTION_COMMITS, D_AGG_COMM, "an aggregation cannot follow commit()"},
        {ACTION_AGGREGATES, ACTION_SPECULATES, D_AGG_SPEC,
         "an aggregation cannot follow speculate()"},
        {ACTION_EXITS, ACTION_SPECULATES, D_EXIT_SPEC, "exit() cannot follow speculate()"},
        {ACTION_DESTROYS, ACTION_SPECULATES, D_ACT_SPEC,
         "a destructive action cannot follow speculate()"},
        {ACTION_RECORDS, ACTION_COMMITS, D_DREC_COMM,
         "an action that records cannot follow commit()"},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++)
        if (classes & rules[i].later && compiler->context.actions_seen & rules[i].earlier)
            return compiler_refuse(compiler, node->location, rules[i].tag, "%s", rules[i].message);
    compiler->context.actions_seen |= classes;
    if (node->location.source->asks_quiet && classes & (ACTION_RECORDS | ACTION_AGGREGATES) &&
        !(classes & ACTION_EXITS) &&
        !compiler_accept(compiler, options_set(compiler->setup.options, "quiet", NULL,
                                               OPTION_FROM_PRAGMA, compiler->err)))
        return false;
    if (classes & ACTION_DESTROYS && !compiler->destructive) {
        compiler->destructive = node->text;
        compiler->destructive_location = node->location;
    }
    return true;
}

static struct expr *check_statement(struct compiler *compiler, const struct node *node);

static struct expr *check_condition(struct compiler *compiler, const struct node *node)
{
    return check_truth(compiler, check_expression(compiler, node), D_OP_SCALAR, "a condition");
}

static struct expr *check_compound(struct compiler *compiler, enum expr_kind kind,
                                   const struct node *node)
{
    struct expr *statement = expr_create(compiler, kind, type_basic(BASIC_VOID), node->location);

    for (const struct node *part = node->first; statement && part; part = part->next)
        statement =
            expr_add(compiler, statement,
                     kind == EXPR_LOOP && statement->count == 1 ? check_condition(compiler, part)
                                                                : check_statement(compiler, part));
    return statement;
}

/* An if, or a ?: whose value is not used. What a constant condition rules out is dropped. */
static struct expr *check_if(struct compiler *compiler, const struct node *node)
{
    struct expr *statement = expr_create(compiler, EXPR_IF, type_basic(BASIC_VOID), node->location);
    bool is_decided = false;

    for (const struct node *part = node->first; statement && part; part = part->next) {
        bool is_condition = part->next;

        if (is_decided) {
            check_dead(compiler, part, check_statement);
            continue;
        }

        struct expr *checked = (is_condition ? check_condition : check_statement)(compiler, part);
        if (checked && is_condition && expr_is_null(checked)) {
            check_dead(compiler, part = part->next, check_statement);
            continue;
        }
        statement = expr_add(compiler, statement, checked);
        if (statement && checked && is_condition) {
            is_decided = checked->kind == EXPR_INTEGER && checked->value;
            statement = expr_add(compiler, statement, check_statement(compiler, part = part->next));
        }
    }
    return compiler->status < 0 ? NULL : statement;
}

static struct expr *check_statement(struct compiler *compiler, const struct node *node)
{
    static const enum expr_kind compounds[] = {
        [NODE_BLOCK] = EXPR_BLOCK,
        [NODE_LOOP] = EXPR_LOOP,
        [NODE_BREAK] = EXPR_BREAK,
        [NODE_CONTINUE] = EXPR_CONTINUE,
    };

    if (node->kind == NODE_IF || node->kind == NODE_CONDITIONAL)
        return check_if(compiler, node);
    if (node->kind >= NODE_BLOCK)
        return check_compound(compiler, compounds[node->kind], node);

    struct expr *expr = check_has_value(compiler, check_expression(compiler, node));
    if (expr && expr->kind == EXPR_CALL && type_kind(expr->type) == TYPE_FRAMES)
        return check_action_order(compiler, node, ACTION_RECORDS)
                   ? record_value(compiler, node, expr)
                   : NULL;
    return expr;
}

static struct expr *check_predicate(struct compiler *compiler, const struct node *node)
{
    return check_truth(compiler, check_expression(compiler, node), D_PRED_SCALAR, "a predicate");
}

/* The body failed for want of a name. If the predicate still wants one, that comes first. */
static void report_first_unknown(struct compiler *compiler, const struct node *predicate)
{
    struct error in_body = *compiler->err;
    int status = compiler->status;

    compiler->status = 0;
    if (check_predicate(compiler, predicate)) {
        *compiler->err = in_body;
        compiler->status = status;
    }
}

bool check_clause(struct compiler *compiler, const struct clause_syntax *syntax,
                  const struct probe *probe, struct clause *out)
{
    *out = (struct clause){0};
    compiler->context = (struct context){.probe = probe, .may_lack_names = true};
    if (syntax->predicate && !(out->predicate = check_predicate(compiler, syntax->predicate))) {
        if (compiler->tag != D_IDENT_UNDEF)
            return false;
        compiler_forgive(compiler);
    }
    compiler->context.may_lack_names = false;

    const struct signature *printer = find_event_printer(compiler, syntax->body, probe);
    out->body = printer ? check_event_printing(compiler, syntax->body, printer)
                        : check_statement(compiler, syntax->body);

    /* The body may have declared what the predicate reads. */
    if (syntax->predicate && !out->predicate && out->body)
        out->predicate = check_predicate(compiler, syntax->predicate);
    else if (syntax->predicate && !out->predicate && compiler->tag == D_IDENT_UNDEF)
        report_first_unknown(compiler, syntax->predicate);
    return compiler->status == 0;
}
