/*
 * probe_data.c - args[N], args->name, locals->name, entry->name and uregs[N].
 */
#include "lang/check/check.h"

#include <inttypes.h>
#include <string.h>

#include "dif/fetch.h"
#include "lang/parse/parse.h"

bool names_probe_data(const struct compiler *compiler, const struct node *node)
{
    const struct node *base = node->first;

    if (node->kind != NODE_INDEX && (node->kind != NODE_MEMBER || node->token != TOKEN_ARROW))
        return false;
    if (base->kind != NODE_NAME || base->scope != DIF_SCOPE_GLOBAL ||
        symbol_find(compiler, NAMES_GLOBAL, base->text))
        return false;
    if (node->kind == NODE_INDEX)
        return strcmp(base->text, "args") == 0 || strcmp(base->text, "uregs") == 0;
    return strcmp(base->text, "args") == 0 || strcmp(base->text, "locals") == 0 ||
           strcmp(base->text, "entry") == 0;
}

struct expr *make_fetch(struct compiler *compiler, const struct fetch *fetch,
                        struct location location)
{
    struct expr *expr =
        compiler_keep(compiler, fetch)
            ? expr_create(compiler, EXPR_FETCH, type_basic(BASIC_UNSIGNED_LONG), location)
            : NULL;

    if (expr)
        expr->fetch = fetch;
    return expr;
}

static struct expr *make_word(struct compiler *compiler, struct argument_word word,
                              struct location location)
{
    return make_fetch(compiler, fetch_element(compiler->trees, word.array, word.index), location);
}

static struct expr *make_word_of(struct compiler *compiler, const struct argument *argument,
                                 uint32_t index, struct location location)
{
    return argument->fetches ? make_fetch(compiler, argument->fetches[index], location)
                             : make_word(compiler, argument->words[index], location);
}

static bool check_constant_index(struct compiler *compiler, const struct node *node, int64_t *out)
{
    const char *name = node->first->text;

    if (node->count != 2)
        return compiler_refuse(compiler, node->location, D_PROTO_LEN, "%s[] takes one index", name);

    const struct expr *index = check_expression(compiler, node->last);
    if (index && !expr_constant(index, out))
        return compiler_refuse(compiler, index->location, D_PROTO_ARG,
                               "the index of %s[] must be an integer constant", name);
    return index;
}

static struct expr *check_register(struct compiler *compiler, const struct node *node)
{
    /* DTrace numbers the segment registers and the trap after R_SS; see lib/regs.d. */
    enum {
        FIRST_SEGMENT = 21,
        SEGMENT_SHIFT = 2,
        TRAP_NUMBER = 25
    };
    int64_t index;

    if (!check_constant_index(compiler, node, &index))
        return NULL;
    if (index < 0 || index > TRAP_NUMBER)
        return compiler_fail(compiler, node->last->location, D_ARR_BOUNDS,
                             "there is no register %" PRId64 " in uregs[]", index);
    if (index == TRAP_NUMBER)
        return expr_integer(compiler, type_basic(BASIC_UNSIGNED_LONG), 0, node->location);
    if (index >= FIRST_SEGMENT)
        index += SEGMENT_SHIFT;
    return make_word(compiler, (struct argument_word){DIF_ARRAY_UREGS, (uint32_t)index},
                     node->first->location);
}

static struct expr *check_entry_value(struct compiler *compiler, const struct node *node)
{
    const char *name =
        compiler_keep(compiler, arena_printf(compiler->trees, "entry->%s", node->text));
    const struct symbol *symbol = name ? symbol_find(compiler, NAMES_GLOBAL, name) : NULL;

    if (!symbol)
        return compiler_fail(compiler, node->location, D_TYPE_MEMBER,
                             "entry-> has arg0 to arg5 and timestamp, but no '%s'", node->text);
    return check_builtin_variable(compiler, (enum variable_id)symbol->id, node->first->location);
}

