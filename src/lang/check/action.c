/*
 * action.c - the actions: functions that record something for the consumer, or steer tracing.
 */
#include "lang/check/check.h"

struct expr *finish_record(struct compiler *compiler, const struct field_list *list,
                           struct dif_action action)
{
    if (!list->owner)
        return NULL;
    action.fields = (struct dif_fields){list->items, list->count};
    list->owner->action =
        compiler_keep(compiler, arena_copy(compiler->trees, &action, sizeof(action)));
    return list->owner->action ? list->owner : NULL;
}

struct expr *record_value(struct compiler *compiler, const struct node *node, struct expr *value)
{
    struct field_list list = fields_start(compiler, EXPR_RECORD, node);

    fields_add(compiler, &list, value);
    return finish_record(compiler, &list, (struct dif_action){.kind = DIF_ACTION_TRACE});
}

static struct expr *check_trace(struct compiler *compiler, const struct node *call, unsigned unused)
{
    struct expr *value = check_expression(compiler, call->first);

    (void)unused;
    if (value && !type_size(value->type) && !is_text_object(value->type))
        return compiler_fail(compiler, value->location,
                             expr_is_dynamic(value) ? D_TRACE_DYN : D_TRACE_VOID,
                             "trace() cannot record %s%s", expr_describe(compiler, value),
                             value->kind == EXPR_AGGREGATION ? "; use printa()" : "");
    if (value && is_text_object(value->type))
        value = convert_to_string(compiler, value);
    else if (value && expr_is_real(value) && is_by_reference(value->type))
        value = convert(compiler, value, type_basic(BASIC_DOUBLE));
    return record_value(compiler, call, value);
}

struct expr *copy_bytes(struct compiler *compiler, struct expr *address, uint64_t size)
{
    const struct type *bytes = compiler_keep(
        compiler, type_array(&compiler->arena, type_basic(BASIC_UNSIGNED_CHAR), size));
    struct expr *copy = expr_wrap(compiler, EXPR_COPY, bytes, address);

    if (copy)
        copy->value = size;
    return copy;
}

static struct expr *check_tracemem(struct compiler *compiler, const struct node *call,
                                   unsigned kind)
{
    struct field_list list = fields_start(compiler, EXPR_RECORD, call);
    struct expr *address = decay(compiler, check_expression(compiler, call->first));
    struct expr *size = check_argument(compiler, call, 1, type_basic(BASIC_LONG));
    int64_t bytes;

    if (!address || !size)
        return NULL;
    if (!expr_is_scalar(address) && !expr_is_string(address))
        return wrong_argument(compiler, call, 0, D_TRACEMEM_ADDR, "an address", address);
    if (!expr_constant(size, &bytes) || bytes <= 0 || bytes > INT32_MAX)
        return compiler_fail(compiler, size->location, D_TRACEMEM_SIZE,
                             "argument 2 of tracemem() must be a positive integer constant; "
                             "a third may give a length that varies");
    fields_add(compiler, &list, copy_bytes(compiler, address, (uint64_t)bytes));
    if (call->count == 3)
        fields_add(compiler, &list, check_argument(compiler, call, 2, type_basic(BASIC_LONG)));
    return finish_record(compiler, &list, (struct dif_action){.kind = (enum dif_action_kind)kind});
}

/* clear(), trunc(), normalize() and denormalize() */
static struct expr *check_adjustment(struct compiler *compiler, const struct node *call,
                                     unsigned kind)
{
    struct field_list list = fields_start(compiler, EXPR_RECORD, call);
    uint32_t *index = compiler_alloc(compiler, 1, sizeof(*index));
    const struct type *type = type_basic(BASIC_LONG);

    if (call->first->kind != NODE_AGGREGATION) {
        enum tag tag = kind == DIF_ACTION_CLEAR ? D_CLEAR_AGGARG : D_NORMALIZE_AGGARG;

        return compiler_fail(compiler, call->first->location,
                             kind == DIF_ACTION_TRUNC ? D_TRUNC_AGGARG : tag,
                             "argument 1 of %s() must be an aggregation, with no keys", call->text);
    }
    if (!index || !find_aggregation(compiler, call->first, index))
        return NULL;
    if (call->count == 2)
        fields_add(compiler, &list, check_argument(compiler, call, 1, type));
    else if (kind == DIF_ACTION_TRUNC)
        fields_add(compiler, &list, expr_integer(compiler, type, 0, call->location));
    return finish_record(compiler, &list,
                         (struct dif_action){.kind = (enum dif_action_kind)kind,
                                             .aggregations = index,
                                             .aggregation_count = 1});
}

