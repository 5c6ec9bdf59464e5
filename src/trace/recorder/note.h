/*
 * note.h - lines of words, in which a recording keeps what CTF has no place for.
 *
 * A word is a number or a text. A text starts with "=", so that an empty one is a word too, and has
 * %XX for each byte that could end the word, the line or a comment.
 */
#ifndef DOWSE_TRACE_RECORDER_NOTE_H
#define DOWSE_TRACE_RECORDER_NOTE_H

#include <stdint.h>

#include "base/arena.h"
#include "base/text.h"

/* Each appends a space and the word. */
void note_put_text(struct text *out, const char *text);
void note_put_number(struct text *out, int64_t number);

/* Takes one line apart. The first fault sticks, and later reads give harmless values. */
struct note_line {
    char *rest;
    struct arena *arena;
    int rc; /* 0, -EBADMSG or -ENOMEM */
};

char *note_word(struct note_line *note);
int64_t note_number(struct note_line *note, int64_t least, int64_t most);

/* The text lives in the arena. */
const char *note_text(struct note_line *note);

/* The same, but NULL for an empty one. */
const char *note_text_or_null(struct note_line *note);

/* Zeroed room for `count` things, each of which takes at least a word of the rest of the line. */
void *note_array(struct note_line *note, uint64_t count, size_t size);

void note_require(struct note_line *note, bool condition);

/* Passes on what was allocated, and notes a lack of memory. */
void *note_keep(struct note_line *note, void *allocated);

#endif
