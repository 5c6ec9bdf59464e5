#include "lang/check/symbol.h"

#include <fnmatch.h>
#include <string.h>

#include "lang/lookup.h"
#include "lang/match.h"

static const char *const special_names[] = {"args", "entry", "uregs"};

/* A script that makes its scratch space too small for the default was written for DTrace's. */
static uint32_t string_size(const struct options *options)
{
    enum {
        DTRACE_STRSIZE = 256
    };
    struct options defaults;

    /* A replay raises strsize to fit its trace, which is not the user's setting either. */
    options_init(&defaults);
    if (!options->is_set[OPTION_ID_strsize] && options->strsize == defaults.strsize &&
        options->scratchsize <= options->strsize)
        return DTRACE_STRSIZE;
    return (uint32_t)options->strsize;
}

bool symbols_start(struct compiler *compiler)
{
    static const struct {
        const char *name;
        enum variable_id id;
    } builtins[] = {
#define VARIABLE(NAME, name, id, type) {name, VARIABLE_##NAME},
#include "runtime/variables.def"
#undef VARIABLE
    };
    struct type *string =
        compiler_keep(compiler, type_create(&compiler->arena, TYPE_STRING, "string"));

    if (!string)
        return false;
    compiler->program.strsize = string_size(compiler->setup.options);
    string->size = compiler->program.strsize + 1;
    compiler->string_type = string;

    for (size_t i = 0; i < ARRAY_LENGTH(builtins); i++) {
        struct symbol *symbol = symbol_add(compiler, NAMES_GLOBAL, SYMBOL_BUILTIN, builtins[i].name,
                                           (struct location){0});

        if (!symbol)
            return false;
        symbol->id = builtins[i].id;
        symbol->yields = builtins[i].id >= VARIABLE_CPU; /* the first that DTrace doesn't have */
    }
    return true;
}

struct symbol *symbol_find(const struct compiler *compiler, enum name_space space, const char *name)
{
    const struct context *context = &compiler->context;

    for (uint32_t i = 0; space == NAMES_GLOBAL && i < context->parameter_count; i++)
        if (context->parameters[i].name && strcmp(context->parameters[i].name, name) == 0)
            return &context->parameters[i];

    struct symbol *symbol = map_get_string(&compiler->names[space], name);
    if (context->is_predefined && symbol && !symbol->yields && symbol->kind != SYMBOL_BUILTIN)
        return symbol->hidden;
    return symbol;
}

struct symbol *symbol_add(struct compiler *compiler, enum name_space space, enum symbol_kind kind,
                          const char *name, struct location location)
{
    struct symbol *symbol = compiler_alloc(compiler, 1, sizeof(*symbol));
    struct symbol *old = map_get_string(&compiler->names[space], name);

    if (!symbol || !compiler_grew(compiler, map_put_string(&compiler->names[space], name, symbol)))
        return NULL;
    symbol->kind = kind;
    symbol->name = name;
    symbol->hidden = old;
    symbol->yields = location.source && location.source->kind == SOURCE_PREDEFINED;
    return symbol;
}

struct symbol *symbol_declare(struct compiler *compiler, enum name_space space,
                              enum symbol_kind kind, const char *name, struct location location)
{
    const struct symbol *old = symbol_find(compiler, space, name);

    if (old && !old->yields)
        return compiler_fail(compiler, location, D_DECL_IDRED, "'%s' is already %s", name,
                             old->kind == SYMBOL_BUILTIN ? "a built-in variable" : "declared");
    return symbol_add(compiler, space, kind, name, location);
}

enum name_space symbol_type_space(enum type_kind kind)
{
    switch (kind) {
    case TYPE_STRUCT:
        return NAMES_STRUCT;
    case TYPE_UNION:
        return NAMES_UNION;
    case TYPE_ENUM:
        return NAMES_ENUM;
    default:
        return NAMES_TYPEDEF;
    }
}

const struct type *symbol_find_type(struct compiler *compiler, enum type_kind kind,
                                    const char *name)
{
    /* DTrace keeps a script's types in the modules D and C. */
    if (strncmp(name, "D`", 2) == 0 || strncmp(name, "C`", 2) == 0)
        name += 2;

    const struct symbol *symbol = symbol_find(compiler, symbol_type_space(kind), name);
    struct answer found = {0};

    if (compiler->status == 0 && (!symbol || (symbol->forward && symbol->yields)))
        compiler_accept(compiler,
                        lookup_ask(compiler, (struct lookup){LOOKUP_TYPE, kind, name, NULL}, &found,
                                   compiler->err));
    if (!found.type && symbol)
        found.type = symbol->type;
    return compiler->status < 0 ? NULL : found.type;
}