/* exit() takes an integer, and the others strings. */
static struct expr *check_plain(struct compiler *compiler, const struct node *call, unsigned kind)
{
    struct field_list list = fields_start(compiler, EXPR_RECORD, call);
    const struct type *type =
        kind == DIF_ACTION_EXIT ? type_basic(BASIC_INT) : compiler->string_type;

    for (uint32_t i = 0; i < call->count; i++)
        fields_add_briefly(compiler, &list, check_argument(compiler, call, i, type));
    return finish_record(compiler, &list, (struct dif_action){.kind = (enum dif_action_kind)kind});
}

static struct expr *check_speculative(struct compiler *compiler, const struct node *call,
                                      unsigned opcode)
{
    struct expr *expr = expr_wrap(compiler, EXPR_INSTRUCTION, type_basic(BASIC_VOID),
                                  check_argument(compiler, call, 0, type_basic(BASIC_LONG)));

    if (expr)
        expr->opcode = (enum dif_opcode)opcode;
    return expr;
}

static struct expr *refuse(struct compiler *compiler, const struct node *call, unsigned unused)
{
    (void)unused;
    for (uint32_t i = 0; i < call->count; i++)
        check_argument(compiler, call, i, type_basic(BASIC_UNSIGNED_LONG));
    return compiler_fail(compiler, call->location, D_FUNC_UNDEF, "dowse does not support %s()",
                         call->text);
}

const struct action *action_get(size_t index)
{
    enum {
        MANY = DIF_MAX_OPERANDS,
        RECORDS = ACTION_RECORDS,
        DESTROYS = ACTION_DESTROYS
    };
    static const struct action actions[] = {
        {"printf", 1, MANY, check_printf, DIF_ACTION_PRINTF, RECORDS},
        {"trace", 1, 1, check_trace, 0, RECORDS},
        {"printa", 1, UINT32_MAX, check_printa, DIF_ACTION_PRINTA, RECORDS},
        {"tracemem", 2, 3, check_tracemem, DIF_ACTION_TRACEMEM, RECORDS},
        {"print", 1, 1, check_print, 0, RECORDS},
        {"system", 1, MANY, check_printf, DIF_ACTION_SYSTEM, RECORDS | DESTROYS},
        {"freopen", 1, MANY, check_printf, DIF_ACTION_FREOPEN, RECORDS | DESTROYS},
        {"clear", 1, 1, check_adjustment, DIF_ACTION_CLEAR, RECORDS},
        {"trunc", 1, 2, check_adjustment, DIF_ACTION_TRUNC, RECORDS},
        {"normalize", 2, 2, check_adjustment, DIF_ACTION_NORMALIZE, RECORDS},
        {"denormalize", 1, 1, check_adjustment, DIF_ACTION_DENORMALIZE, RECORDS},
        {"ftruncate", 0, 0, check_plain, DIF_ACTION_FTRUNCATE, RECORDS},
        {"setopt", 1, 2, check_plain, DIF_ACTION_SETOPT, RECORDS},
        {"exit", 1, 1, check_plain, DIF_ACTION_EXIT, RECORDS | ACTION_EXITS},
        {"speculate", 1, 1, check_speculative, DIF_SPECULATE, ACTION_SPECULATES},
        {"commit", 1, 1, check_speculative, DIF_COMMIT, ACTION_COMMITS},
        {"discard", 1, 1, check_speculative, DIF_DISCARD, 0},
        {"stack", 0, 1, check_stack, false, 0},
        {"ustack", 0, 2, check_stack, true, 0},
        {"jstack", 0, 2, check_stack, true, 0},
        {"func", 1, 1, check_kernel_symbol, DIF_FIELD_SYMBOL, 0},
        {"sym", 1, 1, check_kernel_symbol, DIF_FIELD_SYMBOL, 0},
        {"mod", 1, 1, check_kernel_symbol, DIF_FIELD_MODULE, 0},
        {"ufunc", 1, 1, check_user_symbol, DIF_FIELD_SYMBOL, 0},
        {"usym", 1, 1, check_user_symbol, DIF_FIELD_SYMBOL, 0},
        {"umod", 1, 1, check_user_symbol, DIF_FIELD_MODULE, 0},
        {"uaddr", 1, 1, check_user_symbol, DIF_FIELD_ADDRESS, 0},
        {"breakpoint", 0, 0, refuse, 0, DESTROYS},
        {"panic", 0, 0, refuse, 0, DESTROYS},
        {"pcap", 2, 2, refuse, 0, RECORDS},
    };
    return index < ARRAY_LENGTH(actions) ? &actions[index] : NULL;
}
