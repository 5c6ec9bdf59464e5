/*
 * stream.h - puts events into the packets of one stream file. metadata.c describes them in TSDL.
 *
 * No packet crosses a multiple of PACKET_PAGE in the file, unless a single event is too large for
 * that: a write that is cut short by SIGKILL stops at a page's end, so it leaves whole packets. A
 * larger packet is written in steps, after each of which the file holds whole packets too.
 */
#ifndef DOWSE_TRACE_RECORDER_STREAM_H
#define DOWSE_TRACE_RECORDER_STREAM_H

#include "base/text.h"
#include "trace/event.h"

#define STREAM_FILE_PREFIX "cpu_"

enum {
    PACKET_MOST_BYTES = 1 << 28
};

/* Zero it, then set `first_place`. Running out of memory shows in `pending`. */
struct stream {
    uint64_t written;    /* the file's size */
    struct text pending; /* whole packets, then the open one */
    uint32_t first_place;
    bool has_large_packet; /* among the pending */
    bool is_open;
    size_t start;                /* of the open packet, in `pending` */
    size_t limit;                /* where it must end */
    struct packet_header header; /* its `end` is the stream's time, which never goes back */
};

/* The event is not before the stream's time. */
void stream_add(struct stream *stream, const struct recorded_event *event);

/*
 * Takes events from the front of a run, up to the end of one packet. The first is not before the
 * stream's time. With `may_lead`, those that follow it closely may be later than the others'.
 */
void stream_copy(struct stream *stream, struct event_run *run, const struct event_copy *by_id,
                 size_t id_count, bool may_lead);

void stream_discard(struct stream *stream, uint64_t count, uint64_t time);

/* Ends the open packet, if there is one. */
void stream_close(struct stream *stream);

/* How many bytes of whole packets are pending. */
static inline size_t stream_ready(const struct stream *stream)
{
    return stream->is_open ? stream->start : stream->pending.length;
}

/* Appends those to the file. If that fails, the file ends with a whole packet. 0 or -errno. */
int stream_write(struct stream *stream, int fd);

#endif
