/*
 * metadata.h - a recording's metadata file.
 *
 * It is TSDL for other readers. Comment lines that start with "dowse" say the same for ours, in a
 * form that needs no TSDL parser, and add what TSDL has no place for.
 */
#ifndef DOWSE_TRACE_RECORDER_METADATA_H
#define DOWSE_TRACE_RECORDER_METADATA_H

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "base/vector.h"
#include "trace/event.h"

enum {
    METADATA_VERSION = 2
};

struct metadata_start {
    int target;
    int64_t clock_offset;
    uint32_t strsize; /* format 1 has neither of these */
    const char *host;
};

void metadata_write_start(struct text *out, const struct metadata_start *start);
void metadata_write_class(struct text *out, const struct event_class *class);

/* Says that the recording has an EVENT_READS_FOLDER. */
void metadata_write_reads(struct text *out);

/* A recording that ended in good order has one for each stream. */
void metadata_write_stream(struct text *out, const char *file, uint64_t size);

struct metadata_stream {
    const char *file;
    uint64_t size;
};

/* Zero it first. */
struct metadata {
    int version;
    struct metadata_start start;
    bool has_reads;
    VECTOR(struct event_class) classes;
    VECTOR(struct metadata_stream) streams;
};

/* Whether these first bytes of a file are those of a recording's metadata, of any version. */
bool metadata_is_ours(const char *text);

/* Takes the text apart. What the classes point at lives in the arena. */
int metadata_parse(char *text, size_t size, struct arena *arena, struct metadata *metadata,
                   struct error *err);

void metadata_release(struct metadata *metadata);

#endif
