#include "trace/recorder/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "trace/recorder/checksum.h"

enum {
    /* In a longer pause, another thread may have had the CPU, and its events want this stream. */
    LONGEST_LEADING_PAUSE = 2000,
    READ_AHEAD = 2048
};

/* From the end of what is pending to the next multiple of a page; 0 at one. */
static size_t left_in_page(const struct stream *stream)
{
    return -(stream->written + stream->pending.length) % PACKET_PAGE;
}

static void open_packet(struct stream *stream, size_t room)
{
    stream->is_open = true;
    stream->start = stream->pending.length;
    text_extend(&stream->pending, sizeof(stream->header));
    stream->limit = stream->pending.length + left_in_page(stream);
    if (room > left_in_page(stream))
        stream->limit = stream->pending.length + room;
    stream->header.magic = PACKET_MAGIC;
    stream->header.begin = stream->header.end;
}

/* Writes the header of the packet at `packet`, which will lie at `offset` in the file. */
static void seal(const struct stream *stream, struct packet_header header, char *packet,
                 uint64_t offset)
{
    header.place = stream->first_place + (uint32_t)offset;
    memcpy(packet, &header, sizeof(header));
    memcpy(packet + offsetof(struct packet_header, checksum),
           &(uint32_t){packet_checksum(packet, header.content_bits / 8)}, sizeof(uint32_t));
}

/* Pads to the page's end unless another packet, with `room` for events, would fit before it. */
static void close_packet(struct stream *stream, size_t room)
{
    struct text *pending = &stream->pending;
    size_t content = pending->length - stream->start;

    if (!stream->is_open)
        return;
    stream->is_open = false;
    if (content > PACKET_PAGE) { /* Its last page must have room for an empty packet. */
        stream->has_large_packet = true;
        if (left_in_page(stream) > PACKET_PAGE - sizeof(stream->header))
            text_fill(pending, 0, sizeof(stream->header));
    }
    if (left_in_page(stream) < sizeof(stream->header) + room)
        text_fill(pending, 0, left_in_page(stream));
    if (pending->failed)
        return;

    stream->header.content_bits = (uint32_t)(8 * content);
    stream->header.packet_bits = (uint32_t)(8 * (pending->length - stream->start));
    seal(stream, stream->header, pending->data + stream->start, stream->written + stream->start);
}

void stream_close(struct stream *stream)
{
    close_packet(stream, 0);
}

static void add_empty_packet(struct stream *stream, size_t room)
{
    open_packet(stream, 0);
    close_packet(stream, room);
}

/* Leaves a packet open that can take an event. */
static void make_room(struct stream *stream, const struct event_thread *thread, uint64_t time,
                      size_t size)
{
    const char *current = (char *)&stream->header + offsetof(struct packet_header, thread);

    if (stream->is_open && stream->pending.length + size <= stream->limit &&
        time - stream->header.end <= UINT32_MAX && memcmp(thread, current, sizeof(*thread)) == 0)
        return;
    close_packet(stream, size);
    stream->header.end = time;
    stream->header.thread = *thread;
    if (left_in_page(stream) && left_in_page(stream) < sizeof(stream->header) + size)
        add_empty_packet(stream, size);
    open_packet(stream, size);
}

void stream_add(struct stream *stream, const struct recorded_event *event)
{
    uint64_t time = event->time;
    size_t size = EVENT_HEADER_SIZE + event->size;

    make_room(stream, &event->thread, time, size);

    char *to = text_extend(&stream->pending, size);
    if (!to)
        return;
    packet_put_event(to, event->class->id, time);
    memcpy(to + EVENT_HEADER_SIZE, event->payload, event->size);
    stream->header.end = time;
}

/* Events are short, so a call of memcpy would cost more than the copy. */
static inline void copy_event(char *to, const uint8_t *from, size_t size)
{
    enum {
        CHUNK = 16
    };

    if (size < CHUNK) {
        if (size > EVENT_HEADER_SIZE) {
            memcpy(to, from, CHUNK / 2);
            memcpy(to + size - CHUNK / 2, from + size - CHUNK / 2, CHUNK / 2);
        }
        return;
    }
    memcpy(to, from, CHUNK);
    for (size_t at = CHUNK; at + CHUNK < size; at += CHUNK) {
        memcpy(to + at, from + at, CHUNK);
        __asm__("" : "+r"(at)); /* keeps the loop from becoming a call */
    }
    memcpy(to + size - CHUNK, from + size - CHUNK, CHUNK);
}

