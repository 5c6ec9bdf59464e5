/*
 * convert.c - which types mix, and the conversions between them.
 */
#include "lang/check/check.h"

struct expr *convert(struct compiler *compiler, struct expr *expr, const struct type *type)
{
    if (!expr || !type)
        return NULL;
    if (expr->type == type)
        return expr;
    if (expr_is_real(expr) || type_kind(type) == TYPE_FLOAT)
        return convert_real(compiler, expr, type);
    if (expr->kind == EXPR_INTEGER && !is_by_reference(type))
        return expr_integer(compiler, type, type_is_boolean(type) ? expr->exact != 0 : expr->exact,
                            expr->location);
    if (type_is_boolean(type))
        return expr_wrap(compiler, EXPR_OR, type, expr);

    struct expr *converted = expr_wrap(compiler, EXPR_CONVERT, type, expr);
    if (converted)
        converted->provenance = expr->provenance;
    return converted;
}

struct expr *decay(struct compiler *compiler, struct expr *expr)
{
    if (!expr || type_kind(expr->type) != TYPE_ARRAY)
        return expr;
    return convert(
        compiler, expr,
        compiler_keep(compiler, type_pointer(&compiler->arena, type_resolve(expr->type)->target)));
}

struct expr *convert_to_string(struct compiler *compiler, struct expr *expr)
{
    if (!expr || expr_is_string(expr))
        return expr;
    if (expr_is_null(expr))
        return convert(compiler, expr, compiler->string_type);
    if (!is_text(expr->type) && holds_text(expr->type))
        return read_text_object(compiler, expr);

    const struct type *from = type_resolve(expr->type);
    struct expr *copy = expr_wrap(compiler, EXPR_COPY, compiler->string_type, expr);

    if (!copy)
        return NULL;
    /* A full array need not end in a NUL. One of length 1 is C's old way to say "any length". */
    copy->value = compiler->string_type->size;
    if (from->kind == TYPE_ARRAY && from->count > 1 && from->size < copy->value)
        copy->value = from->size + 1;
    return copy;
}

const struct type *promoted_type(const struct expr *expr)
{
    const struct type *type = type_resolve(expr->type);

    if (type->size < sizeof(int32_t) || (expr->bit_size && expr->bit_size < 32))
        return type_basic(BASIC_INT);
    return type->kind == TYPE_ENUM ? type_integer(type->size, type->is_signed) : type;
}

static const struct type *wider_type(const struct type *left, const struct type *right)
{
    if (type_size(left) != type_size(right))
        return type_size(left) > type_size(right) ? left : right;
    if (left->only_counts != right->only_counts)
        return type_integer(sizeof(uint64_t), left->is_signed && right->is_signed);
    return type_is_signed(left) ? right : left;
}

const struct type *common_type(const struct expr *left, const struct expr *right)
{
    return wider_type(promoted_type(left), promoted_type(right));
}

static bool can_point(const struct type *from, const struct type *target)
{
    if (from->kind == TYPE_STRING)
        return type_kind(target) == TYPE_VOID || type_is_char(target);
    if (from->kind != TYPE_POINTER && from->kind != TYPE_ARRAY)
        return false;
    if (type_kind(target) == TYPE_VOID || type_kind(from->target) == TYPE_VOID)
        return true;
    if (type_is_integer(target) && type_is_integer(from->target))
        return type_size(target) == type_size(from->target);
    return type_equal(target, from->target);
}

bool can_coerce(const struct expr *expr, const struct type *type)
{
    type = type_resolve(type);
    switch (type->kind) {
    case TYPE_VOID:
    case TYPE_FUNCTION:
        return false;
    case TYPE_POINTER:
        return expr_is_null(expr) || can_point(type_resolve(expr->type), type->target);
    case TYPE_STRING:
        return expr_is_null(expr) || holds_text(expr->type);
    default:
        if ((type_is_integer(type) || type->kind == TYPE_FLOAT) && !is_by_reference(type))
            return expr_is_number(expr);
        return type_equal(type, expr->type);
    }
}

struct expr *coerce(struct compiler *compiler, struct expr *expr, const struct type *type)
{
    if (type_kind(type) == TYPE_STRING)
        return convert_to_string(compiler, expr);
    return is_by_reference(type) ? expr : convert(compiler, expr, type);
}

static bool has_address(const struct expr *expr)
{
    return expr_is_scalar(expr) || expr_is_string(expr) || type_kind(expr->type) == TYPE_ARRAY;
}

/* The text that a value holds or points at, or an enumerator's name. NULL if it has none. */
static struct expr *find_text(struct compiler *compiler, struct expr *operand)
{
    const struct type *type = type_resolve(operand->type);

    if (type->kind == TYPE_ENUM)
        return name_enumerator(compiler, operand);
    if (holds_text(type) ||
        (has_address(operand) && !(type->is_reference && type_is_record(type->target))))
        return convert_to_string(compiler, operand);
    return NULL;
}

struct expr *check_cast(struct compiler *compiler, const struct node *node)
{
    struct expr *operand = check_expression(compiler, node->first);
    const struct type *type = node->type;
    enum type_kind kind = type_kind(type);

    if (!operand)
        return NULL;
    if (kind == TYPE_VOID)
        return expr_wrap(compiler, EXPR_CONVERT, type, check_has_value(compiler, operand));

    struct expr *text = kind == TYPE_STRING ? find_text(compiler, operand) : NULL;
    if (text)
        return text;
    if (!is_by_reference(type) && kind != TYPE_FLOAT && has_address(operand)) {
        compiler->program.addresses_strings |= expr_is_string(operand);
        /* A cast to the same type still cuts a constant, and ends a bit-field's promotion. */
        if (operand->type == type && operand->kind == EXPR_INTEGER)
            return expr_integer(compiler, type, operand->exact, node->location);
        if (operand->type == type)
            return expr_wrap(compiler, EXPR_CONVERT, type, operand);
        return convert(compiler, operand, type);
    }
    if (expr_is_number(operand) && !is_by_reference(type) && kind != TYPE_POINTER)
        return convert(compiler, operand, type);
    if (type_equal(type, operand->type))
        return operand;
    return compiler_fail(compiler, node->location, D_CAST_INVAL, "cannot cast %s to %s",
                         expr_describe(compiler, operand), compiler_spell(compiler, type));
}

struct expr *check_stringof(struct compiler *compiler, const struct node *node)
{
    struct expr *operand = check_expression(compiler, node->first);
    struct expr *text = operand ? find_text(compiler, operand) : NULL;

    if (operand && !text)
        compiler_report(compiler, operand->location, D_STRINGOF_TYPE,
                        "stringof needs an address, an enumeration or a string type such as "
                        "std::string, not %s",
                        expr_describe(compiler, operand));
    return text;
}
