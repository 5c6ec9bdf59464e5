#include "trace/recorder/note.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

void note_put_text(struct text *out, const char *text)
{
    text_puts(out, " =");
    for (const unsigned char *byte = (const void *)text; *byte; byte++) {
        if (*byte <= ' ' || *byte > '~' || strchr("%*", *byte))
            text_printf(out, "%%%02x", *byte);
        else
            text_append(out, byte, 1);
    }
}

void note_put_number(struct text *out, int64_t number)
{
    text_printf(out, " %" PRId64, number);
}

char *note_word(struct note_line *note)
{
    char *word = strsep(&note->rest, " ");

    return word ? word : "";
}

void note_require(struct note_line *note, bool condition)
{
    if (!condition && note->rc == 0)
        note->rc = -EBADMSG;
}

int64_t note_number(struct note_line *note, int64_t least, int64_t most)
{
    char *word = note_word(note);
    char *end;
    long long number = strtoll(word, &end, 10);

    note_require(note, *word && !*end && number >= least && number <= most);
    return note->rc == 0 ? number : least;
}

void *note_keep(struct note_line *note, void *allocated)
{
    if (!allocated)
        note->rc = -ENOMEM;
    return allocated;
}

const char *note_text(struct note_line *note)
{
    const char *from = note_word(note);
    char *text = note_keep(note, arena_alloc(note->arena, strlen(from) + 1));

    note_require(note, *from++ == '=');
    for (char *to = text; note->rc == 0 && *from; to++) {
        *to = *from++;
        if (*to != '%')
            continue;
        note_require(note, isxdigit((unsigned char)from[0]) && isxdigit((unsigned char)from[1]));
        if (note->rc == 0)
            *to = (char)strtol((char[]){from[0], from[1], 0}, NULL, 16);
        from += note->rc == 0 ? 2 : 0;
    }
    return text ? text : "";
}

const char *note_text_or_null(struct note_line *note)
{
    const char *text = note_text(note);

    return *text ? text : NULL;
}

void *note_array(struct note_line *note, uint64_t count, size_t size)
{
    note_require(note, count <= (note->rest ? strnlen(note->rest, count) : 0));
    return note->rc < 0 ? NULL : note_keep(note, arena_array(note->arena, count + 1, size));
}
