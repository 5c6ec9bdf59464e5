/*
 * name.c - what a name stands for: a variable, an element, an inline or a symbol of the kernel.
 */
#include "lang/check/check.h"

#include <ctype.h>
#include <string.h>

#include "dif/fetch.h"
#include "dif/names.h"
#include "lang/check/stability.h"
#include "lang/lookup.h"
#include "lang/parse/parse.h"

static const char *const scope_prefixes[] = {
    [DIF_SCOPE_GLOBAL] = "", [DIF_SCOPE_THREAD] = "self->", [DIF_SCOPE_LOCAL] = "this->"};

const char *name_spelling(struct compiler *compiler, const struct node *node)
{
    const char *name =
        arena_printf(&compiler->arena, "%s%s", scope_prefixes[node->scope], node->text);

    return name ? name : node->text;
}

struct expr *check_builtin_variable(struct compiler *compiler, enum variable_id id,
                                    struct location location)
{
    const struct dif_builtin_variable *variable = dif_builtin_variable(id);
    struct expr *expr =
        expr_create(compiler, EXPR_BUILTIN, parse_type_text(compiler, variable->type), location);

    if (expr)
        expr->value = id;
    return expr;
}

static struct expr *check_scoped_symbol(struct compiler *compiler, const struct node *node)
{
    struct answer found;
    struct error why;

    if (lookup_ask(compiler, (struct lookup){LOOKUP_SYMBOL, .name = node->text}, &found, &why) < 0)
        return compiler_fail(compiler, node->location, D_IDENT_UNDEF, "%s", why.message);

    const struct type *type = found.type;
    if (!type)
        return compiler_fail(compiler, node->location, D_IDENT_UNDEF, "cannot find the symbol %s%s",
                             node->text, symbol_advise(compiler, TYPE_VOID, node->text));
    if (type_kind(type) == TYPE_VOID && compiler->context.addressed != node)
        return compiler_fail(compiler, node->location, D_SYM_NOTYPES,
                             "the kernel's BTF has no type for %s; give it one, as in *(int *)&%s",
                             node->text, node->text);
    if (!stability_check(compiler, "Private/Private/Unknown", node->text, node->location))
        return NULL;

    const struct type *pointer = compiler_keep(compiler, type_pointer(&compiler->arena, type));
    struct expr *address =
        found.base
            ? expr_wrap(compiler, EXPR_CONVERT, pointer,
                        make_fetch(compiler,
                                   fetch_apply(compiler->trees, DIF_ADD, found.base, found.value),
                                   node->location))
            : expr_integer(compiler, pointer, found.value, node->location);

    return expr_wrap(compiler, EXPR_DEREFERENCE, type, address);
}

static struct expr *unknown_name(struct compiler *compiler, const struct node *node)
{
    /* As in DTrace, a global that is no array must be assigned earlier in the text. */
    compiler->lacks_variable = node->scope != DIF_SCOPE_GLOBAL || node == compiler->context.indexed;
    if (compiler->context.may_lack_names || (compiler->may_defer && compiler->lacks_variable))
        return compiler_fail(compiler, (struct location){0}, D_IDENT_UNDEF, "unknown name");

    const char *name = name_spelling(compiler, node);
    if (node->scope == DIF_SCOPE_GLOBAL && symbol_is_special(name) && strcmp(name, "entry") != 0)
        return compiler_fail(compiler, node->location, D_IDENT_BADREF,
                             "'%s' has no value of its own; write %s[0]", name, name);
    for (enum dif_scope scope = DIF_SCOPE_GLOBAL; scope <= DIF_SCOPE_LOCAL; scope++)
        if (symbol_find(compiler, (enum name_space)scope, node->text))
            return compiler_fail(compiler, node->location, D_IDENT_UNDEF,
                                 "'%s' has not been declared or assigned; did you mean %s%s?", name,
                                 scope_prefixes[scope], node->text);

    const char *advice = node->scope == DIF_SCOPE_GLOBAL
                             ? symbol_advise(compiler, TYPE_VOID, name)
                             : symbol_suggest(compiler, (enum name_space)node->scope, node->text);
    return compiler_fail(
        compiler, node->location, D_IDENT_UNDEF, "'%s' has not been declared or assigned%s", name,
        is_function(compiler, name) ? "; to call the function, add parentheses" : advice);
}

