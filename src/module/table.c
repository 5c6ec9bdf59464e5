/*
 * table.c - reads NAME.tab. A row is `module:name/arity  result(type, ...)  help`.
 */
#include <ctype.h>
#include <string.h>

#include "base/vector.h"
#include "builtins/signature.h"
#include "module/parts.h"

#define BYTE_ORDER_MARK "\ufeff"

enum {
    MAX_ROWS = 1024
};

struct row_type {
    const char *word;
    enum builtin_kind kind;
    const char *d_type, *parameter, *result;
};

#define FIELDS(kind, d_type, parameter, result) BUILTIN_##kind, d_type, #parameter, #result
#define TYPE(name)                         \
    {                                      \
#name, BUILTIN_TYPE_##name(FIELDS) \
    }

static const struct row_type types[] = {
    TYPE(void),
    TYPE(char),
    TYPE(int),
    TYPE(long),
    TYPE(int8_t),
    TYPE(int16_t),
    TYPE(int32_t),
    TYPE(int64_t),
    TYPE(uint8_t),
    TYPE(uint16_t),
    TYPE(uint32_t),
    TYPE(uint64_t),
    TYPE(size_t),
    TYPE(pid_t),
    TYPE(uintptr_t),
    TYPE(pointer),
    TYPE(string),
    TYPE(nullable),
    {"any", BUILTIN_PARTS, "void *", "dowse_part", NULL},
};

struct reader {
    const char *at, *end; /* of the line */
    struct arena *arena;
    struct error *err;
};

static bool accept(struct reader *reader, char byte)
{
    reader->at += strspn(reader->at, " \t");
    return *reader->at == byte && reader->at++;
}

/* Never NULL: a word is empty if there is none, or no memory for it. */
static const char *read_word(struct reader *reader)
{
    const char *start = reader->at += strspn(reader->at, " \t");

    while (isascii(*reader->at) && (isalnum((unsigned char)*reader->at) || *reader->at == '_'))
        reader->at++;
    return arena_strndup(reader->arena, start, (size_t)(reader->at - start)) ?: "";
}

static bool is_name(const char *word)
{
    return *word && !isdigit((unsigned char)*word);
}

static const struct row_type *read_type(struct reader *reader)
{
    const char *word = read_word(reader);
    struct text known = {0};

    if (strcmp(word, "void") == 0 && accept(reader, '*'))
        word = "pointer";
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++)
        if (strcmp(types[i].word, word) == 0)
            return &types[i];
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++)
        text_printf(&known, "%s%s", i ? ", " : "", types[i].word);
    error_format(reader->err, "'%s' is not a type; the types are %s", word, text_string(&known));
    text_release(&known);
    return NULL;
}

static int add_parameter(const struct row_type *type, struct builtin *builtin, struct row *row,
                         struct error *err)
{
    bool is_any = type->kind == BUILTIN_PARTS;

    if (type->kind == BUILTIN_VOID)
        return error_set(err, -EINVAL, "a parameter cannot be void; write () for none");
    if (builtin->arity + is_any >= BUILTIN_MAX_ARITY)
        return error_set(err, -EINVAL, "a function has at most %d parameters, and `any` is two",
                         BUILTIN_MAX_ARITY);
    row->parameters[builtin->arity] = type->parameter;
    builtin->parameters[builtin->arity++] = type->kind;
    if (is_any) {
        row->parameters[builtin->arity] = "uint64_t";
        builtin->parameters[builtin->arity++] = BUILTIN_POINTER;
    }
    return 0;
}

/* Returns how many arguments a script gives, or a negative errno. */
static int read_signature(struct reader *reader, struct builtin *builtin, struct row *row)
{
    const struct row_type *type = read_type(reader);
    int count = 0;

    if (!type)
        return -EINVAL;
    if (!type->result)
        return error_set(reader->err, -EINVAL, "only a parameter can be `any`");
    if (!accept(reader, '('))
        return error_set(reader->err, -EINVAL, "a signature is like int(string, int)");
    builtin->result = type->kind;
    row->result = type->result;

    const char *text = arena_printf(reader->arena, "%s(", type->d_type);
    for (; text && !accept(reader, ')'); count++) {
        if (count && !accept(reader, ','))
            return error_set(reader->err, -EINVAL, "the signature lacks a ',' or its ')'");
        if (!(type = read_type(reader)) || add_parameter(type, builtin, row, reader->err) < 0)
            return -EINVAL;
        text = arena_printf(reader->arena, "%s%s%s", text, count ? ", " : "", type->d_type);
    }
    builtin->signature = text ? arena_printf(reader->arena, "%s)", text) : NULL;
    return builtin->signature ? count : error_no_memory(reader->err);
}

static int read_row(struct reader *reader, struct module *module, struct builtin *builtin,
                    struct row *row)
{
    const char *owner = read_word(reader);
    const char *name = accept(reader, ':') ? read_word(reader) : "";
    const char *arity = accept(reader, '/') ? read_word(reader) : "";

    if (!is_name(owner) || !is_name(name) || !isdigit((unsigned char)*arity) || arity[1])
        return error_set(reader->err, -EINVAL, "a row is `module:name/arity signature help`");
    if (!module->name)
        module->name = owner;
    builtin->name = arena_printf(reader->arena, "%s::%s", owner, name);
    row->function = arena_printf(reader->arena, "%s_%s_%s", owner, name, arity);
    row->title = arena_printf(reader->arena, "%s:%s/%s", owner, name, arity);
    if (!builtin->name || !row->function || !row->title)
        return error_no_memory(reader->err);
    if (strcmp(owner, module->name) != 0)
        return error_set(reader->err, -EINVAL, "the rows above are of the module %s", module->name);

