/*
 * A protocol buffer's fields may come in any order, so each string, function and location is
 * appended to the profile when it is first used.
 */
#include "output/formats/pprof.h"

#include <limits.h>
#include <string.h>
#include <zlib.h>

#include "output/escape.h"

/* The numbers of the fields that are used, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,

    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2,

    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_STRING = 2,

    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,

    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
};

enum {
    WIRE_VARINT = 0,
    WIRE_LENGTH = 2,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    GZIP_MEMORY_LEVEL = 8
};

static void put_varint(struct text *out, uint64_t number)
{
    for (; number >> 7; number >>= 7)
        text_append(out, &(uint8_t){(uint8_t)(number | 0x80)}, 1);
    text_append(out, &(uint8_t){(uint8_t)number}, 1);
}

static void put_number(struct text *out, unsigned field, uint64_t number)
{
    put_varint(out, field << 3 | WIRE_VARINT);
    put_varint(out, number);
}

/* Makes a field of `inner`, which is a string or a message, and empties it. */
static void put_inner(struct text *out, unsigned field, struct text *inner)
{
    put_varint(out, field << 3 | WIRE_LENGTH);
    put_varint(out, inner->length);
    text_append(out, inner->data, inner->length);
    out->failed |= inner->failed;
    inner->length = 0;
}

/* Gives the key the next id, from 1, unless it has one. Returns whether it is new. */
static bool find_id(struct pprof *pprof, struct map *ids, const char *key, size_t length,
                    uint64_t *id)
{
    *id = (uintptr_t)map_get(ids, key, length);
    if (*id)
        return false;
    *id = ids->count + 1;
    pprof->message.failed |= map_put(ids, key, length, (void *)(uintptr_t)*id) < 0;
    return true;
}

/* The table starts with the empty string, and readers insist that its strings are UTF-8. */
static uint64_t intern(struct pprof *pprof, const char *bytes, size_t length)
{
    uint64_t index = 0;

    if (!pprof->strings.count && length)
        put_inner(&pprof->message, PROFILE_STRING, &pprof->scratch);
    if (length && find_id(pprof, &pprof->strings, bytes, length, &index)) {
        escape_for_terminal(&pprof->scratch, bytes, length);
        put_inner(&pprof->message, PROFILE_STRING, &pprof->scratch);
    }
    return index;
}

static uint64_t find_mapping(struct pprof *pprof, const char *module, size_t length)
{
    uint64_t id;

    if (find_id(pprof, &pprof->mappings, module, length, &id)) {
        uint64_t file = intern(pprof, module, length);

        put_number(&pprof->scratch, MAPPING_ID, id);
        put_number(&pprof->scratch, MAPPING_FILE, file);
        put_number(&pprof->scratch, MAPPING_HAS_FUNCTIONS, true);
        put_inner(&pprof->message, PROFILE_MAPPING, &pprof->scratch);
    }
    return id;
}

/* Each location has a function of its own, with the same id. A bare address keeps its module. */
static void add_location(struct pprof *pprof, uint64_t id, const char *frame, size_t length)
{
    const char *tick = memchr(frame, '`', length);
    size_t module_length = tick ? (size_t)(tick - frame) : 0;
    bool is_address = tick && length - module_length > 2 && memcmp(tick, "`0x", 3) == 0;
    size_t skipped = tick && !is_address ? module_length + 1 : 0;
    uint64_t mapping = find_mapping(pprof, frame, module_length);
    uint64_t name = intern(pprof, frame + skipped, length - skipped);
    struct text line = {0};

    put_number(&pprof->scratch, FUNCTION_ID, id);
    put_number(&pprof->scratch, FUNCTION_NAME, name);
    put_inner(&pprof->message, PROFILE_FUNCTION, &pprof->scratch);

    put_number(&line, LINE_FUNCTION, id);
    put_number(&pprof->scratch, LOCATION_ID, id);
    put_number(&pprof->scratch, LOCATION_MAPPING, mapping);
    put_inner(&pprof->scratch, LOCATION_LINE, &line);
    put_inner(&pprof->message, PROFILE_LOCATION, &pprof->scratch);
    text_release(&line);
}

void pprof_add_frame(struct pprof *pprof, struct text *place, const char *frame, size_t length)
{
    uint64_t id;

    if (find_id(pprof, &pprof->locations, frame, length, &id))
        add_location(pprof, id, frame, length);
    put_number(place, SAMPLE_LOCATION, id);
}

void pprof_add_label(struct pprof *pprof, struct text *place, const char *key, const char *text,
                     size_t length)
{
    uint64_t key_index = intern(pprof, key, strlen(key));
    uint64_t text_index = intern(pprof, text, length);

    put_number(&pprof->scratch, LABEL_KEY, key_index);
    put_number(&pprof->scratch, LABEL_STRING, text_index);
    put_inner(place, SAMPLE_LABEL, &pprof->scratch);
}

static void put_value_type(struct pprof *pprof, unsigned field, const char *type, const char *unit)
{
    uint64_t type_index = intern(pprof, type, strlen(type));
    uint64_t unit_index = intern(pprof, unit, strlen(unit));

    put_number(&pprof->scratch, VALUE_TYPE_TYPE, type_index);
    put_number(&pprof->scratch, VALUE_TYPE_UNIT, unit_index);
    put_inner(&pprof->message, field, &pprof->scratch);
}

void pprof_add_sample_type(struct pprof *pprof, const char *type, const char *unit)
{
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, type, unit);
}

void pprof_add_sample(struct pprof *pprof, const char *place, size_t place_size,
                      const int64_t *values, size_t value_count)
{
    text_append(&pprof->scratch, place, place_size);
    for (size_t i = 0; i < value_count; i++)
        put_number(&pprof->scratch, SAMPLE_VALUE, (uint64_t)values[i]);
    put_inner(&pprof->message, PROFILE_SAMPLE, &pprof->scratch);
}

void pprof_set_period(struct pprof *pprof, const char *type, const char *unit, int64_t period)
{
    put_value_type(pprof, PROFILE_PERIOD_TYPE, type, unit);
    put_number(&pprof->message, PROFILE_PERIOD, (uint64_t)period);
}

void pprof_set_time(struct pprof *pprof, int64_t start, int64_t duration)
{
    put_number(&pprof->message, PROFILE_TIME, (uint64_t)start);
    put_number(&pprof->message, PROFILE_DURATION, (uint64_t)duration);
}

void pprof_write(struct pprof *pprof, struct text *out)
{
    z_stream stream = {.next_in = (Bytef *)pprof->message.data,
                       .avail_in = (uInt)pprof->message.length};

    /* A protocol buffer may not be longer than this. */
    if (pprof->message.failed || pprof->message.length > INT_MAX ||
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        out->failed = true;
        return;
    }
    stream.avail_out = (uInt)deflateBound(&stream, stream.avail_in);
    stream.next_out = (Bytef *)text_extend(out, stream.avail_out);
    if (stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END)
        out->length -= stream.avail_out;
    else
        out->failed = true;
    deflateEnd(&stream);
}

void pprof_release(struct pprof *pprof)
{
    text_release(&pprof->message);
    text_release(&pprof->scratch);
    map_release(&pprof->strings);
    map_release(&pprof->mappings);
    map_release(&pprof->locations);
}