static struct expr *check_machine_name(struct compiler *compiler, const struct node *node)
{
    const struct script_oracle *oracle = &compiler->setup.oracle;
    struct text text = {0};

    if (oracle->define)
        oracle->define(oracle->context, node->text, &text);

    const char *definition = compiler_keep(
        compiler, text.failed ? NULL : arena_strdup(&compiler->arena, text_string(&text)));

    text_release(&text);
    if (definition && !*definition)
        return unknown_name(compiler, node);

    const struct node *value = definition ? parse_expression_text(compiler, definition) : NULL;

    return value ? check_expression(compiler, value) : NULL;
}

/* Returns NULL for no such enumerator, as well as for an error. */
static struct expr *ask_for_enumerator(struct compiler *compiler, enum lookup_kind kind,
                                       const struct node *node)
{
    struct answer found;
    struct error why;

    if (lookup_ask(compiler, (struct lookup){kind, TYPE_VOID, .name = node->text}, &found, &why) <
        0)
        return compiler_fail(compiler, node->location, D_IDENT_AMBIG, "%s", why.message);
    return found.type ? expr_integer(compiler, found.type, found.value, node->location) : NULL;
}

/* Looks in the enumeration of the value that the name is joined with. */
static struct expr *find_expected_enumerator(struct compiler *compiler, const struct node *node)
{
    const struct type *expected = compiler->context.enumeration;
    const struct type *type = expected ? type_resolve(expected) : NULL;
    const char *name = node->text;
    size_t length = type && type->name ? strlen(type->name) : 0;

    if (length && strncmp(name, type->name, length) == 0 && name[length] == ':')
        name += length + strlen("::");
    for (uint64_t i = 0; type && i < type->count; i++)
        if (strcmp(type->enumerators[i].name, name) == 0)
            return expr_integer(compiler, expected, (uint64_t)type->enumerators[i].value,
                                node->location);
    return NULL;
}

/* The traced program's enumerator wins over a library's constant, where the program can see it. */
static struct expr *find_closer_meaning(struct compiler *compiler, const struct node *node,
                                        const struct symbol *symbol)
{
    const struct context *context = &compiler->context;

    if (node->scope != DIF_SCOPE_GLOBAL || context->is_predefined ||
        (symbol && (!symbol->yields || symbol->kind != SYMBOL_INLINE)))
        return NULL;

    struct expr *enumerator = find_expected_enumerator(compiler, node);
    if (enumerator || !symbol || context->means_library || !isupper((unsigned char)*node->text) ||
        strcmp(node->text, "NULL") == 0)
        return enumerator;
    return ask_for_enumerator(compiler, LOOKUP_NEARBY, node);
}

/* The script's own variables come first, so this waits until they have had their chance. */
static struct expr *check_outside_name(struct compiler *compiler, const struct node *node)
{
    bool is_scoped = strchr(node->text, '`');
    struct expr *enumerator =
        node->scope == DIF_SCOPE_GLOBAL && (is_scoped || !compiler->context.may_lack_names)
            ? ask_for_enumerator(compiler, LOOKUP_ENUMERATOR, node)
            : NULL;

    if (enumerator || compiler->status < 0)
        return enumerator;
    if (is_scoped)
        return check_scoped_symbol(compiler, node);
    return compiler->context.is_predefined ? check_machine_name(compiler, node)
                                           : unknown_name(compiler, node);
}

struct symbol *make_parameter(struct compiler *compiler, const struct type *type)
{
    struct symbol *parameter = compiler_alloc(compiler, 1, sizeof(*parameter));

    if (parameter)
        *parameter = (struct symbol){.kind = SYMBOL_PARAMETER, .type = type};
    return parameter;
}

struct expr *refer(struct compiler *compiler, enum expr_kind kind, struct symbol *symbol,
                   struct location location)
{
    struct expr *expr = expr_create(compiler, kind, symbol->type, location);

    if (expr) {
        expr->symbol = symbol;
        expr->provenance = symbol->provenance;
    }
    return expr;
}

