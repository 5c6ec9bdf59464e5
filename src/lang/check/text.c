/*
 * text.c - strings from values that are not addresses: std::string and its kin, and enumerations.
 */
#include "lang/check/check.h"

#include <fnmatch.h>
#include <string.h>

#include "builtins/builtin.h"
#include "lang/parse/parse.h"

struct text_type {
    const char *name;
    const char *member;
    const char *text;
};

static const char *without_namespaces(const char *name)
{
    const char *colon = memrchr(name, ':', strcspn(name, "<"));

    return colon ? colon + 1 : name;
}

/* Takes the struct, or a pointer or a reference to it. */
static const struct text_type *find_text_type(const struct type *type)
{
    static const struct text_type rows[] = {
#define TEXT_TYPE(name, member, text) {name, member, text},
#include "lang/check/text_types.def"
#undef TEXT_TYPE
    };
    struct type_member member;

    type = type_resolve(type);
    if (type->kind == TYPE_POINTER)
        type = type_resolve(type->target);
    for (size_t i = 0; type->kind == TYPE_STRUCT && type->name && i < ARRAY_LENGTH(rows); i++)
        if (fnmatch(rows[i].name, without_namespaces(type->name), 0) == 0 &&
            (!rows[i].member || type_find_member(type, rows[i].member, &member)))
            return &rows[i];
    return NULL;
}

bool holds_text(const struct type *type)
{
    return is_text(type) || find_text_type(type);
}

bool is_text_object(const struct type *type)
{
    return (type_is_record(type) || type_resolve(type)->is_reference) && find_text_type(type);
}

static struct expr *finish_text(struct compiler *compiler, struct expr *text, const void *unused)
{
    (void)unused;
    return convert_to_string(compiler, text);
}

struct expr *read_text_object(struct compiler *compiler, struct expr *object)
{
    const struct type *pointer =
        expr_is_pointer(object)
            ? object->type
            : compiler_keep(compiler, type_pointer(&compiler->arena, object->type));
    struct symbol *parameter = pointer ? make_parameter(compiler, pointer) : NULL;
    const struct node *definition =
        parameter ? parse_expression_text(compiler, find_text_type(pointer)->text) : NULL;

    if (!definition)
        return NULL;
    parameter->name = "p";

    struct expr *text = check_definition(compiler, definition, parameter, 1, finish_text, NULL);
    return expr_add(compiler, expr_bind(compiler, parameter, text, object->location),
                    convert(compiler, object, pointer));
}

struct expr *name_enumerator(struct compiler *compiler, struct expr *value)
{
    const struct type *type = type_resolve(value->type);
    struct location location = value->location;
    struct symbol *number = make_parameter(compiler, type);
    struct expr *name = number ? expr_wrap(compiler, EXPR_CALL, compiler->string_type,
                                           refer(compiler, EXPR_PARAMETER, number, location))
                               : NULL;

    if (name)
        name->value = (uint64_t)builtin_find("lltostr", 1);
    for (uint64_t i = type->count; name && i-- > 0;) {
        struct expr *is_this = make_comparison(
            compiler, TOKEN_EQUAL, refer(compiler, EXPR_PARAMETER, number, location),
            expr_integer(compiler, type, (uint64_t)type->enumerators[i].value, location));
        struct expr *choice = expr_wrap(compiler, EXPR_CONDITIONAL, name->type, is_this);

        choice =
            expr_add(compiler, choice, expr_string(compiler, type->enumerators[i].name, location));
        name = expr_add(compiler, choice, name);
    }
    return expr_add(compiler, expr_bind(compiler, number, name, location), value);
}