/* Whether the clause reads a part of the argument that is not there. */
static bool reads_lost_part(const struct compiler *compiler, const struct argument *argument)
{
    const char *name = compiler->context.chosen_member;
    struct type_member member;

    if (!argument->lost_bytes || !name)
        return argument->lost_bytes;
    if (!type_find_member(argument->type, name, &member))
        return false;

    uint64_t end =
        member.bit_offset + (member.bit_size ? member.bit_size : 8 * type_size(member.type));
    for (uint64_t byte = member.bit_offset / 8; byte * 8 < end && byte < 64; byte++)
        if (argument->lost_bytes >> byte & 1)
            return true;
    return false;
}

/* Why the clause cannot read it, or NULL. */
static const char *find_loss(const struct compiler *compiler, const struct argument *argument)
{
    if (argument->place == ARGUMENT_LOST)
        return argument->loss;
    return reads_lost_part(compiler, argument) ? "the compiler optimised part of it out" : NULL;
}

static struct expr *read_words(struct compiler *compiler, const struct argument *argument,
                               struct location location)
{
    const struct type *type = argument->type;

    /* Only the low bytes of the word count, even for a _Bool. */
    if (!is_by_reference(type))
        return expr_wrap(compiler, EXPR_CONVERT, type,
                         make_word_of(compiler, argument, 0, location));

    struct expr *whole = expr_create(compiler, EXPR_GATHER, type, location);
    for (uint32_t i = 0; whole && i < argument->word_count; i++)
        whole = expr_add(compiler, whole, make_word_of(compiler, argument, i, location));
    return whole;
}

static struct expr *make_event_address(struct compiler *compiler, uint32_t offset,
                                       struct location location)
{
    return expr_integer(compiler, type_basic(BASIC_UNSIGNED_LONG),
                        address_make(REGION_EVENT, offset), location);
}

static struct expr *read_event_field(struct compiler *compiler, const struct argument *argument,
                                     struct location location)
{
    const struct type *type = type_resolve(argument->type);
    struct expr *address = make_event_address(compiler, argument->event_offset, location);

    if (argument->place == ARGUMENT_LOCATED_IN_EVENT) {
        struct expr *offset =
            expr_wrap(compiler, EXPR_DEREFERENCE, type_basic(BASIC_UNSIGNED_SHORT), address);

        address = check_arithmetic(compiler, TOKEN_PLUS, make_event_address(compiler, 0, location),
                                   offset, location);
    }
    if (type->kind != TYPE_STRING)
        return expr_wrap(compiler, EXPR_DEREFERENCE, argument->type, address);
    return convert_to_string(compiler, address);
}

static struct expr *read_native(struct compiler *compiler, const struct argument *argument,
                                struct location location)
{
    switch (find_loss(compiler, argument) ? ARGUMENT_LOST : argument->place) {
    case ARGUMENT_IN_WORDS:
    case ARGUMENT_FETCHED:
        return read_words(compiler, argument, location);
    case ARGUMENT_BEHIND_WORD:
    case ARGUMENT_BEHIND_FETCH:
        return expr_wrap(compiler, EXPR_DEREFERENCE, argument->type,
                         check_arithmetic(compiler, TOKEN_PLUS,
                                          make_word_of(compiler, argument, 0, location),
                                          expr_integer(compiler, type_basic(BASIC_UNSIGNED_LONG),
                                                       argument->displacement, location),
                                          location));
    case ARGUMENT_IN_EVENT:
    case ARGUMENT_LOCATED_IN_EVENT:
        return read_event_field(compiler, argument, location);
    case ARGUMENT_CONSTANT:
        return expr_integer(compiler, argument->type, argument->constant, location);
    case ARGUMENT_LOST:
        break;
    }
    return expr_wrap(compiler, is_by_reference(argument->type) ? EXPR_DEREFERENCE : EXPR_CONVERT,
                     argument->type, make_fetch(compiler, &fetch_of_nothing, location));
}

static struct expr *read_argument(struct compiler *compiler, const struct argument *argument,
                                  struct location location)
{
    struct expr *native = read_native(compiler, argument, location);
    const struct type *type =
        native && argument->translated ? parse_type_text(compiler, argument->translated) : NULL;

