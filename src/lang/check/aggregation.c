/*
 * aggregation.c - @name[keys] = function(...)
 */
#include "lang/check/check.h"

#include <string.h>

enum {
    MAX_KEYS = 32
};

const char *aggregating_name(size_t function)
{
    static const char *const names[] = {
#define AGGREGATING(NAME, name, parts, scale) #name,
#include "runtime/aggregating.def"
#undef AGGREGATING
    };

    return function < ARRAY_LENGTH(names) ? names[function] : NULL;
}

bool find_aggregating(const char *name, enum aggregating_function *out)
{
    for (*out = 0; aggregating_name(*out); ++*out)
        if (strcmp(aggregating_name(*out), name) == 0)
            return true;
    return false;
}

bool names_aggregation(const struct node *node)
{
    while (node->kind == NODE_INDEX)
        node = node->first;
    return node->kind == NODE_AGGREGATION;
}

bool find_aggregation(struct compiler *compiler, const struct node *node, uint32_t *out)
{
    const struct symbol *symbol = symbol_find(compiler, NAMES_AGGREGATION, node->text);

    if (!symbol)
        return compiler_refuse(compiler, node->location, D_IDENT_UNDEF,
                               "@%s has not been assigned before this%s", node->text,
                               symbol_suggest(compiler, NAMES_AGGREGATION, node->text));
    *out = symbol->id;
    return true;
}

/* How many constants may follow a function's value, at the least and at the most. */
static const uint8_t parameter_counts[AGGREGATING_FUNCTION_COUNT][2] = {
    [AGGREGATE_LQUANTIZE] = {2, 3},
    [AGGREGATE_LLQUANTIZE] = {4, 4},
    [AGGREGATE_PERCENTILE] = {1, 2},
};

static bool check_function(struct compiler *compiler, const struct node *call,
                           struct aggregating *how)
{
    if (call->kind == NODE_CALL && !is_function(compiler, call->text)) {
        report_unknown_function(compiler, call);
        return false;
    }
    if (call->kind != NODE_CALL || !find_aggregating(call->text, &how->function))
        return compiler_refuse(compiler, call->location, D_AGG_FUNC,
                               "an aggregation takes an aggregating function, such as count()");

    const uint8_t *parameters = parameter_counts[how->function];
    uint32_t operands = aggregating_operands(how);

    /* A metric with buckets or quantiles has a sum too. Other formats don't pay for it. */
    how->keeps_sum = compiler->setup.options->oformat == OUTPUT_OPENMETRICS &&
                     (aggregating_is_histogram(how) || how->function == AGGREGATE_PERCENTILES);
    return check_argument_count(compiler, call, (operands > 0) + (uint32_t)parameters[0],
                                operands + parameters[1]) &&
           check_histogram(compiler, call, how);
}

/* lquantize() rounds down, as its buckets are named by their least values. */
static struct expr *round_down(struct compiler *compiler, struct expr *real)
{
    const struct type *type = type_basic(BASIC_LONG);
    struct location location = real->location;
    struct symbol *parameter = make_parameter(compiler, type_basic(BASIC_DOUBLE));
    struct expr *uses[4];

    for (size_t i = 0; i < ARRAY_LENGTH(uses); i++)
        if (!parameter || !(uses[i] = refer(compiler, EXPR_PARAMETER, parameter, location)))
            return NULL;

    struct expr *truncated = convert(compiler, uses[0], type);
    struct expr *least = expr_integer(compiler, type, (uint64_t)INT64_MIN, location);
    if (!truncated || !least)
        return NULL;

    struct expr *was_raised = check_arithmetic(
        compiler, TOKEN_AND, compare_reals(compiler, TOKEN_LESS, uses[1], truncated),
        compare_reals(compiler, TOKEN_GREATER, uses[2], least), location);
    struct expr *rounded = check_arithmetic(compiler, TOKEN_MINUS, convert(compiler, uses[3], type),
                                            was_raised, location);
    return expr_add(compiler, expr_bind(compiler, parameter, rounded, location),
                    convert(compiler, real, type_basic(BASIC_DOUBLE)));
}

/* The first update decides whether an aggregation is of doubles. A histogram's are integers. */
static struct expr *check_value(struct compiler *compiler, const struct node *call,
                                struct dif_aggregation *aggregation)
{
    const struct symbol *earlier = symbol_find(compiler, NAMES_AGGREGATION, aggregation->name);
    struct aggregating *how = &aggregation->how;
    struct expr *value = check_expression(compiler, call->first);
    const struct type *word = type_basic(BASIC_LONG);

    if (!value)
        return NULL;
    if (!expr_is_scalar(value) && !expr_is_real(value))
        return wrong_argument(compiler, call, 0, D_AGG_SCALAR, "a number", value);
    if (expr_is_real(value) && aggregating_scale(how) == SCALE_LINEAR)
        return round_down(compiler, value);
    how->is_real = !aggregating_is_histogram(how) &&
                   (expr_is_real(value) ||
                    (earlier && compiler->program.aggregations.items[earlier->id].how.is_real));
    if (!how->is_real)
        return convert(compiler, value, word);
    return expr_wrap(compiler, EXPR_CONVERT, word,
                     convert(compiler, value, type_basic(BASIC_DOUBLE)));
}

/* Appends the value and, for a histogram, the weight. */
static struct expr *add_operands(struct compiler *compiler, struct expr *update,
                                 const struct node *call, struct dif_aggregation *aggregation)
{
    const struct aggregating *how = &aggregation->how;
    uint32_t weight_position = 1U + parameter_counts[how->function][1];
    const struct type *type = type_basic(BASIC_LONG);

    if (!call->first)
        return update;
    update = expr_add(compiler, update, check_value(compiler, call, aggregation));
    if (!aggregating_is_histogram(how))
        return update;
    return expr_add(compiler, update,
                    call->count > weight_position
                        ? check_argument(compiler, call, weight_position, type)
                        : expr_integer(compiler, type, 1, call->location));
}