/* No program redefines these, and scripts use them so often that asking would slow them all. */
static bool is_universal_type(const char *name)
{
    static const char *const patterns[] = {"int*_t", "uint*_t", "size_t", "ssize_t", "pid_t"};

    for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

const struct type *symbol_find_written_type(struct compiler *compiler, enum type_kind kind,
                                            const char *name, struct location location)
{
    const struct symbol *symbol = symbol_find(compiler, symbol_type_space(kind), name);
    struct answer found = {0};

    if (compiler->status == 0 && location.source->kind == SOURCE_SCRIPT && symbol &&
        symbol->yields && !symbol->forward && !is_universal_type(name) &&
        !compiler_accept(compiler,
                         lookup_ask(compiler, (struct lookup){LOOKUP_NEARBY, kind, name, NULL},
                                    &found, compiler->err)))
        return NULL;
    return found.type ? found.type : symbol_find_type(compiler, kind, name);
}

bool symbol_is_special(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(special_names); i++)
        if (strcmp(name, special_names[i]) == 0)
            return true;
    return false;
}

const char *symbol_print_suggestions(struct compiler *compiler,
                                     const struct suggestions *suggestions)
{
    struct text text = {0};

    suggestions_print(suggestions, &text);

    const char *result = arena_strdup(&compiler->arena, text_string(&text));
    text_release(&text);
    return result ? result : "";
}

const char *symbol_translate(const char *name)
{
#define FROM_BPFTRACE(theirs, ours)                                   \
    {                                                                 \
        theirs, "; did you mean " ours "? That is bpftrace's " theirs \
    }
    static const struct {
        const char *name;
        const char *advice;
    } names[] = {
        FROM_BPFTRACE("comm", "execname"),   FROM_BPFTRACE("curtask", "curthread"),
        FROM_BPFTRACE("hist", "quantize"),   FROM_BPFTRACE("kstack", "stack()"),
        FROM_BPFTRACE("ksym", "func"),       FROM_BPFTRACE("lhist", "lquantize"),
        FROM_BPFTRACE("nsecs", "timestamp"), FROM_BPFTRACE("retval", "arg1"),
        FROM_BPFTRACE("str", "copyinstr"),
    };

    for (size_t i = 0; name && i < ARRAY_LENGTH(names); i++)
        if (strcmp(name, names[i].name) == 0)
            return names[i].advice;
    return NULL;
}

const char *symbol_suggest(struct compiler *compiler, enum name_space space, const char *name)
{
    struct suggestions suggestions = {.wanted = name};
    size_t cursor = 0;

    for (const struct symbol *symbol; (symbol = map_next(&compiler->names[space], &cursor));)
        suggestions_offer(&suggestions, symbol->name);
    for (size_t i = 0; space == NAMES_GLOBAL && i < ARRAY_LENGTH(special_names); i++)
        suggestions_offer(&suggestions, special_names[i]);
    if (space == NAMES_GLOBAL && symbol_translate(name))
        return symbol_translate(name);
    return symbol_print_suggestions(compiler, &suggestions);
}

const char *symbol_advise(struct compiler *compiler, enum type_kind kind, const char *name)
{
    const struct script_oracle *oracle = &compiler->setup.oracle;
    const char *advice =
        kind == TYPE_VOID || kind == TYPE_TYPEDEF
            ? symbol_suggest(compiler, kind == TYPE_VOID ? NAMES_GLOBAL : NAMES_TYPEDEF, name)
            : "";
    struct text text = {0};

    if (*advice || !name || !oracle->advise || compiler->status < 0)
        return advice;
    oracle->advise(oracle->context, match_current_probe(compiler), kind, name, &text);
    advice = arena_strdup(&compiler->arena, text_string(&text));
    text_release(&text);
    return advice ? advice : "";
}

bool symbol_check_storable(struct compiler *compiler, const struct type *type,
                           struct location location, const char *what)
{
    const struct type *resolved = type_resolve(type);

    if (resolved->kind == TYPE_VOID || resolved->kind == TYPE_FUNCTION)
        return compiler_refuse(compiler, location, D_DECL_VOIDOBJ, "%s cannot be %s", what,
                               resolved->kind == TYPE_VOID ? "void" : "a function");
    if (resolved->is_incomplete && resolved->kind != TYPE_ARRAY)
        return compiler_refuse(compiler, location, D_DECL_INCOMPLETE,
                               "%s cannot be of the type %s, which is not defined yet", what,
                               compiler_spell(compiler, resolved));
    return true;
}