/* A copy of the root keeps a constant constant, and a variable assignable. */
static struct expr *expand_inline(struct compiler *compiler, const struct expr *body,
                                  struct location location)
{
    /* An operator may append to these, which would change the inline itself. */
    if (body->kind == EXPR_ARITHMETIC || body->kind == EXPR_AND || body->kind == EXPR_OR ||
        body->kind == EXPR_SEQUENCE)
        return expr_bind(compiler, NULL, body, location);

    struct expr *copy = expr_create(compiler, body->kind, body->type, location);
    if (copy) {
        *copy = *body;
        copy->location = location;
    }
    return copy;
}

struct expr *check_name(struct compiler *compiler, const struct node *node)
{
    struct symbol *symbol = symbol_find(compiler, (enum name_space)node->scope, node->text);
    struct expr *closer = find_closer_meaning(compiler, node, symbol);

    if (closer || compiler->status < 0)
        return closer;
    if (!symbol)
        return check_outside_name(compiler, node);
    if (symbol->key_count)
        return compiler_fail(compiler, node->location, D_IDENT_BADREF,
                             "'%s' is an associative array, and needs a key",
                             name_spelling(compiler, node));
    switch (symbol->kind) {
    case SYMBOL_BUILTIN:
        return check_builtin_variable(compiler, (enum variable_id)symbol->id, node->location);
    case SYMBOL_INLINE:
        return check_inline(compiler, symbol)
                   ? expand_inline(compiler, symbol->body, node->location)
                   : NULL;
    case SYMBOL_PARAMETER:
        return refer(compiler, EXPR_PARAMETER, symbol, node->location);
    default:
        return refer(compiler, EXPR_VARIABLE, symbol, node->location);
    }
}

static struct expr *check_subscript(struct compiler *compiler, const struct symbol *array,
                                    uint32_t position, const struct node *node)
{
    bool is_inline = array->kind == SYMBOL_INLINE;
    const struct type *type = array->keys[position].type;
    struct expr *key = is_inline ? check_expression(compiler, node) : check_key(compiler, node);

    if (!key)
        return NULL;
    if (is_inline && can_coerce(key, type))
        return coerce(compiler, key, type);
    if (!is_inline && type_kind(key_type(compiler, type)) == TYPE_STRING && holds_text(key->type))
        return convert_to_string(compiler, key);
    if (type_kind(type) == TYPE_FLOAT && can_coerce(key, type))
        return coerce(compiler, key, type);
    if (!is_inline && key->kind == EXPR_INTEGER && !expr_is_real(key) && !is_by_reference(type))
        return convert(compiler, key, type_basic(BASIC_LONG));
    if (!is_inline && keys_agree(type, key->type) &&
        (!is_by_reference(type) || type_size(type) == type_size(key->type)))
        return key;
    return compiler_fail(compiler, key->location, D_PROTO_ARG, "key %u of '%s' must be %s, not %s",
                         position + 1, array->name, compiler_spell(compiler, type),
                         expr_describe(compiler, key));
}

struct expr *check_element(struct compiler *compiler, struct symbol *array, const struct node *node)
{
    if (array->kind == SYMBOL_INLINE && !check_inline(compiler, array))
        return NULL;

    struct location location = node->first->location;
    bool translates = array->kind == SYMBOL_INLINE && array->body->kind == EXPR_TRANSLATION;
    struct expr *element;
    uint32_t position = 0;

    if (node->count - 1 != array->key_count)
        return compiler_fail(compiler, node->location, D_PROTO_LEN, "'%s' takes %u key%s, not %u",
                             array->name, array->key_count, array->key_count == 1 ? "" : "s",
                             node->count - 1);
    /* A translation stays outermost, so that a member can be chosen from it. */
    if (array->kind == SYMBOL_INLINE)
        element = expr_bind(compiler, array->keys, translates ? array->body->first : array->body,
                            location);
    else
        element = refer(compiler, EXPR_ELEMENT, array, location);
    for (const struct node *key = node->first->next; element && key; key = key->next)
        element = expr_add(compiler, element, check_subscript(compiler, array, position++, key));
    return translates
               ? make_translation(compiler, array->body->translator, array->body->type, element)
               : element;
}
