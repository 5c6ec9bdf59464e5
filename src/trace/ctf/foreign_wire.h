/*
 * foreign_wire.h - other tracers' classes and events as plain bytes, which can leave a process.
 *
 * A record is a wire_head and a body. In a body, a number takes 8 bytes, and a string is its length
 * as a number, its bytes and a NUL. Nothing is aligned. Both ends are the same program.
 */
#ifndef DOWSE_TRACE_CTF_FOREIGN_WIRE_H
#define DOWSE_TRACE_CTF_FOREIGN_WIRE_H

#include <stdint.h>

#include "base/arena.h"
#include "base/text.h"

enum wire_kind {
    /*
     * Title, family, clock offset, contexts, the payload's member count, and a shape with the
     * members of all scopes. The family is 0 but for dowse's own events. Classes count from 0.
     */
    WIRE_CLASS,
    WIRE_EVENT,  /* a wire_event, then the value of its class's shape */
    WIRE_LOSS,   /* file, events, packets, and whether the count is only a lower bound */
    WIRE_TARGET, /* $target */
    WIRE_DAMAGE, /* a message */
    WIRE_END,
};

struct wire_head {
    uint32_t size; /* of the body */
    uint32_t kind;
};

enum identity {
    IDENTITY_PID,
    IDENTITY_TID,
    IDENTITY_CPU,
    IDENTITY_EXECNAME,
    IDENTITY_NONE
};

struct wire_event {
    int64_t time;
    uint64_t omitted; /* a bit for each of the first 64 members that has no value here */
    uint32_t class;
    uint32_t file;
    uint32_t identities[IDENTITY_NONE]; /* the name is the offset of a string in the body, or 0 */
};

enum {
    WIRE_WISHES = 1 << 16
};

/* What may be omitted from the events of the first classes. Shared, and changed as they come. */
struct wire_wishes {
    _Atomic uint64_t omitted[WIRE_WISHES];
};

static inline bool wire_is_omitted(uint64_t omitted, uint64_t member)
{
    return member < 64 && omitted >> member & 1;
}

enum shape_kind {
    SHAPE_SIGNED, /* the value of each kind up to SHAPE_DOUBLE is a number */
    SHAPE_UNSIGNED,
    SHAPE_HEXADECIMAL,
    SHAPE_BITS,
    SHAPE_BOOLEAN,
    SHAPE_FLOAT,
    SHAPE_DOUBLE,
    SHAPE_STRING,
    SHAPE_STRUCT,   /* each part */
    SHAPE_ARRAY,    /* a count, and the one part as often */
    SHAPE_SEQUENCE, /* the same */
    SHAPE_VARIANT,  /* an index, and that part */
    SHAPE_OPTION,   /* 0, or 1 and the part */
    SHAPE_KINDS
};

struct shape_label {
    const char *name;
    uint64_t lower;
    uint64_t upper;
};

/* A field's class. On the wire: name, identity, kind, length, and the labels and parts, counted. */
struct shape {
    const char *name;
    enum identity identity;
    enum shape_kind kind;
    uint64_t length; /* an integer's bits, or an array's elements */
    uint64_t label_count;
    struct shape_label *labels; /* an enumeration's; those of one name are together */
    uint64_t part_count;
    struct shape *parts;
};

/* Past the end, a number reads as 0 and a string as "". */
struct wire_cursor {
    const char *at;
    const char *end;
};

static inline void wire_put_number(struct text *out, uint64_t number)
{
    text_append(out, &number, sizeof(number));
}

void wire_put_bytes(struct text *out, const char *string, size_t length);
void wire_put_string(struct text *out, const char *string);

/* Returns where the record starts, for wire_end. */
size_t wire_begin(struct text *out, enum wire_kind kind);
void wire_end(struct text *out, size_t start);

static inline uint64_t wire_number(struct wire_cursor *cursor)
{
    uint64_t number = 0;

    if ((size_t)(cursor->end - cursor->at) >= sizeof(number)) {
        memcpy(&number, cursor->at, sizeof(number));
        cursor->at += sizeof(number);
    }
    return number;
}

/* Borrows from the record. `length` may be NULL. */
const char *wire_string(struct wire_cursor *cursor, size_t *length);

/* Takes a record off the front. Returns false if there is no whole one. */
bool wire_record(struct wire_cursor *cursor, enum wire_kind *kind, struct wire_cursor *body);

/* Its names borrow from the record. Returns 0, -ENOMEM, or -EBADMSG if it is nested too deeply. */
int wire_shape(struct wire_cursor *cursor, struct arena *arena, struct shape *shape);

#endif
