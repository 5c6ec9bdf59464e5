/*
 * show.c - print(), which shows a value by its type.
 */
#include "lang/check/check.h"

#include <string.h>

#include "builtins/builtin.h"

enum {
    LEAST_RECORDED = 1024, /* as setopt() may raise a smaller printsize later */
    PARTS_FOR_A_VALUE = 3,
    MOST_ARGUMENTS = DIF_MAX_OPERANDS / PARTS_FOR_A_VALUE - 1,
};

static struct expr *print_memory(struct compiler *compiler, const struct node *call,
                                 struct expr *pointer)
{
    struct field_list list = fields_start(compiler, EXPR_RECORD, call);
    struct symbol *address = pointer ? make_parameter(compiler, pointer->type) : NULL;

    if (!address)
        return NULL;

    const struct type *type = completed_type(compiler, type_resolve(pointer->type)->target);
    uint64_t limit = (uint64_t)compiler->setup.options->printsize;
    if (limit < LEAST_RECORDED)
        limit = LEAST_RECORDED;
    if (!type_size(type))
        return compiler_fail(compiler, pointer->location, D_PRINT_SIZE,
                             "print() cannot show %s, which has no size",
                             compiler_spell(compiler, type));

    fields_add(compiler, &list, refer(compiler, EXPR_PARAMETER, address, call->location));
    fields_add(compiler, &list,
               copy_bytes(compiler, refer(compiler, EXPR_PARAMETER, address, call->location),
                          type_size(type) < limit ? type_size(type) : limit));
    if (list.owner)
        list.items[1].type = type;

    struct expr *record =
        finish_record(compiler, &list, (struct dif_action){.kind = DIF_ACTION_PRINT});
    return expr_add(compiler, expr_bind(compiler, address, record, call->location), pointer);
}

/* A printf() that the compiler writes. */
struct line {
    struct compiler *compiler;
    struct field_list fields;
    struct format_part *parts;
    size_t part_count;
    const char *text; /* that comes before the next conversion */
};

static struct line line_start(struct compiler *compiler, const struct node *call, size_t values)
{
    struct node room = {.location = call->location, .count = (uint32_t)values * PARTS_FOR_A_VALUE};

    return (struct line){
        .compiler = compiler,
        .fields = fields_start(compiler, EXPR_RECORD, &room),
        .parts = compiler_alloc(compiler, room.count + 1, sizeof(struct format_part)),
        .text = "",
    };
}

static void line_add_text(struct line *line, const char *text)
{
    const char *joined = arena_printf(&line->compiler->arena, "%s%s", line->text, text);

    if (compiler_keep(line->compiler, joined))
        line->text = joined;
}

/* A conversion of 0 takes no value, and ends the line. */
static void line_add(struct line *line, char conversion, struct expr *value)
{
    if (line->parts)
        line->parts[line->part_count++] =
            (struct format_part){line->text, strlen(line->text), conversion, .precision = -1};
    line->text = "";
    if (conversion)
        fields_add(line->compiler, &line->fields, value);
}

static struct expr *line_finish(struct line *line)
{
    struct format *format = compiler_alloc(line->compiler, 1, sizeof(*format));
    struct text text = {0};

    line_add_text(line, "\n");
    line_add(line, 0, NULL);
    for (size_t i = 0; i < line->part_count; i++)
        text_printf(&text, "%s%%%.1s", line->parts[i].literal, &line->parts[i].conversion);
    if (format)
        *format = (struct format){arena_strdup(&line->compiler->arena, text_string(&text)),
                                  line->parts, line->part_count};
    text_release(&text);
    if (!format || !compiler_keep(line->compiler, format->text) || line->compiler->status < 0)
        return NULL;
    return finish_record(line->compiler, &line->fields,
                         (struct dif_action){.kind = DIF_ACTION_PRINTF, .format = format});
}

static void line_add_value(struct line *line, struct expr *value)
{
    if (!value || (!expr_is_string(value) && !is_text_object(value->type))) {
        line_add(line, FORMAT_BY_TYPE, value);
        return;
    }
    line_add_text(line, "\"");
    line_add(line, 'S', convert_to_string(line->compiler, value));
    line_add_text(line, "\"");
}

/* `pointer` ? `value` : `otherwise` */
static struct expr *unless_null(struct compiler *compiler, const struct node *pointer,
                                struct expr *value, const char *otherwise)
{
    struct expr *choice = expr_wrap(compiler, EXPR_CONDITIONAL, compiler->string_type,
                                    check_expression(compiler, pointer));

    return expr_add(compiler, expr_add(compiler, choice, value),
                    expr_string(compiler, otherwise, pointer->location));
}

/* One bad pointer must not cost the whole line. */
static struct expr *read_if_possible(struct compiler *compiler, struct expr *pointer)
{
    struct location location = pointer->location;
    struct expr *call = expr_wrap(compiler, EXPR_CALL, compiler->string_type,
                                  convert(compiler, pointer, type_basic(BASIC_UNSIGNED_LONG)));

