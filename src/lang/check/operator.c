/*
 * operator.c - arithmetic, comparisons and logic. Constant operands are folded.
 */
#include "lang/check/check.h"

#include "dif/arithmetic.h"

/* An operator's instruction, or the branch that a comparison takes, by whether it is signed. */
static enum dif_opcode operator_opcode(enum token_kind token, bool is_signed)
{
    static const enum dif_opcode opcodes[][2] = {
        [TOKEN_PLUS] = {DIF_ADD, DIF_ADD},       [TOKEN_MINUS] = {DIF_SUB, DIF_SUB},
        [TOKEN_STAR] = {DIF_MUL, DIF_MUL},       [TOKEN_SLASH] = {DIF_UDIV, DIF_SDIV},
        [TOKEN_PERCENT] = {DIF_UREM, DIF_SREM},  [TOKEN_AND] = {DIF_AND, DIF_AND},
        [TOKEN_XOR] = {DIF_XOR, DIF_XOR},        [TOKEN_OR] = {DIF_OR, DIF_OR},
        [TOKEN_SHIFT_LEFT] = {DIF_SLL, DIF_SLL}, [TOKEN_SHIFT_RIGHT] = {DIF_SRL, DIF_SRA},
        [TOKEN_EQUAL] = {DIF_BE, DIF_BE},        [TOKEN_NOT_EQUAL] = {DIF_BNE, DIF_BNE},
        [TOKEN_LESS] = {DIF_BLU, DIF_BL},        [TOKEN_LESS_EQUAL] = {DIF_BLEU, DIF_BLE},
        [TOKEN_GREATER] = {DIF_BGU, DIF_BG},     [TOKEN_GREATER_EQUAL] = {DIF_BGEU, DIF_BGE},
    };
    return opcodes[token][is_signed];
}

static struct expr *incompatible(struct compiler *compiler, const char *spelling,
                                 const struct expr *left, const struct expr *right,
                                 struct location location)
{
    return compiler_fail(compiler, location, D_OP_INCOMPAT, "'%s' cannot join %s and %s%s",
                         spelling, expr_describe(compiler, left), expr_describe(compiler, right),
                         *spelling == '+' && expr_is_string(right) ? "; use strjoin()" : "");
}

static struct expr *make_step(struct compiler *compiler, enum token_kind token,
                              const struct type *type, struct expr *right)
{
    struct expr *step = expr_wrap(compiler, EXPR_STEP, type, right);

    if (step)
        step->opcode = operator_opcode(token, type_is_signed(type));
    return step;
}

static struct expr *fold(struct compiler *compiler, const struct expr *left,
                         const struct expr *step)
{
    if (dif_divides(step->opcode) && step->first->exact == 0)
        return compiler_fail(compiler, step->location, D_DIV_ZERO, "this divides by zero");

    uint64_t value = dif_compute(step->opcode, left->exact, step->first->exact);
    struct expr *result = expr_integer(compiler, step->type, value, left->location);

    if (result && type_is_signed(step->type))
        result->exact = value;
    return result;
}

static struct expr *apply_step(struct compiler *compiler, struct expr *left, struct expr *step)
{
    if (!left || !step)
        return NULL;
    if (left->kind == EXPR_INTEGER && step->first->kind == EXPR_INTEGER)
        return fold(compiler, left, step);

    enum provenance provenance = left->provenance;
    if (left->kind != EXPR_ARITHMETIC)
        left = expr_wrap(compiler, EXPR_ARITHMETIC, step->type, left);
    if (!expr_add(compiler, left, step))
        return NULL;
    left->type = step->type;

    left->provenance = provenance;
    return left;
}

static struct expr *apply_constant(struct compiler *compiler, enum token_kind token,
                                   struct expr *left, uint64_t value)
{
    if (!left)
        return NULL;

    struct expr *right = expr_integer(compiler, left->type, value, left->location);
    return apply_step(compiler, left, make_step(compiler, token, left->type, right));
}

uint64_t stride(struct compiler *compiler, const struct expr *expr)
{
    if (expr_is_pointer(expr))
        return type_size(completed_type(compiler, type_resolve(expr->type)->target));
    return expr_is_string(expr);
}

struct expr *check_step(struct compiler *compiler, enum token_kind token, const struct expr *left,
                        struct expr *right, struct location location)
{
    const char *spelling = lexer_punctuator(token)->spelling;
    bool is_additive = token == TOKEN_PLUS || token == TOKEN_MINUS;

