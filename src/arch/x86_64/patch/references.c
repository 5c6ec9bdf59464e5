#include "arch/x86_64/patch/references.h"

#include <emmintrin.h>
#include <string.h>

#include "base/vector.h"

enum {
    GROUP_SIZE = 256,
    BLOCK_SIZE = sizeof(__m128i),
    SHORT_REACH = 130,
    OPCODE_CALL = 0xe8,
};

struct candidate {
    uint32_t field;
    uint32_t group;
};

struct scan {
    const struct object *object;
    struct address_range code; /* from the first executable segment to the last */
    VECTOR(struct candidate) found;
};

static uint64_t long_target(const uint8_t *field_bytes, uint64_t field)
{
    int32_t displacement;

    memcpy(&displacement, field_bytes, sizeof(displacement));
    return field + sizeof(displacement) + (uint64_t)displacement;
}

static __m128i matching(__m128i bytes, uint8_t mask, uint8_t value)
{
    return _mm_cmpeq_epi8(_mm_and_si128(bytes, _mm_set1_epi8((char)mask)),
                          _mm_set1_epi8((char)value));
}

/* A bit for each byte that ends the opcode of a call, jmp or jcc. Reads the byte before `block`. */
static unsigned opcode_mask(const uint8_t *block)
{
    __m128i bytes = _mm_loadu_si128((const __m128i *)block);
    __m128i before = _mm_loadu_si128((const __m128i *)(block - 1));
    __m128i branches = _mm_and_si128(matching(before, 0xff, 0x0f), matching(bytes, 0xf0, 0x80));

    return (unsigned)_mm_movemask_epi8(_mm_or_si128(branches, matching(bytes, 0xfe, OPCODE_CALL)));
}

/* The same, for a block at either edge of the text. */
static unsigned edge_opcode_mask(struct bytes text, size_t at)
{
    uint8_t copy[1 + BLOCK_SIZE] = {at > 0 ? text.data[at - 1] : 0};

    memcpy(copy + 1, text.data + at, text.size - at < BLOCK_SIZE ? text.size - at : BLOCK_SIZE);
    return opcode_mask(copy + 1);
}

static int scan_segment(struct scan *scan, uint64_t address)
{
    struct bytes text = object_bytes(scan->object, address);
    uint64_t base = scan->object->start;

    for (size_t at = 0; at < text.size; at += BLOCK_SIZE) {
        bool at_edge = at == 0 || text.size - at < BLOCK_SIZE;
        unsigned mask = at_edge ? edge_opcode_mask(text, at) : opcode_mask(text.data + at);

        if (scan->found.capacity - scan->found.count < BLOCK_SIZE &&
            vector_reserve(&scan->found, scan->found.count + BLOCK_SIZE + text.size / 32) < 0)
            return -ENOMEM;
        for (; mask; mask &= mask - 1) {
            size_t field = at + (size_t)__builtin_ctz(mask) + 1;
            uint64_t target;

            if (field + sizeof(int32_t) > text.size)
                break;
            target = long_target(text.data + field, address + field);
            if (target >= scan->code.start && target < scan->code.end)
                scan->found.items[scan->found.count++] = (struct candidate){
                    (uint32_t)(address + field - base), (uint32_t)((target - base) / GROUP_SIZE)};
        }
    }
    return 0;
}

static void group_by_target(struct references *references, const struct scan *scan)
{
    size_t group_count = (scan->code.end - scan->object->start) / GROUP_SIZE + 1;
    uint32_t *groups = calloc(group_count + 2, sizeof(*groups));
    uint32_t *fields = malloc((scan->found.count + 1) * sizeof(*fields));

    if (!groups || !fields) {
        free(groups);
        free(fields);
        return;
    }
    for (size_t i = 0; i < scan->found.count; i++)
        groups[scan->found.items[i].group + 2]++;
    for (size_t i = 2; i < group_count + 2; i++)
        groups[i] += groups[i - 1];
    for (size_t i = 0; i < scan->found.count; i++)
        fields[groups[scan->found.items[i].group + 1]++] = scan->found.items[i].field;
    *references = (struct references){fields, groups};
}

/* Leaves them zeroed if memory runs out. */
static void build(struct references *references, const struct object *object)
{
    struct scan scan = {.object = object, .code = object_code_bounds(object)};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < object->segment_count; i++) {
        if (object->segments[i].executable)
            rc = scan_segment(&scan, object->segments[i].start);
    }
    if (rc == 0)
        group_by_target(references, &scan);
    vector_release(&scan.found);
}

static bool is_short_jump(uint8_t opcode)
{
    return opcode == 0xeb || (opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0;
}

static int visit_short_jumps(const struct object *object, uint64_t from, struct address_range range,
                             reference_visitor *visit, void *context)
{
    const struct segment *segment = object_segment_at(object, range.start);
    uint64_t first = from > segment->start ? from : segment->start;
    struct bytes text = object_bytes(object, first);
    int rc = 0;

    for (size_t at = 1; rc >= 0 && at < text.size && first + at < from + SHORT_REACH; at++) {
        struct reference reference = {first + at, first + at + 1 + (uint64_t)(int8_t)text.data[at],
                                      false};

        if (is_short_jump(text.data[at - 1]) && reference.target >= range.start &&
            reference.target < range.end)
            rc = visit(context, reference);
    }
    return rc;
}

int references_visit(struct references *references, const struct object *object,
                     struct address_range range, reference_visitor *visit, void *context)
{
    size_t first_group = (range.start - object->start) / GROUP_SIZE;
    size_t last_group = (range.end - 1 - object->start) / GROUP_SIZE;
    int rc = 0;

    if (!references->groups)
        build(references, object);
    if (!references->groups)
        return -ENOMEM;
    for (size_t i = references->groups[first_group];
         rc >= 0 && i < references->groups[last_group + 1]; i++) {
        uint64_t field = object->start + references->fields[i];
        const uint8_t *bytes = object_bytes(object, field).data;
        struct reference reference = {field, long_target(bytes, field), bytes[-1] == OPCODE_CALL};

        if (reference.target >= range.start && reference.target < range.end)
            rc = visit(context, reference);
    }
    if (rc >= 0)
        rc = visit_short_jumps(object, range.start - SHORT_REACH, range, visit, context);
    return rc < 0 ? rc : visit_short_jumps(object, range.end, range, visit, context);
}

static int note_call(void *context, struct reference reference)
{
    *(bool *)context |= reference.is_call;
    return 0;
}

int references_find_call(struct references *references, const struct object *object,
                         uint64_t address, bool *found)
{
    *found = false;
    return references_visit(references, object, (struct address_range){address, address + 1},
                            note_call, found);
}

void references_release(struct references *references)
{
    free(references->fields);
    free(references->groups);
}
