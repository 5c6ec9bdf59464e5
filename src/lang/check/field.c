/*
 * field.c - how values go into records and keys.
 */
#include "lang/check/check.h"

#include <string.h>

static const char *const frames_names[] = {
    [DIF_FIELD_STACK] = "stack",
    [DIF_FIELD_SYMBOL] = "symbol",
    [DIF_FIELD_MODULE] = "module",
    [DIF_FIELD_ADDRESS] = "address",
};

const struct type *frames_type(struct compiler *compiler, enum dif_field_kind kind, uint32_t count)
{
    struct type *type =
        compiler_keep(compiler, type_create(&compiler->arena, TYPE_FRAMES, frames_names[kind]));

    if (type) {
        type->size = sizeof(struct frames) + count * sizeof(uint64_t);
        type->alignment = sizeof(uint64_t);
    }
    return type;
}

struct dif_field field_describe(const struct type *type)
{
    const struct type *resolved = type_resolve(type);
    struct dif_field field = {
        .kind = DIF_FIELD_BYTES, .size = (uint32_t)resolved->size, .type = type};

    if (resolved->kind == TYPE_STRING) {
        field.kind = DIF_FIELD_STRING;
    } else if (resolved->kind == TYPE_FRAMES) {
        for (field.kind = DIF_FIELD_STACK;
             field.kind < DIF_FIELD_ADDRESS && frames_names[field.kind] != resolved->name;)
            field.kind++;
    } else if (!is_by_reference(resolved)) {
        field.kind = resolved->kind == TYPE_FLOAT ? DIF_FIELD_FLOAT : DIF_FIELD_INTEGER;
        field.is_signed = resolved->is_signed;
    }
    return field;
}

const struct type *key_type(const struct compiler *compiler, const struct type *type)
{
    if (is_text_object(type))
        return compiler->string_type;
    if (type_kind(type) != TYPE_ARRAY || !is_text(type))
        return type;

    /* Bytes such as uint8_t may go on past a zero. */
    const char *element = type_resolve(type_resolve(type)->target)->name;
    return element && strcmp(element, "char") == 0 ? compiler->string_type : type;
}

/* A value held by reference, at one of D's own addresses. Anything else is unchanged. */
static struct expr *make_own(struct compiler *compiler, struct expr *expr)
{
    if (!expr || !is_by_reference(expr->type) || expr_is_string(expr) || expr_is_own(expr))
        return expr;

    struct expr *copy = expr_wrap(compiler, EXPR_COPY, expr->type, expr);
    if (copy)
        copy->value = type_size(expr->type);
    return copy;
}

struct expr *check_key(struct compiler *compiler, const struct node *node)
{
    struct expr *key = check_expression(compiler, node);

    if (!key)
        return NULL;
    if (key_type(compiler, key->type) != key->type)
        return convert_to_string(compiler, key);
    if (expr_is_real(key) && is_by_reference(key->type))
        return convert(compiler, key, type_basic(BASIC_DOUBLE));
    if (!type_size(key->type))
        return compiler_fail(compiler, key->location, D_KEY_TYPE, "a key cannot be %s",
                             expr_describe(compiler, key));
    return make_own(compiler, key);
}

bool keys_agree(const struct type *left, const struct type *right)
{
    enum dif_field_kind kind = field_describe(left).kind;

    if (kind != field_describe(right).kind)
        return false;
    return (kind != DIF_FIELD_BYTES && kind != DIF_FIELD_FLOAT) || type_equal(left, right);
}

struct field_list fields_start(struct compiler *compiler, enum expr_kind kind,
                               const struct node *node)
{
    struct field_list list = {
        .owner = expr_create(compiler, kind, type_basic(BASIC_VOID), node->location),
        .items = compiler_alloc(compiler, node->count + 1, sizeof(*list.items)),
    };

    if (!list.items)
        list.owner = NULL;
    return list;
}

void fields_add(struct compiler *compiler, struct field_list *list, struct expr *value)
{
    value = make_own(compiler, value);
    list->owner = expr_add(compiler, list->owner, value);
    if (list->owner && value)
        list->items[list->count++] = field_describe(value->type);
}

void fields_add_briefly(struct compiler *compiler, struct field_list *list, struct expr *value)
{
    if (!list->owner || !value) {
        list->owner = NULL;
    } else if (value->kind == EXPR_STRING) {
        size_t length = strnlen(value->text, compiler->program.strsize);
        const char *text =
            compiler_keep(compiler, arena_strndup(&compiler->arena, value->text, length));

        list->items[list->count++] =
            (struct dif_field){.kind = DIF_FIELD_CONSTANT, .text = text, .type = value->type};
        list->owner = text ? list->owner : NULL;
    } else if (value->kind == EXPR_BUILTIN && value->value >= VARIABLE_PROBEPROV &&
               value->value <= VARIABLE_PROBENAME) {
        list->owner = expr_add(compiler, list->owner,
                               check_builtin_variable(compiler, VARIABLE_ID, value->location));
        list->items[list->count++] = (struct dif_field){.kind = DIF_FIELD_PROBE_NAME,
                                                        .size = sizeof(uint32_t),
                                                        .name_part = (enum variable_id)value->value,
                                                        .type = value->type};
    } else {
        fields_add(compiler, list, value);
    }
}