    if (is_additive && stride(compiler, left) && expr_is_integer(right)) {
        right = convert(compiler, right, type_basic(BASIC_LONG));
        if (stride(compiler, left) > 1)
            right = apply_constant(compiler, TOKEN_STAR, right, stride(compiler, left));
        return make_step(compiler, token, left->type, right);
    }
    if (!expr_is_integer(left) || !expr_is_integer(right)) {
        if (is_additive)
            return incompatible(compiler, spelling, left, right, location);
        return compiler_fail(compiler, location,
                             token == TOKEN_STAR || token == TOKEN_SLASH ? D_OP_ARITH : D_OP_INT,
                             "'%s' needs integers, not %s", spelling,
                             expr_describe(compiler, expr_is_integer(left) ? right : left));
    }
    if (token == TOKEN_SHIFT_LEFT || token == TOKEN_SHIFT_RIGHT)
        return make_step(compiler, token, promoted_type(left), right);

    const struct type *type = common_type(left, right);
    return make_step(compiler, token, type, convert(compiler, right, type));
}

static struct expr *check_pointer_difference(struct compiler *compiler, struct expr *left,
                                             struct expr *right, struct location location)
{
    const struct type *type = type_basic(BASIC_LONG);
    uint64_t size = stride(compiler, left);

    if (!size || size != stride(compiler, right) || !can_coerce(right, left->type))
        return incompatible(compiler, "-", left, right, location);
    left = apply_step(compiler, convert(compiler, left, type),
                      make_step(compiler, TOKEN_MINUS, type, convert(compiler, right, type)));
    return size > 1 ? apply_constant(compiler, TOKEN_SLASH, left, size) : left;
}

struct expr *check_arithmetic(struct compiler *compiler, enum token_kind token, struct expr *left,
                              struct expr *right, struct location location)
{
    left = decay(compiler, left);
    right = decay(compiler, right);
    if (!left || !right)
        return NULL;
    if (expr_is_number(left) && expr_is_number(right) &&
        (expr_is_real(left) || expr_is_real(right)))
        return check_real_arithmetic(compiler, token, left, right, location);
    if (token == TOKEN_MINUS && expr_is_pointer(left) && expr_is_pointer(right))
        return check_pointer_difference(compiler, left, right, location);
    if (token == TOKEN_PLUS && expr_is_integer(left) && stride(compiler, right))
        return check_arithmetic(compiler, token, right, left, location);

    struct expr *step = check_step(compiler, token, left, right, location);

    /* A chain stays one node while its value needs no change, however long it is. */
    if (step && (left->kind == EXPR_INTEGER || !converts_freely(left->type, step->type)))
        left = convert(compiler, left, step->type);

    return apply_step(compiler, left, step);
}

struct expr *make_comparison(struct compiler *compiler, enum token_kind token, struct expr *left,
                             struct expr *right)
{
    const struct type *type = type_basic(BASIC_INT);

    if (!left || !right)
        return NULL;

    enum dif_opcode branch =
        operator_opcode(token, expr_is_string(left) || type_is_signed(left->type));
    if (left->kind == EXPR_INTEGER && right->kind == EXPR_INTEGER)
        return expr_integer(compiler, type, dif_is_taken(branch, left->value, right->value),
                            left->location);

    struct expr *comparison =
        expr_add(compiler, expr_wrap(compiler, EXPR_COMPARE, type, left), right);
    if (comparison)
        comparison->opcode = branch;
    return comparison;
}

static bool is_text_value(const struct expr *expr)
{
    return (is_text(expr->type) && !expr_is_pointer(expr)) || is_text_object(expr->type);
}

static struct expr *check_comparison(struct compiler *compiler, enum token_kind token,
                                     struct expr *left, struct expr *right,
                                     struct location location)
{
    const struct type *type = type_basic(BASIC_UNSIGNED_LONG);
    bool has_null = expr_is_null(left) || expr_is_null(right);

    if (!has_null && holds_text(left->type) && holds_text(right->type) &&
        (is_text_value(left) || is_text_value(right)))
        return make_comparison(compiler, token, convert_to_string(compiler, left),
                               convert_to_string(compiler, right));
    if (expr_is_number(left) && expr_is_number(right) &&
        (expr_is_real(left) || expr_is_real(right)))
        return compare_reals(compiler, token, left, right);
    if (!(left = decay(compiler, left)) || !(right = decay(compiler, right)))
        return NULL;
    if (expr_is_integer(left) && expr_is_integer(right))
        type = common_type(left, right);
    else if (!(has_null && (expr_is_string(left) || expr_is_string(right))) &&
             (!expr_is_scalar(left) || !expr_is_scalar(right)))
        return incompatible(compiler, lexer_punctuator(token)->spelling, left, right, location);
    return make_comparison(compiler, token, convert(compiler, left, type),
                           convert(compiler, right, type));
}

