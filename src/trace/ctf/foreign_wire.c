#include "trace/ctf/foreign_wire.h"

#include <errno.h>

enum {
    MOST_DEPTH = 256
};

void wire_put_bytes(struct text *out, const char *string, size_t length)
{
    char *to = text_extend(out, sizeof(uint64_t) + length + 1);

    if (!to)
        return;
    memcpy(to, &(uint64_t){length}, sizeof(uint64_t));
    memcpy(to + sizeof(uint64_t), string, length);
    to[sizeof(uint64_t) + length] = '\0';
}

void wire_put_string(struct text *out, const char *string)
{
    wire_put_bytes(out, string, strlen(string));
}

size_t wire_begin(struct text *out, enum wire_kind kind)
{
    size_t start = out->length;

    text_append(out, &(struct wire_head){.kind = kind}, sizeof(struct wire_head));
    return start;
}

void wire_end(struct text *out, size_t start)
{
    size_t size = out->length - start - sizeof(struct wire_head);

    out->failed |= size > UINT32_MAX;
    if (!out->failed)
        memcpy(out->data + start, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
}

const char *wire_string(struct wire_cursor *cursor, size_t *length)
{
    uint64_t size = wire_number(cursor);
    const char *string = cursor->at;
    bool is_whole = size < (size_t)(cursor->end - string) && !string[size];

    cursor->at = is_whole ? string + size + 1 : cursor->end;
    if (length)
        *length = is_whole ? size : 0;
    return is_whole ? string : "";
}

bool wire_record(struct wire_cursor *cursor, enum wire_kind *kind, struct wire_cursor *body)
{
    size_t left = (size_t)(cursor->end - cursor->at);
    struct wire_head head;

    if (left < sizeof(head))
        return false;
    memcpy(&head, cursor->at, sizeof(head));
    if (left - sizeof(head) < head.size)
        return false;
    *kind = head.kind;
    body->at = cursor->at + sizeof(head);
    body->end = cursor->at = body->at + head.size;
    return true;
}

static uint64_t read_count(struct wire_cursor *cursor)
{
    uint64_t count = wire_number(cursor);

    return count <= (size_t)(cursor->end - cursor->at) ? count : 0;
}

static int read_shape(struct wire_cursor *cursor, struct arena *arena, struct shape *shape,
                      unsigned depth)
{
    shape->name = wire_string(cursor, NULL);
    shape->identity = wire_number(cursor) % (IDENTITY_NONE + 1);
    shape->kind = wire_number(cursor) % SHAPE_KINDS;
    shape->length = wire_number(cursor);
    shape->label_count = read_count(cursor);
    if (shape->label_count &&
        !(shape->labels = arena_array(arena, shape->label_count, sizeof(*shape->labels))))
        return -ENOMEM;
    for (uint64_t i = 0; i < shape->label_count; i++) {
        shape->labels[i].name = wire_string(cursor, NULL);
        shape->labels[i].lower = wire_number(cursor);
        shape->labels[i].upper = wire_number(cursor);
    }
    shape->part_count = read_count(cursor);
    if (depth == MOST_DEPTH || (shape->kind > SHAPE_STRUCT && !shape->part_count))
        return -EBADMSG;
    if (shape->part_count &&
        !(shape->parts = arena_array(arena, shape->part_count, sizeof(*shape->parts))))
        return -ENOMEM;

    int rc = 0;
    for (uint64_t i = 0; rc == 0 && i < shape->part_count; i++)
        rc = read_shape(cursor, arena, &shape->parts[i], depth + 1);
    return rc;
}

int wire_shape(struct wire_cursor *cursor, struct arena *arena, struct shape *shape)
{
    return read_shape(cursor, arena, shape, 0);
}