    if (call)
        call->value = (uint64_t)builtin_find("trycopyinstr", 2);
    return expr_add(compiler, call, expr_string(compiler, "<unreadable>", location));
}

static void line_add_argument(struct line *line, const struct node *node)
{
    struct compiler *compiler = line->compiler;
    struct expr *value = check_expression(compiler, node);

    if (value && expr_is_dynamic(value))
        value = check_dereference(compiler, value);
    if (!value || !type_size(value->type)) {
        compiler_forgive(compiler);
        line_add_text(line, "<unavailable>");
    } else if (expr_is_pointer(value) &&
               type_resolve(type_resolve(value->type)->target) == type_basic(BASIC_CHAR)) {
        struct location location = node->location;

        line_add(line, 's', unless_null(compiler, node, expr_string(compiler, "\"", location), ""));
        line_add(line, 'S', unless_null(compiler, node, read_if_possible(compiler, value), "NULL"));
        line_add(line, 's', unless_null(compiler, node, expr_string(compiler, "\"", location), ""));
    } else {
        line_add_value(line, value);
    }
}

/* Reads args->name, or args[index] if the name is NULL. */
static void line_add_member(struct line *line, const struct node *args, const char *name,
                            size_t index)
{
    struct node base = *args;
    struct node number = {.kind = NODE_INTEGER,
                          .location = args->location,
                          .type = type_basic(BASIC_INT),
                          .value = index};
    struct node node = {.kind = name ? NODE_MEMBER : NODE_INDEX,
                        .token = TOKEN_ARROW,
                        .count = name ? 1 : 2,
                        .location = args->location,
                        .first = &base,
                        .last = name ? &base : &number,
                        .text = name};
    const char *label = name ? arena_printf(&line->compiler->arena, " .%s = ", name)
                             : arena_printf(&line->compiler->arena, " [%zu] = ", index);

    line_add_text(line, compiler_keep(line->compiler, label) ? label : "");
    line_add_argument(line, &node);
}

/* A return probe has the arguments as they were at the entry, and the result as args[1]. */
static struct expr *print_arguments(struct compiler *compiler, const struct node *call)
{
    const struct probe *probe = compiler->context.probe;
    const struct signature *signature = NULL;

    compiler->context.uses_args = true;
    if (!probe)
        return compiler_fail(compiler, call->location, D_ARGS_NONE,
                             "args has a meaning only in a clause for a probe");
    if (!find_signature(compiler, probe, &signature))
        return NULL;
    if (!signature || signature->absence)
        return compiler_fail(compiler, call->location, D_ARGS_IDX,
                             "the types of the arguments of %s are not known: %s",
                             probe_title(compiler, probe),
                             signature ? signature->absence : "use arg0 to arg9");

    bool is_return = probe->kind == PROBE_RETURN;
    size_t count =
        signature->named_count || is_return ? signature->named_count : signature->numbered_count;
    if (count > MOST_ARGUMENTS)
        return compiler_fail(compiler, call->location, D_LIMIT,
                             "print(args) shows at most %d arguments", MOST_ARGUMENTS);

    struct line line = line_start(compiler, call, count + 1);
    const char *separator = "";

    line_add_text(&line, "{");
    for (size_t i = 0; i < count; i++) {
        const char *name = signature->named_count ? signature->named[i].name : NULL;

        if (!name && is_return)
            continue;
        line_add_text(&line, separator);
        line_add_member(&line, call->first, name, i);
        separator = ",";
    }
    if (is_return && signature->numbered_count > 1 && type_size(signature->numbered[1].type)) {
        line_add_text(&line, separator);
        line_add_member(&line, call->first, NULL, 1);
    }
    line_add_text(&line, " }");
    return line_finish(&line);
}

struct expr *check_print(struct compiler *compiler, const struct node *call, unsigned unused)
{
    const struct node *node = call->first;

    (void)unused;
    if (node->kind == NODE_NAME && node->scope == DIF_SCOPE_GLOBAL &&
        strcmp(node->text, "args") == 0 && !symbol_find(compiler, NAMES_GLOBAL, node->text))
        return print_arguments(compiler, call);

    struct expr *value = check_expression(compiler, node);
    if (!value)
        return NULL;

    enum type_kind kind = type_kind(value->type);
    if (kind == TYPE_ENUM || kind == TYPE_FLOAT || is_text_object(value->type) ||
        ((kind == TYPE_INTEGER || kind == TYPE_STRING) && node->kind != NODE_INTEGER &&
         node->kind != NODE_STRING)) {
        struct line line = line_start(compiler, call, 1);

        line_add_value(&line, value);
        return line_finish(&line);
    }
    /* print(*pointer), as other systems spell it, means print(pointer). */
    if (type_is_record(value->type) || kind == TYPE_ARRAY)
        value = convert(compiler, value,
                        compiler_keep(compiler, type_pointer(&compiler->arena, value->type)));
    if (value && !expr_is_pointer(value))
        return wrong_argument(compiler, call, 0, D_PROTO_ARG, "a variable, a pointer or args",
                              value);
    return print_memory(compiler, call, value);
}