struct expr *compare_with_zero(struct compiler *compiler, enum token_kind token, struct expr *expr)
{
    if (!expr)
        return NULL;
    return make_comparison(compiler, token, expr,
                           expr_integer(compiler, expr->type, 0, expr->location));
}

static struct expr *check_logic(struct compiler *compiler, enum token_kind token, struct expr *left,
                                struct expr *right)
{
    const char *what = "an operand of a logical operator";
    enum expr_kind kind = token == TOKEN_LOGICAL_AND ? EXPR_AND : EXPR_OR;

    if (!(left = check_truth(compiler, left, D_OP_SCALAR, what)) ||
        !(right = check_truth(compiler, right, D_OP_SCALAR, what)))
        return NULL;
    if (token == TOKEN_LOGICAL_XOR) {
        struct location location = left->location;

        return check_arithmetic(compiler, TOKEN_XOR,
                                compare_with_zero(compiler, TOKEN_NOT_EQUAL, left),
                                compare_with_zero(compiler, TOKEN_NOT_EQUAL, right), location);
    }
    if (left->kind == EXPR_INTEGER) {
        bool decides = (left->value != 0) == (kind == EXPR_OR);

        return compare_with_zero(compiler, TOKEN_NOT_EQUAL, decides ? left : right);
    }
    if (left->kind != kind || left->count == 1)
        left = expr_wrap(compiler, kind, type_basic(BASIC_INT), left);
    return expr_add(compiler, left, right);
}

static struct expr *check_comma(struct compiler *compiler, struct expr *left, struct expr *right)
{
    if (!check_has_value(compiler, left) || !check_has_value(compiler, right))
        return NULL;
    if (left->kind != EXPR_SEQUENCE)
        left = expr_wrap(compiler, EXPR_SEQUENCE, right->type, left);
    if (!expr_add(compiler, left, right))
        return NULL;
    left->type = right->type;
    return left;
}

struct expr *check_beside(struct compiler *compiler, const struct node *node,
                          const struct expr *other)
{
    struct context *context = &compiler->context;
    const struct type *outer = context->enumeration;
    bool meant_library = context->means_library;

    /* The operands of A | B are joined with whatever the whole is. */
    if (other->kind == EXPR_INTEGER && type_kind(other->type) != TYPE_ENUM)
        return check_expression(compiler, node);
    /* In (flags & A) == B, the result is an int, but B is still of the enumeration. */
    if (other->kind == EXPR_ARITHMETIC && other->first->next->opcode <= DIF_AND)
        other = other->first->kind == EXPR_CONVERT ? other->first->first : other->first;
    context->enumeration = type_kind(other->type) == TYPE_ENUM ? other->type : NULL;
    context->means_library = other->kind == EXPR_BUILTIN && other->value == VARIABLE_ERRNO;

    struct expr *expr = check_expression(compiler, node);
    context->enumeration = outer;
    context->means_library = meant_library;
    return expr;
}

static struct expr *join(struct compiler *compiler, const struct node *link, struct expr *left,
                         struct expr *right)
{
    if (!left || !right)
        return NULL;
    switch (link->token) {
    case TOKEN_COMMA:
        return check_comma(compiler, left, right);
    case TOKEN_LOGICAL_AND:
    case TOKEN_LOGICAL_OR:
    case TOKEN_LOGICAL_XOR:
        return check_logic(compiler, link->token, left, right);
    case TOKEN_EQUAL:
    case TOKEN_NOT_EQUAL:
    case TOKEN_LESS:
    case TOKEN_LESS_EQUAL:
    case TOKEN_GREATER:
    case TOKEN_GREATER_EQUAL:
        return check_comparison(compiler, link->token, left, right, link->location);
    default:
        return check_arithmetic(compiler, link->token, left, right, link->location);
    }
}

/* Whether the node is a name that only the traced software or a library can give a meaning. */
static bool is_outside_name(const struct compiler *compiler, const struct node *node)
{
    if (node->kind != NODE_NAME || node->scope != DIF_SCOPE_GLOBAL)
        return false;

    const struct symbol *symbol = symbol_find(compiler, NAMES_GLOBAL, node->text);
    return !symbol || (symbol->yields && symbol->kind == SYMBOL_INLINE);
}

struct expr *check_chain(struct compiler *compiler, const struct node *node)
{
    const struct node *link = node->first->next;
    struct expr *result;

    /* In BUSY == args->state, the right side says what the name means. */
    if ((link->token == TOKEN_EQUAL || link->token == TOKEN_NOT_EQUAL) &&
        is_outside_name(compiler, node->first)) {
        struct expr *right = check_expression(compiler, link->first);

        result =
            join(compiler, link, right ? check_beside(compiler, node->first, right) : NULL, right);
        link = link->next;
    } else {
        result = check_expression(compiler, node->first);
    }
    for (; result && link; link = link->next)
        result = join(compiler, link, result, check_beside(compiler, link->first, result));
    return result;
}

