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
    METADATA_VERSION = 1
};

void metadata_write_start(struct text *out, int target, int64_t clock_offset);
void metadata_write_class(struct text *out, const struct event_class *class);

/* A recording that ended in good order has one for each stream. */
void metadata_write_stream(struct text *out, const char *file, uint64_t size);

struct metadata_stream {
    const char *file;
    uint64_t size;
};

/* Zero it first. */
struct metadata {
    int target;
    int64_t clock_offset;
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
