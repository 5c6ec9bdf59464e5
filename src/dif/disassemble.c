#include "dif/disassemble.h"

#include <inttypes.h>
#include <string.h>

#include "builtins/builtin.h"
#include "dif/names.h"

enum {
    COMMENT_COLUMN = 48
};

struct listing {
    const struct dif_program *program;
    const struct dif_object *object;
    struct text *out;
    size_t line_start;
};

static const char *const mnemonics[256] = {
#define OPCODE(NAME, mnemonic, number, form) [number] = #mnemonic,
#include "dif/opcodes.def"
#undef OPCODE
};

static const char *const function_names[] = {
#define AGGREGATING(NAME, name, parts, scale) #name,
#include "runtime/aggregating.def"
#undef AGGREGATING
};

static const char *const action_names[] = {
    [DIF_ACTION_TRACE] = "trace",
    [DIF_ACTION_TRACEMEM] = "tracemem",
    [DIF_ACTION_PRINT] = "print",
    [DIF_ACTION_PRINTF] = "printf",
    [DIF_ACTION_SYSTEM] = "system",
    [DIF_ACTION_FREOPEN] = "freopen",
    [DIF_ACTION_PRINTA] = "printa",
    [DIF_ACTION_CLEAR] = "clear",
    [DIF_ACTION_TRUNC] = "trunc",
    [DIF_ACTION_NORMALIZE] = "normalize",
    [DIF_ACTION_DENORMALIZE] = "denormalize",
    [DIF_ACTION_FTRUNCATE] = "ftruncate",
    [DIF_ACTION_SETOPT] = "setopt",
    [DIF_ACTION_EXIT] = "exit",
};

static const struct {
    const char *prefix;
    const char *abbreviation;
} scopes[] = {
    [DIF_SCOPE_GLOBAL] = {"", "glb"},
    [DIF_SCOPE_THREAD] = {"self->", "tls"},
    [DIF_SCOPE_LOCAL] = {"this->", "loc"},
};

static void put_quoted(struct text *out, const char *string)
{
    static const char specials[] = "\n\t\r\"\\";
    static const char escapes[] = "ntr\"\\";

    text_puts(out, "\"");
    for (; *string; string++) {
        const char *special = strchr(specials, *string);
        unsigned char byte = (unsigned char)*string;

        if (special)
            text_printf(out, "\\%c", escapes[special - specials]);
        else if (byte < ' ' || byte == 0x7f)
            text_printf(out, "\\%03o", byte);
        else
            text_append(out, string, 1);
    }
    text_puts(out, "\"");
}

static void put_string(const struct listing *listing, uint32_t index)
{
    put_quoted(listing->out, listing->program->strings.data + listing->object->strings[index]);
}

static void start_comment(const struct listing *listing)
{
    size_t column = listing->out->length - listing->line_start;

    text_fill(listing->out, ' ', column < COMMENT_COLUMN ? COMMENT_COLUMN - column : 1);
    text_puts(listing->out, "! ");
}

static void put_access(const struct listing *listing, uint32_t word)
{
    unsigned id = dif_index(word);
    const struct dif_variable *variable = dif_user_variable(listing->program, id);

    if (dif_writes(word))
        text_printf(listing->out, "DT_VAR(%u), %%r%u", id, dif_rd(word));
    else
        text_printf(listing->out, "%%r%u, DT_VAR(%u)", dif_rd(word), id);
    start_comment(listing);
    text_printf(listing->out, "DT_VAR(%u) = \"%s%s\"", id,
                variable ? scopes[variable->scope].prefix : "",
                variable ? variable->name : dif_builtin_variable(id)->name);
}

static void put_record(const struct listing *listing, uint32_t index)
{
    const struct dif_action *action = &listing->object->actions[index];

    text_printf(listing->out, "DT_ACTION[%u]", index);
    start_comment(listing);
    text_puts(listing->out, action_names[action->kind]);
    if (action->format) {
        text_puts(listing->out, " ");
        put_quoted(listing->out, action->format->text);
    }
    for (uint32_t i = 0; i < action->aggregation_count; i++)
        text_printf(listing->out, " @%s",
                    listing->program->aggregations.items[action->aggregations[i]].name);
}