struct expr *check_unary_arithmetic(struct compiler *compiler, const struct node *node)
{
    struct expr *operand = check_expression(compiler, node->first);

    if (node->token == TOKEN_NOT)
        return compare_with_zero(compiler, TOKEN_EQUAL,
                                 check_truth(compiler, operand, D_OP_SCALAR, "the operand of '!'"));
    if (!operand)
        return NULL;
    if (expr_is_real(operand) && node->token != TOKEN_TILDE)
        return node->token == TOKEN_MINUS ? negate_real(compiler, operand) : operand;
    if (!expr_is_integer(operand))
        return compiler_fail(
            compiler, node->location, node->token == TOKEN_TILDE ? D_OP_INT : D_OP_ARITH,
            "'%s' needs an integer, not %s", lexer_punctuator(node->token)->spelling,
            expr_describe(compiler, operand));

    const struct type *type = promoted_type(operand);
    if (node->token == TOKEN_TILDE)
        return apply_constant(compiler, TOKEN_XOR, convert(compiler, operand, type), UINT64_MAX);
    return apply_step(compiler, expr_integer(compiler, type, 0, node->location),
                      make_step(compiler, node->token, type, convert(compiler, operand, type)));
}

/* The type that both values of a conditional can take, or NULL. */
static const struct type *conditional_type(const struct compiler *compiler, const struct expr *left,
                                           const struct expr *right)
{
    if (type_kind(left->type) == TYPE_ENUM && type_equal(left->type, right->type))
        return left->type;
    if (expr_is_integer(left) && expr_is_integer(right))
        return common_type(left, right);
    if (expr_is_number(left) && expr_is_number(right))
        return common_real_type(left, right);

    const struct type *type = expr_is_null(left) && !expr_is_null(right) ? right->type : left->type;
    if (expr_is_string(left) || expr_is_string(right))
        type = compiler->string_type;
    return can_coerce(left, type) && can_coerce(right, type) ? type : NULL;
}

static struct expr *check_choice(struct compiler *compiler, struct expr *value)
{
    if (value && type_kind(value->type) == TYPE_VOID)
        return compiler_fail(compiler, value->location, D_OP_ACT,
                             "the value of this '?:' is used, so it cannot hold an action");
    if (value && is_text_value(value))
        return convert_to_string(compiler, value);
    return decay(compiler, value);
}

static struct expr *check_arm(struct compiler *compiler, const struct node *node)
{
    return check_choice(compiler, check_expression(compiler, node));
}

/* The dead arm need make no sense. Where it does, it still has its say in the type, as in C. */
static struct expr *check_decided(struct compiler *compiler, const struct node *node, bool is_true)
{
    struct expr *dead = is_true ? NULL : check_dead(compiler, node->first->next, check_arm);
    struct expr *live = check_arm(compiler, is_true ? node->first->next : node->last);

    if (live && is_true)
        dead = check_dead(compiler, node->last, check_arm);
    if (!live || compiler->status < 0)
        return NULL;

    const struct type *type =
        dead ? conditional_type(compiler, is_true ? live : dead, is_true ? dead : live) : NULL;
    if (type)
        live = coerce(compiler, live, type);
    /* The result is not a place that can be assigned. */
    return !live || live->kind == EXPR_INTEGER || live->kind == EXPR_STRING
               ? live
               : expr_wrap(compiler, EXPR_SEQUENCE, live->type, live);
}

struct expr *check_conditional(struct compiler *compiler, const struct node *node)
{
    struct expr *condition = check_truth(compiler, check_expression(compiler, node->first),
                                         D_OP_SCALAR, "the condition of '?:'");

    if (condition && condition->kind == EXPR_INTEGER)
        return check_decided(compiler, node, condition->value);

    struct expr *left = check_expression(compiler, node->first->next);
    struct expr *right = check_expression(compiler, node->last);

    left = check_choice(compiler, left);
    right = check_choice(compiler, right);
    if (!condition || !left || !right)
        return NULL;

    const struct type *type = conditional_type(compiler, left, right);
    if (!type)
        return incompatible(compiler, "?:", left, right, node->location);

    enum provenance provenance = left->provenance | right->provenance;
    left = coerce(compiler, left, type);
    right = coerce(compiler, right, type);

    struct expr *result = expr_wrap(compiler, EXPR_CONDITIONAL, type, condition);
    result = expr_add(compiler, expr_add(compiler, result, left), right);
    if (result)
        result->provenance = provenance;
    return result;
}