    if (!type)
        return argument->translated ? NULL : native;
    return type_kind(type) == TYPE_STRING ? coerce(compiler, native, type)
                                          : translate_to(compiler, type, native, location);
}

const char *probe_title(struct compiler *compiler, const struct probe *probe)
{
    const char *title = arena_printf(&compiler->arena, "%s:%s:%s:%s", probe->provider,
                                     probe->module, probe->function, probe->name);

    return title ? title : probe->name;
}

static const char *list_names(struct compiler *compiler, const struct signature *signature)
{
    const char *list = "";

    for (size_t i = 0; list && i < signature->named_count; i++)
        if (signature->named[i].name)
            list = arena_printf(&compiler->arena, "%s%s%s", list, *list ? ", " : "; it has ",
                                signature->named[i].name);
    if (list && !*list && signature->named_count)
        return "; its arguments have no names, so use args[N] or argN";
    return list ? list : "";
}

bool find_signature(struct compiler *compiler, const struct probe *probe,
                    const struct signature **out)
{
    return compiler_accept(compiler, probe_find_signature(probe, out, compiler->err));
}

/* A use of args[N], args->name or locals->name. */
struct wanted_value {
    const struct node *node;
    bool is_local;
    int64_t index;
};

static bool find_values(struct compiler *compiler, const struct probe *probe,
                        const struct wanted_value *wanted, const struct signature **out)
{
    *out = NULL;
    if (!wanted->is_local)
        return find_signature(compiler, probe, out);
    return !probe->describe_locals ||
           compiler_accept(compiler, probe->describe_locals(probe, out, compiler->err));
}

static const struct argument *find_value(const struct signature *signature,
                                         const struct wanted_value *wanted)
{
    if (!signature || signature->absence)
        return NULL;
    if (wanted->node->kind == NODE_INDEX)
        return (uint64_t)wanted->index < signature->numbered_count
                   ? &signature->numbered[wanted->index]
                   : NULL;
    for (size_t i = 0; i < signature->named_count; i++)
        if (signature->named[i].name && strcmp(signature->named[i].name, wanted->node->text) == 0)
            return &signature->named[i];
    return NULL;
}

/* The value at some site of the probe where it can be read, or NULL. */
static const struct argument *find_at_any_site(struct compiler *compiler, const struct probe *probe,
                                               const struct wanted_value *wanted)
{
    const struct signature *signature;

    for (const struct probe *site = probe->first_site ?: probe;
         site && find_values(compiler, site, wanted, &signature); site = site->next_site) {
        const struct argument *argument = find_value(signature, wanted);

        if (argument && !find_loss(compiler, argument))
            return argument;
    }
    return NULL;
}

static struct expr *refuse_name(struct compiler *compiler, const struct wanted_value *wanted,
                                const struct signature *signature)
{
    const struct node *node = wanted->node;
    struct suggestions suggestions = {.wanted = node->text};

    for (size_t i = 0; i < signature->named_count; i++)
        if (signature->named[i].name)
            suggestions_offer(&suggestions, signature->named[i].name);
    return compiler_fail(compiler, node->location, D_ARGS_IDX, "%s has no %s named '%s'%s",
                         probe_title(compiler, compiler->context.probe),
                         wanted->is_local ? "variable in scope" : "argument", node->text,
                         suggestions.count ? symbol_print_suggestions(compiler, &suggestions)
                                           : list_names(compiler, signature));
}

