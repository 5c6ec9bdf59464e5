/*
 * access.c - reaching into memory: members, subscripts, * and &, sizeof and offsetof.
 */
#include "lang/check/check.h"

#include <inttypes.h>
#include <string.h>

const struct type *completed_type(struct compiler *compiler, const struct type *type)
{
    const struct type *resolved = type_resolve(type);

    if (!type_is_record(resolved) || !resolved->is_incomplete || !resolved->name)
        return type;

    /* A clause that uses args is compiled for each signature anyway, and might ask thousands. */
    struct lookup **lookups = compiler->lookups;
    if (compiler->context.uses_args)
        compiler->lookups = NULL;

    const struct type *found = symbol_find_type(compiler, resolved->kind, resolved->name);
    compiler->lookups = lookups;
    return found ? found : type;
}

struct expr *check_dereference(struct compiler *compiler, struct expr *pointer)
{
    if (pointer && pointer->kind == EXPR_TRANSLATION && expr_is_dynamic(pointer))
        return translate_whole(compiler, pointer);
    if (!(pointer = decay(compiler, pointer)))
        return NULL;
    if (expr_is_string(pointer))
        return expr_wrap(compiler, EXPR_DEREFERENCE, type_basic(BASIC_CHAR), pointer);
    if (!expr_is_pointer(pointer))
        return compiler_fail(compiler, pointer->location, D_DEREF_NONPTR,
                             "'*' needs a pointer, not %s", expr_describe(compiler, pointer));

    const struct type *target = completed_type(compiler, type_resolve(pointer->type)->target);
    if (type_kind(target) == TYPE_VOID || type_kind(target) == TYPE_FUNCTION)
        return compiler_fail(compiler, pointer->location,
                             type_kind(target) == TYPE_VOID ? D_DEREF_VOID : D_DEREF_FUNC,
                             "cannot read through %s; cast it first",
                             expr_describe(compiler, pointer));
    return expr_wrap(compiler, EXPR_DEREFERENCE, target, pointer);
}

/* Chooses the unit that a bit-field is read in: that of its type, unless the struct is packed. */
static struct expr *place_bits(struct compiler *compiler, struct expr *expr,
                               const struct type_member *member)
{
    uint64_t size = type_size(member->type);

    expr->value = member->bit_offset / (size * 8) * size;
    if (member->bit_offset - expr->value * 8 + member->bit_size > size * 8) {
        expr->value = member->bit_offset / 8;
        for (size = 1; member->bit_offset % 8 + member->bit_size > size * 8;)
            size *= 2;
    }
    if (size > sizeof(uint64_t))
        return compiler_fail(compiler, expr->location, D_LIMIT,
                             "the bit-field '%s' lies across more than 8 bytes", member->name);
    expr->bit_offset = (uint8_t)(member->bit_offset - expr->value * 8);
    expr->bit_size = (uint8_t)member->bit_size;
    expr->via = type_integer(size, false);
    return expr;
}

struct expr *make_member(struct compiler *compiler, struct expr *record,
                         const struct type_member *member)
{
    struct expr *expr = expr_wrap(compiler, EXPR_MEMBER, member->type, record);

    if (!expr)
        return NULL;
    expr->value = member->bit_offset / 8;
    return member->bit_size ? place_bits(compiler, expr, member) : expr;
}

/* What -> takes its member from. */
static struct expr *follow_arrow(struct compiler *compiler, struct expr *pointer,
                                 const struct node *node)
{
    if (pointer && pointer->kind == EXPR_TRANSLATION && expr_is_dynamic(pointer)) {
        pointer->type = pointer->translator->output; /* its caller takes just one member */
        return pointer;
    }
    if (!(pointer = decay(compiler, pointer)))
        return NULL;
    if (!expr_is_pointer(pointer))
        return compiler_fail(compiler, node->location, D_OP_PTR, "'->' needs a pointer, not %s%s",
                             expr_describe(compiler, pointer),
                             type_is_record(pointer->type) ? "; use '.'" : "");
    if (!type_is_record(type_resolve(pointer->type)->target))
        return compiler_fail(compiler, node->location, D_OP_SOU,
                             "'->' needs a pointer to a struct or a union, not %s",
                             expr_describe(compiler, pointer));
    return check_dereference(compiler, pointer);
}

struct expr *check_member(struct compiler *compiler, const struct node *node)
{
    if (names_probe_data(compiler, node))
        return check_probe_data(compiler, node);

    compiler->context.chosen_member =
        node->first->first && names_probe_data(compiler, node->first) ? node->text : NULL;

    struct expr *record = check_expression(compiler, node->first);
    compiler->context.chosen_member = NULL;

    if (node->token == TOKEN_ARROW || (record && type_resolve(record->type)->is_reference))
        record = follow_arrow(compiler, record, node);
    if (!record)
        return NULL;
    if (!type_is_record(record->type))
        return compiler_fail(
            compiler, node->location, D_OP_SOU, "'.' needs a struct or a union, not %s%s",
            expr_describe(compiler, record), expr_is_pointer(record) ? "; use '->'" : "");
    if (type_resolve(record->type)->is_incomplete)
        return compiler_fail(
            compiler, node->location, D_OP_INCOMPLETE,
            "%s is not defined, so its members are unknown%s",
            compiler_spell(compiler, type_resolve(record->type)),
            symbol_advise(compiler, type_kind(record->type), type_resolve(record->type)->name));
    return select_member(compiler, record, node);
}

static struct expr *check_array_subscript(struct compiler *compiler, struct expr *array,
                                          struct expr *index)
{
    const struct type *type = type_resolve(array->type);
    /* A program's array of length 1 is C's old way to say "any length". */
    uint64_t bound = type->count > 1 || expr_is_own(array) ? type->count : 0;
    int64_t constant;

