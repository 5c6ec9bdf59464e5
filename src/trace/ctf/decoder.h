/*
 * decoder.h - reads one field of a CTF stream. Every read is checked against the cursor's limit.
 */
#ifndef DOWSE_TRACE_CTF_DECODER_H
#define DOWSE_TRACE_CTF_DECODER_H

#include <endian.h>
#include <iconv.h>

#include "trace/ctf/model.h"

enum {
    CTF_SLACK = 16 /* bytes past a cursor's limit that must be readable; their values are unused */
};

/* The integers with roles that have been decoded. The clock's value is that of the whole clock. */
struct ctf_roles {
    unsigned seen;
    uint64_t values[CTF_ROLES];
    uint8_t lengths[CTF_ROLES];
};

/* Where the values of fields go. Zero it first. */
struct ctf_viewer {
    trace_visitor *visit;
    void *context;
    struct text scratch;
    iconv_t converters[4]; /* from UTF-16 and UTF-32 in each byte order; NULL until needed */
};

struct ctf_cursor {
    const uint8_t *bytes;
    uint64_t origin; /* how far into the packet `bytes` starts, in bytes; it may wrap below 0 */
    uint64_t at;     /* in bits from the packet's start, and never past `limit` */
    uint64_t limit;
    uint64_t *slots;
    struct ctf_roles *roles;   /* NULL when a field is read a second time */
    struct ctf_viewer *viewer; /* NULL to step over fields */
    uint32_t empty_elements;   /* in this event or header */

    /* After a failure: what is wrong, or NULL if the field reaches at least `needed`. */
    const char *fault;
    uint64_t needed;
};

/* Moves the cursor past a field, and shows it to the viewer, under `name`, if there is one. */
bool ctf_decode(struct ctf_cursor *cursor, const struct ctf_field *field, const char *name);

/* Aligns the cursor, and checks that `size` bits follow. */
static inline bool ctf_reach(struct ctf_cursor *cursor, uint64_t alignment, uint64_t size)
{
    uint64_t at = ctf_align(cursor->at, alignment);

    if (__builtin_expect(at + size > cursor->limit, 0)) {
        cursor->needed = at + size;
        return false;
    }
    cursor->at = at;
    return true;
}

/* At least 57 bits of a little-endian stream, or 64 at a byte's start. The position is checked. */
static inline uint64_t ctf_bits_at(const struct ctf_cursor *cursor, uint64_t at)
{
    uint64_t word;

    memcpy(&word, cursor->bytes + (at / 8 - cursor->origin), sizeof(word));
    return le64toh(word) >> at % 8;
}

/* A field with only a clock's low bits says that they have wrapped at most once. */
static inline uint64_t ctf_advance_clock(uint64_t clock, uint64_t value, uint64_t mask)
{
    return clock + ((value - clock) & mask);
}

void ctf_viewer_release(struct ctf_viewer *viewer);

#endif