static struct expr *refuse_value(struct compiler *compiler, const struct wanted_value *wanted,
                                 const struct signature *signature)
{
    const char *title = probe_title(compiler, compiler->context.probe);
    const struct argument *argument = find_value(signature, wanted);
    struct location location = wanted->node->first->location;

    if (argument)
        return compiler_fail(compiler, location, D_ARGS_TYPE, "this %s cannot be read at %s: %s",
                             wanted->is_local ? "variable" : "argument", title,
                             find_loss(compiler, argument));
    if (wanted->is_local && (!signature || signature->absence))
        return compiler_fail(
            compiler, location, D_ARGS_IDX, "the variables at %s are not known: %s", title,
            signature ? signature->absence : "locals-> needs a line, entry, offset or USDT probe");
    if (!signature)
        return compiler_fail(compiler, location, D_ARGS_IDX,
                             "the types of the arguments of %s are not known; use arg0 to arg9",
                             title);
    if (signature->absence)
        return compiler_fail(compiler, location, D_ARGS_IDX,
                             "the types of the arguments of %s are not known: %s", title,
                             signature->absence);
    if (wanted->node->kind == NODE_MEMBER)
        return refuse_name(compiler, wanted, signature);
    return compiler_fail(compiler, wanted->node->last->location, D_ARGS_IDX,
                         "%s has no args[%" PRId64 "]; it has %zu in all", title, wanted->index,
                         signature->numbered_count);
}

/* A value that some site of the probe has is an error at the others only when they fire. */
static struct expr *check_probe_value(struct compiler *compiler, const struct node *node)
{
    const struct probe *probe = compiler->context.probe;
    struct location location = node->first->location;
    struct wanted_value wanted = {node, strcmp(node->first->text, "locals") == 0, 0};
    const struct signature *signature;

    if (node->kind == NODE_INDEX && !check_constant_index(compiler, node, &wanted.index))
        return NULL;
    compiler->context.uses_args = true;
    if (!probe)
        return compiler_fail(compiler, location, D_ARGS_NONE,
                             "%s has a meaning only in a clause for a probe", node->first->text);
    if (!find_values(compiler, probe, &wanted, &signature))
        return NULL;

    const struct argument *here = find_value(signature, &wanted);
    if (here && !find_loss(compiler, here))
        return read_argument(compiler, here, location);

    const struct argument *elsewhere = find_at_any_site(compiler, probe, &wanted);
    if (!elsewhere)
        return refuse_value(compiler, &wanted, signature);

    struct argument lost = {.type = elsewhere->type, .place = ARGUMENT_LOST, .loss = ""};
    return read_argument(compiler, &lost, location);
}

const struct signature *find_event_printer(struct compiler *compiler, const struct node *body,
                                           const struct probe *probe)
{
    const struct signature *signature = NULL;

    /* A function or a system call has no event, and its signature is slow to find. */
    if (!probe || body->first || probe->kind != PROBE_POINT ||
        (probe->space && !probe->signature) || !find_signature(compiler, probe, &signature))
        return NULL;
    return signature && signature->print_event ? signature : NULL;
}

struct expr *check_event_printing(struct compiler *compiler, const struct node *body,
                                  const struct signature *signature)
{
    struct field_list list = fields_start(compiler, EXPR_RECORD, body);
    struct dif_action action = {.kind = DIF_ACTION_PRINTF};
    struct expr *address = make_event_address(compiler, 0, body->location);
    const char *format = compiler->setup.options->quiet ? "%s\n" : "%s";

    if (address)
        address->type = compiler->string_type; /* which is passed by reference */
    list.owner = expr_add(compiler, list.owner, address);
    list.count = 1;
    if (!list.owner || !compiler_accept(compiler, format_parse(format, &compiler->arena,
                                                               &action.format, compiler->err)))
        return NULL;
    list.items[0] = (struct dif_field){
        .kind = signature->event_size ? DIF_FIELD_BYTES : DIF_FIELD_EVENT,
        .size = signature->event_size,
        .printer = signature,
    };
    compiler->context.uses_args = true;
    return expr_wrap(compiler, EXPR_BLOCK, type_basic(BASIC_VOID),
                     finish_record(compiler, &list, action));
}

struct expr *check_probe_data(struct compiler *compiler, const struct node *node)
{
    if (strcmp(node->first->text, "args") == 0 || strcmp(node->first->text, "locals") == 0)
        return check_probe_value(compiler, node);
    return node->kind == NODE_INDEX ? check_register(compiler, node)
                                    : check_entry_value(compiler, node);
}