    if (bound && expr_constant(index, &constant)) {
        if (constant < 0 || (uint64_t)constant >= bound)
            return compiler_fail(compiler, index->location, D_ARR_BOUNDS,
                                 "the index %" PRId64 " is outside %s", constant,
                                 compiler_spell(compiler, type));
        bound = 0;
    }

    struct expr *element =
        expr_add(compiler, expr_wrap(compiler, EXPR_SUBSCRIPT, type->target, array), index);
    if (element)
        element->value = bound;
    return element;
}

/* In uregs[R_RAX], the name is the library's, whatever the traced program means by it. */
static struct expr *check_probe_subscript(struct compiler *compiler, const struct node *node)
{
    struct context *context = &compiler->context;
    const struct type *enumeration = context->enumeration;
    bool meant_library = context->means_library;

    context->enumeration = NULL;
    context->means_library = true;

    struct expr *expr = check_probe_data(compiler, node);
    context->enumeration = enumeration;
    context->means_library = meant_library;
    return expr;
}

struct expr *check_index(struct compiler *compiler, const struct node *node)
{
    const struct node *name = node->first;
    struct symbol *symbol = name->kind == NODE_NAME
                                ? symbol_find(compiler, (enum name_space)name->scope, name->text)
                                : NULL;

    if (names_probe_data(compiler, node))
        return check_probe_subscript(compiler, node);
    if (symbol && symbol->key_count)
        return check_element(compiler, symbol, node);
    if (name->kind == NODE_AGGREGATION)
        return compiler_fail(compiler, node->location, D_AGG_NULL,
                             "an aggregation can only be assigned an aggregating function");
    compiler->context.indexed = name;

    struct expr *base = check_expression(compiler, name);
    if (base && node->count > 2)
        return compiler_fail(compiler, node->location, D_ARR_BADREF,
                             "only an associative array takes several subscripts");

    struct expr *index = base ? check_beside(compiler, node->last, base) : NULL;
    if (!base || !index)
        return NULL;
    if (type_kind(base->type) == TYPE_ARRAY && expr_is_integer(index))
        return check_array_subscript(compiler, base, index);
    if (expr_is_integer(base) == expr_is_integer(index))
        return compiler_fail(compiler, node->location, D_ARR_BADREF, "cannot index %s by %s",
                             expr_describe(compiler, base), expr_describe(compiler, index));
    return check_dereference(compiler,
                             check_arithmetic(compiler, TOKEN_PLUS, base, index, node->location));
}

struct expr *check_address(struct compiler *compiler, struct expr *operand)
{
    if (!operand)
        return NULL;

    const struct expr *root = expr_root(operand);
    if (operand->bit_size)
        return compiler_fail(compiler, operand->location, D_ADDROF_BITFIELD,
                             "a bit-field has no address");
    if (operand->kind == EXPR_VARIABLE || root->kind == EXPR_ELEMENT ||
        root->kind == EXPR_BUILTIN || root->kind == EXPR_AGGREGATION)
        return compiler_fail(compiler, operand->location, D_ADDROF_VAR,
                             "a variable has no address in D");
    if (root->kind != EXPR_VARIABLE && root->kind != EXPR_DEREFERENCE)
        return compiler_fail(compiler, operand->location, D_ADDROF_LVAL,
                             "'&' needs something that lies in memory");

    struct expr *address =
        expr_wrap(compiler, EXPR_ADDRESS,
                  compiler_keep(compiler, type_pointer(&compiler->arena, operand->type)), operand);
    if (address && root->kind == EXPR_DEREFERENCE)
        address->provenance = root->first->provenance;
    return address;
}

static struct expr *make_size(struct compiler *compiler, uint64_t size, const struct node *node)
{
    return expr_integer(compiler, type_basic(BASIC_UNSIGNED_LONG), size, node->location);
}

struct expr *check_sizeof(struct compiler *compiler, const struct node *node)
{
    const struct type *type = node->type;

    if (node->first) {
        const struct expr *operand = check_expression(compiler, node->first);

        if (!operand)
            return NULL;
        if (operand->bit_size)
            return compiler_fail(compiler, operand->location, D_SIZEOF_BITFIELD,
                                 "a bit-field has no size in bytes");
        if (operand->kind == EXPR_STRING)
            return make_size(compiler, strlen(operand->text) + 1, node);
        type = operand->type;
    }
    type = type_resolve(completed_type(compiler, type));
    if (type->kind == TYPE_VOID || type->kind == TYPE_FUNCTION || type->is_incomplete)
        return compiler_fail(compiler, node->location, D_SIZEOF_TYPE, "the size of %s is not known",
                             compiler_spell(compiler, type));
    return make_size(compiler, type->kind == TYPE_STRING ? compiler->program.strsize : type->size,
                     node);
}

struct expr *check_offsetof(struct compiler *compiler, const struct node *node)
{
    const struct type *type = completed_type(compiler, node->type);
    struct type_member member;

    if (!type_is_record(type) || type_resolve(type)->is_incomplete)
        return compiler_fail(compiler, node->location, D_OFFSETOF_TYPE,
                             "offsetof needs a struct or a union that is defined, not %s",
                             compiler_spell(compiler, node->type));
    if (!find_member(compiler, type, node, D_TYPE_MEMBER, &member))
        return NULL;
    if (member.bit_size)
        return compiler_fail(compiler, node->location, D_OFFSETOF_BITFIELD,
                             "the bit-field '%s' has no offset in bytes", node->text);
    return make_size(compiler, member.bit_offset / 8, node);
}
