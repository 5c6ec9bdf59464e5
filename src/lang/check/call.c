/*
 * call.c - calls, and those to the subroutines of builtins.def above all.
 */
#include "lang/check/check.h"

#include <inttypes.h>
#include <string.h>

#include "builtins/builtin.h"
#include "lang/parse/parse.h"

static const struct action *find_action(const char *name)
{
    const struct action *action;

    for (size_t i = 0; (action = action_get(i)) && strcmp(action->name, name) != 0;)
        i++;
    return action;
}

/* Steps through dowse's own built-ins, then those of the modules. */
static uint32_t next_id(uint32_t id)
{
    return id < BUILTIN_FIRST_IMPORT && !builtin_get(id + 1) ? BUILTIN_FIRST_IMPORT : id + 1;
}

static uint32_t argument_count(const struct builtin *builtin)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < builtin->arity; i++)
        count += builtin->parameters[i] != BUILTIN_PARTS;
    return count;
}

/* The subroutines of one name that a script may call. */
struct overloads {
    bool exist;
    uint32_t least, most; /* arguments */
    int id;               /* of the one with as many as wanted, or -1 */
};

static struct overloads find_overloads(const struct compiler *compiler, const char *name,
                                       uint32_t wanted)
{
    struct overloads found = {.least = UINT32_MAX, .id = -1};
    const struct builtin *builtin;

    for (uint32_t id = 0; (builtin = dif_builtin(&compiler->program, id)); id = next_id(id)) {
        if ((builtin->flags & BUILTIN_INTERNAL && !compiler->context.is_predefined) ||
            strcmp(builtin->name, name) != 0)
            continue;

        uint32_t count = argument_count(builtin);
        found.exist = true;
        found.least = count < found.least ? count : found.least;
        found.most = count > found.most ? count : found.most;
        found.id = count == wanted ? (int)id : found.id;
    }
    return found;
}

bool is_function(const struct compiler *compiler, const char *name)
{
    enum aggregating_function function;

    return find_action(name) || find_aggregating(name, &function) ||
           find_overloads(compiler, name, 0).exist;
}

void report_unknown_function(struct compiler *compiler, const struct node *node)
{
    struct suggestions suggestions = {.wanted = node->text};
    const char *scope = strstr(node->text, "::"); /* until its module is found */
    const struct builtin *builtin;

    for (size_t i = 0; action_get(i); i++)
        suggestions_offer(&suggestions, action_get(i)->name);
    for (size_t i = 0; aggregating_name(i); i++)
        suggestions_offer(&suggestions, aggregating_name(i));
    for (uint32_t id = 0; (builtin = dif_builtin(&compiler->program, id)); id = next_id(id)) {
        if (!(builtin->flags & BUILTIN_INTERNAL))
            suggestions_offer(&suggestions, builtin->name);
        if (scope && strncmp(builtin->name, node->text, (size_t)(scope + 1 - node->text)) == 0)
            scope = NULL;
    }
    compiler_report(compiler, node->location, D_FUNC_UNDEF, "there is no function named '%s'%s",
                    node->text,
                    scope ? "; load its module with -x module=FILE"
                          : symbol_translate(node->text) ?: symbol_print_suggestions(compiler, &suggestions));
}

bool check_argument_count(struct compiler *compiler, const struct node *call, uint32_t least,
                          uint32_t most)
{
    uint32_t limit = call->count < least ? least : most;
    const char *bound = call->count < least ? "at least " : "at most ";

    if (call->count >= least && call->count <= most)
        return true;
    return compiler_refuse(compiler, call->location, D_PROTO_LEN,
                           "%s() takes %s%u argument%s, not %u", call->text,
                           least == most ? "" : bound, limit, limit == 1 ? "" : "s", call->count);
}

const struct node *call_argument(const struct node *call, uint32_t position)
{
    const struct node *node = call->first;

    while (position-- > 0)
        node = node->next;
    return node;
}

struct expr *wrong_argument(struct compiler *compiler, const struct node *call, uint32_t position,
                            enum tag tag, const char *wanted, const struct expr *given)
{
    return compiler_fail(compiler, given->location, tag, "argument %u of %s() must be %s, not %s",
                         position + 1, call->text, wanted, expr_describe(compiler, given));
}

struct expr *check_operand(struct compiler *compiler, const struct node *node)
{
    const struct action *action = node->kind == NODE_CALL ? find_action(node->text) : NULL;

    if (action && action->classes & ACTION_RECORDS)
        return expr_create(compiler, EXPR_BLOCK, type_basic(BASIC_VOID), node->location);
    return check_expression(compiler, node);
}

struct expr *check_argument(struct compiler *compiler, const struct node *call, uint32_t position,
                            const struct type *type)
{
    struct expr *argument = check_operand(compiler, call_argument(call, position));

    if (!argument)
        return NULL;
    if (can_coerce(argument, type))
        return coerce(compiler, argument, type);
    /* A pointer is as good as a uintptr_t. */
    if (type_is_integer(type) && type_size(type) == sizeof(uint64_t) &&
        (expr_is_pointer(argument) || type_kind(argument->type) == TYPE_ARRAY))
        return convert(compiler, argument, type);
    return wrong_argument(compiler, call, position, D_PROTO_ARG, compiler_spell(compiler, type),
                          argument);
}

