/*
 * real.c - floating-point operators and conversions, which become calls of runtime/real.h.
 *
 * A float is widened for an operation and its result narrowed, which rounds as the hardware does.
 * A long double is read as the nearest double.
 */
#include "lang/check/check.h"

#include "builtins/builtin.h"
#include "runtime/real.h"

/* A built-in, and the same function for folding constants. One of the two pointers is set. */
struct operation {
    const char *name;
    uint64_t (*unary)(uint64_t);
    uint64_t (*binary)(uint64_t, uint64_t);
};

#define UNARY(function) ((struct operation){#function, function, NULL})
#define BINARY(function) ((struct operation){#function, NULL, function})

/* `right` is NULL for a unary operation. */
static struct expr *operate(struct compiler *compiler, struct operation operation,
                            enum type_basic result, struct expr *left, struct expr *right)
{
    if (!left || (operation.binary && !right))
        return NULL;
    if (left->kind == EXPR_INTEGER && (operation.unary || right->kind == EXPR_INTEGER))
        return expr_integer(compiler, type_basic(result),
                            operation.unary ? operation.unary(left->value)
                                            : operation.binary(left->value, right->value),
                            left->location);

    struct expr *call = expr_wrap(compiler, EXPR_CALL, type_basic(result), left);
    if (!call)
        return NULL;
    call->value = (uint64_t)builtin_find(operation.name, operation.unary ? 1 : 2);
    return operation.unary ? call : expr_add(compiler, call, right);
}

static struct expr *make_word(struct compiler *compiler, uint64_t value, struct location location)
{
    return expr_integer(compiler, type_basic(BASIC_UNSIGNED_LONG), value, location);
}

/* The same bits, as another type. */
static struct expr *reinterpret(struct compiler *compiler, struct expr *expr,
                                const struct type *type)
{
    if (expr && expr->kind == EXPR_INTEGER)
        return expr_integer(compiler, type, expr->value, expr->location);
    return expr_wrap(compiler, EXPR_CONVERT, type, expr);
}

static struct expr *read_long_double(struct compiler *compiler, struct expr *real)
{
    const struct type *word = type_basic(BASIC_UNSIGNED_LONG);
    struct location location = real->location;
    struct symbol *address = make_parameter(compiler, word);

    if (!address)
        return NULL;

    struct expr *low = refer(compiler, EXPR_PARAMETER, address, location);
    struct expr *high =
        check_arithmetic(compiler, TOKEN_PLUS, refer(compiler, EXPR_PARAMETER, address, location),
                         make_word(compiler, sizeof(uint64_t), location), location);
    struct expr *value =
        operate(compiler, BINARY(real_from_long_double), BASIC_DOUBLE,
                expr_wrap(compiler, EXPR_DEREFERENCE, word, low),
                expr_wrap(compiler, EXPR_DEREFERENCE, type_basic(BASIC_UNSIGNED_SHORT), high));

    return expr_add(compiler, expr_bind(compiler, address, value, location),
                    expr_wrap(compiler, EXPR_CONVERT, word, real));
}

static struct expr *to_double(struct compiler *compiler, struct expr *expr)
{
    if (!expr)
        return NULL;
    if (!expr_is_real(expr))
        return operate(compiler, BINARY(real_from_integer), BASIC_DOUBLE, expr,
                       make_word(compiler, type_is_signed(expr->type), expr->location));
    if (type_size(expr->type) == sizeof(float))
        return operate(compiler, UNARY(real_from_float), BASIC_DOUBLE, expr, NULL);
    return is_by_reference(expr->type) ? read_long_double(compiler, expr) : expr;
}

struct expr *convert_real(struct compiler *compiler, struct expr *expr, const struct type *type)
{
    struct location location = expr->location;

