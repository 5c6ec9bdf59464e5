/*
 * model.h - a CTF trace's metadata, in the one form that both versions of CTF are parsed into.
 *
 * A front end (tsdl.h for CTF 1.8, json.h for CTF 2) builds the model, link.h completes it, and the
 * decoder reads streams by it. Positions, sizes and alignments are in bits.
 */
#ifndef DOWSE_TRACE_CTF_MODEL_H
#define DOWSE_TRACE_CTF_MODEL_H

#include "base/map.h"
#include "trace/shape.h"

/* The structs that make up a packet and an event, in the order of their bytes. */
enum ctf_scope {
    CTF_PACKET_HEADER,
    CTF_PACKET_CONTEXT,
    CTF_EVENT_HEADER,
    CTF_COMMON_CONTEXT,
    CTF_SPECIFIC_CONTEXT,
    CTF_PAYLOAD,
    CTF_SCOPES
};

/* What an integer may mean to the decoder. */
enum ctf_role {
    CTF_MAGIC,
    CTF_STREAM_CLASS_ID,
    CTF_STREAM_ID,
    CTF_TOTAL_LENGTH,
    CTF_CONTENT_LENGTH,
    CTF_CLOCK,
    CTF_END_CLOCK,
    CTF_DISCARDED_EVENTS,
    CTF_SEQUENCE_NUMBER,
    CTF_EVENT_CLASS_ID,
    CTF_ROLES
};

enum ctf_byte_order {
    CTF_TRACE_ORDER, /* only while TSDL is being parsed */
    CTF_LITTLE_ENDIAN,
    CTF_BIG_ENDIAN
};

/* Names the earlier integer that gives a field's length, or chooses among its parts. */
struct ctf_location {
    enum ctf_scope origin; /* CTF_SCOPES if the path starts near the field */
    bool is_tsdl;          /* it is sought in each enclosing struct, and may name options */
    size_t levels_up;      /* otherwise, from the struct that holds the field */
    size_t name_count;
    const char **names;
};

#define CTF_VARIES UINT64_MAX

struct ctf_field {
    struct shape shape;       /* its parts are ctf_fields too; a string's length is in bytes */
    const char *written_name; /* in TSDL, with any leading underscore */
    uint64_t alignment;
    enum ctf_byte_order byte_order; /* of a number, or of a string's code units */
    bool is_reversed;               /* its bits are in the opposite order to its bytes */
    bool is_leb128;
    bool is_terminated; /* a string that ends with a zero, and has no length */
    uint8_t unit;       /* a string's bytes per code unit; 1 for a TSDL integer that is text */
    unsigned roles;     /* a bit for each ctf_role */
    const char *clock;  /* in TSDL, the clock that it is mapped to */
    const struct ctf_location *location;
    size_t range_count; /* in a part of a variant or an optional field, the values that choose it */
    const struct shape_label *ranges;

    /* Set by linking. A slot is where the decoder keeps an integer that a location names. */
    bool is_linked;
    uint32_t slot;          /* 0 if no location names this field */
    uint32_t location_slot; /* that of the field which `location` names */
    uint64_t fixed_size;    /* CTF_VARIES unless the decoder may step over it unread */
};

struct ctf_clock {
    const char *name;
    uint64_t frequency;
    int64_t offset; /* nanoseconds from the origin to the clock's zero */
};

struct ctf_event_class {
    size_t place; /* of its declaration, in the metadata's text */
    uint64_t id;
    uint64_t stream_class_id;
    bool names_stream_class;
    const char *name;
    struct ctf_field *context; /* either may be NULL */
    struct ctf_field *payload;
    struct ctf_stream_class *stream_class; /* set by linking; NULL if the class is unsound */
};

struct ctf_stream_class {
    size_t place;
    uint64_t id;
    const struct ctf_clock *clock; /* each of these may be NULL */
    struct ctf_field *packet_context;
    struct ctf_field *event_header;
    struct ctf_field *common_context;
    bool is_sound; /* set by linking */
};

/* An entry of the environment. */
struct ctf_entry {
    const char *text; /* NULL for a number */
    int64_t number;
};

/* Zero it, then set the arena, which holds all that it points at. */
struct ctf_metadata {
    struct arena *arena;
    const char *identity; /* the same for all folders of one trace; NULL if there is none */
    struct ctf_field *packet_header;
    size_t trace_place;
    VECTOR(struct ctf_stream_class *) stream_classes;
    VECTOR(struct ctf_event_class *) event_classes;
    struct map environment;
    struct map clocks;
    uint32_t slot_count;

    size_t fields_left; /* types that are made of each other could otherwise fill the memory */
    size_t place;       /* of the declaration in hand */
    int fault;          /* the first, as a negative errno */
    size_t fault_place;
    bool is_cut_short;
    char reason[200];
};

static inline struct ctf_field *ctf_part(const struct ctf_field *field, size_t index)
{
    return (struct ctf_field *)field->shape.parts[index];
}

static inline size_t ctf_part_count(const struct ctf_field *field)
{
    return field ? field->shape.part_count : 0;
}

static inline uint64_t ctf_align(uint64_t position, uint64_t alignment)
{
    return (position + alignment - 1) & ~(alignment - 1);
}

/* Notes a fault in the declaration in hand, unless an earlier declaration has one. */
void ctf_note_fault(struct ctf_metadata *metadata, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#define ctf_fail(metadata, ...) (ctf_note_fault(metadata, __VA_ARGS__), false)

/* Each of these that returns NULL or false has noted a fault. */

/* Notes that memory ran out if `allocated` is NULL. Returns it. */
void *ctf_keep(struct ctf_metadata *metadata, void *allocated);
void *ctf_allocate(struct ctf_metadata *metadata, size_t count, size_t size);
bool ctf_check_memory(struct ctf_metadata *metadata, int rc);

struct ctf_field *ctf_field_create(struct ctf_metadata *metadata, enum shape_kind kind);

/* An array, a sequence or an optional field of `part`, which may be NULL after a fault. */
struct ctf_field *ctf_field_wrap(struct ctf_metadata *metadata, enum shape_kind kind,
                                 struct ctf_field *part);

/* Each use of a named type is a copy, since its locations may lead to other fields each time. */
struct ctf_field *ctf_field_copy(struct ctf_metadata *metadata, const struct ctf_field *field);

bool ctf_set_alignment(struct ctf_metadata *metadata, struct ctf_field *field, uint64_t alignment);
bool ctf_set_length(struct ctf_metadata *metadata, struct ctf_field *field, uint64_t bits);

bool ctf_add_entry(struct ctf_metadata *metadata, const char *name, struct ctf_entry entry);
const struct ctf_clock *ctf_add_clock(struct ctf_metadata *metadata, const char *name,
                                      uint64_t frequency, int64_t seconds, __int128 cycles);

/* Nanoseconds from the clock's origin. Returns false if that does not fit. */
static inline bool ctf_clock_time(const struct ctf_clock *clock, uint64_t cycles, int64_t *time)
{
    if (clock->frequency != 1000000000) {
        /* Rounded as Babeltrace rounds, so that the two give the same times. */
        double nanoseconds = 1e9 * (double)cycles / (double)clock->frequency;

        cycles = nanoseconds < 0x1p63 ? (uint64_t)nanoseconds : UINT64_MAX;
    }
    return cycles <= INT64_MAX && !__builtin_add_overflow(clock->offset, (int64_t)cycles, time);
}

void ctf_metadata_release(struct ctf_metadata *metadata);

#endif