static struct expr *check_builtin_argument(struct compiler *compiler, const struct node *call,
                                           uint32_t position, enum builtin_kind kind,
                                           const struct type *type)
{
    struct expr *argument = check_argument(compiler, call, position, type);

    if (!argument)
        return NULL;
    if (kind == BUILTIN_CONSTANT && argument->kind != EXPR_INTEGER)
        return compiler_fail(compiler, argument->location, D_PROTO_ARG,
                             "argument %u of %s() must be an integer constant", position + 1,
                             call->text);

    bool is_string = argument->kind == EXPR_CONVERT && expr_is_string(argument->first);
    if (kind == BUILTIN_SCRATCH &&
        (is_string || expr_is_null(argument) || argument->provenance == PROVENANCE_FIXED))
        return compiler_fail(compiler, argument->location, D_PROTO_ARG,
                             "argument %u of %s() must point into space from alloca() or copyin()",
                             position + 1, call->text);
    return argument;
}

/* alloca() and copyin() take the size last. */
static struct expr *check_allocation(struct compiler *compiler, const struct node *node,
                                     struct expr *call)
{
    uint64_t limit = (uint64_t)compiler->setup.options->scratchsize;

    if (strcmp(node->text, "alloca") != 0 && strcmp(node->text, "copyin") != 0)
        return call;
    if (call->last->kind == EXPR_INTEGER && call->last->value > limit)
        return compiler_fail(compiler, call->last->location, D_ALLOCA_SIZE,
                             "%" PRIu64 " bytes do not fit in %" PRIu64
                             " of scratch space; raise -x scratchsize",
                             call->last->value, limit);
    call->provenance = PROVENANCE_SCRATCH;
    return call;
}

static struct expr *check_builtin_call(struct compiler *compiler, const struct node *node, int id)
{
    if (id < 0)
        return compiler_fail(compiler, node->location, D_PROTO_LEN,
                             "%s() does not take %u arguments", node->text, node->count);

    const struct builtin *builtin = dif_builtin(&compiler->program, (uint32_t)id);
    const struct type *signature = parse_type_text(compiler, builtin->signature);
    struct expr *call =
        signature ? expr_create(compiler, EXPR_CALL, signature->target, node->location) : NULL;

    for (uint32_t i = 0; call && i < node->count; i++) {
        enum builtin_kind kind = builtin->parameters[call->count];

        call = kind == BUILTIN_PARTS ? add_any_argument(compiler, call, call_argument(node, i))
                                     : expr_add(compiler, call,
                                                check_builtin_argument(compiler, node, i, kind,
                                                                       signature->members[i].type));
    }
    if (!call || (builtin->flags & BUILTIN_DESTRUCTIVE &&
                  !check_action_order(compiler, node, ACTION_DESTROYS)))
        return NULL;
    call->value = (uint64_t)id;
    call->has_effects |= builtin->result == BUILTIN_VOID;
    return check_allocation(compiler, node, call);
}

/* A D library defines the subroutine NAME as the inline array __call_NAME. */
static struct expr *check_library_call(struct compiler *compiler, const struct node *node)
{
    const char *name =
        compiler_keep(compiler, arena_printf(&compiler->arena, "__call_%s", node->text));
    struct symbol *array = name ? symbol_find(compiler, NAMES_GLOBAL, name) : NULL;

    if (!array || array->kind != SYMBOL_INLINE) {
        report_unknown_function(compiler, node);
        return NULL;
    }
    if (!check_argument_count(compiler, node, array->key_count, array->key_count) ||
        !check_inline(compiler, array))
        return NULL;

    struct expr *call = expr_bind(compiler, array->keys, array->body, node->location);

    for (uint32_t i = 0; call && i < node->count; i++)
        call = expr_add(compiler, call, check_argument(compiler, node, i, array->keys[i].type));
    return call;
}

struct expr *check_call(struct compiler *compiler, const struct node *node)
{
    const struct action *action = find_action(node->text);
    enum aggregating_function function;

    if (action) {
        if (!check_argument_count(compiler, node, action->least, action->most) ||
            !check_action_order(compiler, node, action->classes))
            return NULL;
        return action->check(compiler, node, action->variant);
    }
    if (find_aggregating(node->text, &function))
        return compiler_fail(compiler, node->location, D_CG_EXPR,
                             "%s() can only be assigned to an aggregation, as in @name = %s(...)",
                             node->text, node->text);

    struct overloads overloads = find_overloads(compiler, node->text, node->count);
    if (!overloads.exist)
        return check_library_call(compiler, node);
    return check_argument_count(compiler, node, overloads.least, overloads.most)
               ? check_builtin_call(compiler, node, overloads.id)
               : NULL;
}
