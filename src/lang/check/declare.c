/*
 * declare.c - declarations that take no storage: types, enumerators and inlines.
 */
#include "lang/check/check.h"

static bool check_aliased(struct compiler *compiler, const struct declarator *declarator)
{
    unsigned depth = 0;

    if (declarator->key_count)
        return compiler_refuse(compiler, declarator->location, D_DECL_DYNOBJ,
                               "a typedef cannot stand for an associative array");
    for (const struct type *type = declarator->type; type; type = type_resolve(type)->target)
        if (depth++ > SCRIPT_MAX_NESTING)
            return compiler_refuse(compiler, declarator->location, D_LIMIT,
                                   "this type is nested deeper than the limit of %d levels",
                                   SCRIPT_MAX_NESTING);
    return true;
}

bool declare_typedef(struct compiler *compiler, const struct declarator *declarator)
{
    const struct symbol *old = symbol_find(compiler, NAMES_TYPEDEF, declarator->name);

    if (!check_aliased(compiler, declarator))
        return false;
    if (old && type_equal(old->type, declarator->type))
        return true;

    struct symbol *symbol = symbol_declare(compiler, NAMES_TYPEDEF, SYMBOL_TYPE, declarator->name,
                                           declarator->location);
    if (symbol)
        symbol->type =
            compiler_keep(compiler, type_alias(&compiler->arena, TYPE_TYPEDEF, symbol->name,
                                               type_resolve(declarator->type)));
    return symbol && symbol->type;
}

static struct type *create_tagged(struct compiler *compiler, enum type_kind kind, const char *tag)
{
    struct type *type = compiler_keep(compiler, type_create(&compiler->arena, kind, tag));

    if (type)
        type->is_incomplete = true;
    return type;
}

static struct symbol *add_forward(struct compiler *compiler, enum type_kind kind, const char *tag,
                                  struct location location)
{
    struct type *type = create_tagged(compiler, kind, tag);
    struct symbol *symbol =
        type ? symbol_add(compiler, symbol_type_space(kind), SYMBOL_TYPE, tag, location) : NULL;

    if (symbol)
        symbol->type = symbol->forward = type;
    return symbol;
}

struct type *declare_tag(struct compiler *compiler, enum type_kind kind, const char *tag,
                         struct location location)
{
    if (!tag)
        return create_tagged(compiler, kind, NULL);

    struct symbol *symbol = symbol_find(compiler, symbol_type_space(kind), tag);
    if (symbol && !symbol->forward && !symbol->yields)
        return compiler_fail(compiler, location, D_DECL_TYPERED, "%s is already defined",
                             compiler_spell(compiler, symbol->type));
    if (!symbol || symbol->yields)
        symbol = add_forward(compiler, kind, tag, location);
    if (!symbol)
        return NULL;

    struct type *type = symbol->forward;
    symbol->forward = NULL;
    return type;
}

const struct type *declare_tag_use(struct compiler *compiler, enum type_kind kind, const char *tag,
                                   struct location location)
{
    const struct symbol *symbol = symbol_find(compiler, symbol_type_space(kind), tag);

    /* dowse's own libraries must not make every script load debug information. */
    if (location.source->kind != SOURCE_PREDEFINED) {
        const struct type *type = symbol_find_written_type(compiler, kind, tag, location);

        if (type || compiler->status < 0)
            return type;
    }
    if (!symbol)
        symbol = add_forward(compiler, kind, tag, location);
    return symbol ? symbol->type : NULL;
}

bool declare_enumerator(struct compiler *compiler, const struct type_enumerator *enumerator,
                        struct location location)
{
    struct symbol *symbol =
        symbol_declare(compiler, NAMES_GLOBAL, SYMBOL_INLINE, enumerator->name, location);

    if (!symbol)
        return false;
    symbol->type = type_integer(sizeof(int32_t), enumerator->value <= INT32_MAX);
    symbol->body = expr_integer(compiler, symbol->type, (uint64_t)enumerator->value, location);
    return symbol->body;
}

struct expr *check_definition(struct compiler *compiler, const struct node *value,
                              struct symbol *parameters, uint32_t parameter_count,
                              definition_finisher *finish, const void *context)
{
    struct context outer = compiler->context;
    struct arena *trees = compiler->trees;

    compiler->trees = &compiler->arena;
    compiler->context = (struct context){
        .parameters = parameters,
        .parameter_count = parameter_count,
        .is_predefined = value->location.source->kind == SOURCE_PREDEFINED,
    };

    struct expr *body = check_expression(compiler, value);
    if (body)
        body = finish(compiler, body, context);
    compiler->context = outer;
    compiler->trees = trees;
    return body;
}

static struct expr *finish_inline(struct compiler *compiler, struct expr *body, const void *context)
{
    const struct symbol *symbol = context;
    const struct type *type = type_resolve(symbol->type);

    if (body->kind == EXPR_TRANSLATION && expr_is_dynamic(body) && type->kind == TYPE_POINTER &&
        type_equal(type->target, body->translator->output))
        return body;
    if (!can_coerce(body, type))
        return compiler_fail(compiler, body->location, D_OP_INCOMPAT,
                             "the inline '%s' is %s, not %s", symbol->name,
                             compiler_spell(compiler, symbol->type), expr_describe(compiler, body));
    return coerce(compiler, body, symbol->type);
}

bool check_inline(struct compiler *compiler, struct symbol *symbol)
{
    if (!symbol->body)
        symbol->body = check_definition(compiler, symbol->definition, symbol->keys,
                                        symbol->key_count, finish_inline, symbol);
    return symbol->body;
}

bool declare_inline(struct compiler *compiler, const struct declarator *declarator,
                    const struct node *value)
{
    struct symbol model = {.name = declarator->name,
                           .type = declarator->type,
                           .definition = value,
                           .keys = declarator->keys,
                           .key_count = declarator->key_count};

    if (is_function(compiler, declarator->name))
        return compiler_refuse(compiler, declarator->location, D_DECL_IDRED,
                               "'%s' is already a function", declarator->name);
    if (!check_key_count(compiler, declarator) ||
        (value->location.source->kind != SOURCE_PREDEFINED && !check_inline(compiler, &model)))
        return false;

    struct symbol *symbol =
        symbol_declare(compiler, NAMES_GLOBAL, SYMBOL_INLINE, model.name, declarator->location);
    if (symbol) {
        model.kind = symbol->kind;
        model.yields = symbol->yields;
        model.hidden = symbol->hidden;
        *symbol = model;
    }
    return symbol;
}