    int count = read_signature(reader, builtin, row);
    if (count < 0)
        return count;
    if (count != *arity - '0')
        return error_set(reader->err, -EINVAL, "the arity is %s, but the signature has %d", arity,
                         count);
    reader->at += strspn(reader->at, " \t");
    if (reader->at == reader->end)
        return error_set(reader->err, -EINVAL, "a line of help must follow the signature");
    builtin->help = arena_strndup(reader->arena, reader->at, strcspn(reader->at, "\r\n"));
    return builtin->help ? 0 : error_no_memory(reader->err);
}

/* One that a word processor or a web page left can look just like what should be there. */
static void name_odd_character(const struct reader *reader, const char *line)
{
    const unsigned char *at = (const unsigned char *)reader->at;
    int length = *at < 0xc2 || *at > 0xf4 ? 1 : 2 + (*at >= 0xe0) + (*at >= 0xf0);
    unsigned code = *at & 0x7fU >> (length > 1 ? length : 0);
    size_t column = (size_t)(reader->at - line) + 1;
    int read = 1;

    if (reader->at == reader->end || (*at >= ' ' && *at <= '~') || *at == '\t')
        return;
    for (; read < length && (at[read] & 0xc0) == 0x80; read++)
        code = code << 6 | (at[read] & 0x3fU);
    if (read < length || (length == 1 && *at >= 0x80))
        error_format(reader->err, "column %zu has the byte %#x; save the table as UTF-8", column,
                     *at);
    else
        error_format(reader->err,
                     "column %zu has the character U+%04X%s; up to its help, a row is plain ASCII",
                     column, code, code == 0xa0 ? ", a no-break space" : "");
}

static int check_is_new(const struct table *table, const struct row *row, struct error *err)
{
    for (const struct row *other = table->rows; other < row; other++)
        if (strcmp(other->title, row->title) == 0)
            return error_set(err, -EINVAL, "line %u has this row already", other->line);
    return 0;
}

int table_parse(struct table *table, struct arena *arena, struct error *err)
{
    struct builtin *functions = arena_array(arena, MAX_ROWS, sizeof(*functions));
    const char **obstacles = arena_array(arena, MAX_ROWS, sizeof(*obstacles));
    struct module *module = table->module = arena_alloc(arena, sizeof(*module));
    struct reader reader = {.end = table->text, .arena = arena, .err = err};

    table->rows = arena_array(arena, MAX_ROWS, sizeof(*table->rows));
    if (!functions || !obstacles || !module || !table->rows)
        return error_no_memory(err);
    module->functions = functions;
    module->obstacles = obstacles;
    if (strncmp(reader.end, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        reader.end += strlen(BYTE_ORDER_MARK);
    for (uint32_t line = 1; *reader.end; line++) {
        const char *start = reader.end + (line > 1) + (line > 1 && !strncmp(reader.end, "\r\n", 2));

        reader.at = start;
        reader.end = start + strcspn(start, "\r\n");
        if (accept(&reader, '#') || reader.at == reader.end)
            continue;
        if (module->count == MAX_ROWS)
            return error_set(err, -E2BIG, "%s has more than %d rows", table->file, MAX_ROWS);

        struct row *row = &table->rows[module->count];
        row->line = line;
        functions[module->count] = (struct builtin){.module = module, .row = module->count};

        int rc = read_row(&reader, module, &functions[module->count++], row);
        if (rc == -EINVAL)
            name_odd_character(&reader, start);
        if (rc < 0 || (rc = check_is_new(table, row, err)) < 0) {
            error_prefix(err, "%s:%u%s%s", table->file, line, row->title ? ": " : "",
                         row->title ?: "");
            return rc;
        }
    }
    return module->count ? 0 : error_set(err, -EINVAL, "%s has no rows", table->file);
}

/* So that clang places what it says of a row in the table. */
static void print_line_mark(const struct table *table, const struct row *row, struct text *out)
{
    text_printf(out, "#line %u \"", row->line);
    for (const char *at = table->file; *at; at++)
        text_printf(out, "\\%03o", (unsigned char)*at);
    text_puts(out, "\"\n");
}

void table_print_prototypes(const struct table *table, struct text *out)
{
    text_puts(out, "#include <dowse/builtin.h>\n");
    /* So that what no entry uses is left out, and cannot keep the rest from compiling. */
    text_puts(out,
              "#ifdef __bpf__\n#pragma clang attribute push(__attribute__((internal_linkage)), "
              "apply_to = any(function, variable(is_global)))\n#endif\n");
    for (uint32_t i = 0; i < table->module->count; i++) {
        const struct row *row = &table->rows[i];

        print_line_mark(table, row, out);
        text_printf(out, "%s %s(struct dowse_call *", row->result, row->function);
        for (uint32_t p = 0; p < table->module->functions[i].arity; p++)
            text_printf(out, ", %s", row->parameters[p]);
        text_printf(out, "); /* %s */\n", row->title);
    }
}

void table_print_entries(const struct table *table, struct text *out)
{
    text_puts(out, "#ifdef __bpf__\n#pragma clang attribute pop\n#endif\n");
    for (uint32_t i = 0; i < table->module->count; i++) {
        const struct row *row = &table->rows[i];
        uint32_t arity = table->module->functions[i].arity;

        if (table->module->obstacles[i])
            continue;
        print_line_mark(table, row, out);
        text_printf(out, "uint64_t " MODULE_ENTRY "(struct dowse_call *call", i);
        for (uint32_t p = 0; p < arity; p++)
            text_printf(out, ", uint64_t a%u", p);
        text_printf(out, ") { return (uint64_t)%s(call", row->function);
        for (uint32_t p = 0; p < arity; p++)
            text_printf(out, ", (%s)a%u", row->parameters[p], p);
        text_puts(out, "); }\n");
    }
}
