#include "output/reads_output.h"

#include "dif/compact.h"
#include "providers/catalog.h"
#include "trace/reads/reads.h"
#include "types/signature.h"

/* One of the probes that have been matched since the last look. */
struct new_probe {
    const struct probe *probe;
    bool has_body;
    bool uses_args;
    bool is_enabled;
    uint32_t epilogue; /* its epid, or 0 */
};

typedef VECTOR(struct new_probe) new_probe_list;

static int list_new_probes(struct reads_output *output, new_probe_list *by_id)
{
    size_t count;
    const struct enabling *matches = script_matches(output->script, &count);

    for (; output->matches_seen < count; output->matches_seen++) {
        const struct enabling *match = &matches[output->matches_seen];

        while (by_id->count <= match->probe->id)
            if (vector_push(by_id, (struct new_probe){0}) < 0)
                return -ENOMEM;

        struct new_probe *new = &by_id->items[match->probe->id];
        new->probe = match->probe;
        new->has_body |= !match->object->is_filled;
        new->uses_args |=
            match->uses_args && (!match->object->is_filled || match->object->predicate_length);
    }

    const struct enabling *enablings = script_enablings(output->script, &count);
    for (size_t epid = output->classes.count; epid <= count; epid++) {
        if (vector_push(&output->classes, NULL) < 0 ||
            vector_push(&output->copies, (struct event_copy){0}) < 0)
            return -ENOMEM;
        if (!epid || enablings[epid - 1].probe->id >= by_id->count)
            continue;

        struct new_probe *new = &by_id->items[enablings[epid - 1].probe->id];
        new->is_enabled = true;
        if (enablings[epid - 1].object->kept_inputs)
            new->epilogue = (uint32_t)epid;
    }
    return 0;
}

static int declare(struct reads_output *output, const struct new_probe *new)
{
    size_t count;
    const struct dif_object *epilogue =
        new->epilogue ? script_enablings(output->script, &count)[new->epilogue - 1].object : NULL;
    struct event_class *class = arena_alloc(&output->arena, sizeof(*class));
    int rc = output->sink
                 ? 0
                 : output->recorder->operations->open_reads(output->recorder, &output->sink);

    if (rc < 0)
        return rc;
    if (!class || reads_describe(class, epilogue ? epilogue->kept_inputs : &(struct dif_inputs){0},
                                 &output->arena) < 0)
        return -ENOMEM;
    class->id = output->class_count++;
    class->probe = new->probe;
    program_writer_add_probe(output->programs, class->id, new->probe, new->uses_args);
    if (epilogue)
        output->classes.items[new->epilogue] = class;
    if (epilogue && dif_compact_size(epilogue) >= 0)
        output->copies.items[new->epilogue] = (struct event_copy){
            class->id, EVENT_HEADER_SIZE + (uint32_t)dif_compact_size(epilogue)};
    return output->sink->operations->declare(output->sink, class);
}

/*
 * A probe at which no clause can run gets a class too, as a replay of the script will name it. The
 * classes are in the order of the probes' ids, which the replay then gives out again.
 */
int reads_output_declare(struct reads_output *output)
{
    new_probe_list by_id = {0};
    int rc = list_new_probes(output, &by_id);

    for (size_t id = 0; rc == 0 && id < by_id.count; id++) {
        const struct new_probe *new = &by_id.items[id];

        if (new->probe && (new->epilogue || (new->has_body && !new->is_enabled)))
            rc = declare(output, new);
    }
    vector_release(&by_id);
    return rc < 0 ? rc : reads_output_describe(output);
}

int reads_output_describe(struct reads_output *output)
{
    struct text *lines = &output->programs->lines;

    if (lines->failed)
        return -ENOMEM;
    if (!output->sink || !lines->length)
        return 0;

    size_t size = lines->length;
    lines->length = 0;
    return output->sink->operations->describe(output->sink, lines->data, size);
}

struct unpacker {
    const uint8_t *next;
    size_t left;
    bool failed;
};

/* Appends the next bytes of the record to `to`, unless that is NULL. */
static void take(struct unpacker *unpacker, size_t size, struct text *to)
{
    unpacker->failed |= size > unpacker->left;
    if (unpacker->failed)
        return;
    if (to)
        text_append(to, unpacker->next, size);
    unpacker->next += size;
    unpacker->left -= size;
}

/* The record may change while it is read, so a count is read once. */
static void take_counted(struct unpacker *unpacker, const struct dif_field *field,
                         struct reads_output *output)
{
    bool is_journal = field->kind == DIF_FIELD_STACK;
    size_t head = is_journal ? sizeof(struct frames) : sizeof(uint16_t);
    struct frames header = {0};

    if (unpacker->left >= head)
        memcpy(&header, unpacker->next, head);
    take(unpacker, head, NULL);
    unpacker->failed |= header.count > UINT16_MAX;
    output->overflows += header.space != 0;
    text_append(&output->payload, &(uint16_t){(uint16_t)header.count}, sizeof(uint16_t));
    take(unpacker, header.count * (is_journal ? sizeof(uint64_t) : 1), &output->payload);
}

static void add_text(struct text *payload, const struct probe *probe, size_t event_offset)
{
    const struct signature *signature = NULL;
    struct text text = {0};
    struct error ignored;
    uint16_t size;

    probe_find_signature(probe, &signature, &ignored);
    if (!payload->failed && signature && signature->print_event) {
        memcpy(&size, payload->data + event_offset, sizeof(size));
        signature->print_event(signature, payload->data + event_offset + sizeof(size), size, &text);
    }
    text_append(payload, text_string(&text), strlen(text_string(&text)) + 1);
    payload->failed |= text.failed;
    text_release(&text);
}

int reads_output_write(struct reads_output *output, const struct record *record,
                       struct recorded_event event)
{
    size_t count;
    const struct enabling *enabling = &script_enablings(output->script, &count)[record->epid - 1];
    const struct dif_object *epilogue = enabling->object;
    struct unpacker unpacker = {record->data, record->size, false};

    output->payload.length = 0;
    for (uint32_t i = 0; i < epilogue->action_count; i++) {
        const struct dif_field *field = epilogue->actions[i].fields.items;

        take(&unpacker, record->is_compact ? 0 : sizeof(uint16_t), NULL);
        if (field->kind == DIF_FIELD_INTEGER)
            take(&unpacker, field->size, &output->payload);
        else
            take_counted(&unpacker, field, output);
    }
    if (unpacker.failed || unpacker.left)
        return -EBADMSG;
    if (epilogue->kept_inputs->has_text)
        add_text(&output->payload, enabling->probe, reads_fixed_size(epilogue->kept_inputs));
    event.class = output->classes.items[record->epid];
    event.payload = text_string(&output->payload);
    event.size = output->payload.length;
    return output->payload.failed ? -ENOMEM : output->sink->operations->write(output->sink, &event);
}

bool reads_output_takes(const struct reads_output *output, const struct event_run *run)
{
    uint32_t id = output->sink && run->size >= EVENT_HEADER_SIZE ? packet_event_id(run->bytes) : 0;

    return id < output->copies.count && output->copies.items[id].size;
}

int reads_output_copy(struct reads_output *output, struct event_run *run)
{
    return output->sink->operations->copy(output->sink, run, output->copies.items,
                                          output->copies.count);
}

void reads_output_release(struct reads_output *output)
{
    arena_release(&output->arena);
    vector_release(&output->classes);
    vector_release(&output->copies);
    text_release(&output->payload);
}
