#include "trace/ctf/foreign_merge.h"

#include "trace/ctf/foreign_child.h"
#include "trace/ctf/foreign_encoder.h"
#include "trace/ctf/foreign_metadata.h"

enum {
    SEND_BYTES = 64 << 10
};

struct lane {
    struct foreign_stream stream;
    const bt_message *event; /* the next to send; NULL at the end */
    const struct foreign_folder *folder;
    const char *name; /* of its first file, as is the number */
    uint32_t file;
    uint64_t class_id;
    struct foreign_tally to_skip;
};

struct merge {
    const struct foreign_input *input;
    const struct foreign_tally *sent; /* NULL on the first attempt */
    struct foreign_encoder encoder;
    struct lane **due; /* the earliest is last */
    size_t due_count;
};

void foreign_send_word(enum wire_kind kind, const char *message)
{
    struct text record = {0};

    wire_begin(&record, kind);
    wire_put_string(&record, message);
    wire_end(&record, 0);
    if (!record.failed)
        foreign_child_send(record.data, record.length);
    text_release(&record);
}

static void flush(struct merge *merge)
{
    struct text *out = &merge->encoder.out;

    if (!out->failed)
        foreign_child_send(out->data, out->length);
    out->length = 0;
}

/* A stream is named after its first file. */
static int identify(const struct merge *merge, struct lane *lane, const bt_stream *stream,
                    struct error *err)
{
    const char *path = bt_stream_get_name(stream);
    const struct foreign_folder *folder = merge->input->folders;
    size_t first = 0;

    lane->class_id = bt_stream_class_get_id(bt_stream_borrow_class_const(stream));
    for (; path && folder < merge->input->folders + merge->input->folder_count;
         first += folder++->file_count) {
        size_t length = strlen(folder->real);

        if (strncmp(path, folder->real, length) != 0 || path[length] != '/')
            continue;
        for (size_t i = 0; i < folder->file_count; i++) {
            if (strcmp(path + length + 1, folder->files[i].name) != 0)
                continue;
            lane->folder = folder;
            lane->name = folder->files[i].name;
            lane->file = (uint32_t)(first + i);
            if (merge->sent)
                lane->to_skip = merge->sent[lane->file];
            return 0;
        }
    }
    return error_set(err, -EBUSY, "a stream has appeared since the trace was opened");
}

static int pass_on(struct merge *merge, struct lane *lane, const bt_message *message,
                   struct error *err)
{
    bt_message_type type = bt_message_get_type(message);
    uint64_t *to_skip =
        type == BT_MESSAGE_TYPE_EVENT ? &lane->to_skip.events : &lane->to_skip.losses;
    int rc = 0;

    if (type == BT_MESSAGE_TYPE_STREAM_BEGINNING)
        rc = identify(merge, lane, bt_message_stream_beginning_borrow_stream_const(message), err);
    if (*to_skip && (type == BT_MESSAGE_TYPE_EVENT || foreign_is_loss(message)))
        --*to_skip;
    else if (rc == 0)
        rc = foreign_encode(&merge->encoder, message, lane->file, err);
    bt_message_put_ref(message);
    if (merge->encoder.out.length >= SEND_BYTES)
        flush(merge);
    return rc;
}

/* Moves to the lane's next event. */
static int advance(struct merge *merge, struct lane *lane, struct error *err)
{
    const bt_message *message;
    int rc;

    lane->event = NULL;
    while ((rc = foreign_stream_next(&lane->stream, &message, err)) > 0) {
        if (bt_message_get_type(message) == BT_MESSAGE_TYPE_EVENT) {
            lane->event = message;
            return 0;
        }
        rc = pass_on(merge, lane, message, err);
        if (rc < 0)
            return rc;
    }
    foreign_stream_close(&lane->stream);
    if (rc == 0 || !merge->sent)
        return rc;
    if (lane->name)
        error_prefix(err, "cannot read %s/%s after %ju events", lane->folder->path, lane->name,
                     (uintmax_t)lane->stream.events);
    foreign_send_word(WIRE_DAMAGE, err->message);
    return 0;
}

/* Ties fall as with babeltrace2, wherever its choice does not hang on the order of a directory. */
static bool is_before(const struct lane *one, const struct lane *other)
{
    if (one->stream.time != other->stream.time)
        return one->stream.time < other->stream.time;
    if (one->folder == other->folder && one->class_id != other->class_id)
        return one->class_id < other->class_id;
    return one->file < other->file;
}

static void enqueue(struct merge *merge, struct lane *lane)
{
    if (!lane->event)
        return;

    size_t at = merge->due_count++;
    for (; at && is_before(merge->due[at - 1], lane); at--)
        merge->due[at] = merge->due[at - 1];
    merge->due[at] = lane;
}

/* An event that overruns its packet is noticed only after it, so it waits for what follows. */
static int send_events(struct merge *merge, struct error *err)
{
    int rc = 0;

    while (rc == 0 && merge->due_count) {
        struct lane *lane = merge->due[--merge->due_count];
        const bt_message *event = lane->event;

        rc = advance(merge, lane, err);
        if (rc == 0)
            rc = pass_on(merge, lane, event, err);
        enqueue(merge, lane);
    }
    return rc;
}

static int send_all(const struct foreign_graph *graph, void *context, struct error *err)
{
    struct merge *merge = context;
    struct arena *arena = &merge->encoder.arena;
    struct lane *lanes = arena_array(arena, graph->stream_count + 1, sizeof(*lanes));

    merge->due = arena_array(arena, graph->stream_count + 1, sizeof(struct lane *));

    int rc = lanes && merge->due ? 0 : error_no_memory(err);
    for (size_t i = 0; rc == 0 && i < graph->stream_count; i++) {
        rc = foreign_stream_open(&lanes[i].stream, graph, i, err);
        if (rc == 0)
            rc = advance(merge, &lanes[i], err);
        enqueue(merge, &lanes[i]);
    }
    if (rc == 0)
        rc = send_events(merge, err);
    flush(merge);
    return rc;
}

/* The library would pass over some of these faults, and loop for ever at others. */
static bool looks_sound(const struct foreign_folder *folder)
{
    struct foreign_metadata metadata;
    struct error err;
    bool is_sound = foreign_metadata_read(&metadata, folder->real) == 0 && !metadata.fault;

    foreign_metadata_release(&metadata);
    for (size_t i = 0; is_sound && i < folder->file_count; i++)
        is_sound = foreign_folder_check_index(folder, &folder->files[i], &err) == 0;
    return is_sound;
}

void foreign_send_sound(const struct foreign_input *input)
{
    struct merge merge = {.input = input, .encoder.wishes = input->wishes};
    struct error err;

    for (size_t i = 0; i < input->folder_count; i++)
        if (!looks_sound(&input->folders[i]))
            return;
    if (foreign_graph_run(input, send_all, &merge, &err) == 0)
        foreign_send_word(WIRE_END, "");
}

void foreign_send_rest(const struct foreign_input *input, const struct foreign_tally *sent)
{
    struct merge merge = {.input = input, .encoder.wishes = input->wishes, .sent = sent};
    struct error err;

    if (foreign_graph_run(input, send_all, &merge, &err) < 0) {
        error_prefix(&err, "cannot read the trace %s", input->folders->path);
        foreign_send_word(WIRE_DAMAGE, err.message);
    }
    foreign_send_word(WIRE_END, "");
}
