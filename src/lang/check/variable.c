/*
 * variable.c - gives each variable its id and its storage.
 */
#include "lang/check/check.h"
#include "lang/check/stability.h"

enum {
    MAX_KEYS = 8,
    MAX_REGION_SIZE = 1 << 28
};

static bool same_declaration(const struct symbol *old, const struct declarator *declarator)
{
    if (old->kind != SYMBOL_VARIABLE || old->key_count != declarator->key_count)
        return false;
    for (uint32_t i = 0; i < old->key_count; i++)
        if (!type_equal(old->keys[i].type, declarator->keys[i].type))
            return false;
    return type_equal(old->type, declarator->type);
}

bool check_key_count(struct compiler *compiler, const struct declarator *declarator)
{
    if (declarator->key_count > MAX_KEYS)
        return compiler_refuse(compiler, declarator->location, D_LIMIT,
                               "an associative array has at most %d keys", MAX_KEYS);
    return true;
}

static bool check_declarator(struct compiler *compiler, enum dif_scope scope,
                             const struct declarator *declarator)
{
    struct location location = declarator->location;

    if (!symbol_check_storable(compiler, declarator->type, location, "a variable"))
        return false;
    if (type_resolve(declarator->type)->is_incomplete)
        return compiler_refuse(compiler, location, D_DECL_ARRNULL,
                               "the array '%s' needs a length, or the types of its keys",
                               declarator->name);
    if (declarator->key_count && scope == DIF_SCOPE_LOCAL)
        return compiler_refuse(compiler, location, D_DECL_LOCASSC,
                               "a this-> variable cannot be an associative array");
    if (!check_key_count(compiler, declarator))
        return false;
    if (compiler->program.variables.count + VARIABLE_FIRST_USER > UINT16_MAX)
        return compiler_refuse(compiler, location, D_LIMIT, "a script has at most %d variables",
                               UINT16_MAX + 1 - VARIABLE_FIRST_USER);
    for (uint32_t i = 0; i < declarator->key_count; i++)
        if (!symbol_check_storable(compiler, declarator->keys[i].type, location, "a key"))
            return false;
    return true;
}

static bool describe_keys(struct compiler *compiler, const struct declarator *declarator,
                          struct dif_fields *out)
{
    struct dif_field *fields = compiler_alloc(compiler, declarator->key_count, sizeof(*fields));

    for (uint32_t i = 0; fields && i < declarator->key_count; i++) {
        const struct type *type = key_type(compiler, declarator->keys[i].type);

        /* As in DTrace, no integer key is cut short, whatever its declared type. */
        fields[i] = field_describe(is_by_reference(type) ? type : type_basic(BASIC_LONG));
    }
    *out = (struct dif_fields){fields, declarator->key_count};
    return fields;
}

static struct dif_field describe_value(enum dif_scope scope, const struct declarator *declarator)
{
    struct dif_field field = field_describe(declarator->type);

    if (field.kind == DIF_FIELD_FLOAT)
        field.kind = DIF_FIELD_INTEGER;
    else if (field.kind == DIF_FIELD_STRING)
        field.is_signed = declarator->key_count; /* so that "" can differ from NULL: opcodes.def */
    else if (is_by_reference(declarator->type))
        field.kind = DIF_FIELD_BYTES;
    /* No smaller integer can be updated atomically in every engine. */
    if (scope == DIF_SCOPE_GLOBAL && field.kind == DIF_FIELD_INTEGER &&
        field.size < sizeof(uint32_t))
        field.size = sizeof(uint32_t);
    return field;
}

static bool place(struct compiler *compiler, struct dif_variable *variable,
                  const struct declarator *declarator)
{
    struct dif_program *program = &compiler->program;
    uint32_t *const sizes[] = {[DIF_SCOPE_GLOBAL] = &program->global_size,
                               [DIF_SCOPE_THREAD] = &program->thread_size,
                               [DIF_SCOPE_LOCAL] = &program->local_size};
    uint32_t *used = sizes[variable->scope];
    uint64_t alignment =
        is_by_reference(declarator->type) ? sizeof(uint64_t) : variable->value.size;
    uint64_t size = (type_size(declarator->type) + alignment - 1) / alignment * alignment;

    if (*used + size > MAX_REGION_SIZE)
        return compiler_refuse(compiler, declarator->location, D_LIMIT,
                               "with '%s', the variables take more than the limit of %d MiB",
                               declarator->name, MAX_REGION_SIZE >> 20);
    if (declarator->key_count)
        return describe_keys(compiler, declarator, &variable->keys);
    variable->offset = (uint32_t)((*used + alignment - 1) / alignment * alignment);
    *used = variable->offset + (uint32_t)size;
    return true;
}

struct symbol *declare_variable(struct compiler *compiler, enum dif_scope scope,
                                const struct declarator *declarator)
{
    struct symbol *symbol = symbol_find(compiler, (enum name_space)scope, declarator->name);
    struct dif_variable variable = {
        .name = declarator->name, .scope = scope, .value = describe_value(scope, declarator)};

    if (symbol && same_declaration(symbol, declarator))
        return symbol;
    if (!check_declarator(compiler, scope, declarator) ||
        (scope == DIF_SCOPE_GLOBAL &&
         !stability_check_name(compiler, declarator->name, declarator->location)))
        return NULL;
    symbol = symbol_declare(compiler, (enum name_space)scope, SYMBOL_VARIABLE, declarator->name,
                            declarator->location);
    if (!symbol || !place(compiler, &variable, declarator))
        return NULL;
    symbol->type = declarator->type;
    symbol->scope = scope;
    symbol->id = (uint32_t)compiler->program.variables.count + VARIABLE_FIRST_USER;
    symbol->keys = declarator->keys;
    symbol->key_count = declarator->key_count;
    return compiler_grew(compiler, vector_push(&compiler->program.variables, variable)) ? symbol
                                                                                        : NULL;
}
