/*
 * layout.h - a linked model, arranged so that an event is stepped over in a few checks, and any
 * one of its fields is then read where it lies.
 *
 * The fields of an event fall into segments. A segment is a run of fields of fixed size, which
 * one check covers, and then at most one field that must be decoded to be passed. Stepping over
 * an event leaves a mark at the start of each segment, and a field is at a fixed offset from one.
 */
#ifndef DOWSE_TRACE_CTF_LAYOUT_H
#define DOWSE_TRACE_CTF_LAYOUT_H

#include "trace/ctf/decoder.h"
#include "trace/foreign.h"

/* A little-endian number that one load reads. */
struct ctf_word {
    uint64_t offset;
    uint64_t mask; /* 0 for any other field */
    uint64_t sign; /* the bit to extend, or 0 */
};

struct ctf_segment {
    uint64_t alignment;
    uint64_t size;
    const struct ctf_field *last; /* may be NULL */
};

struct ctf_segments {
    const struct ctf_segment *items;
    size_t count;
};

/* A field of a payload or a context. */
struct ctf_member {
    const struct ctf_field *field;
    uint32_t mark;
    bool is_in_packet;
    struct ctf_word word; /* its offset is set for any field */
};

/* One member that a script reads, and its place in the script's payload. */
struct ctf_load {
    struct ctf_member member;
    const struct type *type;
    uint64_t size; /* of the type, if the member is a word; otherwise 0 */
    uint64_t to;
};

/* A stream fills this in when it first loads an event, and whenever the script's wishes change. */
struct ctf_loads {
    bool is_made;
    uint64_t unread; /* as in the class, at that time */
    size_t count;
    struct ctf_load items[]; /* with room for every member */
};

struct ctf_event_layout {
    struct trace_class *class;
    struct ctf_segments segments;
    const struct ctf_member *members; /* in the order of the class's */
    size_t member_count;
    struct ctf_loads *loads;
    const struct ctf_member *identities[IDENTITY_COUNT]; /* each may be NULL */
};

/* The form that most events' headers have: that with the first option of its variant, if any. */
struct ctf_usual_header {
    uint64_t alignment; /* 0 if there is no such form */
    uint64_t size;
    struct ctf_word id;
    struct ctf_word clock;
    struct ctf_word selector;
    uint32_t selector_slot;
    struct shape_label selected;
};

struct ctf_stream_layout {
    const struct ctf_stream_class *class;
    struct ctf_segments packet_context; /* its marks come before an event's */
    struct ctf_usual_header usual;
    const struct ctf_event_layout **by_id; /* the low ids; an entry may be NULL */
    size_t id_count;
    const struct ctf_event_layout *only_event; /* NULL unless there is just one */

    const struct ctf_member *shown; /* the fields of its packet context that have no role */
    size_t shown_count;
    size_t event_count;
};

/* Its memory is in the trace's arena. */
struct ctf_layout {
    const struct ctf_field *packet_header; /* may be NULL */
    const char *identity;                  /* as in the model */
    struct trace_event environment;        /* the identities that all its events have */
    bool trusts_end_times;
    uint32_t slot_count;
    uint32_t mark_count;
    const struct ctf_stream_layout *only_stream; /* NULL unless there is just one */
    struct trace *trace;
};

/* Declares the model's classes of event in the trace. Returns NULL without memory. */
struct ctf_layout *ctf_layout_create(struct trace *trace, const struct ctf_metadata *metadata);

/* Each returns NULL if the metadata has no such class. */
const struct ctf_stream_layout *ctf_find_stream(const struct ctf_layout *layout, uint64_t id);
const struct ctf_event_layout *ctf_find_event(const struct ctf_layout *layout,
                                              const struct ctf_stream_layout *stream, uint64_t id);

static inline uint64_t ctf_read_word(const struct ctf_cursor *cursor, uint64_t mark,
                                     const struct ctf_word *word)
{
    return ((ctf_bits_at(cursor, mark + word->offset) & word->mask) ^ word->sign) - word->sign;
}

/* Moves the cursor past the segments, and leaves their marks. */
static inline bool ctf_pass_segments(struct ctf_cursor *cursor, struct ctf_segments segments,
                                     uint64_t *marks)
{
    for (size_t i = 0; i < segments.count; i++) {
        const struct ctf_segment *segment = &segments.items[i];

        if (!ctf_reach(cursor, segment->alignment, segment->size))
            return false;
        marks[i] = cursor->at;
        cursor->at += segment->size;
        if (segment->last && !ctf_decode(cursor, segment->last, NULL))
            return false;
    }
    return true;
}

#endif