    if (type_equal(type, expr->type))
        return expr;
    if (type_is_boolean(type))
        return convert(compiler, test_real(compiler, expr), type);
    if (type_kind(type) != TYPE_FLOAT) {
        bool is_signed = type_is_signed(type) || type_size(type) < sizeof(uint64_t);

        return convert(compiler,
                       operate(compiler, BINARY(real_to_integer),
                               is_signed ? BASIC_LONG : BASIC_UNSIGNED_LONG,
                               to_double(compiler, expr), make_word(compiler, is_signed, location)),
                       type);
    }
    if (type_size(type) != sizeof(float))
        return to_double(compiler, expr);
    if (!expr_is_real(expr))
        return operate(compiler, BINARY(real_float_from_integer), BASIC_FLOAT, expr,
                       make_word(compiler, type_is_signed(expr->type), location));
    return operate(compiler, UNARY(real_to_float), BASIC_FLOAT, to_double(compiler, expr), NULL);
}

const struct type *common_real_type(const struct expr *left, const struct expr *right)
{
    bool is_wide = (expr_is_real(left) && type_size(left->type) > sizeof(float)) ||
                   (expr_is_real(right) && type_size(right->type) > sizeof(float));

    return type_basic(is_wide ? BASIC_DOUBLE : BASIC_FLOAT);
}

static struct expr *to_operand(struct compiler *compiler, struct expr *expr,
                               const struct type *common)
{
    return to_double(compiler, convert(compiler, expr, common));
}

struct expr *negate_real(struct compiler *compiler, struct expr *real)
{
    if (real && is_by_reference(real->type))
        real = read_long_double(compiler, real);
    if (!real)
        return NULL;

    const struct type *type = real->type;
    struct location location = real->location;
    struct expr *bits = check_arithmetic(
        compiler, TOKEN_XOR, reinterpret(compiler, real, type_basic(BASIC_UNSIGNED_LONG)),
        make_word(compiler, UINT64_C(1) << (8 * type_size(type) - 1), location), location);

    return reinterpret(compiler, bits, type);
}

struct expr *check_real_arithmetic(struct compiler *compiler, enum token_kind token,
                                   struct expr *left, struct expr *right, struct location location)
{
    const struct type *type = common_real_type(left, right);
    struct operation operation = BINARY(real_add);

    if (token == TOKEN_STAR || token == TOKEN_SLASH)
        operation = token == TOKEN_STAR ? BINARY(real_multiply) : BINARY(real_divide);
    else if (token != TOKEN_PLUS && token != TOKEN_MINUS)
        return compiler_fail(compiler, location, D_OP_INT, "'%s' needs integers, not %s",
                             lexer_punctuator(token)->spelling, compiler_spell(compiler, type));
    left = to_operand(compiler, left, type);
    right = to_operand(compiler, right, type);
    if (token == TOKEN_MINUS)
        right = negate_real(compiler, right);
    return convert(compiler, operate(compiler, operation, BASIC_DOUBLE, left, right), type);
}

struct expr *compare_reals(struct compiler *compiler, enum token_kind token, struct expr *left,
                           struct expr *right)
{
    static const unsigned orders[] = {
        [TOKEN_EQUAL] = REAL_EQUAL,
        [TOKEN_NOT_EQUAL] = REAL_LESS | REAL_GREATER | REAL_UNORDERED,
        [TOKEN_LESS] = REAL_LESS,
        [TOKEN_LESS_EQUAL] = REAL_LESS | REAL_EQUAL,
        [TOKEN_GREATER] = REAL_GREATER,
        [TOKEN_GREATER_EQUAL] = REAL_GREATER | REAL_EQUAL,
    };
    const struct type *type = common_real_type(left, right);
    struct location location = left->location;
    struct expr *order =
        operate(compiler, BINARY(real_compare), BASIC_UNSIGNED_LONG,
                to_operand(compiler, left, type), to_operand(compiler, right, type));

    return compare_with_zero(compiler, TOKEN_NOT_EQUAL,
                             check_arithmetic(compiler, TOKEN_AND, order,
                                              make_word(compiler, orders[token], location),
                                              location));
}

struct expr *test_real(struct compiler *compiler, struct expr *real)
{
    struct expr *zero = make_word(compiler, 0, real->location);

    return zero ? compare_reals(compiler, TOKEN_NOT_EQUAL, real, zero) : NULL;
}