static void put_update(const struct listing *listing, uint32_t index)
{
    const struct dif_update *update = &listing->program->updates.items[index];
    const struct dif_aggregation *aggregation =
        &listing->program->aggregations.items[update->aggregation];

    text_printf(listing->out, "DT_UPDATE[%u]", index);
    start_comment(listing);
    text_printf(listing->out, "@%s%s = %s()", aggregation->name, update->keys.count ? "[]" : "",
                function_names[aggregation->how.function]);
}

/* Writes the operands of an instruction that names an entry in some table. */
static void put_reference(const struct listing *listing, uint32_t word)
{
    struct text *out = listing->out;

    switch (dif_form(word)) {
    case DIF_FORM_INTEGER:
        text_printf(out, "DT_INTEGER[%u], %%r%u", dif_index(word), dif_rd(word));
        start_comment(listing);
        text_printf(out, "0x%" PRIx64, listing->object->integers[dif_index(word)]);
        break;
    case DIF_FORM_STRING:
        text_printf(out, "DT_STRING[%u], %%r%u", dif_index(word), dif_rd(word));
        start_comment(listing);
        put_string(listing, dif_index(word));
        break;
    case DIF_FORM_ARRAY:
        text_printf(out, "DT_VAR(%u), %%r%u, %%r%u", dif_r1(word), dif_r2(word), dif_rd(word));
        start_comment(listing);
        text_printf(out, "DT_VAR(%u) = \"%s\"", dif_r1(word), dif_array_name(dif_r1(word)));
        break;
    case DIF_FORM_CALL:
        text_printf(out, "DIF_SUBR(%u), %%r%u", dif_index(word), dif_rd(word));
        start_comment(listing);
        text_puts(out, dif_builtin(listing->program, dif_index(word))->name);
        break;
    case DIF_FORM_RECORD:
        put_record(listing, dif_label(word));
        break;
    case DIF_FORM_AGGREGATE:
        put_update(listing, dif_label(word));
        break;
    default:
        put_access(listing, word);
    }
}

static void put_operands(const struct listing *listing, uint32_t word)
{
    struct text *out = listing->out;

    switch (dif_form(word)) {
    case DIF_FORM_BINARY:
    case DIF_FORM_COPY:
        text_printf(out, "%%r%u, %%r%u, %%r%u", dif_r1(word), dif_r2(word), dif_rd(word));
        break;
    case DIF_FORM_UNARY:
        text_printf(out, "%%r%u, %%r%u", dif_r1(word), dif_rd(word));
        break;
    case DIF_FORM_COMPARE:
    case DIF_FORM_CHECK:
        text_printf(out, "%%r%u, %%r%u", dif_r1(word), dif_r2(word));
        break;
    case DIF_FORM_TEST:
        text_printf(out, "%%r%u", dif_r1(word));
        break;
    case DIF_FORM_BRANCH:
        text_printf(out, "%u", dif_label(word));
        break;
    case DIF_FORM_LOAD:
        text_printf(out, "[%%r%u], %%r%u", dif_r1(word), dif_rd(word));
        break;
    case DIF_FORM_STORE:
        text_printf(out, "%%r%u, [%%r%u]", dif_r1(word), dif_rd(word));
        break;
    case DIF_FORM_READ:
    case DIF_FORM_PUSH:
        text_printf(out, "%%r%u", dif_rd(word));
        break;
    default:
        put_reference(listing, word);
    }
}

static void put_code(struct listing *listing, const char *title, uint32_t from, uint32_t to)
{
    if (from == to)
        return;
    text_printf(listing->out, "\n%s:\nOFF OPCODE      INSTRUCTION\n", title);
    for (uint32_t at = from; at < to; at++) {
        uint32_t word = listing->object->code[at];
        const char *mnemonic = mnemonics[dif_opcode(word)];

        listing->line_start = listing->out->length;
        text_printf(listing->out, "%02u: %08x    ", at, word);
        if (dif_form(word) == DIF_FORM_NOTHING) {
            text_puts(listing->out, mnemonic);
        } else {
            text_printf(listing->out, "%-4s ", mnemonic);
            put_operands(listing, word);
        }
        text_puts(listing->out, "\n");
    }
}

