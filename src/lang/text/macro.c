/*
 * macro.c - macro variables: $1, $$1, $target and the like.
 */
#include "lang/text/lexer.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

struct macro {
    size_t length; /* of its name, with the dollars */
    const char *value;
    bool is_string;
};

/* In a replay, these describe the dowse that made the recording. */
static const char *spell_as_recorded(struct compiler *compiler, const char *name, long value)
{
    const struct script_oracle *oracle = &compiler->setup.oracle;
    struct script_fact fact = {"macro", name, .value = (uint64_t)value};

    if (oracle->recall && strcmp(name, "target") != 0)
        oracle->recall(oracle->context, NULL, &fact);
    if (oracle->remember)
        oracle->remember(oracle->context, NULL, &fact);
    return compiler_keep(compiler, arena_printf(&compiler->arena, "%ld", (long)fact.value));
}

static const char *process_value(struct compiler *compiler, const char *name, size_t length)
{
    const struct {
        const char *name;
        long value;
    } values[] = {
        {"egid", getegid()}, {"euid", geteuid()},
        {"gid", getgid()},   {"pgid", getpgid(0)},
        {"pid", getpid()},   {"ppid", getppid()},
        {"sid", getsid(0)},  {"target", compiler->setup.target},
        {"uid", getuid()},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(values); i++)
        if (strlen(values[i].name) == length && strncmp(values[i].name, name, length) == 0)
            return spell_as_recorded(compiler, values[i].name, values[i].value);
    return NULL;
}

/* Makes `token` INVALID where there is no such macro. */
static struct macro look_up(struct compiler *compiler, const char *text, struct token *token)
{
    struct macro macro = {.is_string = text[1] == '$'};
    const char *name = text + 1 + macro.is_string;
    size_t digits = strspn(name, "0123456789");
    size_t length = digits ? digits : lexer_name_length(name);

    macro.length = (size_t)(name - text) + length;
    if (digits) {
        unsigned long index = strtoul(name, NULL, 10);

        if (index < compiler->setup.argument_count) {
            macro.value = compiler->setup.arguments[index];
            macro.is_string |= index == 0;
            compiler->arguments_used[index] = true;
        } else if (compiler->setup.options->defaultargs) {
            macro.value = macro.is_string ? "" : "0";
        }
    } else {
        macro.value = process_value(compiler, name, length);
    }
    if (!length)
        lexer_reject(compiler, token, D_SYNTAX, "expected a name or a number after '$'");
    else if (!macro.value)
        lexer_reject(compiler, token, D_MACRO_UNDEF, "%.*s is not defined%s", (int)macro.length,
                     text, digits ? "; give it as an argument, or set -x defaultargs" : "");
    return macro;
}

/* Reads a whole argument as a number with an optional sign. */
static bool read_number(struct compiler *compiler, const char *text, struct token *token)
{
    const char *digits = text + (*text == '-' || *text == '+');
    struct token number = *token;

    if (!isdigit((unsigned char)*digits) ||
        digits[literal_read_number(compiler, digits, &number)] || !type_is_integer(number.type) ||
        (number.kind == TOKEN_INVALID && number.tag == D_SYNTAX))
        return false;
    *token = number;
    if (*text == '-') {
        token->value = -token->value;
        if (!type_is_signed(token->type))
            token->type = type_basic(BASIC_LONG);
    }
    return true;
}

size_t macro_read(struct compiler *compiler, const char *text, struct token *token)
{
    struct macro macro = look_up(compiler, text, token);

    if (!macro.value || (!macro.is_string && read_number(compiler, macro.value, token))) {
        token->is_target = strncmp(text, "$target", strlen("$target")) == 0;
        return macro.length;
    }

    bool is_word = !macro.is_string && *macro.value && !isdigit((unsigned char)*macro.value) &&
                   !macro.value[lexer_name_length(macro.value)];
    token->kind = is_word ? TOKEN_WORD : TOKEN_STRING;
    token->text = compiler_keep(compiler, arena_strdup(&compiler->arena, macro.value));
    return macro.length;
}

char *macro_expand(struct compiler *compiler, struct location location, size_t length)
{
    const char *text = location.source->text + location.offset;
    struct token token = {0};
    struct text out = {0};
    char *result = NULL;

    for (size_t i = 0; i < length && token.kind != TOKEN_INVALID;) {
        if (text[i] == '$') {
            struct macro macro = look_up(compiler, text + i, &token);

            text_puts(&out, macro.value ? macro.value : "");
            i += macro.length;
        } else {
            size_t run = text[i] == '\\' && i + 1 < length ? 2 : 1;

            text_append(&out, text + i, run);
            i += run;
        }
    }
    if (token.kind == TOKEN_INVALID)
        compiler_report(compiler, location, token.tag, "%s", token.text);
    else
        result = compiler_keep(
            compiler, out.failed ? NULL : arena_strdup(&compiler->arena, text_string(&out)));
    text_release(&out);
    return result;
}
