/*
 * type_notes.h - C types, as lines of a recording's EVENT_PROGRAMS_FILE.
 *
 * A "type" line makes the next type, from 1, and refers only to earlier ones. A struct or a union
 * gets its members from a later "members" line, so that they may point back at it.
 */
#ifndef DOWSE_TRACE_READS_TYPE_NOTES_H
#define DOWSE_TRACE_READS_TYPE_NOTES_H

#include "base/map.h"
#include "base/vector.h"
#include "trace/recorder/note.h"
#include "types/type.h"

/* Zero it, then set `lines`, in which a lack of memory shows. */
struct type_writer {
    struct text *lines;
    struct map numbers;
    struct map completed;
    VECTOR(const struct type *) unfinished;
};

/* Writes the type and all that it leads to, unless that has been done. Gives 0 for NULL. */
int64_t type_writer_number(struct type_writer *writer, const struct type *type);
void type_writer_release(struct type_writer *writer);

struct read_type {
    const struct type *type;
    struct type *open; /* a struct or a union that may yet get members; or NULL */
    size_t core;       /* the index of what it holds by value, through typedefs and arrays */
    uint32_t depth;
};

/* Zero it first. */
struct type_reader {
    VECTOR(struct read_type) types;
};

/* Each takes the rest of a line, whose first word was "type" or "members". */
void type_reader_add(struct type_reader *reader, struct note_line *note);
void type_reader_add_members(struct type_reader *reader, struct note_line *note);

/* Takes a type's number. Gives NULL for 0. */
const struct type *type_reader_take(const struct type_reader *reader, struct note_line *note);

#endif