static const char *describe_value(const struct dif_field *value)
{
    switch (value->kind) {
    case DIF_FIELD_INTEGER:
        return value->is_signed ? "signed integer" : "unsigned integer";
    case DIF_FIELD_FLOAT:
        return "floating point";
    case DIF_FIELD_STRING:
        return "string";
    default:
        return "bytes";
    }
}

static void put_variable(const struct listing *listing, unsigned id, const char *access)
{
    const struct dif_variable *variable = dif_user_variable(listing->program, id);
    const struct dif_builtin_variable *builtin = dif_builtin_variable(id);

    if (variable)
        text_printf(listing->out, "%-16s %-4u %s %s %-4s %s (size %u)\n", variable->name, id,
                    variable->keys.count ? "arr" : "scl", scopes[variable->scope].abbreviation,
                    access, describe_value(&variable->value), variable->value.size);
    else
        text_printf(listing->out, "%-16s %-4u scl glb %-4s %s\n", builtin->name, id, access,
                    builtin->type);
}

static int compare_ids(const void *left, const void *right)
{
    return (int)dif_index(*(const uint32_t *)left) - (int)dif_index(*(const uint32_t *)right);
}

/* Lists the variables that the code names, by id. */
static void put_variables(const struct listing *listing)
{
    static const char *const access_names[] = {"", "r", "w", "r/w"};
    VECTOR(uint32_t) uses = {0};
    unsigned access = 0;

    for (uint32_t at = 0; at < listing->object->length; at++) {
        enum dif_form form = dif_form(listing->object->code[at]);

        if (form >= DIF_FORM_GET && form <= DIF_FORM_ATOMIC &&
            vector_push(&uses, listing->object->code[at]) < 0)
            listing->out->failed = true;
    }
    if (uses.count > 0) {
        qsort(uses.items, uses.count, sizeof(*uses.items), compare_ids);
        text_puts(listing->out, "\nNAME             ID   KND SCP FLAG TYPE\n");
    }
    for (size_t i = 0; i < uses.count; i++) {
        access |= dif_writes(uses.items[i]) ? 1 : 2;
        if (i + 1 == uses.count || dif_index(uses.items[i + 1]) != dif_index(uses.items[i])) {
            put_variable(listing, dif_index(uses.items[i]), access_names[access]);
            access = 0;
        }
    }
    vector_release(&uses);
}

static void put_constants(const struct listing *listing)
{
    const struct dif_object *object = listing->object;

    if (object->integer_count > 0)
        text_puts(listing->out, "\nINDEX INTEGER\n");
    for (uint32_t i = 0; i < object->integer_count; i++)
        text_printf(listing->out, "%-5u %" PRId64 " (0x%" PRIx64 ")\n", i,
                    (int64_t)object->integers[i], object->integers[i]);
    if (object->string_count > 0)
        text_puts(listing->out, "\nINDEX STRING\n");
    for (uint32_t i = 0; i < object->string_count; i++) {
        text_printf(listing->out, "%-5u ", i);
        put_string(listing, i);
        text_puts(listing->out, "\n");
    }
}

void dif_disassemble(const struct dif_program *program, const struct dif_object *object,
                     struct text *out)
{
    struct listing listing = {.program = program, .object = object, .out = out};

    text_printf(out, "DIFO for clause %u", object->clause);
    if (object->file && object->line_count > 0)
        text_printf(out, " (%s:%u)", object->file, object->lines[0].line);
    text_puts(out, "\n");
    put_code(&listing, "Predicate", 0, object->predicate_length);
    put_code(&listing, "Actions", object->predicate_length, object->length);
    put_variables(&listing);
    put_constants(&listing);
    text_puts(out, "\n");
}
