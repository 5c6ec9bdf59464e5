/*
 * print.c - checks the arguments of printf(), printa() and their kin against the format.
 */
#include "lang/check/check.h"

#include <string.h>

/* One value that a format needs. */
struct slot {
    char conversion; /* '*' for a width or a precision */
    unsigned number; /* of its conversion, from 1 */
};

/* Walks the values that a format needs, other than an aggregation's own. */
struct slot_cursor {
    const struct format *format;
    size_t part;
    unsigned taken; /* of this part's */
    unsigned conversions;
};

static bool next_slot(struct slot_cursor *cursor, struct slot *out)
{
    for (; cursor->part < cursor->format->part_count; cursor->part++, cursor->taken = 0) {
        const struct format_part *part = &cursor->format->parts[cursor->part];
        unsigned stars = (unsigned)__builtin_popcount(
            part->flags & (FORMAT_WIDTH_ARGUMENT | FORMAT_PRECISION_ARGUMENT));

        if (!part->conversion)
            continue;
        if (cursor->taken < stars + !(part->flags & FORMAT_AGGREGATION)) {
            *out = (struct slot){cursor->taken++ < stars ? '*' : part->conversion,
                                 cursor->conversions + 1};
            return true;
        }
        cursor->conversions++;
    }
    return false;
}

/* Returns NULL if the conversion can show the type, or else what it needs. */
static const char *unmet_need(char conversion, const struct type *type)
{
    enum dif_field_kind kind = type_size(type) ? field_describe(type).kind : DIF_FIELD_BYTES;

    if (strchr("sS", conversion))
        return kind == DIF_FIELD_STRING || type_kind(type) == TYPE_ENUM ? NULL : "a string";
    if (strchr("eEfgG", conversion))
        return type_kind(type) == TYPE_FLOAT ? NULL : "a float or a double";
    if (conversion == 'k')
        return kind == DIF_FIELD_STACK ? NULL : "a stack";
    if (strchr("aA", conversion))
        return kind == DIF_FIELD_INTEGER || kind > DIF_FIELD_STACK ? NULL
                                                                   : "an address or a symbol";
    return kind == DIF_FIELD_INTEGER ? NULL : "an integer";
}

static bool check_slot(struct compiler *compiler, const struct node *call, struct slot slot,
                       const struct type *type, const char *given, struct location location)
{
    const char *need = unmet_need(slot.conversion, type);

    if (!need)
        return true;
    return compiler_refuse(
        compiler, location, slot.conversion == '*' ? D_PRINTF_DYN_TYPE : D_PRINTF_ARG_TYPE,
        "%%%c in conversion %u of %s() needs %s, not %s%s", slot.conversion, slot.number,
        call->text, need, given ? given : compiler_spell(compiler, type),
        slot.conversion == 's' && type_is_integer(type)
            ? "; use copyinstr() for a string at that address"
            : "");
}

static struct expr *missing_value(struct compiler *compiler, const struct node *call,
                                  struct slot slot, const char *what)
{
    return compiler_fail(compiler, call_argument(call, 0)->location,
                         slot.conversion == '*' ? D_PRINTF_DYN_PROTO : D_PRINTF_ARG_PROTO,
                         "%%%c in conversion %u of %s() has no %s", slot.conversion, slot.number,
                         call->text, what);
}

static const struct format *check_format(struct compiler *compiler, const struct node *call,
                                         const struct expr *text, enum dif_action_kind kind)
{
    const struct format *format;
    struct error cause;

    if (text->kind != EXPR_STRING)
        return compiler_fail(compiler, text->location,
                             expr_is_string(text) ? D_PRINTF_ARG_FMT : D_PROTO_ARG,
                             "the format of %s() must be a string constant", call->text);
    if (!*text->text && kind != DIF_ACTION_FREOPEN)
        return compiler_fail(compiler, text->location, D_PRINTF_FMT_EMPTY,
                             "the format of %s() is empty", call->text);
    if (strcmp(text->text, ".") == 0 && kind == DIF_ACTION_FREOPEN)
        return compiler_fail(compiler, text->location, D_FREOPEN_INVALID,
                             "freopen() cannot write to \".\"");
    if (format_parse(text->text, &compiler->arena, &format, &cause) < 0)
        return compiler_fail(compiler, text->location, D_SYNTAX, "%s", cause.message);

    for (size_t i = 0; i < format->part_count; i++) {
        const struct format_part *part = &format->parts[i];

        if (part->flags & FORMAT_AGGREGATION && kind != DIF_ACTION_PRINTA)
            return compiler_fail(compiler, text->location, D_PRINTF_AGG_CONV,
                                 "%%@ shows an aggregation, so only printa() takes it");
    }
    return format;
}

static struct expr *check_printed(struct compiler *compiler, const struct node *call,
                                  struct slot slot, struct expr *value)
{
    if (value && strchr("sS", slot.conversion) && holds_text(value->type))
        value = convert_to_string(compiler, value);
    else if (value && slot.conversion == 'p' && expr_is_string(value))
        value = convert(compiler, value, type_basic(BASIC_UNSIGNED_LONG));
    else
        value = decay(compiler, value);
    if (!value || !check_slot(compiler, call, slot, value->type,
                              expr_is_dynamic(value) ? expr_describe(compiler, value) : NULL,
                              value->location))
        return NULL;
    return value;
}

