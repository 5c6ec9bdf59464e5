#include "output/value.h"

#include <string.h>

#include "engine/engine.h"
#include "output/names.h"
#include "output/recorded_names.h"
#include "types/signature.h"

struct input {
    const uint8_t *next;
    size_t left;
};

static const void *take(struct input *input, size_t size)
{
    if (size > input->left)
        return NULL;
    input->next += size;
    input->left -= size;
    return input->next - size;
}

static int read_integer(struct input *input, struct value *value)
{
    uint32_t size = value->field->size;
    const void *bytes = take(input, size);

    if (!bytes)
        return -EBADMSG;
    if (size == sizeof(uint64_t)) {
        memcpy(&value->integer, bytes, sizeof(uint64_t));
        return 0;
    }
    if (size == sizeof(uint32_t))
        memcpy(&value->integer, bytes, sizeof(uint32_t));
    else
        memcpy(&value->integer, bytes, size);
    value->integer = value_extend(value->integer, 8 * size, value->field->is_signed);
    return 0;
}

static int read_probe_name(const struct value_context *context, struct input *input,
                           struct value *value)
{
    if (read_integer(input, value) < 0)
        return -EBADMSG;

    const struct probe *probe = catalog_find(context->catalog, (uint32_t)value->integer);
    if (!probe)
        return -EBADMSG;

    const char *parts[] = {probe->provider, probe->module, probe->function, probe->name};
    value->bytes = parts[value->field->name_part - VARIABLE_PROBEPROV];
    value->size = strnlen(value->bytes, context->program->strsize);
    return 0;
}

static int read_string(struct input *input, struct value *value)
{
    size_t most = value->field->size < input->left ? value->field->size : input->left;

    value->size = strnlen((const char *)input->next, most);
    value->bytes = value->size < most ? take(input, value->size + 1) : NULL;
    return value->bytes ? 0 : -EBADMSG;
}

struct space *value_space(const struct value_context *context, uint32_t number)
{
    return context->engine ? context->engine->operations->space(context->engine, number) : NULL;
}

static enum name_detail detail_of(const struct value_context *context, enum dif_field_kind kind,
                                  const struct frames *frames, uint32_t index)
{
    if (kind == DIF_FIELD_MODULE)
        return NAME_MODULE;
    if (context->options->noresolve && frames->space != 0)
        return NAME_UNRESOLVED;
    if (kind == DIF_FIELD_SYMBOL)
        return NAME_FUNCTION;
    return index ? NAME_RETURN_ADDRESS : NAME_ADDRESS;
}

/* The names may yet move, so this leaves their offset in the value's integer. */
static int read_frames(struct decoder *decoder, struct input *input, struct value *value)
{
    enum dif_field_kind kind = value->field->kind;
    const void *header = take(input, sizeof(struct frames));
    struct frames frames;

    if (!header)
        return -EBADMSG;
    memcpy(&frames, header, sizeof(frames));

    size_t size = frames.count * sizeof(uint64_t);
    const uint8_t *addresses = take(input, size);
    if (!addresses || sizeof(frames) + size > value->field->size)
        return -EBADMSG;

    struct space *space = value_space(decoder->context, frames.space);
    const struct named_value named = {kind, frames.space, addresses, frames.count};
    value->integer = decoder->names.length;
    if (recorded_names_append(decoder->context, named, &decoder->names))
        frames.count = 0;
    if (kind == DIF_FIELD_STACK && space && frames.space && !decoder->context->options->noresolve) {
        struct user_stack stack = {
            space, addresses, frames.count,
            (uint32_t)((value->field->size - sizeof(frames)) / sizeof(uint64_t))};

        stack_names_append(&decoder->namer, decoder->context->options, &stack, &decoder->names);
        frames.count = 0;
    }
    for (uint32_t i = 0; i < frames.count; i++) {
        uint64_t address;

        memcpy(&address, addresses + i * sizeof(address), sizeof(address));
        names_append(&decoder->names, space, address,
                     detail_of(decoder->context, kind, &frames, i));
        if (kind == DIF_FIELD_STACK)
            text_append(&decoder->names, "\n", 1);
    }
    recorded_names_keep(decoder->context, named, &decoder->names, value->integer);
    value->size = decoder->names.length - value->integer;
    return decoder->names.failed ? -ENOMEM : 0;
}

/* As with frames, this leaves the text's offset in the value's integer. */
static int read_event(struct decoder *decoder, struct input *input, struct value *value)
{
    const struct signature *printer = value->field->printer;
    uint32_t size = value->field->size;
    const void *event;

    if (value->field->kind == DIF_FIELD_EVENT) {
        const uint8_t *prefix = take(input, sizeof(uint16_t));

        size = prefix ? (uint32_t)(prefix[0] | prefix[1] << 8) : UINT32_MAX;
    }
    event = take(input, size);
    if (!event)
        return -EBADMSG;
    value->event = event;
    value->event_size = size;
    if (decoder->context->keeps_events) {
        value->bytes = event;
        value->size = size;
        return 0;
    }
    value->integer = decoder->names.length;
    printer->print_event(printer, event, size, &decoder->names);
    value->size = decoder->names.length - value->integer;
    return decoder->names.failed ? -ENOMEM : 0;
}

static bool is_named(const struct dif_field *field)
{
    return field->printer || dif_field_encoding(field) == ENCODE_FRAMES;
}

static int read_value(struct decoder *decoder, struct input *input, struct value *value)
{
    if (value->field->printer)
        return read_event(decoder, input, value);
    switch (value->field->kind) {
    case DIF_FIELD_INTEGER:
    case DIF_FIELD_FLOAT:
        return read_integer(input, value);
    case DIF_FIELD_PROBE_NAME:
        return read_probe_name(decoder->context, input, value);
    case DIF_FIELD_CONSTANT:
        value->bytes = value->field->text;
        value->size = strlen(value->bytes);
        return 0;
    case DIF_FIELD_STRING:
        return read_string(input, value);
    case DIF_FIELD_BYTES:
        value->size = value->field->size;
        value->bytes = take(input, value->size);
        return value->bytes ? 0 : -EBADMSG;
    default:
        return read_frames(decoder, input, value);
    }
}

int decoder_read(struct decoder *decoder, const struct dif_fields *fields, const uint8_t **cursor,
                 const uint8_t *end)
{
    struct input input = {*cursor, (size_t)(end - *cursor)};
    bool has_names = false;

    if (fields->count > decoder->values.capacity &&
        vector_reserve(&decoder->values, fields->count) < 0)
        return -ENOMEM;
    decoder->values.count = fields->count;
    decoder->names.length = 0;

    struct value *values = decoder->values.items;
    for (uint32_t i = 0; i < fields->count; i++) {
        values[i] = (struct value){.field = &fields->items[i]};
        has_names |= is_named(values[i].field);

        int rc = read_value(decoder, &input, &values[i]);
        if (rc < 0)
            return rc;
    }
    for (uint32_t i = 0; has_names && i < fields->count; i++)
        if (is_named(values[i].field) && !values[i].bytes)
            values[i].bytes = text_string(&decoder->names) + values[i].integer;
    *cursor = input.next;
    return 0;
}

void decoder_release(struct decoder *decoder)
{
    vector_release(&decoder->values);
    text_release(&decoder->names);
    stack_namer_release(&decoder->namer);
}

double value_real(uint64_t bits, uint64_t size)
{
    float single;
    double real;

    memcpy(&single, &bits, sizeof(single));
    memcpy(&real, &bits, sizeof(real));
    return size == sizeof(single) ? single : real;
}
