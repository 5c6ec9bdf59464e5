/*
 * packets.c - a stream is in several files if its tracer rotated them, and the files of two
 * snapshots may overlap. So the files are merged packet by packet, and a copy is passed over.
 */
#include "trace/ctf/packets.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "trace/ctf/index.h"

/* A packet that says that it is longer, and longer than its file, is damaged and not cut short. */
#define MOST_LIKELY_BYTES (UINT64_C(1) << 32)

enum {
    PAGE = 4096,
    READ_SIZE = 128 << 10,
    MOST_EVENT_BYTES = 1 << 29,
    MOST_OPEN_FILES = 128 /* with more streams, each opens its file whenever it reads */
};

static bool has(const struct ctf_packet *packet, enum ctf_role role)
{
    return packet->roles.seen & 1U << role;
}

static int damaged(const struct ctf_file *file, uint64_t offset, const char *why, struct error *err)
{
    return error_set(err, -EBADMSG, "%s is damaged at offset %" PRIu64 ": %s", file->path, offset,
                     why);
}

static int cut_short(const struct ctf_file *file, uint64_t offset, struct error *err)
{
    return error_set(err, -EBADMSG, "%s is cut short at offset %" PRIu64, file->path, offset);
}

static void close_file(struct ctf_packets *packets)
{
    if (packets->fd >= 0)
        close(packets->fd);
    packets->fd = -1;
}