static bool check_agrees(struct compiler *compiler, const struct node *assignment,
                         const struct dif_aggregation *first, const struct dif_aggregation *now)
{
    const struct node *target = assignment->first;

    if (first->keys.count != now->keys.count)
        return compiler_refuse(
            compiler, target->location, D_PROTO_LEN, "@%s had %u key%s before, and has %u here",
            now->name, first->keys.count, first->keys.count == 1 ? "" : "s", now->keys.count);
    for (uint32_t i = 0; i < now->keys.count; i++)
        if (!keys_agree(first->keys.items[i].type, now->keys.items[i].type))
            return compiler_refuse(compiler, call_argument(target, i + 1)->location, D_PROTO_ARG,
                                   "key %u of @%s was %s before, and is %s here", i + 1, now->name,
                                   compiler_spell(compiler, first->keys.items[i].type),
                                   compiler_spell(compiler, now->keys.items[i].type));
    if (first->how.function != now->how.function)
        return compiler_refuse(compiler, assignment->last->location, D_AGG_REDEF,
                               "@%s used %s() before; it cannot also use %s()", now->name,
                               aggregating_name(first->how.function), assignment->last->text);
    if (first->how.is_real != now->how.is_real)
        return compiler_refuse(compiler, assignment->last->location, D_AGG_REDEF,
                               "@%s took integers before, and this is a floating-point number; "
                               "cast the first one to double",
                               now->name);
    return check_same_histogram(compiler, assignment->last, &first->how, &now->how);
}

/* A key is shown by an enumerator's name only if every update gives it that enumeration. */
static void settle_key_types(const struct dif_aggregation *first, const struct dif_aggregation *now)
{
    for (uint32_t i = 0; i < first->keys.count && i < now->keys.count; i++) {
        struct dif_field *key = (struct dif_field *)&first->keys.items[i];

        if (type_kind(key->type) == TYPE_ENUM && !type_equal(key->type, now->keys.items[i].type))
            key->type = type_integer(key->size, key->is_signed);
    }
}

static const struct symbol *declare_aggregation(struct compiler *compiler,
                                                const struct node *assignment,
                                                const struct dif_aggregation *aggregation)
{
    struct dif_program *program = &compiler->program;
    struct symbol *symbol = symbol_find(compiler, NAMES_AGGREGATION, aggregation->name);

    if (symbol)
        settle_key_types(&program->aggregations.items[symbol->id], aggregation);
    if (symbol)
        return check_agrees(compiler, assignment, &program->aggregations.items[symbol->id],
                            aggregation)
                   ? symbol
                   : NULL;
    symbol = symbol_add(compiler, NAMES_AGGREGATION, SYMBOL_VARIABLE, aggregation->name,
                        assignment->location);
    if (!symbol)
        return NULL;
    symbol->id = (uint32_t)program->aggregations.count;
    return compiler_grew(compiler, vector_push(&program->aggregations, *aggregation)) ? symbol
                                                                                      : NULL;
}

/* Updates that encode their keys alike are one, so that equal keys share an entry at the probe. */
static bool intern_update(struct compiler *compiler, const struct dif_update *update, uint64_t *out)
{
    struct text key = {0};
    uintptr_t number = 0;

    text_printf(&key, "%u", update->aggregation);
    for (uint32_t i = 0; i < update->keys.count; i++) {
        const struct dif_field *field = &update->keys.items[i];

        text_printf(&key, " %d %u %d %d %s%c", field->kind, field->size, field->is_signed,
                    field->name_part, field->text ? field->text : "", '\0');
    }
    if (compiler_grew(compiler, key.failed ? -ENOMEM : 0) &&
        !(number = (uintptr_t)map_get(&compiler->updates, key.data, key.length)) &&
        compiler_grew(compiler, vector_push(&compiler->program.updates, *update))) {
        number = compiler->program.updates.count;
        compiler_grew(compiler, map_put(&compiler->updates, key.data, key.length, (void *)number));
    }
    text_release(&key);
    *out = number - 1;
    return compiler->status == 0;
}

struct expr *check_aggregate(struct compiler *compiler, const struct node *assignment)
{
    const struct node *target = assignment->first;
    const struct node *name = target->kind == NODE_INDEX ? target->first : target;
    struct dif_aggregation aggregation = {.name = name->text};
    struct field_list list = fields_start(compiler, EXPR_AGGREGATE, target);

    if (name->kind != NODE_AGGREGATION)
        return compiler_fail(compiler, target->location, D_AGG_MDIM,
                             "an aggregation's keys go in one pair of brackets, as in @name[a, b]");
    if (target->count > MAX_KEYS + 1)
        return compiler_fail(compiler, target->location, D_LIMIT,
                             "an aggregation has at most %d keys", MAX_KEYS);
    if (!check_function(compiler, assignment->last, &aggregation.how) ||
        !check_action_order(compiler, assignment, ACTION_AGGREGATES))
        return NULL;
    for (const struct node *key = name == target ? NULL : name->next; key; key = key->next)
        fields_add_briefly(compiler, &list, check_key(compiler, key));
    aggregation.keys = (struct dif_fields){list.items, list.count};

    struct expr *expr = add_operands(compiler, list.owner, assignment->last, &aggregation);
    const struct symbol *symbol =
        expr ? declare_aggregation(compiler, assignment, &aggregation) : NULL;
    if (!symbol)
        return NULL;

    struct dif_update update = {.aggregation = symbol->id, .keys = aggregation.keys};
    return intern_update(compiler, &update, &expr->value) ? expr : NULL;
}
