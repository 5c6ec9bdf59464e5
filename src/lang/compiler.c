#include "lang/compiler.h"

#include <stdarg.h>
#include <string.h>

enum {
    EXCERPT_REACH = 80 /* bytes of a long line to show on each side of the caret */
};

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static void append_excerpt(const char *line, const char *caret, struct text *out)
{
    const char *start = caret - line > EXCERPT_REACH ? caret - EXCERPT_REACH : line;
    const char *end = caret;

    while (start < caret && continues_character(*start))
        start++;
    while (*end && *end != '\n' && (end - caret < EXCERPT_REACH || continues_character(*end)))
        end++;
    text_puts(out, "\n    ");
    for (const char *at = start; at < end; at++) {
        bool is_control = ((unsigned char)*at < ' ' && *at != '\t') || *at == '\x7f';

        text_append(out, is_control ? "?" : at, 1);
    }
    text_puts(out, "\n    ");
    for (const char *at = start; at < caret; at++)
        if (!continues_character(*at))
            text_puts(out, *at == '\t' ? "\t" : " ");
    text_puts(out, "^");
}

void compiler_report_tagged(struct compiler *compiler, struct location location, const char *tag,
                            const char *message)
{
    const struct source *source = location.source;
    const char *caret = source ? source->text + location.offset : NULL;
    const char *line = caret;
    struct text out = {0};

    if (compiler->status < 0)
        return;
    if (source) {
        unsigned column = 1;

        while (line > source->text && line[-1] != '\n')
            column += !continues_character(*--line);
        text_printf(&out, "%s:%u:%u: ", source->file ? source->file : "<command line>",
                    location.line, column);
    }
    if (compiler->setup.options->errtags)
        text_printf(&out, "[%s] ", tag);
    text_printf(&out, "%.1200s", message);
    if (source)
        append_excerpt(line, caret, &out);
    compiler->status = out.failed ? error_no_memory(compiler->err)
                                  : error_set(compiler->err, -EINVAL, "%s", text_string(&out));
    text_release(&out);
}

void compiler_report(struct compiler *compiler, struct location location, enum tag tag,
                     const char *format, ...)
{
    static const char *const names[] = {
#define TAG(name) "D_" #name,
#include "lang/tags.def"
#undef TAG
    };
    struct text message = {0};
    va_list args;

    if (compiler->status < 0)
        return;
    va_start(args, format);
    text_vprintf(&message, format, args);
    va_end(args);
    compiler->tag = tag;
    compiler_report_tagged(compiler, location, names[tag], text_string(&message));
    text_release(&message);
}

bool compiler_forgive(struct compiler *compiler)
{
    if (compiler->status == -EINVAL)
        compiler->status = 0;
    compiler->lacks_variable = false;
    return compiler->status == 0;
}

bool compiler_accept(struct compiler *compiler, int rc)
{
    if (rc < 0 && compiler->status == 0) {
        compiler->status = rc;
        compiler->tag = D_UNKNOWN;
    }
    return rc >= 0;
}

bool compiler_grew(struct compiler *compiler, int rc)
{
    if (rc < 0 && compiler->status == 0)
        compiler_accept(compiler, error_no_memory(compiler->err));
    return rc >= 0;
}

void *compiler_keep(struct compiler *compiler, const void *allocation)
{
    compiler_grew(compiler, allocation ? 0 : -ENOMEM);
    return (void *)allocation;
}

void *compiler_alloc(struct compiler *compiler, size_t count, size_t size)
{
    return compiler_keep(compiler, arena_array(&compiler->arena, count, size));
}

const char *compiler_spell(struct compiler *compiler, const struct type *type)
{
    struct text text = {0};

    type_spell(type, &text);

    const char *name = arena_strdup(&compiler->arena, text_string(&text));
    text_release(&text);
    return name ? name : "?";
}