/* Reads from the page that holds `start`, up to `end` or the end of the file. */
static int fill_window(struct ctf_packets *packets, struct ctf_file *file, uint64_t start,
                       uint64_t end, struct error *err)
{
    struct text *window = &packets->window;
    size_t size = (end < file->size ? end : file->size) - (start - start % PAGE);

    if (packets->open_file != file)
        close_file(packets);
    packets->open_file = file;
    packets->window_offset = start - start % PAGE;
    window->length = 0;
    if (packets->fd < 0 && (packets->fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return error_errno(err, "cannot read %s", file->path);
    if (!text_extend(window, size + CTF_SLACK))
        return error_no_memory(err);
    for (window->length = 0; window->length < size;) {
        ssize_t got = pread(packets->fd, window->data + window->length, size - window->length,
                            (off_t)(packets->window_offset + window->length));

        if (got == 0)
            return cut_short(file, packets->window_offset + window->length, err);
        if (got < 0 && errno != EINTR)
            return error_errno(err, "cannot read %s", file->path);
        window->length += got < 0 ? 0 : (size_t)got;
    }
    memset(window->data + size, 0, CTF_SLACK);
    if (packets->trace->sources.count > MOST_OPEN_FILES)
        close_file(packets);
    return 0;
}

static void place_cursor(struct ctf_packets *packets, uint64_t at)
{
    const struct ctf_packet *packet = &packets->current;
    uint64_t in_window = 8 * (packets->window_offset + packets->window.length - packet->offset);

    packets->cursor = (struct ctf_cursor){
        .bytes = (const uint8_t *)packets->window.data,
        .origin = packets->window_offset - packet->offset,
        .at = at,
        .limit = in_window < packet->content_end ? in_window : packet->content_end,
        .slots = packets->slots.items,
        .roles = &packets->roles,
    };
}

/* For a cursor that failed in the header or the event at `start`. Returns 0 to try again. */
static int widen_window(struct ctf_packets *packets, uint64_t start, size_t least,
                        struct error *err)
{
    const struct ctf_cursor *cursor = &packets->cursor;
    const struct ctf_packet *packet = &packets->current;
    struct ctf_file *file = packet->file;
    uint64_t offset = packet->offset + start / 8;
    uint64_t size = (cursor->needed + 7) / 8 - start / 8;

    if (cursor->fault)
        return damaged(file, offset, cursor->fault, err);
    if (packet->has_length && cursor->needed > packet->content_end)
        return damaged(file, offset, "an event overruns its packet", err);
    if (size > file->size - offset)
        return cut_short(file, offset, err);
    if (size > MOST_EVENT_BYTES)
        return damaged(file, offset, "an event has more than 512 MiB", err);

    int rc = fill_window(
        packets, file, offset,
        2 * size > least - PAGE ? offset + 2 * size : offset - offset % PAGE + least, err);
    if (rc == 0)
        place_cursor(packets, start);
    return rc;
}

static bool decode_header(struct ctf_packets *packets)
{
    struct ctf_packet *packet = &packets->current;
    const struct ctf_layout *layout = packet->file->layout;
    struct ctf_cursor *cursor = &packets->cursor;
    const uint64_t *values = packet->roles.values;

    packet->roles = (struct ctf_roles){.values[CTF_CLOCK] = packets->roles.values[CTF_CLOCK]};
    cursor->roles = &packet->roles;

    bool is_whole = !layout->packet_header || ctf_decode(cursor, layout->packet_header, NULL);
    if (has(packet, CTF_MAGIC) && values[CTF_MAGIC] != PACKET_MAGIC)
        cursor->fault = "no packet starts there";
    if (!is_whole || cursor->fault)
        return false;
    packet->stream = has(packet, CTF_STREAM_CLASS_ID)
                         ? ctf_find_stream(layout, values[CTF_STREAM_CLASS_ID])
                         : layout->only_stream;
    if (!packet->stream)
        cursor->fault = "the metadata lacks the packet's class of stream";
    return packet->stream &&
           ctf_pass_segments(cursor, packet->stream->packet_context, packets->marks.items);
}

/* Each returns what is wrong, or NULL. */
static const char *find_length(struct ctf_packet *packet, uint64_t header_end)
{
    const uint64_t *values = packet->roles.values;
    uint64_t total = values[has(packet, CTF_TOTAL_LENGTH) ? CTF_TOTAL_LENGTH : CTF_CONTENT_LENGTH];

    packet->has_length = has(packet, CTF_TOTAL_LENGTH) || has(packet, CTF_CONTENT_LENGTH);
    if (!packet->has_length)
        return NULL;
    packet->content_end = has(packet, CTF_CONTENT_LENGTH) ? values[CTF_CONTENT_LENGTH] : total;
    if (packet->content_end > total || packet->content_end < header_end ||
        (total % 8 && has(packet, CTF_TOTAL_LENGTH)) ||
        (total / 8 > packet->size && total / 8 > MOST_LIKELY_BYTES))
        return "the packet's lengths cannot be right";
    packet->size = (total + 7) / 8;
    return NULL;
}

/* A packet that was never finished, as after a crash, has an end of 0. */
static const char *find_times(struct ctf_packet *packet)
{
    const struct ctf_clock *clock = packet->stream->class->clock;
    const uint64_t *values = packet->roles.values;
    uint64_t end = values[CTF_END_CLOCK];
    bool has_end = packet->roles.lengths[CTF_END_CLOCK] == 64 && end && end != UINT64_MAX;

    if (!clock)
        return NULL;
    if ((has(packet, CTF_CLOCK) && !ctf_clock_time(clock, values[CTF_CLOCK], &packet->begin)) ||
        (has_end && !ctf_clock_time(clock, end, &packet->end)))
        return "the packet's time does not fit in 64 bits of nanoseconds";
    if (packet->end < packet->begin)
        return "the packet ends before it begins";
    if (!packet->file->layout->trusts_end_times)
        packet->end = INT64_MAX;
    return NULL;
}

static int make_room(struct ctf_packets *packets, const struct ctf_layout *layout)
{
    if (vector_reserve(&packets->slots, layout->slot_count) < 0 ||
        vector_reserve(&packets->marks, layout->mark_count + 1) < 0)
        return -ENOMEM;
    while (packets->slots.count < layout->slot_count)
        packets->slots.items[packets->slots.count++] = 0;
    return 0;
}

int ctf_packets_peek(struct ctf_packets *packets, struct ctf_file *file, struct error *err)
{
    struct ctf_packet *packet = &packets->current;
    /* Until the first event, and before the trace's window of time, headers are all that is read.
     */
    size_t least = packets->time > packets->trace->begin ? READ_SIZE : 2 * PAGE;
    int rc = make_room(packets, file->layout) < 0 ? error_no_memory(err) : 0;

    *packet = (struct ctf_packet){.file = file,
                                  .offset = file->next,
                                  .size = file->size - file->next,
                                  .content_end = 8 * (file->size - file->next),
                                  .begin = INT64_MIN,
                                  .end = INT64_MAX};
    if (rc == 0 && (packets->open_file != file || packet->offset < packets->window_offset ||
                    packet->offset >= packets->window_offset + packets->window.length))
        rc = fill_window(packets, file, packet->offset, packet->offset + least, err);
    if (rc == 0)
        place_cursor(packets, 0);
    while (rc == 0 && !decode_header(packets))
        rc = widen_window(packets, 0, least, err);
    if (rc < 0)
        return rc;

    const char *fault = find_length(packet, packets->cursor.at) ?: find_times(packet);
    if (!fault && !packet->size)
        fault = "the packet is empty";
    return fault ? damaged(file, packet->offset, fault, err) : 0;
}

void ctf_packets_init(struct ctf_packets *packets, struct trace *trace)
{
    *packets = (struct ctf_packets){
        .trace = trace, .time = INT64_MIN, .fd = -1, .window.is_page_aligned = true};
}

int ctf_packets_add_file(struct ctf_packets *packets, const struct ctf_packet *first)
{
    uint64_t rank = first->roles.values[CTF_SEQUENCE_NUMBER] << 24 | packets->files.heap.count;

    return merge_add(&packets->files, first->file, first->begin, rank);
}

/* Ends the first file, whose packet is the current one. `rc` is negative after damage. */
static void end_file(struct ctf_packets *packets, int rc, const struct error *err)
{
    if (rc < 0) {
        trace_note_damage(packets->trace, rc, err);
        packets->previous.roles.seen &= ~(1U << CTF_SEQUENCE_NUMBER);
    }
    merge_remove_first(&packets->files);
    packets->current = (struct ctf_packet){0};
    packets->cursor.at = 0;
}

static void leave_packet(struct ctf_packets *packets, struct error *err)
{
    const struct ctf_packet *packet = &packets->current;
    struct ctf_file *file = packet->file;

    if (packet->size > file->size - packet->offset) {
        end_file(packets, cut_short(file, file->size, err), err);
        return;
    }
    file->next += packet->size;
    packets->trace->bytes_read += packet->size;
    if (file->next == file->size)
        end_file(packets, ctf_check_index(file->path, file->size, err), err);
    packets->current.file = NULL;
}

static bool is_copy(const struct ctf_packet *packet, const struct ctf_packet *previous)
{
    if (!previous->file || previous->file == packet->file || packet->begin != previous->begin)
        return false;
    if (has(packet, CTF_SEQUENCE_NUMBER))
        return packet->roles.values[CTF_SEQUENCE_NUMBER] <=
               previous->roles.values[CTF_SEQUENCE_NUMBER];
    return previous->file->folder != packet->file->folder && packet->size == previous->size &&
           packet->roles.values[CTF_END_CLOCK] == previous->roles.values[CTF_END_CLOCK];
}

/* How far a counter has moved since the previous packet. A narrow one may have wrapped. */
static uint64_t counted(const struct ctf_packets *packets, enum ctf_role role)
{
    const struct ctf_roles *now = &packets->current.roles;
    uint64_t before = packets->previous.roles.values[role];

    if (now->lengths[role] == 64 && now->values[role] < before)
        return 0;
    return (now->values[role] - before) & UINT64_MAX >> (64 - now->lengths[role]);
}

/* The first packet that we have may not be the stream's, and its count may be of older losses. */
static void count_losses(const struct ctf_packets *packets)
{
    const struct ctf_packet *packet = &packets->current;
    struct trace_losses *losses = &packets->trace->losses;
    uint64_t events =
        has(packet, CTF_DISCARDED_EVENTS) ? counted(packets, CTF_DISCARDED_EVENTS) : 0;

    if (events && !packets->previous.file && packet->roles.values[CTF_SEQUENCE_NUMBER]) {
        events = 1;
        losses->is_inexact = true;
    }
    losses->events += events;
    if (has(packet, CTF_SEQUENCE_NUMBER) && has(&packets->previous, CTF_SEQUENCE_NUMBER) &&
        counted(packets, CTF_SEQUENCE_NUMBER))
        losses->packets += counted(packets, CTF_SEQUENCE_NUMBER) - 1;
}

static int check_order(const struct ctf_packets *packets, struct error *err)
{
    const struct ctf_packet *packet = &packets->current;
    const struct ctf_packet *previous = &packets->previous;

    if (packet->begin != INT64_MIN &&
        (packet->begin < packets->time || (previous->file && packet->begin < previous->begin)))
        return damaged(packet->file, packet->offset,
                       "the packet there is earlier than the one before it", err);
    return 0;
}

/* The window moves on, so the fields of the packet's context are read from a copy. */
static int enter_packet(struct ctf_packets *packets, struct error *err)
{
    struct text *copy = &packets->context_bytes;
    uint64_t header_end = packets->cursor.at;

    copy->length = 0;
    text_append(copy, packets->window.data + (packets->current.offset - packets->window_offset),
                (header_end + 7) / 8 + CTF_SLACK);
    if (copy->failed)
        return error_no_memory(err);
    packets->context = (struct ctf_cursor){
        .bytes = (const uint8_t *)copy->data, .limit = header_end, .slots = packets->slots.items};
    place_cursor(packets, header_end);
    return 0;
}

/* Returns 1 if the file's next packet has been entered, and 0 if it is not to be, or not yet. */
static int try_file(struct ctf_packets *packets, struct ctf_file *file, struct error *err)
{
    const struct trace *trace = packets->trace;
    const struct ctf_packet *packet = &packets->current;
    int rc = ctf_packets_peek(packets, file, err);

    if (rc < 0)
        return rc;
    merge_advance_first(&packets->files, packet->begin);
    if (merge_first(&packets->files) != file) {
        packets->current.file = NULL;
        return 0;
    }
    if (is_copy(packet, &packets->previous))
        return 0;
    rc = check_order(packets, err);
    if (rc < 0)
        return rc;

    bool is_wanted = packet->end >= trace->begin;
    if (is_wanted)
        count_losses(packets);
    packets->previous = *packet;
    packets->roles.values[CTF_CLOCK] = packet->roles.values[is_wanted ? CTF_CLOCK : CTF_END_CLOCK];
    return is_wanted ? enter_packet(packets, err) ?: 1 : 0;
}

bool ctf_packets_next(struct ctf_packets *packets, struct error *err)
{
    for (;;) {
        if (packets->current.file)
            leave_packet(packets, err);

        struct ctf_file *file = merge_first(&packets->files);
        if (!file) {
            ctf_packets_release(packets);
            return false;
        }

        int rc = try_file(packets, file, err);
        if (rc > 0)
            return true;
        if (rc < 0)
            end_file(packets, rc, err);
    }
}

void ctf_packets_recover(struct ctf_packets *packets, uint64_t start, struct error *err)
{
    const struct ctf_packet *packet = &packets->current;

    /* Without a length, the last byte's spare bits cannot be told from an event until now. */
    if (!packet->has_length && !packets->cursor.fault && packet->content_end - start < 8) {
        packets->cursor.at = packet->content_end;
        return;
    }

    int rc = widen_window(packets, start, READ_SIZE, err);
    if (rc < 0)
        end_file(packets, rc, err);
}

void ctf_packets_release(struct ctf_packets *packets)
{
    close_file(packets);
    merge_release(&packets->files);
    text_release(&packets->window);
    text_release(&packets->context_bytes);
    vector_release(&packets->slots);
    vector_release(&packets->marks);
    ctf_packets_init(packets, packets->trace);
}
