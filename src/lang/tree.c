#include "lang/tree.h"

#include "dif/arithmetic.h"

/* One level of nesting can hold several operations, and inlines may go deeper still. */
enum {
    MAX_DEPTH = 8 * SCRIPT_MAX_NESTING
};

struct expr *expr_create(struct compiler *compiler, enum expr_kind kind, const struct type *type,
                         struct location location)
{
    struct expr *expr =
        type ? compiler_keep(compiler, arena_alloc(compiler->trees, sizeof(*expr))) : NULL;

    if (expr)
        *expr = (struct expr){.kind = kind, .type = type, .location = location};
    return expr;
}

struct expr *expr_inherit(struct compiler *compiler, struct expr *parent, const struct expr *part)
{
    if (!parent || !part)
        return NULL;
    if (part->depth >= MAX_DEPTH)
        return compiler_fail(compiler, parent->location, D_LIMIT,
                             "this expression is too complex: with its inlines, its operations "
                             "are nested deeper than the limit of %d",
                             MAX_DEPTH);
    if (part->depth >= parent->depth)
        parent->depth = (uint16_t)(part->depth + 1);
    parent->has_effects |= part->has_effects;
    return parent;
}

/* A conversion to an integer is left to check_cast, since comparing with NULL makes one too. */
static bool takes_address(const struct expr *parent)
{
    return parent->kind == EXPR_DEREFERENCE || parent->kind == EXPR_COPY ||
           parent->kind == EXPR_ARITHMETIC ||
           (parent->kind == EXPR_CONVERT && expr_is_pointer(parent));
}

struct expr *expr_add(struct compiler *compiler, struct expr *parent, struct expr *operand)
{
    if (!parent || !expr_inherit(compiler, parent, operand))
        return NULL;
    compiler->program.addresses_strings |= takes_address(parent) && expr_is_string(operand);
    *(parent->last ? &parent->last->next : &parent->first) = operand;
    parent->last = operand;
    parent->count++;
    return parent;
}

struct expr *expr_wrap(struct compiler *compiler, enum expr_kind kind, const struct type *type,
                       struct expr *operand)
{
    if (!operand)
        return NULL;
    return expr_add(compiler, expr_create(compiler, kind, type, operand->location), operand);
}

struct expr *expr_bind(struct compiler *compiler, struct symbol *parameters,
                       const struct expr *body, struct location location)
{
    struct expr *bind = body ? expr_create(compiler, EXPR_BIND, body->type, location) : NULL;

    if (bind) {
        bind->symbol = parameters;
        bind->body = body;
    }
    return expr_inherit(compiler, bind, body);
}

struct expr *expr_integer(struct compiler *compiler, const struct type *type, uint64_t value,
                          struct location location)
{
    struct expr *expr = expr_create(compiler, EXPR_INTEGER, type, location);

    if (!expr)
        return NULL;

    expr->value = dif_extend(value, (uint32_t)type_size(type), type_is_signed(type));
    expr->exact = expr->value;
    if (expr->value && expr_is_pointer(expr))
        expr->provenance = PROVENANCE_FIXED;
    return expr;
}

struct expr *expr_string(struct compiler *compiler, const char *text, struct location location)
{
    struct expr *expr = expr_create(compiler, EXPR_STRING, compiler->string_type, location);

    if (expr)
        expr->text = text;
    return expr;
}

bool expr_constant(const struct expr *expr, int64_t *out)
{
    if (expr->kind != EXPR_INTEGER || !expr_is_integer(expr))
        return false;
    *out =
        !type_is_signed(expr->type) && expr->exact > INT64_MAX ? INT64_MAX : (int64_t)expr->exact;
    return true;
}

bool expr_is_integer(const struct expr *expr)
{
    return type_is_integer(expr->type) && !is_by_reference(expr->type);
}

bool expr_is_real(const struct expr *expr)
{
    return type_kind(expr->type) == TYPE_FLOAT;
}

bool expr_is_number(const struct expr *expr)
{
    return expr_is_integer(expr) || expr_is_real(expr);
}

bool expr_is_pointer(const struct expr *expr)
{
    return type_kind(expr->type) == TYPE_POINTER;
}

bool expr_is_scalar(const struct expr *expr)
{
    return expr_is_integer(expr) || expr_is_pointer(expr);
}

bool expr_is_string(const struct expr *expr)
{
    return type_kind(expr->type) == TYPE_STRING;
}

bool expr_is_null(const struct expr *expr)
{
    return expr->kind == EXPR_INTEGER && expr->exact == 0 && !expr_is_real(expr);
}

bool expr_is_dynamic(const struct expr *expr)
{
    return expr->kind == EXPR_AGGREGATION ||
           (expr->kind == EXPR_TRANSLATION && type_kind(expr->type) == TYPE_VOID);
}

const struct expr *expr_root(const struct expr *expr)
{
    while (expr->kind == EXPR_MEMBER || expr->kind == EXPR_SUBSCRIPT)
        expr = expr->first;
    return expr;
}

bool expr_is_own(const struct expr *expr)
{
    switch (expr_root(expr)->kind) {
    case EXPR_VARIABLE:
    case EXPR_ELEMENT:
    case EXPR_COPY:
    case EXPR_CALL:
    case EXPR_GATHER:
    case EXPR_TRANSLATION:
        return true;
    default:
        return false;
    }
}

bool is_by_reference(const struct type *type)
{
    switch (type_kind(type)) {
    case TYPE_VOID:
    case TYPE_POINTER:
        return false;
    case TYPE_INTEGER:
    case TYPE_ENUM:
    case TYPE_FLOAT:
        return type_size(type) > sizeof(uint64_t) || type_size(type) == 0;
    default:
        return true;
    }
}

bool is_text(const struct type *type)
{
    type = type_resolve(type);
    if (type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY)
        return type_is_char(type->target);
    return type->kind == TYPE_STRING;
}

bool converts_freely(const struct type *from, const struct type *to)
{
    if (is_by_reference(to) || type_size(to) == sizeof(uint64_t) || type_kind(to) == TYPE_VOID)
        return true;
    if (is_by_reference(from))
        return false;
    if (type_is_signed(from) == type_is_signed(to))
        return type_size(from) <= type_size(to);
    return type_is_signed(to) && type_size(from) < type_size(to);
}

const char *expr_describe(struct compiler *compiler, const struct expr *expr)
{
    if (expr_is_dynamic(expr))
        return expr->kind == EXPR_AGGREGATION ? "an aggregation" : "a pointer to translated data";
    return compiler_spell(compiler, expr->type);
}