struct expr *check_printf(struct compiler *compiler, const struct node *call, unsigned kind)
{
    struct dif_action action = {.kind = (enum dif_action_kind)kind};
    struct field_list list = fields_start(compiler, EXPR_RECORD, call);
    struct expr *arguments[DIF_MAX_OPERANDS + 1] = {0};
    struct expr **next = arguments;

    for (const struct node *node = call->first; node; node = node->next)
        if (!(*next++ = check_operand(compiler, node)))
            return NULL;
    next = arguments;
    if (!(action.format = check_format(compiler, call, *next++, action.kind)))
        return NULL;

    struct slot_cursor cursor = {.format = action.format};
    for (struct slot slot; next_slot(&cursor, &slot); next++) {
        if (!*next)
            return missing_value(compiler, call, slot, "argument");
        fields_add_briefly(compiler, &list, check_printed(compiler, call, slot, *next));
    }
    if (*next)
        return compiler_fail(compiler, (*next)->location, D_PRINTF_ARG_EXTRA,
                             "the format of %s() has no conversion for this argument", call->text);
    return finish_record(compiler, &list, action);
}

static bool check_joinable(struct compiler *compiler, const struct dif_aggregation *first,
                           const struct dif_aggregation *other, struct location location)
{
    if (first->keys.count != other->keys.count)
        return compiler_refuse(compiler, location, D_PRINTA_AGGKEY,
                               "printa() cannot join @%s and @%s, which have %u and %u keys",
                               first->name, other->name, first->keys.count, other->keys.count);
    for (uint32_t i = 0; i < first->keys.count; i++) {
        const struct type *left = first->keys.items[i].type;
        const struct type *right = other->keys.items[i].type;

        if (!keys_agree(left, right))
            return compiler_refuse(compiler, location, D_PRINTA_AGGPROTO,
                                   "printa() cannot join @%s and @%s: key %u is %s and %s",
                                   first->name, other->name, i + 1, compiler_spell(compiler, left),
                                   compiler_spell(compiler, right));
    }
    return true;
}

/* Lists the aggregations from `node` on. */
static bool check_aggregations(struct compiler *compiler, const struct node *call,
                               const struct node *node, struct dif_action *action)
{
    const struct dif_aggregation *all = compiler->program.aggregations.items;
    uint32_t *indices = compiler_alloc(compiler, call->count, sizeof(*indices));

    if (!node)
        return compiler_refuse(compiler, call->location, D_PRINTA_PROTO,
                               "printa() needs an aggregation after its format");
    for (; indices && node; node = node->next) {
        uint32_t *index = &indices[action->aggregation_count++];

        if (node->kind != NODE_AGGREGATION)
            return compiler_refuse(compiler, node->location, D_PRINTA_AGGARG,
                                   "printa() needs an aggregation here, with no keys");
        if (!find_aggregation(compiler, node, index) ||
            !check_joinable(compiler, &all[indices[0]], &all[*index], node->location))
            return false;
    }
    action->aggregations = indices;
    return indices;
}

/* Each %@ shows the next aggregation, or the last. An integer's conversion suits any of them. */
static bool check_result_conversions(struct compiler *compiler, const struct node *call,
                                     const struct dif_action *action)
{
    uint32_t column = 0;

    for (size_t i = 0; action->format && i < action->format->part_count; i++) {
        const struct format_part *part = &action->format->parts[i];
        bool is_real =
            compiler->program.aggregations.items[action->aggregations[column]].how.is_real;

        if (!(part->flags & FORMAT_AGGREGATION))
            continue;
        if (unmet_need(part->conversion, type_basic(BASIC_LONG)) &&
            (!is_real || unmet_need(part->conversion, type_basic(BASIC_DOUBLE))))
            return compiler_refuse(compiler, call->first->location, D_PRINTF_ARG_TYPE,
                                   "%%@%c cannot show an aggregation's value, which is %s",
                                   part->conversion, is_real ? "a double" : "an integer");
        column += column + 1 < action->aggregation_count;
    }
    return true;
}

struct expr *check_printa(struct compiler *compiler, const struct node *call, unsigned kind)
{
    struct dif_action action = {.kind = (enum dif_action_kind)kind};
    struct field_list list = fields_start(compiler, EXPR_RECORD, call);
    const struct node *node = call->first;

    if (!names_aggregation(node)) {
        const struct expr *text = check_expression(compiler, node);

        if (!text || (expr_is_string(text) &&
                      !(action.format = check_format(compiler, call, text, action.kind))))
            return NULL;
    }
    if (!check_aggregations(compiler, call, action.format ? node->next : node, &action) ||
        !check_result_conversions(compiler, call, &action))
        return NULL;

    const struct dif_fields *keys =
        &compiler->program.aggregations.items[action.aggregations[0]].keys;
    struct slot_cursor cursor = {.format = action.format};
    struct slot slot;

    for (uint32_t i = 0; action.format && next_slot(&cursor, &slot); i++) {
        if (i == keys->count)
            return missing_value(compiler, call, slot, "key to show; %@d shows the value");
        if (!check_slot(compiler, call, slot, keys->items[i].type, NULL, node->location))
            return NULL;
    }
    return finish_record(compiler, &list, action);
}