/* Each event's header is read once and written afresh, so the copy is sound whatever changes. */
void stream_copy(struct stream *stream, struct event_run *run, const struct event_copy *by_id,
                 size_t id_count, bool may_lead)
{
    const uint8_t *from = run->bytes;
    uint32_t id = packet_event_id(from);
    uint64_t first = packet_event_time(from, run->time);
    struct event_copy copy = id < id_count ? by_id[id] : (struct event_copy){0};

    if (!copy.size || copy.size > run->size || first < stream->header.end)
        return;
    make_room(stream, run->thread, first, copy.size);

    size_t room = stream->limit - stream->pending.length;
    size_t left = room < run->size ? room : run->size;
    char *to = text_extend(&stream->pending, left);
    const uint64_t others = run->others;
    const uint64_t horizon = may_lead || run->horizon < others ? run->horizon : others;
    uint64_t time = first;

    while (to) {
        __builtin_prefetch(from + READ_AHEAD);
        copy_event(to, from, copy.size);
        packet_put_event(to, copy.class_id, time);
        to += copy.size;
        from += copy.size;
        left -= copy.size;
        if (left < EVENT_HEADER_SIZE)
            break;

        uint32_t next_id = packet_event_id(from);
        uint64_t next = packet_event_time(from, time);

        /* As a branch, this spares a run of like events from waiting for each size to load. */
        if (__builtin_expect(next_id != id, 0)) {
            if (next_id >= id_count || !by_id[next_id].size)
                break;
            copy = by_id[id = next_id];
        }
        if (copy.size > left || next > horizon ||
            (next > others && next - time > LONGEST_LEADING_PAUSE))
            break;
        time = next;
    }
    stream->pending.length -= to ? left : 0;
    stream->header.end = run->time = time;
    run->size -= (size_t)(from - run->bytes);
    run->bytes = from;
}

/* Readers take a loss from the difference between two packets, so it needs one before it. */
void stream_discard(struct stream *stream, uint64_t count, uint64_t time)
{
    close_packet(stream, 0);
    if (stream->header.end < time)
        stream->header.end = time;
    if (stream->written + stream->pending.length == 0)
        add_empty_packet(stream, 0);
    stream->header.discarded += count;
    add_empty_packet(stream, 0);
}

/* The length of the whole packets within the first `size` pending bytes. */
static size_t whole_packets(const struct stream *stream, size_t size)
{
    for (size_t at = 0;;) {
        struct packet_header header;

        memcpy(&header, stream->pending.data + at, sizeof(header));
        if (header.packet_bits / 8 > size - at)
            return at;
        at += header.packet_bits / 8;
    }
}

static size_t write_at(int fd, uint64_t offset, const char *bytes, size_t size)
{
    return lseek(fd, (off_t)offset, SEEK_SET) < 0 ? 0 : write_fully(fd, bytes, size);
}

/* Writes the header of a packet with no event that could stand for the first pending one. */
static void put_placeholder(const struct stream *stream, char *to, uint64_t offset, size_t size)
{
    struct packet_header header;

    memcpy(&header, stream->pending.data, sizeof(header));
    header.end = header.begin;
    header.content_bits = 8 * sizeof(header);
    header.packet_bits = (uint32_t)(8 * size);
    seal(stream, header, to, offset);
}

/* Grows the file by `size` bytes of empty packets, one for each page. */
static bool append_placeholders(const struct stream *stream, int fd, size_t size)
{
    char *bytes = calloc(1, size);

    if (!bytes)
        return false;
    for (size_t at = 0, step; at < size; at += step) {
        step = PACKET_PAGE - (stream->written + at) % PACKET_PAGE;
        step = step < size - at ? step : size - at;
        put_placeholder(stream, bytes + at, stream->written + at, step);
    }

    bool is_done = write_at(fd, stream->written, bytes, size) == size;
    int cause = errno;
    free(bytes);
    errno = cause;
    return is_done;
}

/*
 * Only a write within one page is sure to be whole. So the file first grows by empty packets. Then
 * the first of those takes the rest as its padding, the real packets are written in that padding,
 * and the first real header reveals them.
 */
static bool write_in_steps(const struct stream *stream, int fd, size_t size)
{
    const char *packets = stream->pending.data;
    const size_t head = sizeof(struct packet_header);
    char cover[sizeof(struct packet_header)];

    put_placeholder(stream, cover, stream->written, size);
    return append_placeholders(stream, fd, size) &&
           write_at(fd, stream->written, cover, head) == head &&
           write_at(fd, stream->written + head, packets + head, size - head) == size - head &&
           write_at(fd, stream->written, packets, head) == head;
}

int stream_write(struct stream *stream, int fd)
{
    struct text *pending = &stream->pending;
    size_t ready = stream_ready(stream);
    size_t done = 0;

    if (!stream->has_large_packet)
        done = write_at(fd, stream->written, pending->data, ready);
    else if (write_in_steps(stream, fd, ready))
        done = ready;
    if (done < ready) {
        int rc = -errno;

        return ftruncate(fd, (off_t)(stream->written + whole_packets(stream, done))) < 0 ? -errno
                                                                                         : rc;
    }
    stream->has_large_packet = false;
    stream->written += ready;
    pending->length -= ready;
    memmove(pending->data, pending->data + ready, pending->length);
    stream->start = 0;
    stream->limit -= ready;
    return 0;
}
